"""Reads a question about a sheet's rows, such as "total sales by region in 2024", as a typed query."""

import asyncio
import calendar
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from factbound.agent.answers import Answer
from factbound.checking.figures.queries import QueryGroup, described, holds_dates, run_query
from factbound.checking.figures.sheets import MismatchError, Sheet, bare, is_year
from factbound.checking.quantities import find_quantities
from factbound.checking.wording import term_set
from factbound.core.claims import Claim, Evidence, Verdict, cite
from factbound.core.documents import Document, Table
from factbound.core.figures import Aggregation, RowFilter, SheetQuery
from factbound.core.report import Status
from factbound.retrieval.corpus import Corpus, list_sources
from factbound.retrieval.relevance import embed

MOST_GROUPS, MOST_NAMES = 40, 5000
MOST_SHEETS = 50
SHEET_TYPES = re.compile("csv|tab-separated|spreadsheet|excel")
# The operators of the query, as a question words them.
AGGREGATIONS: dict[Aggregation, str] = {
    "mean": r"average|mean|durchschnitt\w*|平均",
    "sum": r"totals?|sum|overall|altogether|combined|insgesamt|gesamt\w*|summe|总|合计",
    "count": r"how many|number of|count|anzahl|wie viele",
    "max": r"max(?:imum)?|highest|largest|biggest|most",
    "min": r"min(?:imum)?|lowest|smallest|least|fewest",
}
COMPARISONS = {
    ">=": r"at least|since|from|between|>=",
    "<=": r"at most|up to|until|through|to|<=",
    ">": r"over|above|(?:more|greater) than|after|>",
    "<": r"under|below|(?:less|fewer) than|before|<",
}
_NEGATION = r"(?:not(?: in| from)?|except(?: for)?|excluding|other than|without|outside)(?: the)?"
_OVER_TIME = r"(?:by|per|each|every|which|what) (month|year)|(month|year)ly|(annual)\w*"
CHANGE = r"when|over time|(?:over|during|through) the (?:year|month)s?|chang\w+|trends?|season\w*|变化|趋势"
_FILLER = term_set("show give list tell rows records entries sheet table file data differ compare vary per")
_MONTHS = "|".join(calendar.month_name[1:])
# A measure is compared with these by the encoder, where the question doesn't say how to aggregate it.
AMOUNTS = ("sales", "revenue", "quantity sold", "amount spent", "number of units", "production")
LEVELS = ("price", "rate", "score", "temperature", "age", "size", "speed", "lesson number")


@dataclass
class _Reader:
    """Takes the parts of a query out of a question, so that what was not understood is left."""

    rest: str
    sheet: Sheet
    where: list[RowFilter] = field(default_factory=list)

    def take(self, pattern: str) -> re.Match[str] | None:
        found = re.search(rf"(?i)(?<![a-z\d])(?:{pattern})(?![a-z\d])", self.rest)
        if found:
            self.rest = f"{self.rest[: found.start()]} ; {self.rest[found.end() :]}"
        return found

    def named(self, columns: Iterable[int], text: str) -> list[int]:
        """The columns that a text names, the most fully named first."""
        said = term_set(text)
        shares = {n: (len(own & said) / len(own), len(own)) for n in columns if (own := self.header(n))}
        return sorted((n for n in shares if shares[n][0] >= 0.5), key=shares.__getitem__, reverse=True)

    def header(self, column: int) -> frozenset[str]:
        return term_set(bare(self.sheet.columns[column]).replace("_", " "))

    def take_values(self, column: int) -> None:
        rows = (row for number, row in enumerate(self.sheet.rows) if number not in self.sheet.total_rows)
        texts = list(dict.fromkeys(row[column].strip() for row in rows))[:MOST_NAMES]
        said, found = self.rest.casefold(), dict[bool, list[str]]()
        for text in sorted(texts, key=len, reverse=True):
            if text.casefold() in said and term_set(text) and (len(text) > 2 or text in self.rest):
                listed = r"(?: ;(?:,| |and|or)*)*"  # "except North or South"
                if match := self.take(rf"({_NEGATION}{listed} )?{re.escape(text)}s?"):
                    found.setdefault(bool(match[1]) or True in found, []).append(text)
        for negated, values in found.items():
            self.add(column, "!=" if negated else "=", values)

    def take_times(self, column: int, *, dated: bool) -> None:
        month = rf"(?:(?P<month>{_MONTHS}) )?" if dated else "(?P<month>)"
        time, years = rf"{month}(?P<time>(?:19|20)\d\d(?:-\d\d){{0,2}})", []

        def iso(found: re.Match[str]) -> str:
            number = found["month"] and list(calendar.month_name).index(found["month"].title())
            return f"{found['time']}-{number:02}" if number else found["time"]

        self.rest = re.sub(r"(?i)\b(between (?:\w+ )?[\d-]+) and ", r"\1 to ", self.rest)
        for test, words in COMPARISONS.items():
            if found := self.take(rf"(?:{words}) {time}"):
                self.add(column, test, [iso(found)])
        while found := self.take(time):
            years.append(iso(found))
        if years:
            self.add(column, "=", years)

    def take_limits(self, measures: list[int]) -> None:
        for test, words in COMPARISONS.items():
            before = self.rest
            if found := self.take(rf"(?:{words}) (\W?\d[\d,.]*(?<![.,])(?: ?(?:k|thousand|[mb]illion))?)"):
                near = before[: found.start()].split()[-3:] + before[found.end() :].split()[:1]
                columns = self.named(measures, " ".join(near)) or self.named(measures, before)
                if columns and (numbers := find_quantities(found[1])):
                    self.add(columns[0], test, [f"{numbers[0].value:.15g}"])
                else:
                    self.rest = before

    def add(self, column: int, test: str, values: list[str]) -> None:
        self.where.append(
            RowFilter.model_validate({"column": self.sheet.columns[column], "test": test, "values": values})
        )


def read_query(question: str, sheet: Sheet, *, whole: bool = True) -> SheetQuery | None:
    """None unless the question asks for an aggregate of this sheet.

    With `whole`, every term of the question must be understood; otherwise every name, number and negation.
    """
    columns, reader = range(len(sheet.columns)), _Reader(question, sheet)
    dated = [n for n in columns if holds_dates(sheet, n)]
    times = dated or [n for n in sheet.label_columns if is_year(sheet.rows[0][n])]
    labels = [n for n in sheet.label_columns if n not in (*times, *dated)]
    measures = [n for n in columns if n not in (*labels, *times) and _holds_numbers(sheet, n)]
    for column in labels:
        reader.take_values(column)
    for column in (reader.named(times, question) or times)[:1]:
        reader.take_times(column, dated=bool(dated))
    reader.take_limits(measures)
    period, changes = times and reader.take(_OVER_TIME), times and reader.take(CHANGE)
    stated = [how for how, words in AGGREGATIONS.items() if reader.take(words)]
    grouped = re.search(r"(?i)\b(?:by|per|each|every|which|across|nach|pro) ((?:\w+ ?){1,2})", reader.rest)
    compared = [
        sheet.columns.index(each.column) for each in reader.where if each.values[1:] and each.test == "="
    ]
    asked_by = [*(reader.named([*labels, *times], grouped[1]) if grouped else ()), *compared]
    by = next(iter(times[:1] if period else asked_by or (times[:1] if changes else ())), None)
    of = next(iter(reader.named(measures, re.sub(r"(?i)\b(?:where|with|whose)\b.*", "", reader.rest))), None)
    how = _aggregation(stated, sheet, of, grouped=by is not None, in_time=by in times)
    known = _FILLER.union(
        *map(reader.header, columns),
        term_set(f"{sheet.title} {sheet.document.source.location}".replace("_", " ").replace(".", " ")),
    )
    unknown = term_set(reader.rest) - known
    particular = re.findall(
        rf"(?<=\s)[A-Z]\w+|\d+|\b(?i:{_NEGATION}|{_MONTHS}|quarter|last|median)\b", reader.rest
    )
    counted = (
        how == "count" and len(unknown) == 1 and re.search(r"(?i)(?:how many|number of) (\w+)", question)
    )
    unknown -= term_set(counted[1]) if counted and reader.where else set()
    if (
        not how
        or (whole and unknown)
        or any(not (own := term_set(word)) or own - known for word in particular)
    ):
        return None
    source, unit = sheet.document.source.id, "" if by is None else period_for(sheet, by)
    if unit and period:
        unit = "month" if "month" in period[0].lower() else "year"
    names = [sheet.columns[n] if n is not None else "" for n in (None if how == "count" else of, by)]
    fields = {"how": how, "of": names[0], "by": names[1], "period": unit, "where": reader.where}
    return SheetQuery.model_validate({"source": source, "block": sheet.block} | fields)


def _holds_numbers(sheet: Sheet, column: int) -> bool:
    return any(sheet.cell_value(row, column) for row in range(min(len(sheet.rows), 30)))


def period_for(sheet: Sheet, column: int) -> Literal["", "month", "year"]:
    """By which a column's dates make few enough groups."""
    if not holds_dates(sheet, column):
        return ""
    years = {year for row in sheet.rows for year in re.findall(r"\d{4}", row[column])[:1]}
    return "month" if len(years) <= 3 else "year"


def _aggregation(
    stated: list[Aggregation], sheet: Sheet, of: int | None, *, grouped: bool, in_time: bool
) -> Aggregation | None:
    """What the question states. Failing that, amounts are added up, and levels averaged only over time."""
    if of is None:
        return "count" if "count" in stated else None
    if stated and stated[0] in ("sum", "mean"):
        return stated[0]
    likeness = embed([*AMOUNTS, *LEVELS]) @ embed([bare(sheet.columns[of]).replace("_", " ").lower()])[0]
    adds_up = likeness.argmax() < len(AMOUNTS) and not re.search(r"[%/°]|per ", sheet.stated_unit(0, of))
    if "count" in stated or (adds_up and grouped):
        return "sum"  # "how many units", or "which region has the highest sales"
    return stated[0] if stated else "mean" if in_time else None


def holds_records(sheet: Sheet) -> bool:
    """Whether the row labels repeat or, in a long sheet, are mere dates or serial numbers."""
    names = [row[sheet.name_column] for row in sheet.rows[:MOST_NAMES]]
    serial = len(names) > 60 and all(any(map(str.isdigit, name)) and not is_year(name) for name in names[:60])
    return serial or len(set(names)) <= 0.6 * len(names)


def is_queryable(sheet: Sheet) -> bool:
    """A printed table has subtotals and stacked groups, which would be counted twice."""
    plain = not any(meaning.group for meaning in sheet.table.row_meanings) and all(sheet.columns[1:])
    return plain and len(sheet.rows) > 2 and (sheet.table.page is None or holds_records(sheet))


def evidence_for(group: QueryGroup, query: SheetQuery, sheet: Sheet) -> list[Evidence]:
    column = sheet.columns.index(query.of or query.by or sheet.columns[0])
    return [cite(sheet.span(row, column), sheet.document) for row in group.rows]


def queries_in(question: str, documents: Iterable[Document]) -> list[tuple[SheetQuery, Sheet]]:
    """The query for each table whose rows the question is wholly about."""
    if not re.search(rf"(?i)\b(?:by|per|each|{'|'.join(AGGREGATIONS.values())})", question):
        return []
    sheets = (
        Sheet(document, number)
        for document in documents
        for number, block in enumerate(document.blocks)
        if isinstance(block, Table) and not block.furniture
    )
    return [
        (query, sheet) for sheet in sheets if is_queryable(sheet) and (query := read_query(question, sheet))
    ]


def answer_by_query(question: str, documents: Iterable[Document]) -> list[Claim]:
    """A sentence that code computed, if the question is wholly one about the rows of a single table.

    Raises `MismatchError` where that table cannot be added up.
    """
    read, claims = queries_in(question, documents), list[Claim]()
    for query, sheet in read[:3]:
        groups = run_query(query, sheet)
        if len(groups) > MOST_GROUPS or (
            query.by and not query.period and not is_year(groups[0].label if groups else "")
        ):
            groups.sort(key=lambda group: group.value.amount, reverse=query.how != "min")
        results = [": ".join(filter(None, (group.label, group.value.text))) for group in groups[:MOST_GROUPS]]
        results += [f"and {len(groups) - MOST_GROUPS:,} more"] * (len(groups) > MOST_GROUPS)
        place = f" in {sheet.document.source.location}, {sheet.title}" * (len(read) > 1)
        if not groups:
            raise MismatchError(f"No row has a value for: {described(query)}.")
        claims.append(
            Claim(
                id=f"c{len(claims) + 1}",
                section="answer",
                text=f"{described(query)}{place}{' – ' if query.by else ': '}{'; '.join(results)}.",
                verdict=Verdict.ANALYSIS,
                evidence=[
                    each for group in groups[:MOST_GROUPS] for each in evidence_for(group, query, sheet)[:1]
                ],
                reason=f"Computed by code from {sum(group.size for group in groups):,} rows.",
            )
        )
    return claims


async def computed_answer(question: str, corpus: Corpus) -> Answer | None:
    """The answer to a question about a sheet's rows. None for any other question."""
    sheets = [source for source in await list_sources(corpus) if SHEET_TYPES.search(source.media_type)]
    documents = [await corpus.document(source.id) for source in sheets[:MOST_SHEETS]]
    try:
        claims = await asyncio.to_thread(answer_by_query, question, documents)
    except MismatchError as error:
        return Answer(question=question, status=Status.NO_EVIDENCE, answer="", notes=[str(error)])
    cited = {each.source for claim in claims for each in claim.evidence}
    sources, text = (
        [source for source in sheets if source.id in cited],
        " ".join(each.text for each in claims),
    )
    return (
        Answer(
            question=question,
            status=Status.COMPLETE,
            answer=text,
            claims=claims,
            sources=sources,
            unread=list(corpus.unread),
        )
        if claims
        else None
    )
