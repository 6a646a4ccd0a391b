"""A PDF's title and headings, told from how their lines are set."""

import re
from itertools import groupby

from factbound.reading.characters import tidy
from factbound.reading.pdf.page import HYPHEN, Line, Page

_MADE_UP_TITLE = re.compile(r"(?i)untitled|^microsoft \w+ -|^\(?anonymous|presentation$|\.\w{2,4}$|^\S*$")
_WORD = re.compile(r"[^\W\d_]{2,}")
_MAX_TITLE_LENGTH = 250


def title_of(pages: list[Page], stated: str, body: float) -> str:
    """The title in the file's properties if its first pages bear it out, or else their largest words."""
    opening = [page for page in pages[:4] if page.lines][:3]
    shown = _largest_words(opening[0].lines, body) if opening else ""
    if opening and not shown:  # the cover's title is a picture, or it has none
        largest = max(opening, key=lambda page: max(line.size for line in page.lines))
        shown = _largest_words(largest.lines, body) if opening[0].images else ""
    if _MADE_UP_TITLE.search(stated):
        return shown
    seen = set(_WORD.findall(" ".join(line.text for page in opening for line in page.lines).lower()))
    words = _WORD.findall(stated.lower())
    is_borne_out = sum(word in seen for word in words) > len(words) * 0.8
    return stated if not shown or (is_borne_out and stated.lower() not in shown.lower()) else shown


def _largest_words(lines: list[Line], body: float) -> str:
    """Neighbouring lines of the largest size; a title of a word or two takes in the large line beside it."""
    worded = [line for line in lines if _WORD.search(line.text) and len(line.segments) < 3]
    runs = [list(run) for _, run in groupby(worded, key=lambda line: (round(line.size), line.face))]
    runs = [run for run in runs if 3 < sum(len(line.text) for line in run) < _MAX_TITLE_LENGTH]
    large = [run for run in runs if run[0].size > body * 1.14]
    if not large:
        first = runs[0][0] if runs else None
        is_title = first and first is worded[0] and first.face == "bold" and first.size > body * 0.95
        return _joined(runs[0]) if is_title else ""
    best = max(large, key=lambda run: (round(run[0].size), -run[0].box.top))
    if len(_joined(best).split()) < 3:
        near = [run for run in large if run is not best and run[0].size > best[0].size * 0.4]
        for run in near:
            if 0 < best[0].box.top - run[-1].box.top < best[0].size * 3:
                return f"{_joined(run)} {_joined(best)}"
        for run in near:
            if 0 < run[0].box.top - best[-1].box.top < best[0].size * 2 and not run[0].text.endswith("."):
                return f"{_joined(best)} {_joined(run)}"
    return _joined(best)


def _joined(run: list[Line]) -> str:
    """The lines up to the first wide gap."""
    end = next(
        (n for n in range(1, len(run)) if not 0 < run[n].box.top - run[n - 1].box.top < run[n].size * 2.2),
        len(run),
    )
    return tidy(" ".join(line.text for line in run[:end]).replace(HYPHEN + " ", "-"))
