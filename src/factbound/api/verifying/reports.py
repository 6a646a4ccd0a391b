"""Anyone's report, against documents or the pages that it cites."""

import asyncio
import os
from collections.abc import Iterator
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path

from factbound.api.verifying.auditing import CLAIMS_AT_ONCE, checked, open_auditor
from factbound.api.verifying.finding import Finder
from factbound.checking import Checker, Judgement, Statement
from factbound.checking.framing import asserts
from factbound.checking.manuscripts import Manuscript, Sentence, read_manuscript
from factbound.checking.results import CheckedClaim, Verification
from factbound.checking.wording import leans_back, term_set
from factbound.core.claims import Verdict
from factbound.core.documents import Unread
from factbound.core.errors import UsageError
from factbound.core.settings import Settings
from factbound.render.annotated import is_annotated_copy, render_annotated
from factbound.retrieval.library import Library, open_folders
from factbound.retrieval.opening import Paths, existing_paths
from factbound.runtime.events import Event, Listener
from factbound.runtime.run import Run
from factbound.runtime.run_folder import write_whole

MOST_LINKS = 1000
FEW_WORDS = 5  # too few to find a source by, without the sentence before


async def verify_report(
    path: Path,
    out: Path | None,
    settings: Settings,
    listener: Listener,
    *,
    docs: Paths,
    library: str | os.PathLike[str] | None,
    web: bool,
) -> Verification:
    copy = _place_for_copy(path, out)
    manuscript = await asyncio.to_thread(read_manuscript, path)
    local = bool(docs or library)
    if not any(sentence.claim for piece in manuscript.pieces for sentence in piece.sentences):
        raise UsageError(f"{path} holds no sentences to check.")
    if not local and not manuscript.links:
        raise UsageError(f"{path} cites no links. Name the documents to check it against: --docs PATH")
    if (web or not local) and len(manuscript.links) > MOST_LINKS:
        raise UsageError(f"{path} cites more than {MOST_LINKS:,} links: verify it in parts.")

    finder = Finder(manuscript.source)
    async with AsyncExitStack() as stack:
        run = stack.enter_context(Run(None, settings.budget, listener))
        if folders := existing_paths(docs):
            finder.corpora.append(await open_folders(folders, settings.library, run.emit))
        if library:
            finder.corpora.append(Library(Path(library), settings.library).corpus())
        if web or not local:
            await finder.fetch(manuscript.links, settings, run)
        claims = await _check(
            manuscript, finder, await stack.enter_async_context(open_auditor(settings, run)), run
        )
        unread = [Unread(location=path.name, cause=cause) for cause in manuscript.skipped]
        unread += [Unread(location=link, cause=cause) for link, cause in sorted(finder.failures.items())]
        unread += [each for corpus in finder.corpora for each in corpus.unread]

    used = dict.fromkeys(each.source for claim in claims for each in (*claim.evidence, *claim.disputed_by))
    sources = [finder.documents[source].source for source in used]
    verification = Verification(claims=claims, sources=sources, unread=unread, annotated=copy)
    page = await asyncio.to_thread(render_annotated, manuscript, verification)
    write_whole(copy, page.encode())
    return verification


def _place_for_copy(path: Path, out: Path | None) -> Path:
    name = f"{path.name}.verified.html"
    beside = path.parent if os.access(path.parent, os.W_OK) else Path()
    copy = beside / name if out is None else out / name if out.is_dir() or not out.suffix else out
    if copy.exists() and (copy.samefile(path) or not is_annotated_copy(copy)):
        raise UsageError(
            f"{copy} exists, and the annotated copy would replace it. Name another file with --out."
        )
    return copy


async def _check(manuscript: Manuscript, finder: Finder, checker: Checker, run: Run) -> list[CheckedClaim]:
    listed, claims = list(_statements(manuscript)), []
    for start in range(0, len(listed), CLAIMS_AT_ONCE):
        run.emit(Event(kind="gate", message="Checking claims", done=start, total=len(listed)))
        batch = listed[start : start + CLAIMS_AT_ONCE]
        statements = [await _with_candidates(statement, sentence, finder) for statement, sentence in batch]
        judgements = await checker.check(statements, finder.documents)
        for number, ((_, sentence), judgement) in enumerate(zip(batch, judgements, strict=True), start + 1):
            claims.append(
                checked(number, sentence.claim, _fairly(judgement, sentence, finder), finder.documents)
            )
    return claims


def _statements(manuscript: Manuscript) -> Iterator[tuple[Statement, Sentence]]:
    before = ""
    for piece in manuscript.pieces:
        for sentence in piece.sentences:
            if sentence.claim:
                # An unpunctuated list item is often a fact in a few words, so only prose can be a signpost.
                may_frame = piece.kind in ("heading", "paragraph") or sentence.claim.endswith(":")
                frames = may_frame and not asserts(sentence.claim, manuscript.source.language)
                yield (
                    Statement(sentence.claim, kind="framing" if frames else "fact", context=before),
                    sentence,
                )
                before = sentence.claim


async def _with_candidates(statement: Statement, sentence: Sentence, finder: Finder) -> Statement:
    if statement.kind == "framing":
        return statement
    vague = leans_back(statement.text) and len(term_set(statement.text)) <= FEW_WORDS
    query = f"{statement.context} {statement.text}" if vague else statement.text
    return replace(statement, pool=await finder.candidates(query, sentence.links))


def _fairly(judgement: Judgement, sentence: Sentence, finder: Finder) -> Judgement:
    """A page that could not be read is no proof that it says nothing."""
    if judgement.verdict == Verdict.UNSUPPORTED and (link := finder.unreached(sentence.links)):
        reason = f"the cited page {link} could not be read: {finder.failures[link]}"
        return replace(judgement, verdict=Verdict.UNCHECKED, score=0.5, reason=reason)
    return judgement
