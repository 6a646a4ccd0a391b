"""The evidence store: the spans, documents, notes and leads of a run, under the handles that models cite."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from factbound.agent.citations import names_in, unmark, workings_in
from factbound.core.documents import Source, Span
from factbound.models.prompts import clip, count_tokens, data
from factbound.retrieval.corpus import Corpus, Passage, list_sources

IDENTITY_TOKENS, HEADING_TOKENS = 70, 30
_HANDLE = re.compile(r"[\W_]*(?:s[\s_-]?)?(\d{1,9})[\W_]*")
_LOOKS_LIKE_HANDLE = re.compile(r"\[(\s*s\d+\s*)\]", re.IGNORECASE)


class Note(NamedTuple):
    """A model's remark on some spans, for the models that come after it. It is never evidence."""

    topic: str  # the id of the section that it is for
    text: str
    spans: tuple[Span, ...] = ()
    workings: tuple[str, ...] = ()


class EvidenceStore:
    """A span's handle is s1, s2… and a document's d1, d2…, in the order in which they were first shown.

    Conversations that run side by side each work on a `view`, so that no handle depends on timing.
    """

    def __init__(self, corpus: Corpus, passages: Iterable[Passage] = ()) -> None:
        self.corpus = corpus
        self.passages: list[Passage] = []  # that this conversation has seen
        self.notes: list[Note] = []
        self.leads: list[Note] = []  # what is worth following, and nobody has followed
        self._seen: dict[str, Span] = {}
        self._spans: list[Span] = []
        self._numbers: dict[str, int] = {}
        self._sources: dict[str, Source] = {}
        self._listed: list[Source] | None = None
        for passage in passages:
            self.add(passage)

    def view(self) -> "EvidenceStore":
        """A store with the same handles, in which nothing has been seen yet."""
        view = EvidenceStore(self.corpus)
        view._spans, view._numbers, view._sources = [*self._spans], {**self._numbers}, {**self._sources}
        view._listed = self._listed
        return view

    def merge(self, view: "EvidenceStore", wanted: Iterable[Span]) -> None:
        """Takes over a view's notes and leads, and gives lasting handles to the passages that are wanted."""
        kept = {*wanted, *(span for note in (*view.notes, *view.leads) for span in note.spans)}
        for passage in (each for each in view.passages if not kept.isdisjoint(each.spans)):
            self.add(passage)
        self.notes += view.notes
        self.leads += view.leads

    @property
    def spans(self) -> list[Span]:
        """Those that this conversation has seen."""
        return list(self._seen.values())

    def add(self, passage: Passage) -> None:
        if self.holds(passage):
            # It keeps the score of the query that it matched best.
            self.passages = [
                passage if held.spans == passage.spans and held.score < passage.score else held
                for held in self.passages
            ]
            return
        self.passages.append(passage)
        self._sources.setdefault(passage.source.id, passage.source)
        for span in passage.spans:
            self._seen.setdefault(span.id, span)
            if span.id not in self._numbers:
                self._spans.append(span)
                self._numbers[span.id] = len(self._spans)

    def holds(self, passage: Passage) -> bool:
        return all(span.id in self._seen for span in passage.spans)

    def handle(self, span: Span) -> str:
        """The handle of a span that is in the store."""
        return f"s{self._numbers[span.id]}"

    def span(self, handle: str) -> Span | None:
        """Reads s12, [S12], 【ｓ１２】 and 12 alike."""
        match = _HANDLE.fullmatch(unicodedata.normalize("NFKC", handle).lower())
        number = int(match[1]) if match else 0
        return self._spans[number - 1] if 0 < number <= len(self._spans) else None

    def cited(self, marks: Sequence[str]) -> tuple[Span, ...]:
        """The spans that marks such as "s4 s9-s12" name. An invented handle names none."""
        return tuple(filter(None, map(self.span, names_in(marks))))

    def source(self, handle: str) -> Source | None:
        """The document of a handle, be it d3 or s12."""
        if span := self.span(handle):
            return self._sources[span.source]
        return {f"d{n}": source for n, source in enumerate(self._sources.values(), 1)}.get(handle.lower())

    async def documents(self) -> list[Source]:
        """Those that the corpus listed when it was first asked, and those that have been seen since."""
        if self._listed is None:
            self._listed = await list_sources(self.corpus)
        known = {source.id: source for source in self._listed} | self._sources
        return [source for source in known.values() if not source.transcribed]

    def transcripts(self) -> list[str]:
        """The ids of the documents that a vision model has read from pictures."""
        return [source.id for source in self._sources.values() if source.transcribed]

    def read_note(self, topic: str, written: str) -> Note:
        """A remark as a model wrote it, with its handles in square brackets."""
        marked = unmark(written)
        marks = [mark for _, mark in marked.marks]
        return Note(topic, marked.text, self.cited(marks), workings_in(marks))

    def show_note(self, note: Note) -> str:
        handles = " ".join(self.handle(span) for span in note.spans if span.id in self._numbers)
        sums = f" = {'; '.join(note.workings)}" if note.workings else ""
        return _plain(note.text) + (f" [{handles}{data(sums)}]" if handles else "")

    def show_source(self, source: Source) -> str:
        """Its handle, and whose it is and from when."""
        return f"{self._source_handle(source)}: {clip(_plain(source.name), IDENTITY_TOKENS)}"

    def show(self, passages: Iterable[Passage]) -> str:
        """Adds the passages, and gives them as a model reads them, safe to put in a prompt."""
        parts, last = [], ("", False, 0)
        headed: list[str] = []
        for passage in passages:
            self.add(passage)
            first = passage.spans[0]
            place = self._heading(passage), first.kind == "cell", first.block
            # In a sparse table, later rows may fill other columns than the line above them names.
            rows = _in_rows([span for span in passage.spans if span.kind == "cell"])
            columns = [cell.column_label for cell in _columns(rows)] if len(rows) > 1 else []
            continues = place == last and columns in ([], headed)
            headed = headed if continues else columns
            lines = self._body(passage, continues=continues)
            parts += lines if place[0] == last[0] else ["", place[0], *lines]
            last = place
        return "\n".join(parts).lstrip()

    def fitting(self, passages: Iterable[Passage], tokens: int) -> list[Passage]:
        """The passages, best first, that fit within `tokens`. A long one doesn't shut out the rest."""
        trial, kept = self.view(), []
        for passage in passages:
            if (size := count_tokens(trial.show([passage])) + 1) <= tokens:
                tokens -= size
                kept.append(passage)
        return kept

    def _source_handle(self, source: Source) -> str:
        """A reading of a picture goes by the handle of the document that the picture is in."""
        self._sources.setdefault(source.id, source)
        origins = (
            each for each in self._sources.values() if source.transcribed and each.location == source.location
        )
        return f"d{list(self._sources).index(next(origins, source).id) + 1}"

    def _heading(self, passage: Passage) -> str:
        source, first = passage.source, passage.spans[0]
        headings = [
            clip(_plain(each), HEADING_TOKENS) for each in first.headings[-2:] if each != source.title
        ]
        where = self._source_handle(source) + (f" p{first.page}" if first.page else "")
        origin = ", read from a picture" if source.transcribed else ""
        return f"# {' > '.join([_identity(source), *headings])} ({where}{origin})"

    def _body(self, passage: Passage, *, continues: bool) -> list[str]:
        lines: list[str] = []
        introduced = ""
        for _, block in groupby(passage.spans, lambda span: span.block):
            spans = list(block)
            if spans[0].kind == "cell":
                lines += [*(() if continues else _table_head(spans, passage.text)), *self._rows(spans)]
                continue
            if (lead_in := spans[0].lead_in) != introduced and lead_in not in passage.text:
                lines.append(f"(Listed under: {_plain(introduced := lead_in)})")
            lead = "Caption: " if spans[0].kind == "caption" else ""
            lines.append(lead + " ".join(map(self._marked, spans)))
        return lines

    def _rows(self, cells: list[Span]) -> Iterator[str]:
        rows = _in_rows(cells)
        columns, group, label = [cell.column_label for cell in _columns(rows)], "", ""
        for row in rows:
            first = row[0]
            if len(row) == 1 and first.text == first.row_label:
                yield self._marked(first)
                label = first.text.rstrip(":")
                continue
            if first.row_group not in (group, "") and not (label and first.row_group.endswith(label)):
                yield f"(Rows under: {_plain(first.row_group)})"
            group, label = first.row_group, ""
            # With a cell missing, position no longer tells the column. A lone row has no line of columns.
            whole = len(rows) > 1 and [cell.column_label for cell in row] == columns
            names = ("" if whole or not cell.column_label else f"{_plain(_column(cell))}: " for cell in row)
            named = any(cell.text == cell.row_label for cell in row) or not first.row_label
            lead = "" if named else f"{_plain(first.row_label)}: "
            yield lead + " | ".join(name + self._marked(cell) for name, cell in zip(names, row, strict=True))

    def _marked(self, span: Span) -> str:
        """A cell is shown by its value. Code keeps its lines, indented so that none passes for a heading."""
        text = _as_a_change(span.shown) if span.value and span.text.startswith("+") else span.shown
        lines = _LOOKS_LIKE_HANDLE.sub(r"(\1)", data(text)).splitlines()
        is_code = span.kind == "sentence" and "\n" in text
        return f"[{self.handle(span)}]" + ("\n    ".join(["", *lines]) if is_code else f" {_plain(text)}")


def _as_a_change(shown: str) -> str:
    """The plus sign tells a change from a level."""
    return "+" + re.sub(r"^1 ((?:\w+ )?point)s$", r"1 \1", shown.lstrip("+"))


def _identity(source: Source) -> str:
    """Whose it is and from when, in the fewest words that say so."""
    known = source.subject and source.period
    return clip(_plain(f"{source.subject}, {source.period}" if known else source.name), IDENTITY_TOKENS)


def _in_rows(cells: list[Span]) -> list[list[Span]]:
    rows: list[list[Span]] = []
    for cell in cells:
        row = rows[-1] if rows else []
        seen = cell.column_label and any(cell.column_label == other.column_label for other in row)
        if row and (row[0].row_group, row[0].row_label) == (cell.row_group, cell.row_label) and not seen:
            row.append(cell)
        else:
            rows.append([cell])
    return rows


def _columns(rows: list[list[Span]]) -> list[Span]:
    """A cell of each column. No one row of a sparse table need have them all."""
    columns = max(rows, key=len).copy()
    for row in rows:
        at = 0
        for cell in row:
            labels = [each.column_label for each in columns]
            if cell.column_label in labels:
                at = labels.index(cell.column_label) + 1
            else:
                columns.insert(at, cell)
                at += 1
    return columns


def _table_head(cells: list[Span], passage_text: str) -> Iterator[str]:
    first_line = passage_text.partition("\n")[0]
    if caption := cells[0].lead_in or (
        "" if "|" in first_line or first_line == cells[0].text else first_line
    ):
        yield f"Table: {_plain(caption)}"
    rows = _in_rows(cells)
    if len(rows) > 1 and any(columns := [_column(cell) for cell in _columns(rows)]):
        yield f"Columns: {_plain(' | '.join(columns))}"


def _column(cell: Span) -> str:
    period = cell.value.period if cell.value else ""
    is_named = any(period in label for label in (cell.column_label, cell.row_label, cell.row_group))
    return cell.column_label if is_named else f"{cell.column_label} ({period})"


def _plain(text: str) -> str:
    """One line, in which a source can forge neither a handle nor a heading."""
    return _LOOKS_LIKE_HANDLE.sub(r"(\1)", " ".join(data(text).split()))
