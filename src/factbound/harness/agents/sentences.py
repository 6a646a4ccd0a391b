"""Sentences as a model writes them, each followed by the handles of what it rests on."""

import re
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated

from pydantic import WithJsonSchema

from factbound.agent.citations import Marked, infers, names_in, unmark, workings_in
from factbound.agent.evidence import EvidenceStore
from factbound.checking.framing import asserts
from factbound.checking.statements import Kind
from factbound.harness.blocks import Sentence
from factbound.harness.figures import PictureFact
from factbound.reading.sentences import split_sentences

_LIST_MARK = re.compile(r"^\s*(?:[*•#]+|-(?! \d)|\d+\.)\s+")

# Only the schema says so: a grammar holds a small model to it, and other replies are read forgivingly.
Handle = Annotated[str, WithJsonSchema({"type": "string", "pattern": "^[scv][0-9]{1,4}$"})]


@dataclass
class Handles:
    """What a model may cite: source spans (s1), checked sentences (c1), and readings of pictures (v1)."""

    language: str
    store: EvidenceStore | None = None
    sentences: Mapping[str, Sentence] = field(default_factory=dict)
    picture_facts: Sequence[PictureFact] = ()

    def read(self, written: str, cites: Sequence[str] = ()) -> list[Sentence]:
        """The sentences of a paragraph. Every one of them also rests on `cites`."""
        marked = unmark(_LIST_MARK.sub("", written))
        text = marked.text
        if text[-1:].isalnum():
            text += "。" if self.language in ("zh", "ja") else "."
        sentences = []
        for start, end, marks in self._pieces(marked._replace(text=text)):
            sentence = self._sentence(text[start:end], [*marks, *cites])
            bold = (text[max(first, start) : min(last, end)].strip() for first, last in marked.bold)
            sentence.emphasis = next(filter(None, bold), "")
            sentence.code = tuple(dict.fromkeys(name for name in marked.code if name in sentence.text))
            sentences += self._readings(sentence, marks) or [sentence]
        return sentences

    def read_phrase(self, written: str, inherited: Sequence[str] = ()) -> Sentence | None:
        """A table's cell. One that names nothing itself rests on what its row and column name."""
        text, marks, _, code, _ = unmark(written)
        if not any(map(str.isalnum, text)):
            return None
        phrase = self._sentence(text.removesuffix("."), [mark for _, mark in marks] or inherited)
        phrase.kind = "analysis" if phrase.kind == "framing" else phrase.kind
        phrase.code = tuple(dict.fromkeys(name for name in code if name in phrase.text))
        return phrase

    def _pieces(self, marked: Marked) -> list[tuple[int, int, list[str]]]:
        """Where each sentence starts and ends, and its marks. A lead-in in bold joins what it leads to."""
        text, marks, bold, *_ = marked
        bounds = split_sentences(text, self.language)
        bounds = tuple((start, end) for start, end in bounds if any(map(str.isalnum, text[start:end])))
        pieces: list[tuple[int, int, list[str]]] = [(start, end, []) for start, end in bounds]
        # Some models put each mark before its sentence, as the evidence has it.
        leading = bool(marks) and marks[0][0] == 0 and marks[-1][0] < len(text) - 1
        starts = [start for start, _ in bounds]
        for place, mark in marks if pieces else []:
            pieces[max(bisect_left(starts, place + 2 * leading) - 1, 0)][2].append(mark)
        if len(pieces) > 1 and bounds[0] in bold and not pieces[0][2]:
            pieces[:2] = [(pieces[0][0], *pieces[1][1:])]
        return pieces

    def _sentence(self, text: str, marks: Sequence[str]) -> Sentence:
        names = names_in(marks)
        bases = tuple(self.sentences[name] for name in names if name in self.sentences)
        spans = [span for name in names if self.store and (span := self.store.span(name))]
        spans += [span for base in bases for each in (base, *base.premises) for span in each.evidence]
        # A later sentence may repeat a worked value, or build on it.
        workings = (*(each for base in bases for each in base.workings), *workings_in(marks))
        kind: Kind = "fact"
        if not marks:
            kind = "analysis" if asserts(text, self.language) else "framing"
        elif infers(marks) or any(base.kind == "analysis" for base in bases):
            kind = "analysis"
        return Sentence(text, tuple(dict.fromkeys(spans)), kind, bases, workings=workings)

    def _readings(self, sentence: Sentence, marks: Sequence[str]) -> list[Sentence]:
        """Nothing can check a rewording of what a vision model read, so it stands in that model's words."""
        readings = {f"v{number}": fact for number, fact in enumerate(self.picture_facts, 1)}
        seen = [readings[name] for name in names_in(marks) if name in readings and sentence.kind == "fact"]
        return [Sentence(fact.text, picture=fact.handle) for fact in seen]
