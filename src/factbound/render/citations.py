"""Evidence as a reader meets it: excerpts in context, and links into the sources."""

import mimetypes
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import PureWindowsPath
from urllib.parse import quote, unquote, urlencode, urlsplit

from factbound.core.claims import Claim, Evidence
from factbound.core.documents import Source, Unread

MAX_SHOWN = 12  # a computed value may rest on thousands of cells
CONTEXT_CHARACTERS = 260
FRAGMENT_WORDS = 5
NUMBER = re.compile(r"\d+(?:[.,]\d+)*")


@dataclass
class Quotation:
    """Evidence from one block: sentences in their context, or cells of a table."""

    first: Evidence
    items: list[Evidence]
    pieces: list[tuple[str, bool]] = field(default_factory=list)  # text, and whether it is the evidence
    cells: list[Evidence] = field(default_factory=list)


def block_of(evidence: Evidence) -> tuple[str, str]:
    return evidence.source, evidence.span.rpartition(".")[0]


def excerpts(evidence: Sequence[Evidence]) -> list[Quotation]:
    blocks: dict[tuple[str, str], list[Evidence]] = {}
    for item in dict.fromkeys(evidence[:MAX_SHOWN]):
        blocks.setdefault(block_of(item), []).append(item)
    found = []
    for items in blocks.values():
        if any(item.row_label or item.column_label for item in items):
            found.append(Quotation(items[0], items, cells=items))
        else:
            items.sort(key=lambda item: (len(item.span), item.span))
            found.append(Quotation(items[0], items, pieces=_in_context(items)))
    return found


def bearing_first(
    claim: Claim | None, evidence: Sequence[Evidence], claims: Mapping[str, Claim]
) -> tuple[list[Evidence], list[Evidence]]:
    """The evidence to show at once, and the cited cells whose values the claim neither gives nor works on.

    An inference that cites nothing itself shows those of its premises' cells whose values it uses.
    """
    said = NUMBER.findall(" ".join([claim.text, *claim.workings])) if claim else []
    premises = [claims[name] for name in claim.premises if name in claims] if claim and not evidence else []
    cells = [item for item in (*evidence, *(it for each in premises for it in each.evidence)) if item.value]
    given = [item for item in dict.fromkeys(cells) if any(_is_rounded(item, number) for number in said)]
    if premises:
        return given, []
    rest = [item for item in cells if item not in given] if given else []
    return [item for item in evidence if item not in rest], rest


def _is_rounded(cell: Evidence, number: str) -> bool:
    """Whether a number has a cell's first digits, at any scale."""
    ours, theirs = (re.sub(r"\D", "", text).lstrip("0") for text in (number, cell.quote))
    if len(ours) < 2 or len(theirs) < 2:
        return ours == theirs
    ours = ours.rstrip("0").ljust(2, "0")
    return abs(int(ours) - float(f"0.{theirs}") * 10 ** len(ours)) <= 0.5 if len(ours) < 30 else False


def viewer_query(source: str, evidence: Iterable[Evidence] = (), picture: int | None = None) -> str:
    """Names a place in a source to the server's viewer."""
    spans = [("span", item.span.split(".", 1)[-1]) for item in evidence if item.span]
    return urlencode([("id", source), *spans, *([] if picture is None else [("picture", picture)])])


def _in_context(items: Sequence[Evidence]) -> list[tuple[str, bool]]:
    pieces, after = [(_shorten(items[0].before[::-1])[::-1], False)], None
    for item in items:
        if after is not None:
            between, adjacent, _ = after.partition(item.quote or " ")
            pieces.append((between if adjacent else " … ", False))
        pieces.append((item.quote, True))
        after = item.after
    return [*pieces, (_shorten(after or ""), False)]


def _shorten(text: str) -> str:
    if len(text) <= CONTEXT_CHARACTERS:
        return text
    return re.sub(r"\s\S{0,20}$", "", text[:CONTEXT_CHARACTERS]) + " …"


def number_ranges(numbers: Iterable[int]) -> list[list[int]]:
    """Three or more numbers in a row go together; the others stand alone."""
    ranges = []
    for _, pairs in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        run = [number for _, number in pairs]
        ranges += [run] if len(run) > 2 else [[number] for number in run]
    return ranges


def web_address(location: str) -> str | None:
    """The location as a safe link without any password, if it is on the web."""
    if not (found := re.match(r"(https?://)(?:[^/?#\\]*@)?(.+)", location, re.IGNORECASE | re.DOTALL)):
        return None
    return quote(found[1] + found[2], safe="%/:?#=&+,;@!$*~", errors="replace")


def shown_location(source: Source | Unread) -> str:
    if address := web_address(source.location):
        return unquote(address)
    path = PureWindowsPath(source.location)  # it reads both kinds of separator
    return path.name if path.root else source.location


def file_name(source: Source) -> str:
    """The name under which a source is saved: its own, with its format's suffix if it has none."""
    address = web_address(source.location)
    name = PureWindowsPath(unquote(urlsplit(address).path) if address else source.location).name
    name = name or (urlsplit(address).hostname if address else "") or source.id
    is_named = bool(PureWindowsPath(name).suffix) and not address
    suffix = mimetypes.guess_extension(source.media_type) or ""
    return name if is_named or name.lower().endswith(suffix) else name + suffix


def link_to(evidence: Evidence, source: Source, stored_pdf: str | None) -> str | None:
    """The page of the PDF, or the very words on the web page."""
    address = web_address(source.location)
    if evidence.page and (pdf := address or stored_pdf):
        return f"{pdf.partition('#')[0]}#page={evidence.page}"
    if not address or not evidence.quote:
        return address
    words = evidence.quote.split()
    ends = [words] if len(words) <= 2 * FRAGMENT_WORDS else [words[:FRAGMENT_WORDS], words[-FRAGMENT_WORDS:]]
    fragment = ",".join(quote(" ".join(end), safe="").replace("-", "%2D") for end in ends)
    return f"{address.partition('#')[0]}#{quote(evidence.anchor or '', safe='')}:~:text={fragment}"
