"""A finished run as a document."""

import asyncio
from pathlib import Path

from factbound import render
from factbound.checking.runs import PAGES, edited_parts
from factbound.core.errors import UsageError
from factbound.runtime.concurrency import blocking
from factbound.runtime.run_folder import REPORT, load_report


async def export_async(
    run: str | Path, to: str, out: str | Path | None = None, *, overwrite: bool = False
) -> Path:
    """Writes the report of the run folder `run` as "pdf", "docx", "md", "xlsx" or "html"; gives its path.

    Without `overwrite`, it replaces only an earlier export that nobody has changed.
    """
    folder = Path(run).expanduser()
    if folder.name in (REPORT, *PAGES) and folder.is_file():
        folder = folder.parent

    def write() -> Path:
        report = load_report(folder)
        require_unedited(folder, besides=PAGES)  # an export is made from report.json alone
        return render.export(report, folder, to, Path(out).expanduser() if out else None, overwrite=overwrite)

    return await asyncio.to_thread(write)


export = blocking(export_async)


def require_unedited(folder: Path, besides: tuple[str, ...] = ()) -> None:
    """Raises `UsageError` if a part of the run, other than `besides`, changed after its check."""
    if edited := sorted(edited_parts(folder) - set(besides)):
        raise UsageError(
            f"This run was changed after its check ({edited[0]}). See: factbound verify {folder}"
        )
