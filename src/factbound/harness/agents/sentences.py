"""Sentences as a model writes them, and as it is shown them again."""

import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated

from pydantic import BaseModel, Field, WithJsonSchema

from factbound.agent.shelf import Shelf
from factbound.checking.statements import Kind
from factbound.core.claims import Verdict
from factbound.harness.visuals import PictureFact
from factbound.harness.work import Draft, Sentence
from factbound.models.prompts import data, fitting
from factbound.reading.sentences import split_sentences

_HANDLES = re.compile(
    r"(?:^|\s+|(?<=[^\x00-\x7f])|(?<=[.\]]))[\[(【（［]((?:[scv]\d+[\s,;，、–-]*)+)[\])】）］]"
)
_NUMBER_MARKS = re.compile(
    r"(?:\s+|(?<=[^\x00-\x7f])|(?<=\.))(?:[\[【［]\d+(?:[,，]\s*\d+)*[\]】］])+(?=[.。,;]|$)"
)
_EMPHASIS = re.compile(r"\*\*(.+?)\*\*")
_LIST_MARK = re.compile(r"^(?:[-*•#]+|\d+\.)\s+")


# Only the schema says so: a grammar holds a small model to it, and other replies are read forgivingly.
Handle = Annotated[str, WithJsonSchema({"type": "string", "pattern": "^[scv][0-9]{1,4}$"})]


class Written(BaseModel):
    cites: list[Handle] = Field(default=[], max_length=12)
    kind: Kind = "fact"
    text: str


@dataclass
class Handles:
    """What a model may cite: source spans (s1), checked sentences (c1), and readings of pictures (v1)."""

    language: str
    shelf: Shelf | None = None
    sentences: Mapping[str, Sentence] = field(default_factory=dict)
    picture_facts: Sequence[PictureFact] = ()

    def read(self, written: Written) -> list[Sentence]:
        """Several sentences in one entry are checked one by one."""
        inline = [name for marks in _HANDLES.findall(written.text) for name in re.findall(r"\w\d+", marks)]
        names = [name.strip("[] ").lower() for name in (*written.cites, *inline)]
        readings = {f"v{number}": fact for number, fact in enumerate(self.picture_facts, 1)}
        if written.kind == "fact" and (seen := [name for name in dict.fromkeys(names) if name in readings]):
            # Nothing can check a rewording of these, so they stand in the vision model's words.
            return [Sentence(readings[name].text, picture=readings[name].handle) for name in seen]
        bases = tuple(self.sentences[name] for name in dict.fromkeys(names) if name in self.sentences)
        spans = [span for name in names if self.shelf and (span := self.shelf.span(name))]
        spans += [span for base in bases for each in (base, *base.premises) for span in each.evidence]
        text = plain(written.text)
        if text[-1:].isalnum():
            text += "。" if self.language in ("zh", "ja") else "."
        return [
            Sentence(text[start:end], tuple(dict.fromkeys(spans)), written.kind, bases)
            for start, end in split_sentences(text, self.language)
            if any(map(str.isalnum, text[start:end]))
        ]

    def read_all(self, written: Iterable[Written]) -> list[Sentence]:
        return [sentence for each in written for sentence in self.read(each)]


def plain(text: str) -> str:
    """Without the citation marks and Markdown that models add unasked."""
    text = _EMPHASIS.sub(r"\1", _NUMBER_MARKS.sub("", _HANDLES.sub("", text)))
    return _LIST_MARK.sub("", " ".join(text.split()))


def named(drafts: Iterable[Draft]) -> dict[str, Sentence]:
    sentences = (sentence for draft in drafts for sentence in draft)
    return {f"c{number}": sentence for number, sentence in enumerate(sentences, 1)}


def shown(draft: Draft, names: Mapping[str, Sentence], tokens: int = sys.maxsize) -> list[str]:
    """A line for the heading, and one for each paragraph, as far as they fit."""
    name_of = {sentence: name for name, sentence in names.items()}

    def marked(sentence: Sentence) -> str:
        kind = " analysis" if sentence.verdict is Verdict.ANALYSIS else ""
        return f"[{name_of[sentence]}{kind}] {data(sentence.text)}"

    kept = set(fitting(draft, tokens, marked))
    lines = [" ".join(marked(s) for s in paragraph.sentences if s in kept) for paragraph in draft.paragraphs]
    lines = list(filter(None, lines))
    return [f"## {data(draft.heading.text if draft.heading else draft.title)}", *lines] if lines else []
