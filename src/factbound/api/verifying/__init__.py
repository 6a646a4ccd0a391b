"""`verify`: a run folder, a file of claims, or anyone's report."""

import asyncio
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Unpack

from factbound.checking.results import Verification
from factbound.core.errors import UsageError
from factbound.core.settings import Settings
from factbound.runtime.concurrency import blocking
from factbound.runtime.configuration import with_model
from factbound.runtime.events import Listener, ignore
from factbound.runtime.extensions import Extensions, extensible
from factbound.runtime.heartbeat import with_heartbeat
from factbound.runtime.run_folder import REPORT

Location = str | os.PathLike[str]


@extensible
@with_heartbeat("Checking")
async def verify_async(
    target: Location | None = None,
    *,
    claims: Location | Iterable[Mapping[str, Any]] | None = None,
    docs: Location | Iterable[Location] = (),
    library: Location | None = None,
    web: bool = False,
    out: Location | None = None,
    model: str | None = None,
    base_url: str | None = None,
    settings: Settings | None = None,
    listener: Listener = ignore,
    **extensions: Unpack[Extensions],
) -> Verification:
    """Check a run folder, a report against `docs` or its cited links, or rows of {id, claim, evidence}.

    A report's annotated copy is written to `out`, or else beside it.
    """
    if (target is None) == (claims is None):
        raise UsageError("Name one thing to verify: a run folder, a report, or --claims FILE.")
    path = None if target is None else Path(target).expanduser()
    if path and not path.exists():
        raise UsageError(f"There is no file or folder {os.fspath(path)!r}.")
    if path and path.name == REPORT:
        path = path.parent
    if (path is None or path.is_dir()) and (docs or library or web or out or extensions.get("sources")):
        checked = (
            "A run folder is checked against its stored sources" if path else "Claims bring their evidence"
        )
        raise UsageError(f"{checked}: --docs, --library, --web and --out are for a report file.")
    if path and path.is_dir():
        from factbound.api.verifying.folders import verify_folder

        return await asyncio.to_thread(verify_folder, path)

    settings = with_model(settings, model, base_url)
    if path is None:
        from factbound.api.verifying.claims import verify_claims

        assert claims is not None
        return await verify_claims(claims, settings, listener)
    if path.suffix.lower() in (".jsonl", ".ndjson"):
        raise UsageError(f"For a file of claims, write: factbound verify --claims {path}")
    from factbound.api.verifying.reports import verify_report

    copy = Path(out).expanduser() if out else None
    return await verify_report(path, copy, settings, listener, docs=docs, library=library, web=web)


verify = blocking(verify_async)
