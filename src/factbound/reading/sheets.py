"""Spreadsheets and CSV files: each table, with values as the sheet shows them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, islice
from typing import Any

from factbound.core.errors import UnreadableError
from factbound.reading.builder import DocumentBuilder
from factbound.reading.characters import tidy
from factbound.reading.grids import is_blank, is_number, shape_grid
from factbound.reading.html.images import MEMBER
from factbound.reading.limits import MAX_TEXT_BYTES, check_cells, open_archive
from factbound.reading.marks import COMMENTS, HIDDEN, STRUCK
from factbound.reading.office import describe, shown
from factbound.reading.workbooks import SheetStyle, prepared_ods, prepared_xlsx, xls_styles

_SEPARATORS = "\t;|,"  # on a tie the comma loses: it is also a decimal mark
_STATED_SEPARATOR = re.compile(r'"?sep=(.)"?\r?\n', re.IGNORECASE)
_FENCE = re.compile(r"^```\w*\r?$\n?", re.MULTILINE)
csv.field_size_limit(max(csv.field_size_limit(), MAX_TEXT_BYTES))


def read(data: bytes) -> DocumentBuilder:
    import python_calamine as calamine

    builder, styles = DocumentBuilder(titled_by_heading=False, decimal_mark="."), None
    archive = open_archive(data) if data.startswith(b"PK") else None
    is_ods = archive is not None and "content.xml" in archive.NameToInfo
    try:
        if archive:
            describe(builder, archive)
            data, styles, builder.left_out[STRUCK] = (prepared_ods if is_ods else prepared_xlsx)(data)
        workbook = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        styles = xls_styles(data) if styles is None else styles
        for about in workbook.sheets_metadata:
            if about.visible != calamine.SheetVisibleEnum.Visible:
                builder.left_out["hidden sheets"] += 1
            elif about.typ == calamine.SheetTypeEnum.WorkSheet:
                builder.heading(1, about.name)
                # calamine knows no merged cells in OpenDocument files.
                sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=not is_ods)
                style = styles.get(about.name, SheetStyle())
                style.merged += [] if is_ods else sheet.merged_cell_ranges or []
                for rows in _side_by_side(_cells(sheet, style, builder.left_out)):
                    write_tables(builder, rows)
                for picture in style.pictures:
                    builder.picture(locator=MEMBER + picture)
    except calamine.PasswordError as error:
        raise UnreadableError("it is protected by a password; save a copy without one") from error
    except (calamine.CalamineError, ValueError, IndexError) as error:
        raise UnreadableError(f"the spreadsheet is damaged ({error})") from error
    return builder


def _side_by_side(rows: list[list[str]]) -> Iterator[list[list[str]]]:
    """The tables of a sheet, split at each empty column whose two sides start on different rows."""
    start = 0
    for x in range(2, len(rows[0]) - 2 if rows else 0):
        if not any(row[x] for row in rows):
            left, right = ([sum(map(bool, row[a:b])) > 1 for row in rows] for a, b in ((start, x), (x, None)))
            if any(left) and any(right) and abs(left.index(True) - right.index(True)) > 1:
                yield [row[start:x] for row in rows]
                start = x
    yield [row[start:] for row in rows]


def write_tables(builder: DocumentBuilder, rows: list[list[str]]) -> None:
    """Empty rows part two tables only where a new header follows them."""
    tables: list[list[list[str]]] = []
    for has_text, group in groupby(rows, key=any):
        if has_text:
            block = list(group)
            if not tables or _starts_table(block, tables[-1]):
                tables.append([])
            tables[-1] += block
    for table in tables:
        builder.table(shape_grid(table))


def _starts_table(block: list[list[str]], above: list[list[str]]) -> bool:
    if (
        len(block) < 2
        or len(above) < 2
        or sum(map(bool, above[-1])) < 2
        or not any(map(is_number, above[-1]))
    ):
        return False
    head = next((row for row in block[:4] if sum(map(bool, row)) > 1), [])
    # A row of the same table may lack its numbers; a header names the columns that hold them.
    names = [name for name, value in zip(head, block[-1], strict=False) if is_number(value)]
    return bool(names) and all(names) and not any(is_number(text) or is_blank(text) for text in head)


def _cells(sheet: Any, style: SheetStyle, left_out: Counter[str]) -> list[list[str]]:
    """The text of each cell that a reader of the sheet sees, and that is not struck."""
    if sheet.end is None:
        return []
    check_cells((sheet.end[0] + 1) * (sheet.end[1] + 1))
    rows = [
        [shown(value, style.formats.get((y, x), "")) if value != "" else "" for x, value in enumerate(row)]
        for y, row in enumerate(sheet.to_python(skip_empty_area=False))
    ]
    left_out[COMMENTS] += style.comments
    left_out["formulas without a result"] += len(style.uncalculated)
    unshown = {place: "" for place, code in style.formats.items() if code == ";;;"}
    withdrawn_rows = set()
    for cause, texts in (
        (STRUCK, style.struck),
        (HIDDEN, unshown),
        ("", dict.fromkeys(style.uncalculated, "")),
    ):
        for (y, x), text in sorted(texts.items(), reverse=True):
            if y < len(rows) and x < len(rows[y]) and rows[y][x]:
                rows[y][x] = tidy(text)
                left_out.update([cause] if cause else [])
                # Without its name, the rest of a row would be read as the row above's.
                withdrawn_rows |= {y} if cause == STRUCK and not any(rows[y][: x + 1]) else set()
    for (top, left), (bottom, right) in style.merged:
        # A merged number stays in one place, or a sum over its column would count it twice.
        if top < len(rows) and left < len(rows[top]) and not (bottom > top and is_number(rows[top][left])):
            for row in rows[top : bottom + 1]:
                row[left : right + 1] = [rows[top][left]] * len(row[left : right + 1])
    hidden = {y for ys in style.hidden_rows for y in ys[: len(rows)] if y < len(rows) and any(rows[y])}
    columns = {x for xs in style.hidden_columns for x in xs[: len(rows[0])] if x < len(rows[0])}
    left_out["hidden rows"] += len(hidden)
    left_out["hidden columns"] += sum(any(row[x] for row in rows) for x in columns)
    rows = [row for y, row in enumerate(rows) if y not in hidden and y not in withdrawn_rows]
    return [[text for x, text in enumerate(row) if x not in columns] for row in rows] if columns else rows


def read_delimited(text: str) -> DocumentBuilder:
    text = _FENCE.sub("", text)
    stated = _STATED_SEPARATOR.match(text)
    text = text[stated.end() if stated else 0 :].rstrip("\x1a")
    separator = stated[1] if stated else max(_SEPARATORS, key=lambda mark: _evenness(text[:65536], mark))
    rows = [[tidy(cell) for cell in row] for row in _reader(text, separator)]
    _check(rows, text, separator)
    builder = DocumentBuilder(decimal_mark="," if separator == ";" else "")
    write_tables(builder, rows)
    builder.title = next((block.text for block in builder.blocks if block.grid), "")
    return builder


def _reader(text: str, separator: str, *, strict: bool = False) -> Any:
    return csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=strict
    )


def _evenness(sample: str, separator: str) -> int:
    """How many rows split alike. csv.Sniffer is misled by a title above the header."""
    widths = Counter(len(row) for row in islice(_reader(sample, separator), 200) if len(row) > 1)
    rarer = separator != ","  # one that occurs throughout is no accident, even if rows are uneven
    return widths.total() if rarer else max(widths.values(), default=0)


def _check(rows: list[list[str]], text: str, separator: str) -> None:
    """Refuse the two slips that would put values under the wrong heading, or swallow rows."""
    if text.count('"') % 2:
        reader, line = _reader(text, separator, strict=True), 0
        try:
            for _ in reader:
                line = reader.line_num
        except csv.Error as error:
            raise UnreadableError(f"line {line + 1} opens a quotation mark that is never closed") from error
    widths = Counter(len(row) for row in rows if len(row) > 1 and any(row))
    header = next((row for row in rows if sum(map(bool, row)) > 2), None)
    header = (
        header if header and widths[len(header)] > widths[2] else next((r for r in rows if len(r) > 1), [])
    )
    for number, row in enumerate(rows, 1):
        if header and any(row[len(header) :]):
            raise UnreadableError(
                f"row {number} has {len(row)} cells but the header has {len(header)}; "
                f"put quotation marks around values that contain {separator!r}"
            )
