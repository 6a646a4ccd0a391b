"""How a workbook shows its cells, which calamine does not say: formats, and what is hidden or struck."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from zipfile import ZipFile

from lxml import etree

from factbound.core.errors import UnreadableError
from factbound.reading.limits import check_cells, open_archive
from factbound.reading.office import is_on, member_tree, related, rewritten
from factbound.reading.opendocument import OFFICE, STYLE, TABLE, withdrawn_styles

SheetPlace = tuple[int, int]  # row and column, from 0

_CELL = re.compile(rb'<(?:\w+:)?c (?=(?:[^>]*? )??r="([A-Z]{1,3})(\d+)")(?:(?:[^>]*? )??s="(\d+)")?')
_HIDING = rb'(?=[^>]*?\b(?:hidden="(?:1|true)|(?:ht|width)="0"))'
_HIDDEN_ROW = re.compile(rb"<(?:\w+:)?row " + _HIDING + rb'[^>]*?\br="(\d+)"')
_HIDDEN_COLUMNS = re.compile(rb"<(?:\w+:)?col " + _HIDING + rb'(?=[^>]*?min="(\d+)")[^>]*?max="(\d+)"')
_FORMULA = re.compile(
    rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,3})(\d+)"([^>]*)>\s*<(?:\w+:)?f\b(?:[^>]*/>|[^>]*>[^<]*</[^>]*>)\s*'
    rb"(?:<(?:\w+:)?v>([^<]*))?"
)
_HAS_FORMULAS = re.compile(rb"[<:]f[ >]")
_BUILT_IN_FORMATS = {"9": "0%", "10": "0.00%"}


@dataclass
class SheetStyle:
    formats: dict[SheetPlace, str] = field(default_factory=dict)  # in Excel's notation
    struck: dict[SheetPlace, str] = field(default_factory=dict)  # what is left of each cell's text
    hidden_rows: list[range] = field(default_factory=list)
    hidden_columns: list[range] = field(default_factory=list)
    merged: list[tuple[SheetPlace, SheetPlace]] = field(default_factory=list)
    uncalculated: list[SheetPlace] = field(default_factory=list)
    comments: int = 0
    pictures: list[str] = field(default_factory=list)  # members of the archive


def prepared_xlsx(data: bytes) -> tuple[bytes, dict[str, SheetStyle], int]:
    """The workbook with its formulas calculated and struck words removed, its sheets, and how many were."""
    archive = open_archive(data)
    workbook, targets = member_tree(archive, "xl/workbook.xml"), related(archive, "xl/workbook.xml")
    members = {
        sheet.get("name"): targets[value]
        for sheet in workbook.iter("{*}sheet")
        for name, value in sheet.items()
        if name.endswith("}id") and value in targets
    }
    sheets = {name: _xlsx_style(archive, member) for name, member in members.items()}
    struck, changed = 0, {}
    for member in ("xl/sharedStrings.xml", *members.values()):
        if member in archive.NameToInfo and re.search(rb"[<:]strike\b", archive.read(member)):
            tree = member_tree(archive, member)
            runs = [run for run in tree.iter("{*}r") if is_on(run.find("{*}rPr/{*}strike"))]
            for text in (text for run in runs for text in run.iter("{*}t")):
                text.text = ""
            struck, changed[member] = struck + len(runs), tree
    data = rewritten(archive, changed) if changed else data
    formulas = {name: _formulas(archive.read(member)) for name, member in members.items()}
    stored = [value for cells in formulas.values() for value in cells.values()]
    # Programs that write a workbook leave its formulas empty, or all 0.
    are_zeros = set(stored) == {b"0"}
    if are_zeros or None in stored:
        if calculated := _calculated(data):
            return calculated, sheets, struck
        for name, cells in formulas.items():
            sheets[name].uncalculated = [
                place for place, value in cells.items() if are_zeros or value is None
            ]
    return data, sheets, struck


def _formulas(sheet: bytes) -> dict[SheetPlace, bytes | None]:
    """The stored result of each formula; None where there is none."""
    found = _FORMULA.findall(sheet) if _HAS_FORMULAS.search(sheet) else []
    return {
        (int(row) - 1, _column(letters)): value if value or b't="str"' in rest else None
        for letters, row, rest, value in found
    }


def _calculated(data: bytes) -> bytes | None:
    import formualizer

    try:
        return bytes(formualizer.recalculate_xlsx_bytes(data)["bytes"])
    except (OSError, ValueError, RuntimeError):
        return None


def _xlsx_style(archive: ZipFile, member: str) -> SheetStyle:
    styles, sheet = member_tree(archive, "xl/styles.xml"), archive.read(member)
    codes = _BUILT_IN_FORMATS | {
        code.get("numFmtId"): code.get("formatCode", "") for code in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    fonts = [is_on(font.find("{*}strike")) for font in styles.iterfind("{*}fonts/{*}font")]
    used = {b"%d" % place: style for place, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf"))}
    formats = {
        key: codes[style.get("numFmtId")] for key, style in used.items() if style.get("numFmtId") in codes
    }
    struck = {key for key, style in used.items() if any(fonts[int(style.get("fontId", 0)) :][:1])}
    found = _CELL.findall(sheet)
    # calamine allocates the whole rectangle, however few of its cells are used.
    widest = max(map(_column, {letters for letters, _, _ in found}), default=0)
    check_cells((widest + 1) * int(found[-1][1]) // 5 if found else 0)
    styled = [((int(y) - 1, _column(x)), key) for x, y, key in found if key in formats or key in struck]
    parts = list(related(archive, member).values())
    return SheetStyle(
        formats={place: formats[key] for place, key in styled if key in formats},
        struck={place: "" for place, key in styled if key in struck},
        hidden_rows=[range(int(row) - 1, int(row)) for row in _HIDDEN_ROW.findall(sheet)],
        hidden_columns=[range(int(first) - 1, int(last)) for first, last in _HIDDEN_COLUMNS.findall(sheet)],
        comments=sum(
            len(member_tree(archive, part).findall(".//{*}comment")) for part in parts if "omment" in part
        ),
        pictures=[
            target
            for part in parts
            for target in related(archive, part).values()
            if target.lower().endswith((".png", ".jpg", ".jpeg", ".gif"))
        ],
    )


def _column(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(letters))) - 1


def xls_styles(data: bytes) -> dict[str, SheetStyle]:
    import xlrd

    try:
        book = xlrd.open_workbook(file_contents=data, formatting_info=True, logfile=io.StringIO())
    except Exception as error:  # on damage xlrd raises whatever it meets: struct.error, AssertionError, ...
        raise UnreadableError(f"the spreadsheet is damaged ({error})") from error
    is_struck = [font.struck_out for font in book.font_list]
    styles = {}
    for sheet in book.sheets():
        styles[sheet.name] = style = SheetStyle(comments=len(sheet.cell_note_map))
        style.hidden_rows = [range(y, y + 1) for y, row in sheet.rowinfo_map.items() if row.hidden]
        style.hidden_columns = [range(x, x + 1) for x, column in sheet.colinfo_map.items() if column.hidden]
        for y in range(sheet.nrows):
            for x, cell in enumerate(sheet.row(y)):
                own = book.xf_list[cell.xf_index]
                if own.format_key and own.format_key in book.format_map:
                    style.formats[y, x] = book.format_map[own.format_key].format_str or ""
                runs = [(0, own.font_index), *sheet.rich_text_runlist_map.get((y, x), ()), (None, 0)]
                if any(is_struck[font] for _, font in runs[:-1]):
                    kept = [
                        slice(start, end) for (start, font), (end, _) in pairwise(runs) if not is_struck[font]
                    ]
                    style.struck[y, x] = "".join(str(cell.value)[part] for part in kept)
    return styles


def prepared_ods(data: bytes) -> tuple[bytes, dict[str, SheetStyle], int]:
    """The workbook without struck words and comments, its sheets, and how many words were struck."""
    archive = open_archive(data)
    content = member_tree(archive, "content.xml")
    trees = (member_tree(archive, "styles.xml"), content)
    withdrawn, formats = withdrawn_styles(*trees), _ods_formats(*trees)
    sheets = {
        table.get(TABLE + "name"): _ods_style(table, withdrawn, formats)
        for table in content.iter(TABLE + "table")
    }
    spans = [span for span in content.iter("{*}span") if withdrawn.keys() & span.values()]
    for span in spans:
        span.clear(keep_tail=True)
    etree.strip_elements(content, OFFICE + "annotation", with_tail=False)
    is_changed = spans or any(sheet.comments for sheet in sheets.values())
    return rewritten(archive, {"content.xml": content}) if is_changed else data, sheets, len(spans)


def _ods_formats(*trees: etree._Element) -> dict[str, str]:
    """The currency and scale of each cell style, in Excel's notation."""
    codes = {}
    for style in (style for tree in trees for style in tree.iter("{*}number-style", "{*}currency-style")):
        sign = style.findtext("{*}currency-symbol")
        factor = style.xpath("string(.//@*[local-name()='display-factor'])")
        codes[style.get(STYLE + "name")] = f"{f'[${sign}]' if sign else ''}0{',' * (factor.count('0') // 3)}"
    return {
        style.get(STYLE + "name"): codes.get(style.get(STYLE + "data-style-name"), "")
        for tree in trees
        for style in tree.iter(STYLE + "style")
    }


def _ods_style(table: etree._Element, withdrawn: dict[str, str], formats: dict[str, str]) -> SheetStyle:
    style = SheetStyle(comments=len(table.findall(f".//{OFFICE}annotation")))
    columns = list(_repeated(table.iter(TABLE + "table-column"), "columns"))
    style.hidden_columns = [xs for xs, column in columns if _is_collapsed(column)]
    count = 0
    for ys, row in _repeated(table.iter(TABLE + "table-row"), "rows"):
        style.hidden_rows += [ys] if _is_collapsed(row) else []
        for xs, cell in _repeated(row.iter(TABLE + "table-cell", TABLE + "covered-table-cell"), "columns"):
            kind = cell.get(OFFICE + "value-type")
            if kind is None:
                style.uncalculated += [(ys[0], xs[0])] if cell.get(TABLE + "formula") else []
                continue
            check_cells(count := count + len(ys) * len(xs))
            default = TABLE + "default-cell-style-name"
            of_column = (column.get(default) for span, column in columns if xs[0] in span)
            name = cell.get(TABLE + "style-name") or row.get(default) or next(of_column, "")
            currency = cell.get(OFFICE + "currency")
            code = "0%" if kind == "percentage" else formats.get(name) or (currency and f"[${currency}]0")
            places = [(y, x) for y in ys for x in xs]
            style.formats |= dict.fromkeys(places if code else (), code)
            style.struck |= dict.fromkeys(places if name in withdrawn else (), "")
            down, across = (int(cell.get(f"{TABLE}number-{way}-spanned", 1)) for way in ("rows", "columns"))
            if down * across > 1:
                style.merged.append((places[0], (ys[0] + down - 1, xs[0] + across - 1)))
    return style


def _repeated(elements: Iterator[etree._Element], way: str) -> Iterator[tuple[range, etree._Element]]:
    """Each row or column with the places that it stands for."""
    start = 0
    for element in elements:
        end = start + max(int(element.get(f"{TABLE}number-{way}-repeated", 1)), 1)
        yield range(start, end), element
        start = end


def _is_collapsed(element: etree._Element) -> bool:
    return element.get(TABLE + "visibility", "visible") != "visible" or any(
        group.get(TABLE + "display") == "false" for group in element.iterancestors()
    )
