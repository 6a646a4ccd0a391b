"""Checks anyone's report against documents or the pages that it cites."""

import asyncio
import os
from collections.abc import Iterator, Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path

from factbound.api.verifying.claims import CLAIMS_AT_ONCE, checked, open_auditor
from factbound.checking import Checker, Judgement, Statement
from factbound.checking.evidence import SpanIndex, stated
from factbound.checking.framing import asserts
from factbound.checking.manuscripts import Manuscript, Sentence, read_manuscript
from factbound.checking.results import CheckedClaim, Verification
from factbound.checking.wording import leans_back, term_set
from factbound.core.claims import Verdict
from factbound.core.documents import Document, Source, Span, Unread
from factbound.core.errors import BudgetSpentError, OutageError, UnreadableError, UsageError
from factbound.core.settings import Settings
from factbound.render.annotated import TITLE_PREFIX, is_annotated_copy, render_annotated
from factbound.retrieval.corpus import Passage
from factbound.retrieval.library import Library, LibraryCorpus, open_folders
from factbound.retrieval.opening import Paths, existing_paths
from factbound.runtime.events import Event, Listener
from factbound.runtime.run import Run
from factbound.runtime.run_folder import write_whole

PASSAGES = 8
NEARLY_ALL = 0.6


class Finder:
    def __init__(self, report: Source) -> None:
        self.documents: dict[str, Document] = {}
        self.corpora: list[LibraryCorpus] = []
        self.pages: dict[str, SpanIndex] = {}
        self.failures: dict[str, str] = {}
        self._report = report
        self._all_pages = SpanIndex()

    async def fetch(self, links: Sequence[str], settings: Settings, run: Run) -> None:
        from factbound.retrieval.web import WebCorpus

        async def read(link: str) -> None:
            try:
                async with run.budget.in_time():
                    document = await web.read(link)
            except (UnreadableError, OutageError, BudgetSpentError) as error:
                self.failures[link] = str(error)
            else:
                self.documents[document.source.id] = document
                self.pages[link] = SpanIndex(document.spans())
            done = len(self.pages) + len(self.failures)
            run.emit(Event(kind="search", message="Reading cited pages", done=done, total=len(links)))

        async with WebCorpus(settings.web, run) as web:
            await asyncio.gather(*map(read, links))
        self._all_pages = SpanIndex(
            span for link in links if link in self.pages for span in self.pages[link].spans
        )

    async def candidates(self, query: str, links: Sequence[str]) -> tuple[Span, ...]:
        indexes = [self.pages[link] for link in links if link in self.pages] if links else [self._all_pages]
        wanted = term_set(query)
        spans = await asyncio.to_thread(
            lambda: [span for index in indexes for span in index.search(wanted) or index.spans[:1]]
        )
        # Keywords are far cheaper than meaning, and find any other source that has a missing number.
        if not any(_nearly_all(wanted, span) and _has_numbers(wanted, span) for span in spans):
            for corpus in self.corpora:
                spans += await self._spans(await corpus.matching(query, PASSAGES), corpus)
        if not any(_nearly_all(wanted, span) for span in spans):
            for corpus in self.corpora:
                spans += await self._spans(await corpus.search(query, PASSAGES), corpus)
        return tuple(spans)

    async def _spans(self, passages: Sequence[Passage], corpus: LibraryCorpus) -> list[Span]:
        passages = [passage for passage in passages if not self._is_the_report(passage.source)]
        for passage in passages:
            if passage.source.id not in self.documents:
                self.documents[passage.source.id] = await corpus.document(passage.source.id)
        return [span for passage in passages for span in passage.spans]

    def _is_the_report(self, source: Source) -> bool:
        """A report that lies among its sources, or its annotated copy, is no evidence for itself."""
        return source.sha256 == self._report.sha256 or source.title.startswith(TITLE_PREFIX)

    def unreached(self, links: Sequence[str]) -> str | None:
        """A cited page that could not be read, and might have supported the sentence."""
        return next((link for link in links or sorted(self.failures) if link in self.failures), None)


def _nearly_all(wanted: frozenset[str], span: Span) -> bool:
    return len(wanted & term_set(stated(span))) >= NEARLY_ALL * len(wanted)


def _has_numbers(wanted: frozenset[str], span: Span) -> bool:
    return not any(term[0].isdigit() for term in wanted - term_set(stated(span)))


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
