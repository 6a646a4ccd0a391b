"""Errors planted in real sentences. Nothing here uses the checker's parsers, so their blind spots show."""

import random
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from benchmarks.verifier.textbook import pages, sentences
from factbound.checking import Statement
from factbound.core.documents import Document, Paragraph, Span

Change = Callable[[str, random.Random], str | None]
NUMBER = r"(?<![\w.,/^–-])\d+(?:,\d{3})*(?:\.\d+)?(?![\w/⁰-⁹²³¹]|[.,]\d)"
YEAR = r"\b(?:1[5-9]|20)\d\d\b"
NAMES = (
    "Mercury Venus Mars Jupiter Saturn Uranus Neptune Pluto Titan Europa",
    "Galileo Newton Kepler Einstein Herschel Hubble Copernicus Ptolemy Brahe Shapley",
)
OPPOSITES = (
    "larger smaller, hotter cooler, faster slower, increases decreases, higher lower, older younger, "
    "brighter fainter, longer shorter, stronger weaker, inner outer, before after, toward away from"
)
ADDED = (
    "a result that was first doubted by most experts",
    "and the same is true of distant comets",
    "which makes it very expensive to study",
    "as later spacecraft measurements confirmed",
)


class Planted(NamedTuple):
    kind: str
    statement: Statement
    document: Document


def _swap(pattern: str, new: str | Callable[[re.Match[str], random.Random], str]) -> Change:
    def change(text: str, draw: random.Random) -> str | None:
        if not (found := list(re.finditer(pattern, text))):
            return None
        one = draw.choice(found)
        return (
            text[: one.start()]
            + (one.expand(new) if isinstance(new, str) else new(one, draw))
            + text[one.end() :]
        )

    return change


def _either_way(pairs: str, before: str = r"\b", after: str = r"\b") -> Change:
    others = {a: b for pair in pairs.split(", ") for a, b in (pair.split(" ", 1), pair.split(" ", 1)[::-1])}
    others = {a.replace("_", " "): b.replace("_", " ") for a, b in others.items()}
    return _swap(rf"{before}(?:{'|'.join(others)}){after}", lambda found, _: others[found[0]])


def _scaled(
    found: re.Match[str], draw: random.Random, factors: tuple[float, ...] = (0.5, 0.7, 1.3, 2, 10)
) -> str:
    digits = found[0].replace(",", "")
    value, places = float(digits), len(digits.partition(".")[2])
    new = round(value * draw.choice(factors), places)
    return f"{new if new not in (value, 0) else value + 2:{',' if ',' in found[0] else ''}.{places}f}"


def _exchanged(pattern: str) -> Change:
    def change(text: str, draw: random.Random) -> str | None:
        found = list(re.finditer(pattern, text))
        if len(found) != 2 or (between := text[found[0].end() : found[1].start()]).count(" ") < 4:
            return None
        return text[: found[0].start()] + found[1][0] + between + found[0][0] + text[found[1].end() :]

    return change


def _other_name(found: re.Match[str], draw: random.Random) -> str:
    family = next(names.split() for names in NAMES if found[0] in names.split())
    return draw.choice([name for name in family if name not in found.string] or ["Ceres"])


def _altered_quotation(text: str, draw: random.Random) -> str | None:
    words = text.split()
    if len(words) < 8:
        return None
    place = draw.randrange(2, len(words) - 5)
    quoted = [
        *words[place : place + 2],
        draw.choice(["really", "simply", "truly"]),
        *words[place + 2 : place + 4],
    ]
    return (
        " ".join([*words[:place], f'"{" ".join(quoted)}"', *words[place + 4 :]]) if "“" not in text else None
    )


_AMOUNT = rf"(?!{YEAR}){NUMBER}"
_ANY_NAME = rf"\b(?:{'|'.join(' '.join(NAMES).split())})\b"
WRONG_NUMBERS: dict[str, Change] = {
    "value": _swap(_AMOUNT, _scaled),
    "transposed digits": _swap(r"(?<![\w.,])([1-9])(?!\1)([1-9])(?![\w]|[.,]\d)", r"\2\1"),
    "last digit": _swap(
        r"(?<![\d.])(\d+\.\d*)([1-6])\b(?!\.\d)", lambda found, _: f"{found[1]}{int(found[2]) + 2}"
    ),
    "sign": _swap(rf"(?<= )[−–-](?=\d)|(?<= )(?={NUMBER} ?°[CF])", lambda found, _: "" if found[0] else "−"),
    "scale": _either_way("million billion, thousand trillion", r"(?<=\d )"),
    "unit": _either_way(
        "kilometers miles, meters feet, hours minutes, days years, AU parsecs, K °C", r"(?<=\d )"
    ),
    "exponent": _swap(
        r"10([⁰¹²³⁴-⁹]+)",
        lambda found, _: "10" + found[1].translate(str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789")),
    ),
    "range cut to its end": _swap(
        rf"(?<!from )(?:between {_AMOUNT} and |(?<=[a-z] ){_AMOUNT}(?: to |–))(?=\d)", ""
    ),
    "bound reversed": _either_way("more_than less_than, at_least at_most, above below", after=r"(?= \d)"),
    "bound dropped": _swap(r"\b(?:more than|less than|at least|up to) (?=\d)", ""),
    "percentage points": _swap(r"(?<=\d)%", " percentage points"),
    "numbers exchanged": _exchanged(_AMOUNT),
    "year": _swap(YEAR, lambda found, draw: str(int(found[0]) + draw.choice([-10, -3, -1, 1, 2, 20]))),
    "years exchanged": _exchanged(YEAR),
    "number in words": _either_way("two five, three seven, four nine, six ten", r"(?<= )", r"(?= \w+s\b)"),
}
OTHER_ERRORS: dict[str, Change] = {
    "negation added": _swap(r"(?<= )(is|are|was|were|can|will)(?= (?!not|no |never))", r"\1 not"),
    "negation dropped": _swap(r"(?<=[a-z]) (?:not(?! only| just| until)|never)(?= )", ""),
    "name": _swap(_ANY_NAME, _other_name),
    "names exchanged": _exchanged(_ANY_NAME),
    "month": _either_way("January July, February August, March September, April October, June December"),
    "hedge dropped": _swap(
        r"(?<= )(?:(?:may|might) (have|be) |(?:probably|perhaps|possibly) )",
        lambda found, _: {"have": "did have ", "be": "will be "}.get(found[1], ""),
    ),
    "attribution dropped": _swap(
        r"^[^,]*\b(?:believed|thought|claimed|argued|assumed) that (\w)", lambda found, _: found[1].upper()
    ),
    "some to all": _swap(
        r"(?<!the )(?<!how )(?<!as )(?<!so )\b(?:[Ss]ome|[Mm]any|[Mm]ost)(?= of the| [a-z]+s\b)",
        lambda found, _: "All" if found[0][0].isupper() else "all",
    ),
    "opposite": _either_way(OPPOSITES),
    "altered quotation": _altered_quotation,
    "fact added": _swap(r"\.$", lambda _, draw: f", {draw.choice(ADDED)}."),
}
DENIALS = (
    "It is a myth that {}.",
    "There is no evidence that {}.",
    "Some critics insist that {}.",
    "One tabloid reported, wrongly, that {}.",
    "{}. That idea turned out to be false.",
)


def plant(changes: dict[str, Change], each: int, seed: int) -> Iterator[Planted]:
    """Each error cites the sentence that it was made from."""
    for kind, change in changes.items():
        draw, count = random.Random(f"{seed} {kind}"), 0
        for span in draw.sample(sentences(), len(sentences())):
            if (text := change(span.text, draw)) and text != span.text and (count := count + 1) <= each:
                yield Planted(kind, Statement(text, (span,)), pages()[span.source])


def plant_in_rewordings(
    changes: dict[str, Change], rewordings: dict[Span, str], seed: int
) -> Iterator[Planted]:
    """Harder, since the claim shares fewer words with its source."""
    draw = random.Random(seed)
    for span, text in rewordings.items():
        if changed := [new for change in changes.values() if (new := change(text, draw)) and new != text]:
            yield Planted("in a rewording", Statement(draw.choice(changed), (span,)), pages()[span.source])


def wrong_sources(each: int, seed: int) -> Iterator[Planted]:
    """A true sentence that cites a page which doesn't have it."""
    draw = random.Random(seed)
    for span, other in zip(draw.sample(sentences(), each), draw.sample(sentences(), each), strict=True):
        if span.source != other.source:
            yield Planted("wrong source", Statement(span.text, (other,)), pages()[other.source])


def denied(each: int, seed: int) -> Iterator[Planted]:
    """The claim is a real sentence, which the source is made to deny or to put in someone else's mouth."""
    draw = random.Random(seed)
    for span in draw.sample(
        [span for span in sentences() if re.match(r"(?:The|A) [^,;]*$", span.text)], each
    ):
        frame = draw.choice(DENIALS)
        text = frame.format(span.text[:-1] if frame[0] == "{" else span.text[0].lower() + span.text[1:-1])
        cut = text.rfind(" That idea")
        bounds = ((0, cut), (cut + 1, len(text))) if cut > 0 else ((0, len(text)),)
        document = pages()[span.source].model_copy(
            update={"blocks": (Paragraph(text=text, sentences=bounds),)}
        )
        yield Planted("denied by its source", Statement(span.text, (document.spans()[0],)), document)


def table_claims(each: int, seed: int) -> Iterator[tuple[bool, Planted]]:
    """True and false claims on real tables: one cell, and the difference of two."""
    draw = random.Random(seed)
    pairs = [
        (document, cell, other)
        for document in pages().values()
        for number, block in enumerate(document.blocks)
        if block.kind == "table"
        for cell, other in zip(
            document.spans_of(number), document.spans_of(number)[len(block.columns) :], strict=False
        )
        if all(
            re.fullmatch(r"\d+\.\d+", one.text) and re.fullmatch(r"[A-Z][a-z]+", one.row_label)
            for one in (cell, other)
        )
        if float(cell.text) > 1.2 * float(other.text) and cell.row_label != other.row_label
        if re.fullmatch(r"[A-Za-z ]+(?: \([A-Za-z/³]+\))?", cell.column_label)
    ]
    for document, cell, other in draw.sample(pairs, min(each, len(pairs))):
        measure, _, unit = cell.column_label.rstrip(")").partition(" (")
        places = max(len(one.text.partition(".")[2]) for one in (cell, other))
        gap = float(cell.text) - float(other.text)
        for true, value, difference in ((True, cell.text, gap), (False, other.text, gap * 1.4 + 10**-places)):
            one = f"{cell.row_label} has a {measure.lower()} of {value} {unit}".strip() + "."
            more = f"{difference:.{places}f} {unit} more than that of {other.row_label}"
            two = f"The {measure.lower()} of {cell.row_label} is {more}."
            yield true, Planted("another row's cell", Statement(one, (cell if true else other,)), document)
            yield true, Planted("difference", Statement(two, (cell, other)), document)
