"""Short handles for the spans that one conversation has seen. A model cites only by handle."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import groupby

from factbound.core.documents import Span
from factbound.models.prompts import clip, data
from factbound.retrieval.corpus import Corpus, Passage

TITLE_TOKENS = 40
_HANDLE = re.compile(r"[\W_]*(?:s[\s_-]?)?(\d{1,9})[\W_]*")
_LOOKS_LIKE_HANDLE = re.compile(r"\[(\s*s\d+\s*)\]", re.IGNORECASE)


class EvidenceStore:
    def __init__(self, corpus: Corpus, passages: Iterable[Passage] = ()) -> None:
        self.corpus = corpus
        self.passages: list[Passage] = []
        self.spans: list[Span] = []  # the handle s1 is the first
        self._numbers: dict[str, int] = {}
        for passage in passages:
            self.add(passage)

    def add(self, passage: Passage) -> None:
        if self.holds(passage):
            # It keeps the score of the query that it matched best.
            self.passages = [
                passage if held.spans == passage.spans and held.score < passage.score else held
                for held in self.passages
            ]
            return
        self.passages.append(passage)
        for span in passage.spans:
            if span.id not in self._numbers:
                self.spans.append(span)
                self._numbers[span.id] = len(self.spans)

    def holds(self, passage: Passage) -> bool:
        return all(span.id in self._numbers for span in passage.spans)

    def handle(self, span: Span) -> str:
        """The handle of a span that is in the store."""
        return f"s{self._numbers[span.id]}"

    def span(self, handle: str) -> Span | None:
        """Reads s12, [S12], 【ｓ１２】 and 12 alike."""
        match = _HANDLE.fullmatch(unicodedata.normalize("NFKC", handle).lower())
        number = int(match[1]) if match else 0
        return self.spans[number - 1] if 0 < number <= len(self.spans) else None

    def show(self, passages: Iterable[Passage]) -> str:
        """Shelves the passages, and gives them as a model reads them, safe to put in a prompt."""
        return "\n\n".join(map(self._shown, passages))

    def _shown(self, passage: Passage) -> str:
        self.add(passage)
        lines = [f"# {_place(passage)}"]
        for _, block in groupby(passage.spans, lambda span: span.block):
            spans = list(block)
            if spans[0].kind == "cell":
                lines += self._table(spans, passage.text)
            else:
                lead = "Caption: " if spans[0].kind == "caption" else ""
                lines.append(lead + " ".join(map(self._marked, spans)))
        return "\n".join(lines)

    def _table(self, cells: list[Span], passage_text: str) -> Iterator[str]:
        first_line = passage_text.partition("\n")[0]
        if "|" not in first_line and first_line != cells[0].text:
            yield _plain(first_line)  # the caption
        rows: list[list[Span]] = []
        for cell in cells:
            row = rows[-1] if rows else []
            seen = cell.column_label and any(cell.column_label == other.column_label for other in row)
            if row and row[0].row_label == cell.row_label and not seen:
                row.append(cell)
            else:
                rows.append([cell])
        columns = [cell.column_label for cell in max(rows, key=len)]
        if any(columns):
            yield f"Columns: {_plain(' | '.join(columns))}"
        for row in rows:
            # With a cell missing, position no longer tells the column.
            whole = [cell.column_label for cell in row] == columns
            labels = (
                "" if whole or not cell.column_label else f"{_plain(cell.column_label)}: " for cell in row
            )
            named = any(cell.text == cell.row_label for cell in row) or not row[0].row_label
            lead = "" if named else f"{_plain(row[0].row_label)}: "
            yield lead + " | ".join(
                label + self._marked(cell) for label, cell in zip(labels, row, strict=True)
            )

    def _marked(self, span: Span) -> str:
        return f"[{self.handle(span)}] {_plain(span.text)}"


def _place(passage: Passage) -> str:
    headings = passage.spans[0].headings[-1:] if passage.spans else ()
    place = clip(
        _plain(" > ".join(dict.fromkeys(filter(None, (passage.source.title, *headings))))), TITLE_TOKENS
    )
    return f"{place} ({passage.source.published[:10]})" if passage.source.published else place


def _plain(text: str) -> str:
    """One line, in which a source can forge neither a handle nor a heading."""
    return _LOOKS_LIKE_HANDLE.sub(r"(\1)", " ".join(data(text).split()))
