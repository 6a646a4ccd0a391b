"""A user's changes to a finished report. Each is checked, and so is whatever rested on the old words."""

import asyncio
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import count

from factbound.agent.answering import judged_claim
from factbound.checking import Checker, Judgement, Statement
from factbound.checking.anaphora import leans_on_previous
from factbound.checking.figures import check_visuals
from factbound.checking.statements import Kind, cell_claim, read_cell
from factbound.core.claims import Claim, Verdict
from factbound.core.documents import Document
from factbound.core.errors import UsageError
from factbound.core.figures import Cell, ReportTable
from factbound.core.report import SUMMARY, GateNote, Part, Report
from factbound.reading.sentences import split_sentences
from factbound.render.templating import label
from factbound.retrieval.documents import search_documents

STAGE = "edit"
PASSAGES = 6  # searched for, beside those that the old words cited
STANDING = (Verdict.SUPPORTED, Verdict.ANALYSIS, Verdict.READ_FROM_IMAGE)
# Several sentences get the first of these that any of them has.
WORST_FIRST = (
    *(Verdict.CONTRADICTED, Verdict.UNSUPPORTED, Verdict.UNCHECKED, Verdict.ANALYSIS),
    *(Verdict.READ_FROM_IMAGE, Verdict.SUPPORTED, Verdict.FRAMING),
)


class RefusedEditError(UsageError):
    """The check did not pass the new words. `claim` has its verdict, reason and nearest evidence."""

    def __init__(self, claim: Claim, correction: str) -> None:
        super().__init__(f"The edit is {claim.verdict}, and was not stored: {claim.reason.rstrip('.')}.")
        self.claim, self.correction = claim, correction


class Editor:
    """Changes `report` in place. With `keep`, words that don't pass stay as the user's own, unchecked."""

    def __init__(
        self, report: Report, documents: Mapping[str, Document], checker: Checker, keep: bool
    ) -> None:
        self._report, self._documents, self._checker, self._keep = report, documents, checker, keep
        self._unsound = {problem.id for problem in check_visuals(report, documents)}

    async def rewrite(self, target: str, text: str) -> None:
        """`target` is a claim's id, or a cell as TABLE/ROW/COLUMN. An empty text removes it."""
        for table, row, column in self._cells():
            if target in (f"{table.id}/{row}/{column}", table.rows[row][column].claim):
                await self._rewrite_cell(table, row, column, text)
                return
        if not (claim := self._claims.get(target)):
            raise UsageError(f"The report has no sentence or cell {target!r} that can be edited.")
        if not self._report.is_editable(claim):
            raise UsageError("Code, formulas and what a chart or diagram draws cannot be edited.")
        captioned = [each for each in self._report.visuals if f"{each.id}-caption" == claim.id]
        if captioned and not text:
            raise UsageError("A caption cannot be empty.")
        await self._put(claim, text)
        for exhibit in captioned:
            exhibit.caption = text

    async def restore(self, removed: str, text: str) -> None:
        """A cell goes back to its hole; a sentence after what replaced it, or to its section's end."""
        report = self._report
        if not (note := next((it for it in report.checks if it.is_restorable and it.text == removed), None)):
            raise UsageError("The checks removed no such sentence from this report.")
        report.checks.remove(note)
        was, now = read_cell(removed), read_cell(text)
        for table, row, column in self._cells():
            labels = table.rows[row][0].text, table.columns[column]
            if was and table.section == note.section and labels == was[:2]:
                gap = label(report.language, "gap_rejected", topic=", ".join(labels))
                report.gaps = [each for each in report.gaps if each != gap]
                await self._rewrite_cell(table, row, column, now.text if now else text)
                return
        await self._put(self._make_room(note), text)

    def drop_unsound_figures(self) -> None:
        """A chart or diagram that drew the old words goes with them."""
        report = self._report
        for name, reason in check_visuals(report, self._documents):
            if name in self._unsound:
                continue
            if not (figure := next((each for each in report.figures if each.id == name), None)):
                raise UsageError(f"The edit was not stored. {reason}")
            report.figures.remove(figure)
            report.checks.append(
                GateNote(stage="visuals", action="removed", text=figure.caption, reason=reason)
            )
            self._remove({name, *(each for each in self._claims if each.startswith(f"{name}-"))})

    @property
    def _claims(self) -> dict[str, Claim]:
        return {claim.id: claim for claim in self._report.claims}

    def _cells(self) -> Iterator[tuple[ReportTable, int, int]]:
        """Not a row's name, on which all its cells' claims depend, nor the result of a query."""
        for table in (each for each in self._report.tables if not each.query):
            yield from ((table, r, c) for r, cells in enumerate(table.rows) for c in range(1, len(cells)))

    async def _rewrite_cell(self, table: ReportTable, row: int, column: int, text: str) -> None:
        cell = table.rows[row][column]
        if not (claim := self._claims.get(cell.claim or "")):
            claim = self._new_claim(table.id, table.section)
            claim.evidence = cell.evidence
        table.rows[row][column] = Cell(text=text, claim=claim.id if text else None)
        await self._put(claim, text and cell_claim(table.rows[row][0].text, table.columns[column], text))

    def _new_claim(self, prefix: str, section: str) -> Claim:
        name = next(name for number in count(1) if (name := f"{prefix}-e{number}") not in self._claims)
        self._report.claims.append(
            claim := Claim(id=name, section=section, text="", verdict=Verdict.UNCHECKED)
        )
        return claim

    def _make_room(self, note: GateNote) -> Claim:
        sections = self._report.sections
        section = next(
            (each for each in sections if each.id == note.section), sections[-1] if sections else None
        )
        if note.section == SUMMARY or not section:
            return self._new_claim(SUMMARY, SUMMARY)
        claim = self._new_claim(section.id, section.id)
        standing_in = {
            name for name, each in self._claims.items() if each.text and each.text == note.replacement
        }
        for part in section.parts:
            for name in standing_in.intersection(part.ids):
                part.ids.insert(part.ids.index(name) + 1, claim.id)
                return claim
        section.parts.append(Part(kind="paragraph", ids=[claim.id]))
        return claim

    def _remove(self, names: set[str]) -> None:
        self._report.claims = [claim for claim in self._report.claims if claim.id not in names]
        for section in self._report.sections:
            for part in section.parts:
                part.ids = [name for name in part.ids if name not in names]
            section.parts = [part for part in section.parts if part.ids]

    async def _put(self, old: Claim, text: str) -> None:
        waiting = self._resting_on(old)
        if text:
            new, correction = await self._judged(old, text)
            if new.verdict not in (*STANDING, Verdict.FRAMING):
                if not self._keep:
                    raise RefusedEditError(new, correction)
                new.verdict, new.evidence = Verdict.UNCHECKED, []  # a source's number would read as support
            new.edited = "itself"
            self._store(new)
        else:
            self._remove({old.id})
        while waiting:
            before = self._claims[waiting.pop(0)]
            now, _ = await self._judged(before, before.text)
            if now.verdict not in (*STANDING, Verdict.FRAMING):
                now.verdict, now.evidence, now.edited = (
                    Verdict.UNCHECKED,
                    before.evidence,
                    now.edited or "premise",
                )
                now.reason = f"It rested on words that were edited, and now {now.reason}"
            self._store(now)
            if before.verdict in STANDING and now.verdict not in STANDING:
                waiting += [name for name in self._resting_on(now) if name not in waiting]
            elif now.verdict in STANDING and before.verdict not in STANDING:
                waiting += [it for it in self._resting_on(now) if self._claims[it].verdict not in STANDING]

    def _store(self, claim: Claim) -> None:
        self._report.claims = [claim if each.id == claim.id else each for each in self._report.claims]
        for table, row, column in self._cells():
            if (cell := table.rows[row][column]).claim == claim.id:
                cell.evidence = claim.evidence

    def _resting_on(self, claim: Claim) -> list[str]:
        """The inferences from it, and the next sentence if that refers back."""
        return [
            each.id
            for each in self._report.claims
            if claim.id in each.premises
            or (leans_on_previous(each.text) and self._before(each)[-1:] == [claim.id])
        ]

    def _before(self, claim: Claim) -> list[str]:
        """The ids of the sentences that come before it in its section."""
        parts = [
            part for section in self._report.sections for part in section.parts if section.id == claim.section
        ]
        names = [name for part in parts for name in part.ids] or [each.id for each in self._report.summary]
        return (
            [name for name in names[: names.index(claim.id)] if name in self._claims]
            if claim.id in names
            else []
        )

    async def _judged(self, old: Claim, text: str) -> tuple[Claim, str]:
        """The claim with these words, and the words as the source would have them."""
        statements = await asyncio.to_thread(lambda: list(self._statements(old, text)))
        judgements = await self._checker.check(statements, self._documents, stage=STAGE)
        worst = min(judgements, key=lambda each: WORST_FIRST.index(each.verdict))
        premises = [name for name in old.premises if name in self._claims]
        inferred = worst.verdict is Verdict.ANALYSIS and bool(statements[0].premises)
        shown = [each for each in judgements if each.verdict is not Verdict.ANALYSIS or not inferred]
        spans = (span for each in (shown if worst.verdict in STANDING else [worst]) for span in each.spans)
        judgement = replace(
            worst,
            spans=tuple(span for span in dict.fromkeys(spans) if span.source),
            quoted=all(each.quoted for each in judgements),
            disputed_by=tuple(span for each in judgements for span in each.disputed_by),
        )
        claim = judged_claim(
            old.id, old.section, replace(statements[0], text=text), judgement, self._documents
        )
        if claim.verdict not in (Verdict.SUPPORTED, Verdict.FRAMING):
            claim.premises = [
                name for name in premises if not inferred or self._claims[name].verdict in STANDING
            ]
            claim.workings, claim.figure = old.workings, old.figure
        claim.emphasis, claim.edited = old.emphasis * (old.emphasis in text), old.edited
        claim.code, claim.maths = (
            [each for each in names if each in text] for names in (old.code, old.maths)
        )
        return claim, _corrected(text, statements, judgements)

    def _statements(self, old: Claim, text: str) -> Iterator[Statement]:
        """One for each sentence, so that a true one cannot carry a false one through."""
        report, claims, before = self._report, self._claims, self._before(old)
        heads = {
            name for it in report.sections for part in it.parts if part.kind == "heading" for name in part.ids
        }
        title = next((each.title for each in report.sections if each.id == old.section), report.title)
        headings = (
            title,
            *[claims[name].text for name in before if name in heads and old.id not in heads][-1:],
        )
        premises = tuple(
            claims[it].text for it in old.premises if it in claims and claims[it].verdict in STANDING
        )
        kind: Kind = "analysis" if old.premises or old.workings or old.verdict is Verdict.ANALYSIS else "fact"
        kind = "framing" if old.id in heads or old.verdict is Verdict.FRAMING else kind
        cited = tuple(self._documents[each.source].span(each.span) for each in old.evidence)
        current = [self._documents[source.id] for source in report.sources if not source.superseded]
        context = claims[before[-1]].text if before else ""
        whole = read_cell(text) or (old.quoted and text == old.text)
        for start, end in (not whole and split_sentences(text, report.language)) or [(0, len(text))]:
            found = search_documents(current, sentence := text[start:end], PASSAGES) if current else []
            pool = tuple(span for passage in found for span in passage.spans)
            yield Statement(sentence, cited, kind, premises, context, pool, tuple(old.workings), headings)
            context = sentence


def _corrected(text: str, statements: list[Statement], judgements: list[Judgement]) -> str:
    mended = text
    for statement, judgement in zip(statements, judgements, strict=True):
        mended = mended.replace(statement.text, judgement.correction or statement.text, 1)
    return "" if mended == text else cell.text if (cell := read_cell(mended)) else mended
