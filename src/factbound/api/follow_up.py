"""Follow-up on a finished run: its stored sources as evidence, and one more section."""

import asyncio
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Unpack

from factbound.api.reporting import FinishedReport, open_report, pipeline_on, recall
from factbound.api.requests import Setup, clean_question, load_request, setup_of
from factbound.api.verifying.folders import verify_folder
from factbound.checking.runs import seal_run
from factbound.core.documents import Document
from factbound.core.errors import UsageError
from factbound.core.report import Report, StageUsage, Status, Usage
from factbound.core.settings import Settings
from factbound.harness.extension import UnusedCorpus, UsedEvidence, add_section
from factbound.models.chat import RoleModels
from factbound.reading import load_document
from factbound.reading.files import printable_name
from factbound.render.citations import web_address
from factbound.retrieval.corpus import Corpus
from factbound.retrieval.documents import DocumentCorpus
from factbound.retrieval.library import Library
from factbound.retrieval.opening import Paths, Place, existing_paths, open_sources
from factbound.runtime.concurrency import blocking
from factbound.runtime.configuration import SettingChanges, changed, load_settings
from factbound.runtime.events import Listener, ignore
from factbound.runtime.extensions import Extensions, extensible
from factbound.runtime.heartbeat import with_heartbeat
from factbound.runtime.run import Run, total
from factbound.runtime.run_folder import keep_step, load_report, original_path, writing_report

LONGEST_TOPIC = 300


@extensible
@with_heartbeat("Adding the section")
async def extend_async(
    run: Place,
    topic: str,
    *,
    docs: Paths = (),
    library: Place | Library | None = None,
    web: bool = False,
    stored_only: bool = False,
    settings: Settings | None = None,
    changes: SettingChanges | None = None,
    listener: Listener = ignore,
    **extensions: Unpack[Extensions],
) -> FinishedReport:
    """Adds a section on `topic` to a complete report. If that fails, the run stays as it was.

    It searches the run's stored sources, and also those named here or else, unless `stored_only`,
    those that the run was started with. Settings are recalled as for `resume`.
    """
    folder, topic = Path(run).expanduser(), clean_question(topic)
    if len(topic) > LONGEST_TOPIC:
        raise UsageError(f"A topic has at most {LONGEST_TOPIC} characters: it is the section's title.")
    named = bool(docs or library or web)
    if named and stored_only:
        raise UsageError("Name other sources or ask for the stored ones only, not both.")
    settings, started = run_settings(folder, settings, changes), setup_of(folder)
    with Run(folder):  # for its lock
        report = await asyncio.to_thread(revisable_report, folder)
        used = UsedEvidence(report, await asyncio.to_thread(stored_documents, folder))
        work = ContinuedRun(report.usage, settings, listener)
        if started and not named and not stored_only:
            docs, library, web = _still_there(started, work)
        old = await _superseded(report, docs, library, settings, work)
        report.sources = [each.model_copy(update={"superseded": each.id in old}) for each in report.sources]
        current = {name: document for name, document in used.documents.items() if name not in old}
        sources = open_sources(
            settings,
            work,
            docs=docs,
            library=library,
            web=web,
            question=f"{topic} {report.question}",
            view=lambda corpus: UnusedCorpus(corpus, used, report.question),
            **stored_sources(folder, current, lambda corpus: UnusedCorpus(corpus, used)),
        )
        with writing_report(folder) as copy:
            async with sources as corpus, RoleModels(settings, work) as models:
                pipeline = await pipeline_on(corpus, models, topic, report.language, settings, work, copy)
                await add_section(pipeline, used)
            keep_step(folder, copy, f"adding the section “{topic}”")
            seal_run(copy)
    return open_report(folder)


extend = blocking(extend_async)


def run_settings(folder: Path, settings: Settings | None, changes: SettingChanges | None) -> Settings:
    """The settings that a run was started with or, if that was on another machine, the caller's."""
    request, started = load_request(folder)
    if started:
        return recall(folder, Setup(), settings, changes)[2]
    return changed(
        changed(settings or load_settings(), report=request.report.model_dump()), **(changes or {})
    )


def stored_documents(folder: Path) -> dict[str, Document]:
    return {source.id: load_document(folder, source.id) for source in load_report(folder).sources}


def stored_corpus(folder: Path, source: str) -> Corpus | None:
    """One stored source, under the title that the report gives it. None if the run did not store it."""
    if not (found := [each for each in load_report(folder).sources if each.id == source]):
        return None
    document = load_document(folder, source).model_copy(update={"source": found[0]})
    return DocumentCorpus([document], lambda name: original_path(folder, name).read_bytes())


async def _superseded(
    report: Report,
    docs: Paths,
    library: Place | Library | None,
    settings: Settings,
    run: Run,
) -> set[str]:
    """The stored sources whose files now hold something else."""
    present = []
    if docs or library:
        async with open_sources(settings, run, docs=docs, library=library) as corpus:
            present = await corpus.sources()
    names, ids = {source.location for source in present}, {source.id for source in present}
    return {each.id for each in report.sources if each.superseded or each.location in names} - ids


async def follow_up_sources(
    folder: Path,
    docs: Paths,
    library: Place | Library | None,
    web: bool,
    stored_only: bool,
    settings: Settings,
    run: Run,
) -> tuple[dict[str, Any], list[str]]:
    """What a question about a run searches, as `open_sources` takes it, and notes that say so.

    The run's own folders and library stand in where none are named. The web is searched only if named.
    """
    documents = await asyncio.to_thread(stored_documents, folder)
    if not (docs or library or stored_only) and (started := setup_of(folder)):
        docs, library, _ = _still_there(started, run)
    docs = existing_paths(docs)
    old = await _superseded(load_report(folder), docs, library, settings, run)
    current = {name: document for name, document in documents.items() if name not in old}
    place = library.folder if isinstance(library, Library) else library
    names = [printable_name(path.name) for path in (*docs, *existing_paths(place or ()))]
    stored = f"the {len(current)} sources" if len(current) != 1 else "the one source"
    searched = [*names, *["the web"] * web, *[f"{stored} that the run stored"] * bool(current)]
    notes = [f"Searched: {', '.join(searched) or 'nothing, since the run stored no source'}."]
    notes += [f"{documents[name].source.location} has changed since the report." for name in sorted(old)]
    return {"docs": docs, "library": library, **stored_sources(folder, current)}, notes


def stored_sources(
    folder: Path, documents: Mapping[str, Document], view: Callable[[Corpus], Corpus] = lambda corpus: corpus
) -> dict[str, Any]:
    """A run's stored sources, as `open_sources` takes them."""
    pages = [document for document in documents.values() if web_address(document.source.location)]
    files = [document for document in documents.values() if not web_address(document.source.location)]

    def original(source: str) -> bytes:
        return original_path(folder, source).read_bytes()

    return {
        "stored_files": [view(DocumentCorpus(files, original))] if files else [],
        "stored_pages": [view(DocumentCorpus(pages, original))],  # even with none, or the web would stand in
    }


def revisable_report(folder: Path) -> Report:
    """The report of a run that is finished, and as it was sealed."""
    report = load_report(folder)
    if report.status is Status.PARTIAL and not report.settled:
        # `resume` writes a partial report anew, and would lose the change.
        raise UsageError(f"This report is partial. Finish it first: factbound resume {folder}")
    if report.status is Status.NO_EVIDENCE:
        raise UsageError("This run found no evidence, so there is no report to change.")
    found = verify_folder(folder)
    if found.problems or [each.verdict for each in found.claims] != [each.verdict for each in report.claims]:
        # A new seal would vouch for the edits.
        raise UsageError(f"This run was changed after it finished. See how: factbound verify {folder}")
    return report


def _still_there(setup: Setup, run: Run) -> tuple[list[Path], Path | None, bool]:
    gone = [path for path in (*setup.docs, setup.library) if path and not path.exists()]
    for path in gone:
        run.notice(f"{path.name} is no longer there. The sources that the run stored stand in for it.")
    docs = [path for path in setup.docs if path not in gone]
    return docs, None if setup.library in gone else setup.library, uses_web(setup)


def uses_web(setup: Setup) -> bool:
    return setup.web or not (setup.docs or setup.library)


class ContinuedRun(Run):
    """More work on a finished run, with caps of its own and usage that adds to the report's."""

    def __init__(self, earlier: Usage, settings: Settings, listener: Listener) -> None:
        super().__init__(None, settings.budget, listener)
        self._earlier = earlier

    def usage(self) -> Usage:
        before, now, none = self._earlier, super().usage(), StageUsage()
        stages = {
            name: total([before.stages.get(name, none), now.stages.get(name, none)])
            for name in before.stages | now.stages
        }
        return Usage(**vars(total([before, now])), stages=stages)
