"""`edit`, `restore`, `rename_source` and `undo`. Each replaces the run's report in one step, and seals it."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Unpack

from factbound.api.follow_up import ContinuedRun, revisable_report, run_settings, stored_documents
from factbound.api.reporting import FinishedReport, open_report
from factbound.checking import Checker
from factbound.checking.runs import PAGES, edited_parts, seal_run
from factbound.checking.wording import shortened
from factbound.core.errors import UsageError
from factbound.core.report import Report
from factbound.core.settings import Settings
from factbound.harness.assembly import require_page_shows_checked_text, without_addresses
from factbound.harness.editing import STAGE, Editor
from factbound.models.chat import RoleModels
from factbound.render import write_report
from factbound.render.page import render_page
from factbound.render.text import one_line
from factbound.retrieval.opening import Place
from factbound.runtime.concurrency import blocking
from factbound.runtime.configuration import SettingChanges
from factbound.runtime.events import Listener, ignore
from factbound.runtime.extensions import Extensions, extensible
from factbound.runtime.heartbeat import with_heartbeat
from factbound.runtime.run import Run
from factbound.runtime.run_folder import REPORT, keep_step, last_step, load, take_step, writing_report

LONGEST_EDIT, LONGEST_TITLE, NAMED_BY = 4_000, 300, 60  # characters


@extensible
@with_heartbeat("Checking the edit")
async def edit_async(
    run: Place,
    target: str,
    text: str,
    *,
    keep: bool = False,
    settings: Settings | None = None,
    changes: SettingChanges | None = None,
    listener: Listener = ignore,
    **extensions: Unpack[Extensions],
) -> FinishedReport:
    """Rewrites the claim with the id `target`, or the cell "TABLE/ROW/COLUMN". An empty text removes it.

    Raises `RefusedEditError` if the check does not pass it. With `keep`, it stays as your own, unchecked.
    """
    text = _cleaned(text, LONGEST_EDIT)
    step = f"the edit “{shortened(text, NAMED_BY)}”" if text else "the removal"
    return await _revise(run, step, lambda it: it.rewrite(target, text), keep, settings, changes, listener)


@extensible
@with_heartbeat("Checking the edit")
async def restore_async(
    run: Place,
    removed: str,
    text: str = "",
    *,
    keep: bool = False,
    settings: Settings | None = None,
    changes: SettingChanges | None = None,
    listener: Listener = ignore,
    **extensions: Unpack[Extensions],
) -> FinishedReport:
    """Puts back what the checks removed, as it was or as `text`. It is checked as an edit is.

    `removed` is the text of one of the report's `checks`.
    """
    text = _cleaned(text or removed, LONGEST_EDIT)
    step = f"restoring “{shortened(text, NAMED_BY)}”"
    return await _revise(run, step, lambda it: it.restore(removed, text), keep, settings, changes, listener)


async def rename_source_async(run: Place, source: str, title: str) -> FinishedReport:
    """Gives a source, named by its id or location, the title under which the report shows it."""
    folder = Path(run).expanduser()
    if not (title := _cleaned(title, LONGEST_TITLE)):
        raise UsageError("The title is empty.")

    def rename(report: Report) -> None:
        if not (named := [each for each in report.sources if source in (each.id, each.location)]):
            raise UsageError(f"The report has no source {source!r}.")
        report.sources = [
            it.model_copy(update={"title": title}) if it in named else it for it in report.sources
        ]
        _store(folder, report, f"renaming a source “{shortened(title, NAMED_BY)}”")

    return await asyncio.to_thread(_locked, folder, rename)


async def undo_async(run: Place) -> FinishedReport:
    """Takes back the last edit, renaming or added section that has not been undone."""
    folder = Path(run).expanduser()

    def take_back(now: Report) -> None:
        if not last_step(folder):
            raise UsageError("This run has nothing to undo.")
        with writing_report(folder) as copy:
            take_step(copy)
            earlier = load(copy / REPORT, Report)
            _sweep(copy, earlier)
            if edited_parts(copy) - set(PAGES):  # a new seal would vouch for it
                raise UsageError("The earlier report was changed after its check, so it is not brought back.")
            earlier.usage = now.usage  # what was spent stays spent
            write_report(earlier, copy)
            seal_run(copy)

    return await asyncio.to_thread(_locked, folder, take_back)


edit, restore = blocking(edit_async), blocking(restore_async)
rename_source, undo = blocking(rename_source_async), blocking(undo_async)


def _cleaned(text: str, most: int) -> str:
    if len(text) > most:
        raise UsageError(f"The text has {len(text):,} characters, and may have {most:,}.")
    return one_line(text)


def _locked(folder: Path, change: Callable[[Report], None]) -> FinishedReport:
    open_report(folder)  # the lock would make a folder that is not there
    with Run(folder):
        change(revisable_report(folder))
    return open_report(folder)


async def _revise(
    run: Place,
    step: str,
    change: Callable[[Editor], Awaitable[None]],
    keep: bool,
    settings: Settings | None,
    changes: SettingChanges | None,
    listener: Listener,
) -> FinishedReport:
    folder = Path(run).expanduser()
    settings = run_settings(folder, settings, changes)
    with Run(folder):  # for its lock
        report = await asyncio.to_thread(revisable_report, folder)
        documents = await asyncio.to_thread(stored_documents, folder)
        work = ContinuedRun(report.usage, settings, listener)
        async with RoleModels(settings, work) as models:
            editor = Editor(report, documents, Checker(settings.checking, models.get("judge")), keep)
            with work.stage(STAGE):
                await change(editor)
            editor.drop_unsound_figures()
            without_addresses(report, models.addresses)
        report.usage = work.usage()
        _store(folder, report, step)  # in no thread, which a cancel would leave at work without the lock
    return open_report(folder)


def _store(folder: Path, report: Report, step: str) -> None:
    with writing_report(folder) as copy:
        _sweep(copy, report)
        page = render_page(report, copy)
        require_page_shows_checked_text(report, page)
        write_report(report, copy, page)
        keep_step(folder, copy, step)
        seal_run(copy)


def _sweep(copy: Path, report: Report) -> None:
    used, sources = {copy / each.file for each in report.figures}, {each.id for each in report.sources}
    unused = [file for file in copy.glob("figures/*") if file not in used]
    for file in unused + [file for file in copy.glob("sources/[!.]*") if file.stem not in sources]:
        file.unlink()
