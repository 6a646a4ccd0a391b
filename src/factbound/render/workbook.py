"""Excel workbooks, of an evidence table or of a report's tables and charts. Text is never a formula."""

import math
import re
from collections.abc import Iterable, Sequence
from io import BytesIO
from typing import NamedTuple

from factbound.checking.figures.formulas import written
from factbound.core.claims import Evidence
from factbound.core.documents import Source
from factbound.core.extraction import EvidenceCell, EvidenceTable
from factbound.core.figures import Cell, Chart, ReportTable
from factbound.core.report import Report
from factbound.core.values import SCALE_NAMES, is_currency
from factbound.runtime.own_output import AUTHOR

EVIDENCE_HEADER = ("Source", "File", "Page", "Heading", "Source's row", "Source's column", "Quotation")
WIDEST, LONGEST_NOTE = 60, 1000


class SheetCell(NamedTuple):
    """A number with its format, or a text. `formula` is written by this module alone."""

    content: float | str
    number_format: str = ""
    formula: str = ""
    note: str = ""


SheetRows = Sequence[Sequence[SheetCell | float | str | None]]


def table_workbook(table: EvidenceTable) -> bytes:
    """The sheet "Table" has the cells, and "Evidence" a row for each passage or cause."""
    from xlsxwriter.utility import xl_rowcol_to_cell

    sources = {source.id: source for source in table.sources}
    grid: list[Sequence[SheetCell | str]] = [
        ["Name", "File", *(SheetCell(column.name, note=column.note) for column in table.columns)]
    ]
    details: list[Sequence[SheetCell | float | str | None]] = [
        ["Name", "Column", "Answer", "Value", "Unit", "Period", "Verdict", "Note", *EVIDENCE_HEADER]
    ]
    for number, row in enumerate(table.rows, 1):
        line: list[SheetCell | str] = [row.name, row.location]
        for column, cell in zip(table.columns, row.cells, strict=True):
            places = [xl_rowcol_to_cell(number, operand + 2) for operand in column.operands]
            formula = written(column.formula, places) if column.formula and cell.value is not None else ""
            cited = (_citation(each, sources[each.source]) for each in cell.evidence)
            note = "\n".join(filter(None, [cell.period, cell.reason, *cited]))
            line.append(_entry(cell)._replace(formula=formula, note=note))
            about = [row.name, column.name, cell.text, cell.value, cell.unit, cell.period, cell.verdict]
            passages = [_located(each, sources[each.source]) for each in cell.evidence] or [[]]
            details += [[*about, cell.reason, *passage] for passage in passages]
        grid.append(line)
    notes = [[f"{column.name}: {column.note}"] for column in table.columns if column.note]
    notes += [[f"Not read: {each.location} ({each.cause})"] for each in table.unread]
    notes += [[note] for note in table.notes]
    sheets: dict[str, SheetRows] = {"Table": grid, "Evidence": details, "Notes": [["Notes"], *notes]}
    return _workbook({name: rows for name, rows in sheets.items() if notes or name != "Notes"})


def report_workbook(report: Report) -> bytes:
    """A sheet for each table and each chart, and one for the evidence of them all."""
    sources = {source.id: source for source in report.sources}
    sheets: dict[str, SheetRows] = {}
    details: list[Sequence[float | str | None]] = [["Sheet", "Row", "Column", "Shown", *EVIDENCE_HEADER]]

    def cite(name: str, about: Sequence[str], evidence: Iterable[Evidence]) -> None:
        details.extend([name, *about, *_located(each, sources[each.source])] for each in evidence)

    for number, table in enumerate(report.tables, 1):
        sheets[name := f"Table {number}"] = [table.columns, *_table_rows(table), [], [table.caption]]
        for row in table.rows:
            for column, cell in zip(table.columns[1:], row[1:], strict=False):  # a row may be short
                cite(name, [row[0].text, column, cell.text], cell.evidence)
    charts = [(figure.caption, figure.chart) for figure in report.figures if figure.chart]
    for number, (caption, chart) in enumerate(charts, 1):
        sheets[name := f"Chart {number}"] = [*_chart_rows(chart), [], [caption]]
        for point in chart.points:
            cite(name, [point.label, point.series or chart.y_label, point.shown], point.evidence)
    return _workbook(sheets | {"Evidence": details})


def _table_rows(table: ReportTable) -> SheetRows:
    def entry(cell: Cell) -> SheetCell:
        cited = (
            each.value for each in cell.evidence if each.value and cell.text in (each.value.text, each.quote)
        )
        if value := cell.value or next(cited, None):
            return SheetCell(value.amount, _number_format(value.unit, value.scale, value.step))
        return SheetCell(cell.text)

    return [[row[0].text, *map(entry, row[1:])] for row in table.rows]


def _chart_rows(chart: Chart) -> SheetRows:
    fields: dict[str, Sequence[float | str | None]] = {
        chart.x_label or "Label": [point.label for point in chart.points],
        "Series": [point.series or None for point in chart.points],
        "x": [point.x if chart.form == "scatter" else None for point in chart.points],
        chart.y_label or "Value": [point.value for point in chart.points],
        "Up to": [point.high for point in chart.points],
        "Unit": [chart.unit or None for _ in chart.points],
    }
    used = {name: values for name, values in fields.items() if any(each is not None for each in values)}
    return [list(used), *zip(*used.values(), strict=True)]


def _entry(cell: EvidenceCell) -> SheetCell:
    if cell.value is None:
        return SheetCell(cell.text)
    return SheetCell(cell.value, _number_format(cell.unit, cell.scale, cell.step))


def _number_format(unit: str, scale: float, step: float) -> str:
    """Shows whole units as the source printed them: 192052000000 as $192,052 million."""
    scale = scale if scale in SCALE_NAMES else 1
    decimals = min(max(-round(math.log10(step / scale)), 0), 12) if step > 0 else 0
    digits = "#,##0" + f".{'0' * decimals}" * bool(decimals) + "," * round(math.log10(scale) / 3)
    unit = re.sub(r'["\\]', "", unit)[:40]
    before = unit if is_currency(unit) and not unit[-1].isalpha() else ""
    after = "".join(f" {word}" for word in (SCALE_NAMES.get(scale), unit.removeprefix(before)) if word)
    return f'"{before}"' * bool(before) + digits + f'"{after.replace(" %", "%")}"' * bool(after)


def _located(evidence: Evidence, source: Source) -> list[float | str | None]:
    labels = evidence.heading, evidence.row_label, evidence.column_label
    return [source.identity, source.location, evidence.page, *labels, evidence.quote]


def _citation(evidence: Evidence, source: Source) -> str:
    place = (source.location, f"page {evidence.page}" if evidence.page else "", evidence.row_label)
    return f"{', '.join(filter(None, place))}: “{evidence.quote}”"


def _workbook(sheets: dict[str, SheetRows]) -> bytes:
    import xlsxwriter

    with xlsxwriter.Workbook(file := BytesIO(), {"in_memory": True}) as book:
        book.set_properties({"author": AUTHOR})
        header, formats = book.add_format({"bold": True, "bottom": 1}), {}
        for name, rows in sheets.items():
            sheet, widths = book.add_worksheet(name), dict[int, int]()
            sheet.freeze_panes(1, 1)
            for row, line in enumerate(rows):
                for column, given in enumerate(line):
                    if given is None or given == "":
                        continue
                    cell = given if isinstance(given, SheetCell) else SheetCell(given)
                    if cell.number_format not in formats:
                        formats[cell.number_format] = book.add_format({"num_format": cell.number_format})
                    look = formats[cell.number_format] if row else header
                    if cell.formula:
                        sheet.write_formula(row, column, cell.formula, look, cell.content)
                    elif isinstance(cell.content, str):
                        sheet.write_string(row, column, cell.content, look)
                    else:
                        sheet.write_number(row, column, cell.content, look)
                    if cell.note:
                        sheet.write_comment(
                            row, column, cell.note[:LONGEST_NOTE], {"x_scale": 3, "y_scale": 2}
                        )
                    widths[column] = max(widths.get(column, 10), len(str(cell.content)) + 4)
            for column, width in widths.items():
                sheet.set_column(column, column, min(width, WIDEST))
    return file.getvalue()
