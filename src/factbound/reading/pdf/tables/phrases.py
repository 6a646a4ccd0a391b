"""What tables are made of: phrases, the text rows that they stand in, and the rulings between them."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise

from factbound.reading.characters import superscript
from factbound.reading.pdf.page import Box, Line, Page, Segment

_MARKS = r"(?:\s?(?:[*†‡§¶#⁰¹²³⁴-⁹⁽⁾ᵃ-ᶻ˒]+|\^\S+|\([a-z\d]\)))*"
_NUMBER = re.compile(
    r"\*{0,3}[<>≤≥~≈±]?\s?[(\[]?[-−–+]?(?:[A-Z]{0,2}[$€£¥₹]\s?)?\(?[-−–]?\s?(?:[.,]?\d(?:[\d.,'’]|\s(?=\d{3}\b))*|[-–—]+)"
    rf"\s?[)\]]?\s?(?:[%€x×¢]|[KMBkm]|bn|bps|pp|pts?)?[)\]]?(?:\s?(?:±\s?[\d.]+%?|\([\d.]+%?\)))?{_MARKS}"
    r"|(?i:n/?[am]|n\.[ad]\.)|[†‡*#]+|\.\.|…"
)
_YEAR = re.compile(rf"(?:19|20)\d\d{_MARKS}")
_OPENS = re.compile(r"[A-Z]{0,2}[$€£¥₹]\(?|[(<>±≤≥]\$?")
_CLOSES = re.compile(r"[)%]{1,3}|\)? ?(?:bps|pts)|[⁰¹²³⁴-⁹⁽⁾ᵃ-ᶻ˒,]+|\^\S+")
_FOOTNOTE_MARK = re.compile(r"(?:\(\w{1,2}\),?\s?)+|\d(?:,\s?\d)*|[a-z*†‡]")
_BULLET = re.compile("[•◦▪●■‣·➢►❖\ue000-\uf8ff]")
_LEADER = re.compile(r"(?:\s?[.…·_]){4,}\s?")
_DRAWN_RULE = re.compile(r"[-_=─—]{6,}")
_ENDS_IN_NUMBERS = re.compile(r"\d[)%]* [$(-]*[\d.][\d.,)%]*$|\.\.\.|\. \. \.")
_WORD_GAP, _NUMBER_GAP = 0.62, 0.42  # the widest inside a phrase, as shares of the font size
TOUCHING = 2.5  # points


@lru_cache(maxsize=4096)
def is_number(text: str) -> bool:
    """Whether a cell holds one number, or a sign that stands for one, such as a dash."""
    return len(text) < 30 and text[-1] != "," and _NUMBER.fullmatch(text) is not None


@dataclass(slots=True, eq=False)
class Phrase:
    """Words of one line that belong to one cell."""

    words: list[Segment]
    text: str
    line: Line
    order: int  # of its line, as the file draws them
    left: float = field(init=False)
    right: float = field(init=False)
    top: float = field(init=False)
    bottom: float = field(init=False)
    is_number: bool = field(init=False)

    def __post_init__(self) -> None:
        first, last = self.words[0].box, self.words[-1].box
        self.left, self.right = min(first.left, last.left), max(first.right, last.right)
        self.top, self.bottom = self.line.box.top, self.line.box.bottom
        self.is_number = is_number(self.text)

    @property
    def box(self) -> Box:
        return Box(self.left, self.top, self.right, self.bottom)

    @property
    def centre(self) -> float:
        return (self.left + self.right) / 2

    @property
    def is_year(self) -> bool:
        return self.is_number and _YEAR.fullmatch(self.text) is not None

    @property
    def is_amount(self) -> bool:
        return self.is_number and bool(self.text.strip("*†‡#")) and not self.is_year

    def part(self, words: list[Segment]) -> "Phrase":
        return Phrase(words, _text(words), self.line, self.order)


@dataclass(slots=True, eq=False)
class TextRow:
    """Phrases on one baseline, from left to right. A row of a table takes one or more."""

    phrases: list[Phrase]
    top: float
    bottom: float
    size: float

    @property
    def left(self) -> float:
        return self.phrases[0].left

    @property
    def right(self) -> float:
        return self.phrases[-1].right

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2

    @property
    def text(self) -> str:
        return " ".join(phrase.text for phrase in self.phrases)

    @property
    def is_bold(self) -> bool:
        return all(phrase.line.face == "bold" for phrase in self.phrases)

    @property
    def has_amounts(self) -> bool:
        """Whether it has numbers other than years after its label."""
        return any(phrase.is_amount for phrase in self.phrases[1:])


class RuledLines:
    """A page's strokes, with their touching pieces joined, and the upper and lower edges of its shading."""

    def __init__(self, page: Page) -> None:
        level = [box for box in page.rules if box.width >= box.height]
        level += [line.box for line in page.lines if _DRAWN_RULE.match(line.text) and _is_drawn(line)]
        self.level = _joined(((box.top + box.bottom) / 2, box.left, box.right) for box in level)
        upright = (box for box in page.rules if box.width < box.height)
        joined = _joined(((box.left + box.right) / 2, box.top, box.bottom) for box in upright)
        self.upright = [rule for rule in joined if rule[2] - rule[1] > 6]
        self.edges = _joined((y, box.left, box.right) for box in _outer(page.fills) for y in box[1::2])

    def between(self, top: float, bottom: float, *, shading: bool = False) -> list[tuple[float, float]]:
        """The left and right ends of the level strokes between two heights."""
        return [
            (left, right)
            for rules in ((self.level, self.edges) if shading else (self.level,))
            for _, left, right in rules[bisect_left(rules, (top,)) : bisect_right(rules, (bottom,))]
        ]

    def crossing(self, y: float) -> list[float]:
        """The places of the upright strokes at a height, from left to right."""
        return [x for x, top, bottom in self.upright if top < y < bottom]


def _is_drawn(line: Line) -> bool:
    return not line.text.strip("-_=─— ")


def _joined(pieces: Iterable[tuple[float, float, float]]) -> list[tuple[float, float, float]]:
    """Pieces are a place, a start and an end. Those that continue or double each other become one."""
    groups: list[list[tuple[float, float, float]]] = []
    for piece in sorted(pieces):
        if not groups or piece[0] - groups[-1][0][0] > TOUCHING:
            groups.append([])
        groups[-1].append(piece)
    rules: list[tuple[float, float, float]] = []
    for group in groups:
        first = len(rules)
        for place, start, end in sorted(group, key=lambda piece: piece[1]):
            if len(rules) > first and start - rules[-1][2] < 1.6:
                rules[-1] = (rules[-1][0], rules[-1][1], max(end, rules[-1][2]))
            else:
                rules.append((place, start, end))
    return sorted(rule for rule in rules if rule[2] - rule[1] > 3)


def _outer(fills: list[Box]) -> list[Box]:
    """The fills that lie in no other. Word shades each line of a shaded cell again."""
    kept: list[Box] = []
    for box in sorted(fills, key=lambda box: (box.top, -box.bottom, box.left)):
        left, _, right, bottom = box
        if box.height < 150 and not any(
            other.bottom > bottom - 0.5 and other.left < left + 0.5 and other.right > right - 0.5
            for other in kept[-24:]
        ):
            kept.append(box)
    return kept


def phrases_of(page: Page, rulings: RuledLines) -> list[Phrase]:
    found: list[Phrase] = []
    for order, line in enumerate(page.lines):
        left, top, right, bottom = line.box
        walls = [x for x in rulings.crossing((top + bottom) / 2) if left < x < right]
        if _DRAWN_RULE.match(line.text) and _is_drawn(line):
            continue
        if len(line.segments) == 1 and not walls and not _ENDS_IN_NUMBERS.search(line.text[-40:]):
            found.append(Phrase(line.words, line.text, line, order))
        else:
            found += (Phrase(words, _text(words), line, order) for words in _split(line, walls))
    return _with_marks(found)


def _with_marks(phrases: list[Phrase]) -> list[Phrase]:
    """Join each small, raised footnote mark that the file draws on its own to the phrase that it touches."""
    marks = [
        p for p in phrases if len(p.text) < 10 and len(p.line.words) < 9 and _FOOTNOTE_MARK.fullmatch(p.text)
    ]
    joined = {phrase: phrase for phrase in phrases}
    ordered = sorted(phrases, key=lambda phrase: phrase.top) if marks else []
    tops = [phrase.top for phrase in ordered]
    for mark in marks:
        size, middle = mark.line.size, (mark.top + mark.bottom) / 2
        for near in ordered[bisect_left(tops, middle - size * 2) : bisect_right(tops, middle + size * 0.4)]:
            if size > near.line.size * 0.88 or middle > near.bottom - size * 0.6 or near not in joined:
                continue
            other = joined[near]
            follows = -2 < mark.left - other.right < size * 2.5
            if follows or (-2 < other.left - mark.right < size * 3 and len(other.words) > 3):
                raised = superscript(text := joined.pop(mark).text)
                word = Segment(text if raised[0] == "^" else raised, mark.box)
                joined[near] = other.part([*other.words, word] if follows else [word, *other.words])
                break
    return list(joined.values())


def _split(line: Line, walls: list[float]) -> list[list[Segment]]:
    words = sorted(_without_leaders(line), key=lambda word: word.box.left)
    gaps = [after.box.left - word.box.right for word, after in pairwise(words)]
    # A typewriter's space is as wide as its letters, and justified text is spaced widely but evenly.
    letter = sum(word.box.width for word in words) / max(sum(len(word.text) for word in words), 1)
    spaces = sorted(gap for gap in gaps if gap < line.size * 1.2)
    is_justified = (
        len(spaces) > 3 and len(line.segments) < 3 and not any(is_number(w.text) for w in words[-2:])
    )
    wide = max(line.size * _WORD_GAP, letter * 1.3, spaces[len(spaces) // 2] * 1.5 if is_justified else 0)
    groups = [[word] for word in words[:1]]
    for (before, word), gap in zip(pairwise(words), gaps, strict=True):
        is_walled = any(before.box.right - 1.5 < x < word.box.left + 1.5 for x in walls)
        are_decimals = "." in before.text[1:-1] and "." in word.text[1:-1] and word.text[0] not in "(±["
        are_two = (
            (gap > line.size * _NUMBER_GAP or are_decimals)
            and is_number(before.text)
            and is_number(word.text)
        )
        opens_next = word.text[0] == "$" and len(groups[-1]) < 4 and _ends_a_number(before.text)
        if is_walled or gap > wide or are_two or opens_next:
            groups.append([word])
        else:
            groups[-1].append(word)
    return groups


def _ends_a_number(text: str) -> bool:
    return text not in "-–" and (is_number(text) or not text.strip(")%"))


def _without_leaders(line: Line) -> list[Segment]:
    if not _LEADER.search(line.text):
        return [word for word in line.words if word.text != "|"] if line.face == "fixed" else line.words
    words = []
    for text, box in line.words:
        step, start = box.width / max(len(text), 1), 0
        for end, following in [*(leader.span() for leader in _LEADER.finditer(text)), (len(text), 0)]:
            if text[start:end].strip(".…·"):
                left, right = box.left + start * step, box.left + end * step
                words.append(Segment(text[start:end], Box(left, box.top, right, box.bottom)))
            start = following
    return words


def _text(words: list[Segment]) -> str:
    text = words[0].text
    for before, word in pairwise(words):
        is_closing = (word.text[0] in ")%" and text[-1] in "0123456789)—–") or word.text[0] == "⁽"
        is_opening = len(before.text) < 4 and _OPENS.fullmatch(before.text) and is_number(word.text)
        text += word.text if is_closing or is_opening else " " + word.text
    return text


def rows_of(phrases: Iterable[Phrase]) -> list[TextRow]:
    """Text rows from top to bottom, with currency signs, brackets and bullets joined to what they mark."""
    rows: list[TextRow] = []
    for phrase in sorted(phrases, key=lambda phrase: phrase.top + phrase.bottom):
        size, middle = phrase.line.size, (phrase.top + phrase.bottom) / 2
        if not rows or middle - rows[-1].middle > max(size, rows[-1].size) * 0.42:
            rows.append(TextRow([], phrase.top, phrase.bottom, size))
        elif size > rows[-1].size:
            rows[-1].top, rows[-1].bottom, rows[-1].size = phrase.top, phrase.bottom, size
        rows[-1].phrases.append(phrase)
    for row in rows:
        if len(row.phrases) > 1:
            row.phrases = _with_signs(sorted(row.phrases, key=lambda phrase: phrase.left), row.size)
    return rows


def _with_signs(phrases: list[Phrase], size: float) -> list[Phrase]:
    joined = [phrases[0]]
    for phrase in phrases[1:]:
        last = joined[-1]
        gap = phrase.left - last.right
        if len(last.words) > 1 and phrase.is_number and last.words[-1].text == "$":
            # This cell's sign is set close to the cell before it.
            joined[-1:] = last.part(last.words[:-1]), last.part(last.words[-1:])
            last = joined[-1]
        opens = len(last.text) < 5 and (
            (_OPENS.fullmatch(last.text) and phrase.is_number and (gap < size * 3 or last.text[0] != "("))
            or (_BULLET.fullmatch(last.text) and gap < size * 4 and len(phrase.text) > 3)
        )
        closes = (
            len(phrase.text) < 8
            and gap < size * (3 if last.is_number else 1.5)
            and _CLOSES.fullmatch(phrase.text)
        )
        is_broken = last.line is not phrase.line and gap < size * 0.3 and not phrase.is_number
        if opens or is_broken or (closes and (last.is_number or phrase.text != "%")):
            joined[-1] = (phrase if opens else last).part(last.words + phrase.words)
        else:
            joined.append(phrase)
    return joined
