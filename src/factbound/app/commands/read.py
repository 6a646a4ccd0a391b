"""Show what is read from a file: its identity, text, tables and pictures, and what is left out."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from factbound.app.options import DONE, INCOMPLETE
from factbound.app.terminal import printable, terminal_progress
from factbound.core.errors import UnreadableError, UsageError

if TYPE_CHECKING:
    from factbound.core.documents import Document, Table


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a document, or an archive or folder of them")
    parser.add_argument("--json", action="store_true", help="as a run's sources/ID.json; one line a document")


def run(arguments: Namespace) -> int:
    from factbound.core.documents import Unread
    from factbound.reading import find_files, read_file
    from factbound.runtime.events import progress

    files, unread = find_files([arguments.file])
    if not files and not unread:
        raise UsageError(f"{arguments.file} holds no documents.")
    shown = 0
    for file in files:
        try:
            with terminal_progress(f"Reading {printable(file.location)}") as listener:
                progress.set(listener)
                document = read_file(file)
        except UnreadableError as error:
            unread.append(Unread(location=file.location, cause=str(error)))
            continue
        shown += 1
        print(document.model_dump_json() if arguments.json else "\n".join(map(printable, _lines(document))))
    causes = [f"{each.location}: {each.cause}" for each in unread]
    if not shown:
        raise UnreadableError(f"Cannot read {'; '.join(causes)}.")
    for cause in causes:
        print(printable(f"Not read: {cause}"), file=sys.stderr)
    return INCOMPLETE if unread else DONE


def _lines(document: "Document") -> Iterator[str]:
    from factbound.core.documents import Paragraph, Picture, Table

    source = document.source
    yield source.name
    facts = {"Subject": source.subject, "Period": source.period, "Published": source.published}
    yield from (f"{name}: {fact}" for name, fact in (facts | {"Language": source.language}).items() if fact)
    yield from (f"Not read: {cause}" for cause in document.skipped)
    page, headings = None, tuple[str, ...]()
    for block in document.blocks:
        if block.page != page:
            yield from ("", f"--- page {block.page} ---")
        if block.headings and block.headings != headings:
            yield from ("", "# " + " > ".join(block.headings))
        page, headings = block.page, block.headings
        yield from ("", "[never quoted]") if block.furniture else [""]
        match block:
            case Paragraph():
                lead_in = f"  [after: {block.lead_in}]" if block.lead_in else ""
                yield from f"{'- ' * (block.style == 'list_item')}{block.text}{lead_in}".splitlines()
            case Picture():
                yield f"[{block.label or 'Picture'}] {block.text or block.alt}".rstrip()
            case Table():
                yield from _table_lines(block)
    yield ""


def _table_lines(table: "Table") -> Iterator[str]:
    """Each number is shown as it is understood, and each row with its group."""
    yield f"[{table.label or 'Table'}] {table.caption}".rstrip()
    periods = [column.period for column in table.column_meanings]
    rows = [
        [
            label if period in label else f"{label} [{period}]".lstrip()
            for label, period in zip(table.columns, periods, strict=True)
        ]
    ]
    for y, cells in enumerate(table.rows):
        rows.append(
            [value.text if value else text for text, value in zip(cells, table.values_of(y), strict=True)]
        )
        rows[-1][0] = ": ".join(filter(None, (table.meaning_of(y).group, rows[-1][0])))
    widths = [min(max(map(len, column)), 60) for column in zip(*rows, strict=True)]
    for row in rows:
        yield " | ".join(text.ljust(width) for text, width in zip(row, widths, strict=True)).rstrip()
