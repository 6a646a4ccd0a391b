"""An evidence table as a page, a workbook, CSV and JSON."""

import csv
import os
from collections.abc import Callable, Iterable
from io import StringIO
from pathlib import Path

from factbound.core.errors import UsageError
from factbound.core.extraction import EvidenceTable
from factbound.render import citations
from factbound.render.exports import write_export
from factbound.render.templating import environment
from factbound.render.text import printable
from factbound.render.workbook import table_workbook

DETAILS = ("unit", "period", "verdict", "source", "page", "quotation or cause")


def table_page(table: EvidenceTable) -> bytes:
    """One file with no script, in which each cell opens its passages."""
    sources = {source.id: source for source in table.sources}
    template = environment().get_template("evidence_table.html")
    return printable(template.render(table=table, sources=sources, link_to=citations.link_to)).encode()


def table_csv(table: EvidenceTable) -> bytes:
    """The cells, with numbers in whole units, and then each column's details."""
    sources = {source.id: source for source in table.sources}
    names = [column.name for column in table.columns]
    lines: list[list[object]] = [["Name", "File", *names, *(f"{n}: {d}" for n in names for d in DETAILS)]]
    for row in table.rows:
        line: list[object] = [row.name, row.location]
        line += [cell.text if cell.value is None else _number(cell.value) for cell in row.cells]
        for cell in row.cells:
            first = next(iter(cell.evidence), None)
            place = [sources[first.source].location, first.page] if first else ["", ""]
            line += [cell.unit, cell.period, cell.verdict, *place, cell.reason or (first and first.quote)]
        lines.append(line)
    csv.writer(text := StringIO()).writerows([map(_as_text, line) for line in lines])
    return text.getvalue().encode("utf-8-sig", "replace")  # Excel needs the mark to read UTF-8


def _number(value: float) -> float | int:
    return int(value) if value.is_integer() else value


def _as_text(field: object) -> object:
    """The field, escaped if a spreadsheet would run it as a formula."""
    return f"'{field}" if isinstance(field, str) and field.lstrip()[:1] in set("=+-@") else field


WRITERS: dict[str, Callable[[EvidenceTable], bytes]] = {
    ".html": table_page,
    ".xlsx": table_workbook,
    ".csv": table_csv,
    ".json": lambda table: table.model_dump_json(indent=1).encode(),
}


def output_files(places: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """The files that some places stand for: a folder stands for one of each kind."""
    files = []
    for place in (Path(each).expanduser() for each in places):
        if place.is_dir() or not (place.suffix or place.exists()):
            files += [place / f"table{suffix}" for suffix in WRITERS]
        elif place.suffix.lower() in WRITERS:
            files.append(place)
        else:
            raise UsageError(f"Cannot write {place.name}: name a folder, or an {', '.join(WRITERS)} file.")
    return files


def write_table(table: EvidenceTable, files: Iterable[Path]) -> None:
    for file in files:
        write_export(file, WRITERS[file.suffix.lower()](table))
