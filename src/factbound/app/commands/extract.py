"""Fill a table of documents by questions, with the evidence for each cell."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from factbound.app.options import (
    DONE,
    INCOMPLETE,
    add_research_options,
    named_path,
    settings_from,
    sources_from,
)
from factbound.app.terminal import printable, terminal_progress

if TYPE_CHECKING:
    from factbound.core.extraction import EvidenceTable


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--column",
        action="append",
        required=True,
        metavar="QUESTION",
        help='a measure or a question, or a formula: "Margin = [Operating income] / [Revenue] * 100"',
    )
    parser.add_argument(
        "--row", action="append", default=[], metavar="NAME", help="a thing (default: each document)"
    )
    parser.add_argument(
        "--out",
        type=named_path,
        action="append",
        default=[],
        metavar="PATH",
        help="an .xlsx, .csv, .html or .json file, or a folder for all four (default: one under reports)",
    )
    parser.add_argument("--overwrite", action="store_true", help="replace a file that is no earlier export")
    parser.add_argument("--json", action="store_true", help="print the table and its evidence as JSON")
    add_research_options(parser)


def run(arguments: Namespace) -> int:
    with terminal_progress() as listener:
        from factbound.api.extracting import extract
        from factbound.render.evidence_table import output_files, write_table
        from factbound.runtime.run_folder import new_folder

        table = extract(
            arguments.column,
            rows=arguments.row,
            out=arguments.out,
            overwrite=arguments.overwrite,
            settings=settings_from(arguments),
            listener=listener,
            **sources_from(arguments),
        )
    if arguments.json:
        print(table.model_dump_json(indent=2))
    else:
        if not (places := arguments.out):
            places = [new_folder(Path("reports"), " ".join(column.name for column in table.columns))]
            write_table(table, output_files(places))
        _print(table)
        print(*(printable(f"Wrote {file}") for file in output_files(places)), sep="\n")
    return DONE if table.status == "complete" else INCOMPLETE


def _print(table: "EvidenceTable") -> None:
    width = max(len(column.name) for column in table.columns)
    for row in table.rows:
        print(printable(f"{row.name} ({row.location})" if row.location not in ("", row.name) else row.name))
        for column, cell in zip(table.columns, row.cells, strict=True):
            page = next((f"page {each.page}" for each in cell.evidence if each.page), "")
            aside = "; ".join(filter(None, [cell.reason] if cell.reason else [cell.period, page]))
            print(printable(f"  {column.name:{width}}  {cell.text}" + f"  ({aside})" * bool(aside)))
    notes = [f"{column.name}: {column.note}" for column in table.columns if column.note]
    unread = [f"Not read: {each.location} ({each.cause})" for each in table.unread]
    print("", *map(printable, [*notes, *unread, *table.notes]), sep="\n")
