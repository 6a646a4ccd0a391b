"""A finished run as a document."""

import asyncio
from pathlib import Path

from factbound import render
from factbound.runtime.concurrency import blocking
from factbound.runtime.run_folder import REPORT, load_report


async def export_async(run: str | Path, to: str, out: str | Path | None = None) -> Path:
    """Write the report of the run folder `run` as "pdf", "docx" or "md", and return the file's path."""
    folder = Path(run).expanduser()
    if folder.name in (REPORT, "report.html", "report.md") and folder.is_file():
        folder = folder.parent
    target = Path(out).expanduser() if out else None
    return await asyncio.to_thread(lambda: render.export(load_report(folder), folder, to, target))


export = blocking(export_async)
