"""A loaded page becomes a Page: runs are joined into words and lines, without their footnote marks."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from functools import lru_cache
from itertools import pairwise, repeat
from operator import attrgetter

import pypdfium2 as pdfium

from factbound.reading.characters import RIGHT_TO_LEFT, subscript, superscript
from factbound.reading.pdf.glyphs import Glyphs, TextRun
from factbound.reading.pdf.graphics import read_graphics
from factbound.reading.pdf.listings import WRAP_MARKS
from factbound.reading.pdf.page import Box, Face, Line, Page, Segment, zipped
from factbound.reading.pdf.revisions import standing_runs

_LOOSE_MARK = re.compile(" ([\u064b-\u0652]+) ?")
_BOLD = re.compile(r"(?i)bold|black|heavy|demi|medi\b|-medi|cmbx|sfbx|-bd")
_FIXED = re.compile(
    r"(?i)mono(?!type)|courier|consol|menlo|monaco|nimbusmon|typewriter|(?:source|fira|cascadia).?code"
    r"|^(?:cm|sf|ec|tc|tx|t1x|tcx)(?:b|i|sl)?tt"  # TeX's typewriter fonts
)
_WIDE_GAP = 0.85  # of the font size
_GROUPED = re.compile(r"[-−–+($€£¥₹]*[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?[)%]*")
_OPENS_SENTENCE = re.compile(r"(?:The|This|These|There|It|In|If|We|Our|As|At|For|To|When|An)$")
_MAX_HEAD_WORDS = 10
_NOTE_MARK = re.compile(r"[(\[]?(\d{1,3}|[a-z])[)\].]?(?:,? ?\(?(?:\d{1,3}|[a-z])\)?)*,?")
# What a raised number follows when it is a power; and when it cannot be one.
_BASE = re.compile(r"(?:(?:\b|\d)(?:[kcdmnµμ]?m|ft|mi|yd|cos|sin|tan|log)|\b[^\W\d]|[×x·*]\s?10|/s)$")
_NO_BASE = re.compile(r"(?:[^\W\d]{3}\)?|[.,;:!?%”’\"。，]|\d{3}\)?|[$€£][\d.]+)$")


def read_page(loaded: pdfium.PdfPage, number: int) -> Page:
    with closing(loaded.get_textpage()) as text_page:
        glyphs = Glyphs(loaded, text_page)
        page = Page(number, glyphs.frame, [], turned=glyphs.turned)
        runs, entries = standing_runs(loaded, page, glyphs, read_graphics(loaded, page))
        rows = list(_by_line(runs))
        for entry in entries:
            _enter(entry, rows)
        rows = _with_whole_numbers(rows)
        notes = _notes(rows)
        for row in rows:
            wraps = row[0].text.startswith(WRAP_MARKS) and any(own.face == "fixed" for own in page.lines[-1:])
            if wraps:  # The arrow has a size and a font of its own, which are not the line's.
                row[0] = row[0]._replace(size=page.lines[-1].size)
            page.lines.append(line := _line(row, glyphs, notes))
            line.face = "fixed" if wraps else line.face
    return page


def _by_line(runs: list[TextRun]) -> Iterator[list[TextRun]]:
    line: list[TextRun] = []
    baseline = size = left = 0.0
    for run in runs:
        text, own_left, right, own_baseline, own_size, _, _ = run
        is_off = own_baseline != baseline and abs(own_baseline - baseline) > 0.55 * max(size, own_size)
        # The lines of a tightly set cell may both lie near the baseline of the label that is centred on them.
        is_off = is_off or (own_baseline != baseline and bool(line) and _is_under(run, line[-1], size))
        if line and (is_off or (right < left - size and not RIGHT_TO_LEFT.search(text + line[0].text))):
            yield line
            line = []
        if not line or own_size > size:
            baseline, size = own_baseline, own_size
        line.append(run)
        left = own_left
    if line:
        yield line


def _is_under(run: TextRun, before: TextRun, size: float) -> bool:
    """Whether two runs of the line's full size are a line apart."""
    return run.baseline - before.baseline > size * 0.9 and min(run.size, before.size) >= size


def _enter(entry: TextRun, rows: list[list[TextRun]]) -> None:
    """Put a field's value or a tick box into the line beside it, or else below the line above it."""
    level = [row for row in rows if abs(row[-1].baseline - entry.baseline) < row[-1].size * 0.7]
    is_box = entry.text in "☐☒"

    def distance(row: list[TextRun]) -> float:
        # A value follows its label, and a box mostly comes before its statement.
        before, after = entry.left - row[-1].right, row[0].left - entry.right
        return max(before * (3 if is_box else 1), after * (1 if is_box else 3), 0)

    if not (row := min(level, key=distance, default=None)):
        above = [n for n, row in enumerate(rows, 1) if row[0].baseline < entry.baseline]
        rows.insert(max(above, key=lambda n: rows[n - 1][0].baseline, default=0), [entry])
        return
    for n, run in enumerate(row):  # the blank that it is written on
        if "__" in run.text and run.left < entry.right and entry.left < run.right:
            row[n] = run._replace(text=run.text.replace("_", ""), right=min(run.right, entry.left))
    place = sum(run.left <= entry.left for run in row)
    beside = row[max(place - 1, 0)]
    entry = entry._replace(baseline=beside.baseline, size=beside.size)
    row.insert(place, entry)
    row[:] = [run for run in row if run.text]


def _with_whole_numbers(rows: list[list[TextRun]]) -> list[list[TextRun]]:
    """The rows, with the halves of each number that is too wide for its cell put together."""
    for upper, lower in pairwise(rows):
        if not (upper and "," in upper[-1].text + lower[0].text and _is_wrapped(upper, lower[0])):
            continue
        start, end = upper[-1], lower[0]
        # "12,5" over "13" may be two numbers, unless the page parts its thousands with commas.
        if not any(_GROUPED.fullmatch(run.text) for row in rows for run in row) and (
            (start.text + end.text).count(",") < 2
        ):
            continue
        whole = start._replace(text=start.text + end.text)
        # The number belongs on the baseline of its row's label.
        upper_left, lower_left = (
            min(row[0].left for row in rows if row and abs(row[0].baseline - half.baseline) < 1)
            for half in (upper[0], end)
        )
        if lower_left < min(upper_left, start.left) - start.size:
            lower[0] = whole._replace(baseline=end.baseline)
            del upper[-1]
        else:
            upper[-1] = whole
            del lower[0]
    return [row for row in rows if row]


def _is_wrapped(upper: list[TextRun], end: TextRun) -> bool:
    """Whether a line ends in a cell with the start of a number, and `end`, drawn next, is the rest of it."""
    start = upper[-1]
    if not _GROUPED.fullmatch(start.text + end.text) or len(end.text) > len(start.text):
        return False
    is_broken = not end.text[0].isdigit() or ("," in start.text and not _GROUPED.fullmatch(start.text))
    is_alone = len(upper) == 1 or start.left - upper[-2].right > start.size * 0.6 or upper[-2].text in "$€£"
    is_below = 0 < end.baseline - start.baseline < start.size * 1.6
    return is_broken and is_alone and is_below and end.left < start.right and start.left < end.right


def _notes(rows: list[list[TextRun]]) -> set[str]:
    """The marks of the page's footnotes: a raised one, or one that begins a line of small print."""
    sizes = sorted(row[-1].size for row in rows)
    small = sizes[len(sizes) * 3 // 4] * 0.95 if sizes else 0
    found = (
        _NOTE_MARK.fullmatch(row[0].text) for row in rows if row[0].size < max(small, row[-1].size * 0.9)
    )
    return {mark[1] for mark in found if mark}


def _line(runs: list[TextRun], glyphs: Glyphs, notes: set[str]) -> Line:
    main = _main_run(runs)
    leftward = RIGHT_TO_LEFT.search("".join([run.text for run in runs])) and sum(
        bool(RIGHT_TO_LEFT.search(run.text)) for run in runs
    ) * 2 > len(runs)
    runs = sorted(runs, key=attrgetter("left")) if leftward else runs
    gaps = [after.left - run.right for run, after in pairwise(runs)]
    # Justified text may be spaced widely, but evenly.
    is_spread = len(gaps) > 3 and sorted(gaps)[len(gaps) // 4] >= main.size * 0.5
    wide = main.size * (1.2 if is_spread else _WIDE_GAP)
    cuts = [place for place, gap in enumerate(gaps, 1) if gap > wide]
    top, bottom = main.baseline - main.size * 0.8, main.baseline + main.size * 0.2
    groups = [runs[start:end] for start, end in pairwise([0, *cuts, len(runs)])]
    segments, words = [], []
    for group in groups[::-1] if leftward else groups:
        box = Box(min([run.left for run in group]), top, max([run.right for run in group]), bottom)
        own = [Segment(_leftward_text(group), box)] if leftward else _words(group, main, box, notes)
        segments.append(Segment(" ".join([word.text for word in own]), box))
        words += own
    face, font = _type(runs, main, glyphs)
    head = _run_in_head(words, runs, glyphs) if face == "plain" and len(words) > 1 else ""
    return Line(segments, round(main.size, 1), face, words, font, head)


def _run_in_head(words: list[Segment], runs: list[TextRun], glyphs: Glyphs) -> str:
    """The bold words that open a line, if a sentence follows them with no punctuation between."""
    if not words[0].text[0].isupper() or _face(glyphs.font(runs[0])) != "bold":
        return ""
    plain = next((run for run in runs if run.spaced and _face(glyphs.font(run)) != "bold"), runs[0])
    count = sum(word.box.left < plain.left for word in words)
    if not 0 < count < min(len(words), _MAX_HEAD_WORDS):
        return ""
    last, first = words[count - 1], words[count]
    spaces = [after.box.left - word.box.right for word, after in pairwise(words[count:])]
    is_set_off = first.box.left - last.box.right > min(spaces, default=0) + plain.size * 0.3
    is_sentence = first.text[0].isupper() and (is_set_off or _OPENS_SENTENCE.match(first.text))
    is_bare = last.text[-1].isalnum() or last.text[-1] == ")"
    return " ".join(word.text for word in words[:count]) if is_sentence and is_bare else ""


def _type(runs: list[TextRun], main: TextRun, glyphs: Glyphs) -> tuple[Face, str]:
    """A line's face and font. It has a face only if it is set in it throughout, up to any closing aside."""
    font = glyphs.font(main)
    least = main.size * 0.8
    full = [run for run in runs if run.size > least and run.place >= 0 and run.text != "•"] or [main]
    aside = next((n for n, run in enumerate(full) if n > 1 and run.text[0] == "("), 0)
    if aside and not any(")" in run.text for run in full[aside:-1]) and _face(glyphs.font(full[0])) == "bold":
        full, font = full[:aside], glyphs.font(full[0])
    face = _face(font)
    others = (_face(glyphs.font(run)) for run in (full[0], full[len(full) // 2], full[-1]))
    return face if face == "plain" or all(other == face for other in others) else "plain", font


def _main_run(runs: list[TextRun]) -> TextRun:
    """The longest run of the line's own size."""
    if len({run.size for run in runs}) > 1:
        lengths: Counter[float] = Counter()
        for run in runs:
            lengths[run.size] += len(run.text)
        # In "10⁻¹²" the exponent is the longer part, but only a much smaller size can be one.
        largest = max((size for size in lengths if lengths[size] > 1 or lengths.total() < 12), default=0)
        size = max((size for size in lengths if size > largest * 0.8), key=lengths.__getitem__)
        runs = [run for run in runs if run.size == size]
    counts = [len(run.text) if run.place >= 0 else 0 for run in runs]
    return runs[counts.index(max(counts))]


@lru_cache(maxsize=256)
def _face(font: str) -> Face:
    if _FIXED.search(font):
        return "fixed"
    return "bold" if _BOLD.search(font) else "italic" if re.search("(?i)ital|obli|-it\\b", font) else "plain"


def _words(runs: list[TextRun], main: TextRun, box: Box, notes: set[str]) -> list[Segment]:
    """Runs joined into words, with raised and lowered characters written as such."""
    top, bottom, small = box.top, box.bottom, main.size * 0.92
    texts, lefts, rights, baselines, sizes, are_spaced, _ = zip(*runs, strict=True)
    if min(sizes) >= small and all(are_spaced) and len(set(baselines)) == 1:  # most text: each run is a word
        return zipped(Segment, texts, zipped(Box, lefts, repeat(top), rights, repeat(bottom)))
    if sum(map(len, texts)) > 3 and max(sizes) < small:
        main = _main_run(runs)  # a label in smaller type than the rest of its row
        small = main.size * 0.92 if any(map(str.isalpha, main.text)) else small
    words: list[Segment] = []
    baseline, right = main.baseline, 0.0
    for text, left, own_right, own_baseline, size, spaced, _ in runs:
        # pdfium invents a space at a change of baseline.
        touches = own_baseline != baseline and left - right < main.size * 0.12
        baseline, right = own_baseline, own_right
        if size < small:
            rise = (main.baseline - baseline) / main.size
            if rise > 0.15 and words and _is_note_mark(text, words, notes):
                continue
            text = superscript(text) if rise > 0.15 else subscript(text) if rise < -0.04 else text
        if words and (touches or not spaced):
            start = words.pop()
            text, left = start.text + text, min(left, start.box.left)
        words.append(Segment(text, Box(left, top, right, bottom)))
    return words


def _is_note_mark(raised: str, words: list[Segment], notes: set[str]) -> bool:
    """Whether raised characters point to a note, and so are no power of the words before them."""
    before = " ".join(word.text for word in words[-2:])
    if not (mark := _NOTE_MARK.fullmatch(raised)) or _BASE.search(before):
        return False
    return mark[1] in notes or ((raised[-1] in ")]" or mark[1].isdigit()) and bool(_NO_BASE.search(before)))


def _leftward_text(runs: list[TextRun]) -> str:
    """Words from right to left; neighbouring Latin words keep their own order."""
    words: list[str] = []
    latin = 0
    for run in reversed(runs):
        is_latin = run.text.isascii() and run.text[0].isalpha()
        words.insert(len(words) - latin if is_latin else len(words), run.text)
        latin = latin + 1 if is_latin else 0
    return _LOOSE_MARK.sub(r"\1", " ".join(words))
