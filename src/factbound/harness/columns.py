"""The columns of an evidence table: as they are typed, worked out from others, and compared down the rows."""

import re
from collections.abc import Sequence

from factbound.checking.figures.formulas import (
    LETTERS,
    FormulaError,
    worked,
    written,
)
from factbound.core.claims import Verdict
from factbound.core.errors import UsageError
from factbound.core.extraction import EvidenceCell, EvidenceColumn
from factbound.core.values import Value
from factbound.retrieval.cell_index import year_in

MOST_COLUMNS = 100
_OPERAND = re.compile(
    r"(?P<previous>(?i:previous)\(\s*)?"
    r"(?:\[(?P<bracketed>[^\[\]]+)\]|(?!abs\()(?P<bare>[^\W\d](?:[^-+*/^×÷−()\[\]]|(?<=\w)-(?=\w))*))"
    r"(?(previous)\s*\))"
)
_IS_FORMULA = re.compile(r"\[|\s[-+*/^×÷−]\s|\w\s?[*/]\s?[^\W\d]|(?i:previous)\(")


def read_columns(names: Sequence[str]) -> list[EvidenceColumn]:
    """Columns as typed: a question, or "Margin = [Profit] / [Revenue] * 100". Unlisted operands come last."""
    typed = [" ".join(name.split()) for name in names]
    if not typed or not all(any(map(str.isalnum, name)) for name in typed):
        raise UsageError('Name each column, as in --column "Revenue".')
    if len(typed) > MOST_COLUMNS:
        raise UsageError(f"A table has at most {MOST_COLUMNS} columns.")
    columns = []
    for text in typed:
        name, _, formula = (part.strip() for part in text.partition("="))
        if name and _IS_FORMULA.search(formula) and not formula.endswith("?"):
            columns.append(EvidenceColumn(name=name, formula=formula))
        else:
            columns.append(EvidenceColumn(name=text, question=text))
    if len({column.name.casefold() for column in columns}) < len(columns):
        raise UsageError("Two columns have the same name.")
    for column in [column for column in columns if column.formula]:
        _bind_operands(column, columns)
    return columns


def _bind_operands(column: EvidenceColumn, columns: list[EvidenceColumn]) -> None:
    def letter(operand: re.Match[str]) -> str:
        question, back = (operand["bracketed"] or operand["bare"]).strip(), bool(operand["previous"])
        name = f"{question} (previous period)" if back else question
        names = [each.name.casefold() for each in columns]
        if name.casefold() not in names:
            columns.append(EvidenceColumn(name=name, question=question, periods_back=back))
        number = [*names, name.casefold()].index(name.casefold())
        if columns[number].formula and number >= columns.index(column):
            raise FormulaError(f"“{name}” must be worked out in an earlier column")
        column.operands += [number] * (number not in column.operands)
        return LETTERS[column.operands.index(number) % len(LETTERS)] + " "

    try:
        column.formula = " ".join(_OPERAND.sub(letter, column.formula).split())
        if not 0 < len(column.operands) <= len(LETTERS):
            raise FormulaError(f"it needs from 1 to {len(LETTERS)} operands")
        written(column.formula, LETTERS)
    except FormulaError as error:
        raise UsageError(f"The column “{column.name}” cannot be worked out: {error}.") from None


def worked_cell(
    column: EvidenceColumn, columns: Sequence[EvidenceColumn], cells: dict[int, EvidenceCell]
) -> EvidenceCell:
    values = []
    for number in column.operands:
        cell, name = cells[number], columns[number].name
        if cell.is_open:
            return EvidenceCell.unfinished(f"“{name}” is not finished.")
        if cell.value is None:
            return EvidenceCell.missing(f"“{name}” {'is no number' if cell.evidence else 'was not found'}.")
        values.append(Value(amount=cell.value, **cell.model_dump(exclude={"value"})))
    try:
        cell = EvidenceCell.of(worked(column.formula, values), Verdict.ANALYSIS)
    except FormulaError as error:
        return EvidenceCell.missing(f"It cannot be worked out: {error}.")
    cell.reason = written(column.formula, [value.text for value in values])
    cell.evidence = list(dict.fromkeys(each for number in column.operands for each in cells[number].evidence))
    return cell


def mixture_note(cells: Sequence[EvidenceCell]) -> str:
    """What a reader must know before comparing a column's numbers."""
    numbers = [cell for cell in cells if cell.value is not None]
    kinds = {
        "units": sorted({cell.unit or "none" for cell in numbers}),
        "periods": sorted({_period_name(cell.period) for cell in numbers if cell.period}),
    }
    return " ".join(f"Mixes {kind}: {', '.join(found)}." for kind, found in kinds.items() if len(found) > 1)


def _period_name(period: str) -> str:
    """The year, with any part of a year that the period names."""
    part = re.search(r"(?i)\b(?:[QH][1-4]|\w+ quarter|(?!12|twelve)\w+ months|(?!5[23])\d+ weeks)\b", period)
    return f"{part[0].lower()} of {year_in(period)}" if part else str(year_in(period) or period)
