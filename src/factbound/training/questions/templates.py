"""Questions made with no model, from captions, tables and definitions. They are worded in English."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from functools import cached_property
from itertools import chain, cycle, islice, zip_longest

from factbound.agent.answers import defined_term, definition
from factbound.agent.scoring import normalise
from factbound.core.documents import Span, Table
from factbound.training.folder import DataFolder
from factbound.training.hypergraph import Hypergraph, Node
from factbound.training.questions.filters import holds
from factbound.training.questions.question import Hop, Question
from factbound.training.recipe import QuestionRecipe, Template

TITLE_WORDS, CLUE_WORDS, QUERY_WORDS = 6, 24, 12
ROWS_A_TABLE = 200
_NUMBER = re.compile(r"(?<![\w.,/–-])\d+(?:[.,]\d+)*(?![\w/–-]|[.,]\d)")
_ASIDE = re.compile(r"\s*\(([^()]*)\)")
_FOOTNOTE = re.compile(r" \[[^\[\]]*\.\]")  # as the readers set one into a label


class Templates:
    def __init__(self, graph: Hypergraph, folder: DataFolder, test_sources: Collection[str] = ()) -> None:
        self._graph, self._folder, self._test_sources = graph, folder, frozenset(test_sources)
        self._pictures: defaultdict[str, list[tuple[Node, list[Span]]]] = defaultdict(list)
        for node in graph.of_kind("picture"):
            if caption := caption_of(node, folder):
                self._pictures[caption[0].source].append((node, caption))

    def questions(self, recipe: QuestionRecipe) -> Iterator[Question]:
        makers: dict[Template, Callable[[str], Iterator[Question]]] = {
            "definition": self._definitions,
            "table": self._tables,
            "title": self._titles,
            "described": self._described,
            "blank": self._blanks,
            "bridge": self._bridges,
        }
        for source in dict.fromkeys([*(page.id for page in self._graph.of_kind("page")), *self._pictures]):
            for name in recipe.templates:
                for question in islice(makers[name](source), recipe.a_page):
                    yield question.model_copy(update={"template": name})

    def _definitions(self, source: str) -> Iterator[Question]:
        document = self._folder.document(source)
        for span in document.spans():
            if term := defined_term(span, document):
                meaning, fact = _start(span.text.partition(";")[0], CLUE_WORDS), definition(span, document)
                hop = Hop(tool="text_search", query=_start(meaning, QUERY_WORDS), fact=fact, evidence=(span,))
                yield _question(f"Which term means: {meaning}?", [term, _ASIDE.sub("", term).strip()], hop)

    def _tables(self, source: str) -> Iterator[Question]:
        """One cell of each row, from each column in turn."""
        for table, rows in self._named_rows(source):
            for number, (name, cells) in enumerate(rows.items()):
                cell = cells[number % len(cells)]
                yield _question(_about_cell(table, cell, name), [cell.text], _cell_hop(table, cell))

    def _titles(self, source: str) -> Iterator[Question]:
        for node, caption in self._pictures.get(source, ()):
            if title := _title(caption):
                yield _question(
                    "What is the title of this picture?", [title], lens_hop(caption[0]), node=node
                )

    def _described(self, source: str) -> Iterator[Question]:
        for _, caption in self._pictures.get(source, ()):
            if (title := _title(caption)) and caption[1:]:
                clue = _start(_ASIDE.sub("", caption[1].text).strip(), QUERY_WORDS)
                hop = Hop(tool="image_search_by_text_query", query=clue, fact=title, evidence=(caption[0],))
                yield _question(f"Find the picture of: {clue}. What is its title?", [title], hop)

    def _blanks(self, source: str) -> Iterator[Question]:
        for node, caption in self._pictures.get(source, ()):
            for span in caption[1:]:
                if len(numbers := list(_NUMBER.finditer(span.text))) == 1 and "credit" not in span.text:
                    before, after = (
                        span.text[: numbers[0].start()].split(),
                        span.text[numbers[0].end() :].split(),
                    )
                    gap = " ".join([*before[-5:], "___", *after[:2]])
                    text = f"Which number completes what is said of this picture: “{gap}”?"
                    yield _question(text, [numbers[0][0]], lens_hop(span), node=node, subject=_title(caption))
                    break

    def _bridges(self, source: str) -> Iterator[Question]:
        """For each cell of a row that some picture's title names, often on a distant page."""
        rows = []
        for table, named in self._named_rows(source):
            pictures = defaultdict(list)
            for node, caption in self._titled[source in self._test_sources]:
                if len(names := [name for name in named if _names(caption[0].text, name)]) == 1:
                    pictures[names[0]].append((node, caption))
            rows += [
                [_bridge(table, cell, *shown) for cell, shown in zip(named[name], cycle(own))]
                for name, own in pictures.items()
            ]
        yield from filter(None, chain(*zip_longest(*rows)))

    @cached_property
    def _titled(self) -> dict[bool, list[tuple[Node, list[Span]]]]:
        """By whether they are held out: a question that draws on both sides of the split would be dropped."""
        sides = defaultdict(list)
        for node, caption in chain(*self._pictures.values()):
            if _title(caption):
                sides[not self._test_sources.isdisjoint(node.sources)].append((node, caption))
        return sides

    def _named_rows(self, source: str) -> Iterator[tuple[Table, dict[str, list[Span]]]]:
        """Of each table, the rows whose name is their own, with the cells whose column's name is too."""
        document = self._folder.document(source)
        for number, table in enumerate(document.blocks):
            if not isinstance(table, Table) or table.furniture or not table.caption:
                continue
            rows = defaultdict(list)
            for row in range(min(len(table.rows), ROWS_A_TABLE)):
                cells = document.row_spans(number, row)[1 + table.grouped_by_column :]
                cells = [c for c in cells if normalise(c.text) and table.columns.count(c.column_label) == 1]
                if cells := [cell for cell in cells if cell.column_label]:
                    rows[cells[0].row_label].append(cells)
            own = {name: same[0] for name, same in rows.items() if len(same) == 1}
            yield table, {name: cells for name, cells in own.items() if any(map(str.isalpha, name))}


def caption_of(picture: Node, folder: DataFolder) -> list[Span]:
    captions = (folder.document(source).spans_of(block) for source, block in picture.places)
    return next(filter(None, captions), [])


def lens_hop(caption: Span) -> Hop:
    return Hop(tool="image_search_by_lens", fact=caption.text, evidence=(caption,))


def _names(title: str, row: str) -> bool:
    """A row called A or II is named by too many titles."""
    return len(row.encode()) > 2 and holds(title, row)


def _bridge(table: Table, cell: Span, node: Node, caption: list[Span]) -> Question:
    text = _about_cell(table, cell, "the row that this picture's title names")
    hops = lens_hop(caption[0]), _cell_hop(table, cell)
    return _question(text, [cell.text, cell.shown], *hops, node=node, subject=cell.row_label)


def _about_cell(table: Table, cell: Span, row: str) -> str:
    return _FOOTNOTE.sub("", f"In the table “{table.caption}”, what is the {cell.column_label} of {row}?")


def _cell_hop(table: Table, cell: Span) -> Hop:
    fact = _FOOTNOTE.sub("", f"The {cell.column_label} of {cell.row_label} is {cell.text}.")
    query = _FOOTNOTE.sub("", f"{table.caption} {cell.column_label} {cell.row_label}")
    return Hop(tool="text_search", query=query, fact=fact, evidence=(cell,))


def _question(
    text: str, answers: list[str], *hops: Hop, node: Node | None = None, subject: str = ""
) -> Question:
    return Question(
        text=text,
        picture=node.id if node else None,
        subject=subject,
        answers=tuple(dict.fromkeys(answers)),
        hops=hops,
        made_by="template",
    )


def _title(caption: list[Span]) -> str:
    """A caption's first sentence, where it is short enough to be a title."""
    return caption[0].text.rstrip(". ") if len(caption[0].text.split()) <= TITLE_WORDS else ""


def _start(text: str, words: int) -> str:
    return " ".join(text.split()[:words]).rstrip(".,:;")
