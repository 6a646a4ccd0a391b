"""Checked text as a model is shown it again, with a handle before each sentence."""

import sys
from collections.abc import Iterable, Mapping, Sequence

from factbound.core.claims import Verdict
from factbound.harness.blocks import Draft, DraftBlock, Sentence
from factbound.models.prompts import data, fitting

_OPENINGS = {"heading": "### ", "item": "- ", "step": "1. "}


def named(drafts: Iterable[Draft]) -> dict[str, Sentence]:
    sentences = (sentence for draft in drafts for sentence in draft)
    return {f"c{number}": sentence for number, sentence in enumerate(sentences, 1)}


def shown(drafts: Sequence[Draft], names: Mapping[str, Sentence], tokens: int = sys.maxsize) -> list[str]:
    """A line for each heading and paragraph. If not all fit, every draft is cut alike."""
    name_of = {sentence: name for name, sentence in names.items()}

    def marked(sentence: Sentence) -> str:
        kind = " inferred" if sentence.verdict is Verdict.ANALYSIS else ""
        kind = " copied" if sentence.quoted and not sentence.place else kind
        text = sentence.text
        if sentence.emphasis:
            text = text.replace(sentence.emphasis, f"**{sentence.emphasis}**", 1)
        return f"[{name_of[sentence]}{kind}] {data(text)}"

    def lines_of(draft: Draft, room: int) -> list[str]:
        kept = {sentence: marked(sentence) for sentence in fitting(draft, room, marked)}
        lines = [as_written(paragraph, kept) for paragraph in draft.paragraphs]
        return [f"## {data(draft.name)}", *filter(None, lines)] if kept else []

    whole = [line for draft in drafts for line in lines_of(draft, sys.maxsize)]
    if len(fitting(whole, tokens)) == len(whole):
        return whole
    return [line for draft in drafts for line in lines_of(draft, tokens * 9 // 10 // len(drafts))]


def as_written(paragraph: DraftBlock, texts: Mapping[Sentence, str]) -> str:
    """In Markdown, with those of its sentences that are in `texts`."""
    prose = " ".join(texts[each] for each in paragraph.sentences if each in texts and not each.place)
    cells = {each.place[1:]: texts[each] for each in paragraph.sentences if each in texts and each.place}
    if not (grid := paragraph.grid) or not cells:
        return prose and _OPENINGS.get(paragraph.form, "") + prose
    rows = [
        [data(label), *(cells.get((row, column), "") for column in range(1, len(grid.columns)))]
        for row, label in enumerate(grid.rows)
    ]
    lines = [f"| {' | '.join(row)} |" for row in (list(map(data, grid.columns)), *rows)]
    return "\n".join([f"Table: {prose}", *lines])
