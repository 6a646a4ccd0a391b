"""Checks anyone's draft against documents or the pages that it cites."""

import asyncio
import os
from collections.abc import Iterable, Sequence
from contextlib import AsyncExitStack
from datetime import UTC, datetime
from pathlib import Path

from factbound.api.verifying.claims import CLAIMS_AT_ONCE, checked, open_checker
from factbound.checking import Checker, Judgement, Statement
from factbound.checking.anaphora import needs_antecedent
from factbound.checking.manuscripts import (
    WITHDRAWN,
    Manuscript,
    ManuscriptSentence,
    is_file,
    names_source,
    read_manuscript,
)
from factbound.checking.manuscripts.citations import Work
from factbound.checking.manuscripts.works import accounts_for, is_by, is_of_year
from factbound.checking.results import CheckedClaim, Verification
from factbound.checking.verbatim import judge_verbatim
from factbound.core.claims import Verdict
from factbound.core.documents import Document, Span, Unread
from factbound.core.errors import BudgetSpentError, OutageError, UnreadableError, UsageError
from factbound.core.settings import Settings
from factbound.render.annotated import TITLE_PREFIX, is_annotated_copy, render_annotated
from factbound.retrieval.candidates import CandidateFinder, KeywordCorpus
from factbound.retrieval.documents import supplied_corpora
from factbound.retrieval.library import Library, open_folders
from factbound.retrieval.opening import Paths, existing_paths
from factbound.runtime.events import Event, Listener
from factbound.runtime.permissions import PRIVATE_FILE
from factbound.runtime.run import Run
from factbound.runtime.run_folder import write_whole

MOST_LINKS = 1000
MOST_OF_AN_AUTHOR = 30
A_COPY = "it is a copy of the draft, which cannot prove itself"
ABSENT = "it is not among the documents"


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
    corpora: list[KeywordCorpus] = [*supplied_corpora()]
    local = bool(docs or library or corpora)
    if not manuscript.claims:
        raise UsageError(f"{path} holds no sentences to check.")
    if not local and not manuscript.links:
        raise UsageError(f"{path} cites no links. Name the documents to check it against: --docs PATH")
    if (web or not local) and len(manuscript.links) > MOST_LINKS:
        raise UsageError(f"{path} cites more than {MOST_LINKS:,} links: verify it in parts.")

    async with AsyncExitStack() as stack:
        run = stack.enter_context(Run(None, settings.budget, listener))
        if folders := existing_paths(docs):
            corpora.append(await open_folders(folders, settings.library, run.emit))
        if library:
            corpora.append(Library(Path(library), settings.library).corpus())
        check = ManuscriptCheck(
            manuscript, corpora, await stack.enter_async_context(open_checker(settings, run))
        )
        notes = await check.fetch(settings, run) if web or not local else []
        if local and not web and manuscript.links:
            notes.append(f"the draft's links are followed only with --web ({len(manuscript.links)} of them)")
        notes += manuscript.notes
        claims = []
        for start in range(0, len(manuscript.claims), CLAIMS_AT_ONCE):
            run.emit(Event(kind="gate", message="Checking claims", done=start, total=len(manuscript.claims)))
            claims += await check.check(manuscript.claims[start : start + CLAIMS_AT_ONCE], start + 1)
        unread = check.unread + [each for corpus in corpora for each in corpus.unread]

    # The draft and its annotated copy may lie among the documents.
    roots = [(each if each.is_dir() else each.parent).resolve() for each in folders]
    own = {each.resolve() for each in (path, copy)}
    unread = [each for each in unread if own.isdisjoint(root / each.location for root in roots)]
    notes += [f"{each.location} has {each.cause}" for each in unread if each.cause.endswith(WITHDRAWN)]
    unread = [each for each in unread if not each.cause.endswith(WITHDRAWN)]
    shown = (each for claim in claims for each in (*claim.evidence, *claim.disputed_by, *claim.found_in))
    sources = [check.documents[source].source for source in dict.fromkeys(each.source for each in shown)]
    verification = Verification(claims=claims, sources=sources, unread=unread, notes=notes, annotated=copy)
    page = await asyncio.to_thread(render_annotated, manuscript, verification)
    write_whole(copy, page.encode(), PRIVATE_FILE)  # it holds the whole draft, and passages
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


class ManuscriptCheck:
    """Judges each sentence by the sources that it cites or, if it cites none at hand, by all of them."""

    def __init__(self, manuscript: Manuscript, corpora: Sequence[KeywordCorpus], checker: Checker) -> None:
        self._manuscript, self._checker = manuscript, checker
        self._finder = CandidateFinder(corpora, self._is_own)
        self.documents = self._finder.documents
        self._sources: dict[str, list[str]] = {}  # the ids of what each citation names
        self._failures: dict[str, str] = {}  # the citations that lead nowhere, with the cause
        self._works: dict[Work, list[str]] = {}  # the ids of the sources that each may be
        self._absent: dict[str, str] = {}  # the works that nothing accounted for

    @property
    def unread(self) -> list[Unread]:
        copies = {source.location: A_COPY for source in self._finder.barred.values()}
        return [
            Unread(location=place, cause=why)
            for place, why in sorted((copies | self._failures | self._absent).items())
        ]

    async def fetch(self, settings: Settings, run: Run) -> list[str]:
        """Read the cited pages. Returns a note on each that came from the cache."""
        from factbound.retrieval.web import WebCorpus
        from factbound.retrieval.web.pages import require_requested_page

        links, pages = self._manuscript.links, dict[str, Document]()
        started = datetime.now(UTC).isoformat(timespec="seconds")

        async def read(link: str) -> None:
            try:
                async with run.budget.in_time():
                    document = await web.read(link)
                require_requested_page(link, document, await web.original(document.source.id))
                pages[link] = document
            except (UnreadableError, OutageError, BudgetSpentError) as error:
                self._failures[link] = str(error)
            done = len(pages) + len(self._failures)
            run.emit(Event(kind="search", message="Reading cited pages", done=done, total=len(links)))

        async with WebCorpus(settings.web, run) as web:
            await asyncio.gather(*map(read, links))
        notes = []
        for link in filter(pages.__contains__, links):
            source = pages[link].source
            if self._finder.add_page(pages[link]):
                self._sources[link] = [source.id]
            else:
                self._failures[link] = A_COPY
            if source.retrieved < started:
                notes.append(
                    f"{link} is from the cache, as read on {source.retrieved[:16].replace('T', ' at ')} UTC"
                )
        return notes

    async def check(self, sentences: Sequence[ManuscriptSentence], first: int) -> list[CheckedClaim]:
        """The claims are numbered from `first`."""
        cited = [await self._cited_sources(sentence) for sentence in sentences]
        judgements = await self._judge(sentences, cited)
        again = [
            row for row, each in enumerate(judgements) if cited[row] and each.verdict != Verdict.SUPPORTED
        ]
        elsewhere = dict(
            zip(again, await self._judge([sentences[row] for row in again], [[]] * len(again)), strict=True)
        )
        return [
            self._concluded(first + row, sentence, judgements[row], cited[row], elsewhere.get(row))
            for row, sentence in enumerate(sentences)
        ]

    def _is_own(self, document: Document) -> bool:
        return document.source.title.startswith(TITLE_PREFIX) or self._manuscript.is_copied_in(document)

    async def _cited_sources(self, sentence: ManuscriptSentence) -> list[str]:
        for citation in sentence.cites:
            if citation not in self._sources and citation not in self._failures:
                listed = await self._finder.listed()
                named = [source for source in listed if names_source(citation, source)]
                found = [source.id for source in named if await self._finder.load(source, listed[source])]
                self._sources[citation] = found
                if is_file(citation) and not found:
                    self._failures[citation] = A_COPY if named else ABSENT
        for work in sentence.works:
            if work not in self._works:
                self._works[work] = await self._sources_of(work)
        found = [each for name in sentence.cites for each in self._sources.get(name, ())]
        return list(dict.fromkeys(found + [each for work in sentence.works for each in self._works[work]]))

    async def _sources_of(self, work: Work) -> list[str]:
        """Those that its links lead to or its entry names, or else those of its author and year."""
        if fetched := [each for link in work.links for each in self._sources.get(link, ())]:
            return fetched
        listed = await self._finder.listed()
        titled = [source for source in listed if work.entry and names_source(work.entry, source)]
        named = titled or [source for source in listed if is_by(work, source)][:MOST_OF_AN_AUTHOR]
        loaded = [source.id for source in named if await self._finder.load(source, listed[source])]
        return [each for each in loaded if titled or is_of_year(work, self.documents[each])]

    def _unaccounted(self, works: Sequence[Work], spans: Sequence[Span]) -> list[Work]:
        """The works that are not at hand, and that the passages' sources neither are nor cite there."""
        sources = {span.source: [each for each in spans if each.source == span.source] for span in spans}
        return [
            work
            for work in works
            if not self._works[work]
            and not any(accounts_for(work, own, self.documents[source]) for source, own in sources.items())
        ]

    async def _judge(
        self, sentences: Sequence[ManuscriptSentence], cited: list[list[str]]
    ) -> list[Judgement]:
        opened = [await self._open(*pair) for pair in zip(sentences, cited, strict=True)]
        statements = [each for each in opened if isinstance(each, Statement)]
        judged = iter(await self._checker.check(statements, self.documents) if statements else ())
        return [each if isinstance(each, Judgement) else next(judged) for each in opened]

    async def _open(self, sentence: ManuscriptSentence, cited: list[str]) -> Statement | Judgement:
        """What to ask the checker, or the judgement of what is not for the checker."""
        if sentence.kind == "unreadable":
            return Judgement(Verdict.UNCHECKED, 0.5, "only text is checked")
        if sentence.kind == "framing":
            return Judgement(Verdict.FRAMING, 1, "it asserts nothing")
        try:
            pool = await self._candidates(sentence, cited)
        except OutageError as error:
            return Judgement(Verdict.UNCHECKED, 0.5, f"the sources could not be searched: {error}")
        if sentence.kind == "verbatim":
            return judge_verbatim(sentence.claim, pool)
        return Statement(sentence.claim, context=sentence.before, pool=pool, headings=sentence.headings)

    async def _candidates(self, sentence: ManuscriptSentence, cited: list[str]) -> tuple[Span, ...]:
        queries = [sentence.claim]
        if sentence.before and needs_antecedent(sentence.claim):
            queries.append(f"{sentence.before} {sentence.claim}")
        topic, finder = ": ".join(sentence.headings), self._finder
        found = [
            await (finder.within(cited, each) if cited else finder.anywhere(each, topic)) for each in queries
        ]
        return tuple(dict.fromkeys(span for spans in found for span in spans))

    def _concluded(
        self,
        number: int,
        sentence: ManuscriptSentence,
        judgement: Judgement,
        cited: list[str],
        elsewhere: Judgement | None,
    ) -> CheckedClaim:
        """Tell a miscitation, and a citation that could not be followed, from a claim that is wrong."""
        dead = next((each for each in sentence.cites or self._failures if each in self._failures), None)
        if dead and sentence.cites and not cited and sentence.kind in ("fact", "verbatim"):
            judgement, elsewhere = Judgement(Verdict.UNSUPPORTED, 0.5, ""), judgement
        if elsewhere and elsewhere.verdict != Verdict.SUPPORTED:
            elsewhere = None
        if elsewhere and (
            not sentence.cites_itself or self._is_cited(elsewhere.spans, sentence.works, cited)
        ):
            judgement, elsewhere = elsewhere, None
        proof = elsewhere or judgement
        passes = proof.verdict in (Verdict.SUPPORTED, Verdict.ANALYSIS) and proof.spans
        if passes and (absent := self._unaccounted(sentence.works, proof.spans)):
            self._absent |= {work.label: ABSENT for work in absent}
            if not dead and (elsewhere or not cited):
                reason = f"the cited work {absent[0].label} is not among the documents"
                judgement, elsewhere = Judgement(Verdict.UNCHECKED, 0.5, reason), proof
        claim = checked(number, sentence.claim, judgement, self.documents)
        if dead and claim.verdict == Verdict.UNSUPPORTED and (sentence.cites or not is_file(dead)):
            claim.verdict, claim.score = Verdict.UNCHECKED, 0.5
            claim.reason = f"the cited source {dead} could not be read: {self._failures[dead]}"
        if elsewhere:
            claim.found_in, claim.correction = checked(number, "", elsewhere, self.documents).evidence, ""
            stating = self._names(each.source for each in elsewhere.spans)
            if claim.verdict.refused:
                claim.reason = f"miscited: {stating} states it, and {self._names(cited)} does not"
            else:
                claim.reason += f"; but {stating} states it"
        return claim

    def _is_cited(self, spans: Sequence[Span], works: Sequence[Work], cited: list[str]) -> bool:
        """Whether passages are in cited sources, or in one that may be a cited work or cites it there."""
        return all(
            span.source in cited
            or any(accounts_for(work, [span], self.documents[span.source]) for work in works)
            for span in spans
        )

    def _names(self, sources: Iterable[str]) -> str:
        return ", ".join(self.documents[source].source.location for source in dict.fromkeys(sources))
