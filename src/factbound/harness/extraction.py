"""Fills an evidence table: one row for each document or named thing, and one column for each question."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from importlib.metadata import version

from pydantic import BaseModel

from factbound.agent.evidence import EvidenceStore
from factbound.agent.loop import Agent
from factbound.agent.toolbox import Toolbox, ToolUse
from factbound.agent.tools import TOOLS
from factbound.agent.trajectory import Observation
from factbound.checking import Checker, Statement
from factbound.checking.cache import AnswerCache, key_of
from factbound.checking.context import DocumentSet
from factbound.checking.figures.formulas import (
    FormulaError,
    operand_values,
    value_of_quantity,
    worked,
    written,
)
from factbound.checking.quantities import find_quantities
from factbound.checking.statements import cell_claim
from factbound.checking.wording import term_set
from factbound.core.claims import Verdict, cite
from factbound.core.documents import Document, Source, Span
from factbound.core.errors import BudgetSpentError, OutageError, UsageError
from factbound.core.extraction import EvidenceCell, EvidenceColumn, EvidenceRow
from factbound.core.settings import AgentSettings
from factbound.core.values import Value
from factbound.harness.columns import mixture_note, worked_cell
from factbound.models.chat import ChatModel
from factbound.models.prompts import prompt
from factbound.retrieval.answers import find_answer, find_signer, prose_about
from factbound.retrieval.cell_index import year_in
from factbound.retrieval.cells import best_cell, names_amount
from factbound.retrieval.corpus import CombinedCorpus, Corpus, Passage
from factbound.retrieval.documents import DocumentCorpus
from factbound.retrieval.relevance import BEARS_ON, rerank
from factbound.retrieval.scope import Identities, years_in
from factbound.runtime.concurrency import each
from factbound.runtime.events import Event
from factbound.runtime.run import Run

STAGE = "extract"
MOST_ROWS = 10_000
LONGEST_VALUE = 8  # words
PASSAGES = 8
SOURCES_A_ROW = 4
ROWS_AT_ONCE = 4  # one row's Python then runs while another waits for a model

_IS_QUESTION = re.compile(r"(?i)[?？]|^(?:wh(?:o|at|en|ere|ich|y)|how)\b")


@dataclass(frozen=True)
class RowSubject:
    """What a row is about. With no sources of its own, it is searched for by name in all."""

    name: str
    sources: tuple[Source, ...] = ()


def row_subjects(sources: Sequence[Source], names: Sequence[str]) -> list[RowSubject]:
    """One for each document or, given names, for each name, with the documents that are by or about it."""
    if len(names or sources) > MOST_ROWS:
        raise UsageError(f"A table has at most {MOST_ROWS:,} rows.")
    if not names:
        ordered = sorted(sources, key=lambda source: source.location.casefold())
        return [RowSubject(row_name(source), (source,)) for source in ordered]
    newest = sorted(sources, key=lambda source: -(year_of_source(source) or 0))
    identities, subjects = Identities(sources), []
    for name in names:
        scope, wanted = identities.scope(name), term_set(name)
        own = (
            scope.likeliest(each for ids in scope.subjects for each in ids) if years_in(name) else scope.named
        )
        titled = [s for s in newest if wanted and wanted <= term_set(re.sub("[_/.-]", " ", s.name))]
        subjects.append(RowSubject(name, tuple([each for each in newest if each.id in own] or titled)))
    return subjects


def row_name(source: Source) -> str:
    return f"{source.subject}, {source.period}" if source.subject and source.period else source.title


def year_of_source(source: Source) -> int | None:
    return year_in(source.period or source.published or "")


class CellReply(BaseModel):
    answer: str = ""
    cites: list[str] = []
    formula: str = ""
    cause: str = ""


@dataclass
class Extractor:
    """Finished cells are kept in `cache`, so a second run, or a new column, repeats none."""

    corpus: CombinedCorpus
    checker: Checker
    run: Run
    cache: AnswerCache
    model: ChatModel | None = None
    settings: AgentSettings | None = None

    async def rows(self, subjects: Sequence[RowSubject], columns: list[EvidenceColumn]) -> list[EvidenceRow]:
        done, total = 0, len(subjects) * sum(not column.formula for column in columns)

        async def row(subject: RowSubject) -> EvidenceRow:
            nonlocal done
            cells: dict[int, EvidenceCell] = {}
            for number, column in enumerate(columns):
                if not column.formula:
                    cells[number] = await self._remembered(subject, column)
                    done += 1
                    self.run.emit(Event(kind="search", message="Filling cells", done=done, total=total))
            for number, column in enumerate(columns):
                if column.formula:
                    cells[number] = worked_cell(column, columns, cells)
            known = {source.id: source for source in subject.sources or await self.corpus.sources()}
            cited = [evidence.source for cell in cells.values() for evidence in cell.evidence]
            first = [*(known[source] for source in cited[:1]), *subject.sources]
            ordered = [cells[number] for number in range(len(columns))]
            return EvidenceRow(name=subject.name, location=first[0].location if first else "", cells=ordered)

        rows = await each(row, subjects, at_once=ROWS_AT_ONCE)
        for number, column in enumerate(columns):
            column.note = mixture_note([row.cells[number] for row in rows])
        return rows

    async def _remembered(self, subject: RowSubject, column: EvidenceColumn) -> EvidenceCell:
        # What a search of all sources finds depends on them all, and on the web on the day.
        sources = [each.sha256 for each in subject.sources or await self.corpus.sources()]
        asked = column.question.casefold(), column.periods_back, subject.name, self.model and self.model.name
        key = key_of(version("factbound"), asked, sources, None if subject.sources else str(date.today()))
        if subject.sources and (known := self.cache.recall([key])):
            return EvidenceCell.model_validate(known[key])
        try:
            self.run.budget.check_time()
            cell = await self._cell(subject, column)
        except (BudgetSpentError, OutageError) as error:
            if isinstance(error, OutageError) and self.model and not self.run.budget.charges:
                raise  # The model has never answered: most likely a wrong address.
            return EvidenceCell.unfinished(str(error))
        if not cell.is_open:
            self.cache.keep({key: cell.model_dump(mode="json")})
        return cell

    async def _cell(self, subject: RowSubject, column: EvidenceColumn) -> EvidenceCell:
        question, year = column.question, year_in(column.question)
        if subject.sources:
            # A year's own report comes before a later one, which may restate it.
            sources = sorted(
                subject.sources, key=lambda source: bool(year) and year_of_source(source) != year
            )
            documents = [await self.corpus.document(source.id) for source in sources[:SOURCES_A_ROW]]
            corpus: Corpus = DocumentCorpus(documents, lambda _: b"")
        else:
            question, corpus = f"{question.rstrip('?')} of {subject.name}", self.corpus
            found = dict.fromkeys(passage.source.id for passage in await corpus.search(question, PASSAGES))
            documents = [await corpus.document(source) for source in list(found)[:SOURCES_A_ROW]]
        cell, cause = None, "No source names it."
        for place, document in enumerate(documents if year or not subject.sources else documents[:1]):
            match = await asyncio.to_thread(best_cell, question, document, periods_back=column.periods_back)
            cause = cause if place else match.cause
            if cell := match.cell:
                break
        if self.model:
            return await self._by_model(self.model, subject, column, corpus, cell)
        if cell:
            return _stated(cell, await corpus.document(cell.source))
        answer = (
            None
            if column.periods_back
            else await self._from_prose(subject, column, question, documents, corpus)
        )
        return answer or EvidenceCell.missing(f"{cause} No sentence states it.")

    async def _from_prose(
        self,
        subject: RowSubject,
        column: EvidenceColumn,
        question: str,
        documents: list[Document],
        corpus: Corpus,
    ) -> EvidenceCell | None:
        is_measure = not _IS_QUESTION.search(column.question)
        asked = f"What is the {question[0].lower()}{question[1:]}?" if is_measure else question
        is_amount = is_measure and await asyncio.to_thread(names_amount, column.question)
        passages = await asyncio.to_thread(prose_about, question, documents)
        if not is_amount and (signed := await asyncio.to_thread(find_signer, asked, passages, documents)):
            name, spans = signed
            evidence = [cite(span, await corpus.document(span.source)) for span in spans]
            return EvidenceCell(text=name, verdict=Verdict.SUPPORTED, evidence=evidence)

        def could_answer(span: Span) -> bool:
            return _states(span, column, subject) and (not is_amount or _amounts_in(span) == 1)

        if is_measure:
            passages = [each for each in passages if any(map(could_answer, each.spans))]
        passages = await asyncio.to_thread(rerank, question, passages)
        if not is_measure and (not passages or passages[0].score < BEARS_ON):
            passages = await corpus.search(question, PASSAGES)  # by meaning, which costs far more
        if not (answer := await asyncio.to_thread(find_answer, asked, passages)):
            return None
        is_long = answer.text == answer.span.text or len(answer.text.split()) > LONGEST_VALUE
        if is_measure and (is_long or not could_answer(answer.span)):
            return None
        if re.match(r"(?i)who\b", question) and re.match(r"(?i)(?:we|our|they|it|I)\b", answer.text):
            return None
        if is_measure and _amounts_in(answer.span) > 1 and re.search(r"\d", answer.text):
            return None  # which of them is the measure is too often misread
        if is_amount and not _value_in(answer.text, answer.span, await corpus.document(answer.span.source)):
            return None  # words about a measure, such as its definition, are not its value
        cell = await self._checked(subject, column, answer.text, [answer.span], corpus)
        return cell if cell.verdict == Verdict.SUPPORTED else None

    async def _by_model(
        self,
        model: ChatModel,
        subject: RowSubject,
        column: EvidenceColumn,
        corpus: Corpus,
        likely: Span | None,
    ) -> EvidenceCell:
        store, cells = EvidenceStore(corpus), []

        async def check(reply: CellReply) -> str | None:
            cells.append(await self._replied(subject, column, reply, store))
            return (
                cells[-1].reason if cells[-1].verdict in (Verdict.CONTRADICTED, Verdict.UNSUPPORTED) else None
            )

        question = column.question if subject.sources else f"{column.question} {subject.name}"
        seeds: list[ToolUse | Observation] = [ToolUse("text_search", [question])]
        if likely:
            shown = store.show([_around(likely, await corpus.document(likely.source))])
            seeds.insert(0, Observation(tool="read", queries=("the likeliest row",), parts=(shown,)))
        toolbox = Toolbox(
            [name for name in TOOLS if not name.startswith("image_")],
            self.settings or AgentSettings(),
            stage=STAGE,
        )
        agent = Agent(model, toolbox, prompt("factbound.agent", "extract"), CellReply, check, STAGE)
        earlier = " For the period before that one." * column.periods_back
        about = "; ".join(source.identity for source in subject.sources[:SOURCES_A_ROW])
        task = f"Row: {subject.name}\nSources: {about or 'any'}\nColumn: {column.question}{earlier}"
        trajectory = await agent.run(store, task, seeds=seeds)
        if not cells:
            return EvidenceCell.unfinished(f"The model gave no usable answer. {trajectory.error}".strip())
        if cells[-1].verdict in (Verdict.CONTRADICTED, Verdict.UNSUPPORTED):
            return EvidenceCell.missing(f"The model's answer was refused: {cells[-1].reason}")
        return cells[-1]

    async def _replied(
        self, subject: RowSubject, column: EvidenceColumn, reply: CellReply, store: EvidenceStore
    ) -> EvidenceCell:
        spans = list(filter(None, map(store.span, reply.cites)))
        if not (reply.answer.strip() or reply.formula):
            return EvidenceCell.missing(" ".join(reply.cause.split())[:300] or "The model found no answer.")
        if not spans or (reply.formula and len(spans) < len(reply.cites)):
            return EvidenceCell(
                text="", verdict=Verdict.UNSUPPORTED, reason="it cites no handle that was shown"
            )
        if not reply.formula and (
            year := _year_passed_over(spans[0], column, await store.corpus.document(spans[0].source))
        ):
            return EvidenceCell(text="", verdict=Verdict.UNSUPPORTED, reason=f"it is not the cell for {year}")
        if not reply.formula:
            return await self._checked(subject, column, " ".join(reply.answer.split()), spans, store.corpus)
        try:
            value = worked(reply.formula, operand_values(spans))
        except FormulaError as error:
            return EvidenceCell(text="", verdict=Verdict.UNSUPPORTED, reason=f"the formula fails: {error}")
        working = written(reply.formula, [f"[{span.row_label}, {span.column_label}]" for span in spans])
        evidence = [cite(span, await store.corpus.document(span.source)) for span in spans]
        return EvidenceCell.of(value, Verdict.ANALYSIS).model_copy(
            update={"reason": working, "evidence": evidence}
        )

    async def _checked(
        self, subject: RowSubject, column: EvidenceColumn, answer: str, spans: Sequence[Span], corpus: Corpus
    ) -> EvidenceCell:
        """The answer as a cell, with the checker's verdict on it as this row's answer to this column."""
        documents = {span.source: await corpus.document(span.source) for span in spans}
        value = _value_in(answer, spans[0], documents[spans[0].source])
        about = next((each.subject for each in subject.sources if each.subject), subject.name)
        claim = cell_claim(about, column.name, answer)
        (judged,) = await self.checker.check([Statement(claim, tuple(spans))], documents, stage=STAGE)
        cell = (
            EvidenceCell.of(value, judged.verdict)
            if value
            else EvidenceCell(text=answer, verdict=judged.verdict)
        )
        cell.evidence = [
            cite(span, documents[span.source]) for span in dict.fromkeys([spans[0], *judged.spans])
        ]
        cell.reason = "" if judged.verdict == Verdict.SUPPORTED else judged.reason
        return cell


def _states(span: Span, column: EvidenceColumn, subject: RowSubject) -> bool:
    """Whether a sentence names the measure, and the wanted year if it names any."""
    years, named = years_in(span.text), years_in(column.question)
    wanted = named or {year for source in subject.sources[:1] if (year := year_of_source(source))}
    measure = term_set(re.sub(r"\d{4}", "", column.question))
    in_time = years & wanted or not (named or (years and wanted))
    return bool(in_time) and measure <= term_set(" ".join([span.meaning, *span.headings[-1:]]))


def _amounts_in(span: Span) -> int:
    return sum(each.kind == "amount" for each in find_quantities(span.text))


def _year_passed_over(cell: Span, column: EvidenceColumn, document: Document) -> int | None:
    """The year that is wanted, if the cell is another's and its row has that one too.

    The checker cannot tell: a column that names no year claims none.
    """
    own = year_of_source(document.source)
    if not (own and cell.value) or year_in(column.question):
        return None
    wanted = own - column.periods_back
    row = DocumentSet({cell.source: document}).rows(cell)
    years = {year_in(each.value.period) for each in row if each.value}
    return wanted if wanted in years and year_in(cell.value.period) not in (wanted, None) else None


def _stated(span: Span, document: Document) -> EvidenceCell:
    """A source's own cell."""
    verdict = Verdict.SUPPORTED
    cell = (
        EvidenceCell.of(span.value, verdict) if span.value else EvidenceCell(text=span.text, verdict=verdict)
    )
    return cell.model_copy(update={"evidence": [cite(span, document)]})


def _value_in(answer: str, span: Span, document: Document) -> Value | None:
    """The value of an answer that is one number. A cell's own sign, scale and unit overrule the wording."""
    found = find_quantities(answer, document.source.language.partition("-")[0])
    if len(found) != 1 or found[0].kind != "amount" or found[0].bound not in ("exact", "about"):
        return None
    (number,) = found
    if cell := span.value:
        printed = (abs(cell.amount), abs(cell.amount) / cell.scale)
        return cell if any(abs(abs(number.value) - each) <= number.step / 2 for each in printed) else None
    if len(answer.replace(number.text, "").split()) > 2:
        return None
    year = min(years) if len(years := years_in(span.text)) == 1 else None
    return value_of_quantity(number).model_copy(update={"period": str(year or ""), "text": answer})


def _around(cell: Span, document: Document) -> Passage:
    """A cell's row and its neighbours."""
    spans = document.spans_of(cell.block)
    width = len(document.row_spans(cell.block, 0))
    first = max(cell.place // width - 3, 0) * width
    near = tuple(span for span in spans[first : first + 7 * width] if span.text)
    return Passage(document.source, near, cell.lead_in)
