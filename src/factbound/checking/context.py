"""What a span means where it stands: whose it is, what introduces it, and in what voice it is said."""

import re
import tomllib
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from factbound.checking.anaphora import leans_back
from factbound.checking.cache import AnswerCache, key_of
from factbound.checking.dates import NO_PERIOD, Period, find_dates, period_in
from factbound.checking.wording import length, shortened, term_set, without_marks
from factbound.core.documents import Document, Paragraph, Picture, Span, Table
from factbound.core.settings import home
from factbound.core.values import scale_of
from factbound.reading.abbreviations import abbreviations, subject_initials, used_in

if TYPE_CHECKING:
    import numpy as np

NEAR_SPANS = 60
NEAR_ROWS = 15
OPENING_BLOCKS = 2  # a notice about a whole document or section stands in these
EARLY_MONTH = 3
NOTICE_WORDS = 16
LABEL_WORDS = 4
MOST_OPTIONS = 7
OUTER_WORDS = 6  # of the heading above a span's own; a longer one would distract a model
SHORT_SECTION = 3  # sentences; a longer section goes on to speak in its author's own voice
SHORT_DOCUMENT = 30  # blocks; a longer one is not all in the voice that its title only may have
POSSIBLE, CERTAIN, PLAINLY = 0.2, 0.42, 0.6  # likeness to the examples of a voice
SHARPNESS, RIDGE = 3, 0.1
# What each voice makes of a sentence, in words that an entailment model acts on.
GLOSSES = {
    "false": "That is a myth, and is not true.",
    "option": "That is only one option in a quiz, and may be wrong.",
    "planned": "That is only an aim, and is not yet the case.",
    "supposed": "That has not happened, and may never happen.",
    "former": "That was once said, but is no longer true.",
    "denied": "That is ruled out.",
}
# An encoder confuses "replaces" with "was replaced", so a whole sentence must also contradict one of these.
_UNCHANGED = {"former": "This document is the current one.", "false": "That is true."}
CONTRADICTS = 4.5  # log odds
_COSTS = (
    "operating expenses, net",
    "expense",
    "payments",
    "purchases of equipment",
    "net loss",
    "cash used",
    "dividends paid",
    "income tax",
)
_RESULTS = (
    "net income",
    "operating profit",
    "earnings (loss)",
    "growth",
    "cash flow",
    "change",
    "gain",
    "balance",
)
_SCALE_NOTE = re.compile(r"\([^()]*\bin (\w+s)\b[^()]*\)|\b(?:[Aa]mounts|[Dd]ollars)\b[^.]{0,40} in (\w+s)\b")
_SCALE_BRACKETS = re.compile(r"(?i)\([^()]*\bin (?:thousands|[mb]illions)\b[^()]*\)")
_NAMED_PERIOD = re.compile(r"(?i)\b(?:\w+ quarter (?:of )?(?:fiscal )?|fiscal )(?:year )?\d{4}\b")
DIGITS = re.compile(r"\d(?:[\d,.]*\d)?")
_PARTS = re.compile(r"[:()–—]| - | about ")
_OPTION = re.compile(r"\(?[A-Ea-e][.)] ")


class Frame(NamedTuple):
    """A heading, lead-in or notice that may change what a span's words mean."""

    text: str
    voice: str  # a key of `GLOSSES`
    certain: bool  # otherwise a model must read the span with it
    follows: bool = False  # it stands after the span


class DocumentSet:
    """The documents of one check, with what is worked out from them once."""

    def __init__(self, documents: Mapping[str, Document], language: str = "en", framed: bool = True) -> None:
        """Unless it is `framed`, it finds no frames, and so loads no model."""
        self.documents, self._framed = documents, framed
        self._language = language  # of spans that have no document
        self._blocks: dict[tuple[str, int], list[Span]] = {}
        self._terms: dict[str, frozenset[str]] = {}
        self._sections: dict[str, dict[tuple[str, ...], list[int]]] = {}
        self._scales: dict[str, list[tuple[int, float]]] = {}
        self._usual_periods: dict[str, Period] = {}
        self._frames: dict[Span, Frame | None] = {}
        self._abbreviations: dict[str, dict[str, str]] = {}
        self._initials: dict[str, str] = {}

    def block(self, source: str, number: int) -> list[Span]:
        """The sentences of a paragraph or caption."""
        document = self.documents.get(source)
        if not document or not 0 <= number < len(document.blocks) or document.blocks[number].kind == "table":
            return []
        if (source, number) not in self._blocks:
            self._blocks[source, number] = document.spans_of(number)
        return self._blocks[source, number]

    def sections(self, source: str) -> dict[tuple[str, ...], list[int]]:
        """The numbers of the blocks under each path of headings."""
        if source not in self._sections:
            sections: dict[tuple[str, ...], list[int]] = {}
            for number, block in enumerate(self.documents[source].blocks if source in self.documents else ()):
                sections.setdefault(block.headings, []).append(number)
            self._sections[source] = sections
        return self._sections[source]

    def section(self, source: str, headings: tuple[str, ...]) -> list[Span]:
        """The first sentences under a path of headings."""
        numbers = self.sections(source).get(headings, [])[:NEAR_SPANS]
        return [span for number in numbers for span in self.block(source, number)][:NEAR_SPANS]

    def beside(self, span: Span, step: int) -> Span | None:
        """The sentence before (-1) or after (1), under the same heading."""
        block = self.block(span.source, span.block)
        if span.kind == "cell" or not block:
            return None
        if 0 <= span.place + step < len(block):
            return block[span.place + step]
        other = self.block(span.source, span.block + step) if span.kind == "sentence" else []
        end = other[0 if step > 0 else -1] if other else None
        return end if end and end.kind == "sentence" and end.headings == span.headings else None

    def near(self, span: Span) -> list[Span]:
        """Where a writer who named the wrong span most likely read the fact."""
        if span.kind == "cell":
            return self.rows(span, NEAR_ROWS)
        blocks = (self.block(span.source, span.block + step)[:NEAR_SPANS] for step in (-1, 1))
        return self.block(span.source, span.block) + [other for block in blocks for other in block]

    def rows(self, cell: Span, around: int = 0) -> list[Span]:
        """The cells of a cell's row, and of the rows around it."""
        document = self.documents.get(cell.source)
        if not document or not isinstance(table := document.blocks[cell.block], Table):
            return []
        row = cell.place // len(table.columns)
        rows = range(max(row - around, 0), min(row + around + 1, len(table.rows)))
        return [span for number in rows for span in document.row_spans(cell.block, number)]

    def namesakes(self, cell: Span) -> list[Span]:
        """The cells of a document's other tables that have a dated cell's row label and period."""
        if not (cell.value and cell.value.period and (document := self.documents.get(cell.source))):
            return []
        label = cell.row_label.lower()
        rows = (
            document.row_spans(number, row)
            for number, block in enumerate(document.blocks)
            if isinstance(block, Table) and number != cell.block
            for row, texts in enumerate(block.rows)
            if label in map(str.lower, texts[:2])
        )
        return [each for row in rows for each in row if each.value and each.value.period == cell.value.period]

    def whole_of(self, cell: Span, named: frozenset[str]) -> Span | None:
        """The whole's value for a cell that is one segment's, unless `named` has words for that segment."""
        others = self.namesakes(cell)
        amounts = [span.value.amount for span in (cell, *others) if span.value]
        own = term_set(f"{self.setting(cell)} {cell.labels}") & named

        def is_whole(other: Span) -> bool:
            ours, theirs = cell.value, other.value
            if not (ours and theirs) or ours.unit != theirs.unit:
                return False
            # A filing gives its totals first, and repeats them more often than their parts.
            lead = amounts.count(theirs.amount) - amounts.count(ours.amount)
            if ours.unit == "%":
                return theirs.amount != ours.amount and (lead, cell.block) > (0, other.block)
            return lead >= 0 and theirs.amount > ours.amount > 0

        wholes = filter(is_whole, others)
        return next((each for each in wholes if own <= term_set(f"{self.setting(each)} {each.labels}")), None)

    def figure_with(self, source: str, numbers: Sequence[str], wanted: frozenset[str]) -> Picture | None:
        """A figure whose labels have the numbers and some wanted words, in no order that can be read."""
        for block in self.documents[source].blocks if source in self.documents else ():
            if (
                isinstance(block, Picture)
                and set(numbers) <= set(DIGITS.findall(block.alt))
                and len(term_set(f"{block.text} {block.alt}") & wanted) > 2
            ):
                return block
        return None

    def language(self, span: Span) -> str:
        document = self.documents.get(span.source)
        return document.source.language.partition("-")[0].lower() if document else self._language

    def identity(self, span: Span) -> str:
        if not (document := self.documents.get(span.source)):
            return ""
        identity, subject = document.source.identity.strip(", "), document.source.subject
        initials = self.initials(span.source)
        return (
            identity.replace(subject, f"{subject} ({initials})", 1) if initials not in identity else identity
        )

    def initials(self, source: str) -> str:
        if source not in self._initials and (document := self.documents.get(source)):
            self._initials[source] = subject_initials(document)
        return self._initials.get(source, "")

    def setting(self, span: Span) -> str:
        """The document's identity, the nearest headings, and the lead-in or caption."""
        identity = self.identity(span)
        outer = [each for each in span.headings[-2:-1] if length(each) <= OUTER_WORDS]
        headings = [each for each in (*outer, *span.headings[-1:]) if each.lower() not in identity.lower()]
        # A value has its scale already.
        lead_in = _SCALE_BRACKETS.sub("", span.lead_in).strip() if span.value else span.lead_in
        parts = dict.fromkeys(shortened(each, 300).rstrip(":. ") for each in (identity, *headings, lead_in))
        return ": ".join(filter(None, parts))

    def terms(self, source: str) -> frozenset[str]:
        """Every term of a document's prose, headings and identity."""
        if source not in self._terms and (document := self.documents.get(source)):
            texts = {document.source.identity, *(each for path in self.sections(source) for each in path)}
            texts |= {block.caption if isinstance(block, Table) else block.text for block in document.blocks}
            self._terms[source] = term_set.__wrapped__("\n".join(texts))
        return self._terms.get(source, frozenset())

    def spelt_out(self, source: str, text: str) -> dict[str, str]:
        """What a document means by the abbreviations in a text."""
        if source not in self._abbreviations and (document := self.documents.get(source)):
            self._abbreviations[source] = abbreviations(document)
        return used_in(text, self._abbreviations.get(source, {}))

    def scale(self, span: Span) -> float:
        """The scale that prose may leave out, after a note such as "(amounts in millions)"."""
        if span.source not in self._scales and (document := self.documents.get(span.source)):
            self._scales[span.source] = _scale_notes(document)
        notes = self._scales.get(span.source, [])
        return next((scale for number, scale in reversed(notes) if number <= span.block), 1)

    def fiscal_period(self, cell: Span) -> Period | None:
        """What a document's prose calls a dated cell's period: July 2023 may be in fiscal 2024."""
        document = self.documents.get(cell.source)
        if not (document and cell.value):
            return None
        ours, theirs = (find_dates(text) for text in (cell.value.period, document.source.period))
        if not (ours and theirs and ours[0][0].year and theirs[0][0].year):
            return None
        if cell.source not in self._usual_periods:
            self._usual_periods[cell.source] = _usual_period(document)
        usual, own = self._usual_periods[cell.source], period_in(cell.value.period)
        shift = max(usual.years, default=0) - theirs[0][0].year
        # Only a year that ends early in the calendar's is named for its start. Other names are other years'.
        shift = shift if usual.number or (shift < 0 and theirs[0][0].month <= EARLY_MONTH) else 0
        if abs(ours[0][0].month - theirs[0][0].month) > 1 or abs(shift) > 1:
            return None
        return own._replace(shift=shift, number=usual.number if own.months == usual.months else 0)

    def notices(self, span: Span) -> list[Span]:
        """The sentences that open a span's document and its section."""
        opening = (each for number in range(OPENING_BLOCKS) for each in self.block(span.source, number))
        return list(dict.fromkeys((*opening, *self.section(span.source, span.headings)[:1])))

    def frame(self, span: Span) -> Frame | None:
        """What around the span is likeliest to say that it is no plain fact. None if nothing may."""
        if span not in self._frames:
            self._frames[span] = self._frame(span) if self._framed and span.source in self.documents else None
        return self._frames[span]

    def _frame(self, span: Span) -> Frame | None:
        document = self.documents[span.source]
        block, section = document.blocks[span.block], self.section(span.source, span.headings)
        listed = not isinstance(block, Paragraph) or block.style == "list_item"
        before = self.beside(span, -1) if span.place == 0 else None
        lead_in = span.lead_in or (before.text if before and before.text.endswith((":", "：")) else "")
        if question := self._question_of(span):
            return Frame(question, "option", certain=True)
        language, after = self.language(span), self._comment_on(span)
        headings = dict.fromkeys((document.source.title, *span.headings))
        if len(document.blocks) > SHORT_DOCUMENT and voice_of(document.source.title, language)[1] < CERTAIN:
            del headings[document.source.title]
        # A heading that is itself the myth leaves the text below it to put things right.
        governs = listed or len(section) <= SHORT_SECTION
        found = [
            *(_weighed(each, language, governs and not _has_clause(each)) for each in headings),
            _weighed(lead_in, language, span.kind != "cell"),
            *(_weighed(each, language, True, follows=True) for each in after),
        ]
        for notice in self.notices(span):
            if (
                notice != span
                and not _is_of_earlier(notice, document)
                and length(notice.text) <= NOTICE_WORDS
                and notice[:3] < span[:3]
            ):
                frame = _weighed(notice.text, language, True)
                # A page often opens with its menu, whose words are no notice.
                plainly = notice.text.endswith(".") or voice_of(notice.text, language)[1] >= PLAINLY
                found.append(
                    frame if frame and frame.certain and frame.voice == "former" and plainly else None
                )
        return max(filter(None, found), key=lambda frame: frame.certain, default=None)

    def _question_of(self, span: Span) -> str:
        """The question above a lettered option."""
        if span.kind != "sentence" or not _OPTION.match(self.block(span.source, span.block)[0].text):
            return ""
        for number in range(span.block - 1, span.block - MOST_OPTIONS, -1):
            if (block := self.block(span.source, number)) and not _OPTION.match(block[0].text):
                return block[-1].text if block[-1].text.endswith("?") else ""
        return ""

    def _comment_on(self, span: Span) -> list[str]:
        """The rest of a statement's row, or a short sentence that points back at it or at its list."""
        if span.kind == "cell":
            others = (each for each in self.rows(span) if each != span and not each.value)
            labels = [f"{each.column_label}: {each.text}" for each in others if 0 < length(each.text) <= 2]
            return labels if length(span.text) > 2 else []
        blocks, after = self.documents[span.source].blocks, self.beside(span, 1)
        for _ in range(NEAR_SPANS):
            if (
                after
                and getattr(blocks[after.block], "style", "") == "list_item"
                and after.block != span.block
            ):
                after = self.beside(after, 1) if after.place else self._after_block(after)
        comments = after and length(after.text) <= NOTICE_WORDS and leans_back(after.text)
        return [after.text] if after and (comments or length(after.text) <= 2) else []

    def _after_block(self, span: Span) -> Span | None:
        return self.beside(self.block(span.source, span.block)[-1], 1)


def frame_of(span: Span, document: Document) -> Frame | None:
    """What may change the span's meaning. Where it is `certain`, the words alone must not be quoted."""
    return DocumentSet({span.source: document}).frame(span)


@lru_cache(maxsize=65_536)
def stated(span: Span) -> str:
    """A span as a sentence: a cell is read with its row, column and value."""
    if span.kind != "cell":
        is_code = "\n" in span.text  # whose [1] and ** are no marks
        return " ".join(span.text.split()) if is_code else without_marks(span.text)
    if span.text == span.row_label or not span.labels:
        return span.shown
    return f"{span.labels}: {span.shown.rstrip('.')}."


def _scale_notes(document: Document) -> list[tuple[int, float]]:
    notes = []
    for number, block in enumerate(document.blocks):
        text = block.caption if isinstance(block, Table) else block.text[:400]
        found = _SCALE_NOTE.search(" ".join([*block.headings[-1:], text]))
        if found and (scale := scale_of(found[1] or found[2])):
            notes.append((number, scale))
    return notes


def _usual_period(document: Document) -> Period:
    """The quarter or fiscal year that a document's prose names most."""
    texts = (block.text for block in document.blocks if not isinstance(block, Table))
    named = Counter(found.lower() for text in texts for found in _NAMED_PERIOD.findall(text))
    quarterly = period_in(document.source.period).months or "quarter" in document.source.period.lower()
    periods = (period_in(text) for text, _ in named.most_common())
    return next((each for each in periods if bool(each.number) == bool(quarterly)), NO_PERIOD)


def _is_of_earlier(notice: Span, document: Document) -> bool:
    """As "The 2019 policy is obsolete" is, in the policy of 2024."""
    ours, theirs = (period_in(text).years for text in (document.source.identity, notice.text))
    return bool(ours and theirs) and max(theirs) < min(ours)


def _has_clause(heading: str) -> bool:
    """As in "Myth 3: Cacti never need water"."""
    return length(heading.partition(":")[2]) > 2


def _weighed(text: str, language: str, governs: bool, follows: bool = False) -> Frame | None:
    voice, likeness = voice_of(text, language)
    if likeness < POSSIBLE:
        return None
    certain = likeness >= CERTAIN and (governs or (voice == "former" and likeness >= PLAINLY))
    if certain and language == "en" and voice in _UNCHANGED and text.endswith(".") and length(text) > 2:
        certain = _contradicts(text, _UNCHANGED[voice])
    return Frame(text, voice, certain, follows)


@lru_cache(maxsize=1024)
def _contradicts(sentence: str, claim: str) -> bool:
    from factbound.models.local import entailment

    return entailment.entail([(sentence, claim)], entailment.BASE)[0].contradicted > CONTRADICTS


@lru_cache(maxsize=8192)
def voice_of(text: str, language: str = "en") -> tuple[str, float]:
    """The voice other than the plain one that a heading or notice is most like, and how like it is."""
    if not any(map(str.isalpha, text)):
        return "", 0
    from factbound.models.local import ENGLISH_ENCODER, MULTILINGUAL_ENCODER, text_encoder

    name = ENGLISH_ENCODER if language == "en" else MULTILINGUAL_ENCODER
    voices, examples, weights = _classifier(name)
    # A topic dilutes the label beside it, as in "Fees (no longer in force)".
    labels = [part.strip() for part in _PARTS.split(text) if any(map(str.isalpha, part))]
    texts = list(dict.fromkeys([text, *(each for each in labels if length(each) <= LABEL_WORDS)]))
    scores = _kernel(text_encoder(name).encode_passages(texts), examples) @ weights
    # Where plain examples are nearer still, the voice is only possible.
    margins = scores[:, :-1] - (scores[:, -1:] - CERTAIN).clip(0) / 2
    return voices[int(margins.max(0).argmax())], float(margins.max())


@lru_cache(maxsize=1024)
def names_a_cost(label: str) -> bool:
    """Whether a row's label is nearer to what is paid or lost than to what may go either way."""
    from factbound.models.local import local_encoder

    vectors = local_encoder().encode_recurring([label, *_COSTS, *_RESULTS])
    return int((vectors[1:] @ vectors[0]).argmax()) < len(_COSTS)


@cache
def _classifier(encoder: str) -> "tuple[list[str], np.ndarray, np.ndarray]":
    """Kernel ridge regression on the shipped examples, whose last voice is the plain one."""
    import numpy as np

    from factbound.models.local import text_encoder

    voices = tomllib.loads(Path(__file__).with_name("voices.toml").read_text("utf-8"))
    texts = [text for own in voices.values() for text in own]
    # Embedding them takes over a second, so they are kept beside the encoders.
    cache, key = AnswerCache(home() / "models" / "voices.sqlite"), key_of(encoder, texts)
    if not (kept := cache.recall([key])):
        cache.keep(kept := {key: text_encoder(encoder).encode_passages(texts).tolist()})
    examples = np.array(kept[key], np.float32)
    targets = np.eye(len(voices))[[number for number, texts in enumerate(voices.values()) for _ in texts]]
    weights = np.linalg.solve(_kernel(examples, examples) + RIDGE * np.eye(len(examples)), targets)
    return list(voices), examples, weights


def _kernel(first: "np.ndarray", second: "np.ndarray") -> "np.ndarray":
    import numpy as np

    return np.asarray(np.exp(SHARPNESS * (first @ second.T - 1)))
