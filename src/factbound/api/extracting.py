"""`extract`: a table of documents by questions, with every cell's evidence."""

import asyncio
import os
from collections.abc import Iterable
from typing import Unpack

from factbound.api.requests import clean_question
from factbound.checking import Checker
from factbound.checking.cache import AnswerCache
from factbound.core.errors import UsageError
from factbound.core.extraction import EvidenceTable
from factbound.core.report import Status
from factbound.core.settings import Settings, home
from factbound.harness.columns import read_columns
from factbound.harness.extraction import STAGE, Extractor, row_subjects
from factbound.models.chat import RoleModels
from factbound.render.evidence_table import output_files, write_table
from factbound.render.exports import require_replaceable
from factbound.retrieval.library import Library
from factbound.retrieval.opening import Paths, Place, open_sources
from factbound.runtime.concurrency import blocking
from factbound.runtime.configuration import with_model
from factbound.runtime.events import Listener, ignore
from factbound.runtime.extensions import Extensions, extensible
from factbound.runtime.heartbeat import with_heartbeat
from factbound.runtime.run import Run


@extensible
@with_heartbeat("Making the table")
async def extract_async(
    columns: str | Iterable[str],
    *,
    rows: str | Iterable[str] = (),
    docs: Paths = (),
    library: Place | Library | None = None,
    web: bool = False,
    out: Paths = (),
    overwrite: bool = False,
    model: str | None = None,
    base_url: str | None = None,
    settings: Settings | None = None,
    listener: Listener = ignore,
    **extensions: Unpack[Extensions],
) -> EvidenceTable:
    """Answers each of `columns` for each document, or for each name in `rows`.

    `out` names .xlsx, .csv, .html or .json files, or a folder for all four. Finished cells are cached, so the
    same call continues a table that a cap or an outage left partial.
    """
    wanted = read_columns([columns] if isinstance(columns, str) else list(columns))
    names = list(dict.fromkeys(map(clean_question, [rows] if isinstance(rows, str) else rows)))
    files = output_files([out] if isinstance(out, str | os.PathLike) else out or ())
    for file in files:
        require_replaceable(file, overwrite=overwrite)
    if not (names or docs or library or extensions.get("sources")):
        raise UsageError("Name documents with --docs or --library, or things to look up with --row.")
    settings = with_model(settings, model, base_url)
    run = Run(None, settings.budget, listener)
    question = " ".join([*names, *(column.question for column in wanted)])
    sources = open_sources(settings, run, docs=docs, library=library, web=web, question=question)
    async with RoleModels(settings, run) as models:
        if researcher := models.get("researcher"):
            await researcher.context_tokens()  # an unreachable server is named before any reading
        checker, cache = Checker(settings.checking, models.get("judge")), AnswerCache(home() / "cells.sqlite")
        async with sources as corpus:
            subjects = row_subjects(await corpus.sources(), names)
            with run.stage(STAGE):
                extractor = Extractor(corpus, checker, run, cache, researcher, settings.agent)
                filled = await extractor.rows(subjects, wanted)
            cells = [cell for row in filled for cell in row.cells]
            cited = dict.fromkeys(each.source for cell in cells for each in cell.evidence)
            known = {source.id: source for source in await corpus.sources()}
    notes = list(dict.fromkeys(cell.reason for cell in cells if cell.is_open))[:3]
    table = EvidenceTable(
        status=Status.PARTIAL if notes else Status.COMPLETE if cited else Status.NO_EVIDENCE,
        columns=wanted,
        rows=filled,
        sources=[known[source] for source in cited],
        unread=corpus.unread,
        notes=[*notes, "Run it again to finish: no finished cell is repeated."] if notes else [],
        model=researcher.name if researcher else None,
        usage=run.usage(),
    )
    await asyncio.to_thread(write_table, table, files)
    return table


extract = blocking(extract_async)
