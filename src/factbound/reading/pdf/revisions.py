"""What an author did to a page besides writing it: striking out, hiding, commenting and filling in a form."""

import ctypes
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import compress, groupby, pairwise, repeat
from typing import Any

import numpy as np
import pypdfium2 as pdfium
from pypdfium2 import raw

from factbound.models.local.ocr import TextLine
from factbound.reading.pdf.glyphs import Glyphs, TextRun
from factbound.reading.pdf.graphics import Paint
from factbound.reading.pdf.page import Box, Page, annotations, call_each, fill_each
from factbound.reading.pdf.strikes import remove_struck

_MIN_SIZE = 1.5  # points
_MIN_CONTRAST = 24  # of 255
_CHECK_SCALE, _STRIKE_SCALE = 1.5, 2.2
_MAX_PAIRS = 4_000_000  # of runs and graphics that are compared at a time
_UNSEEN = (raw.FPDF_TEXTRENDERMODE_INVISIBLE, raw.FPDF_TEXTRENDERMODE_CLIP)
_WITHDRAWING = (raw.FPDF_ANNOT_STRIKEOUT, raw.FPDF_ANNOT_REDACT)
_TICKABLE = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_WRITABLE = (raw.FPDF_FORMFIELD_TEXTFIELD, raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)
_WINGDINGS = {"þ": "☒", "ý": "☒", "x": "☒", "¨": "☐", "o": "☐", "q": "☐"}
_WINGDINGS |= {chr(0xF000 + ord(letter)): box for letter, box in _WINGDINGS.items()}


def standing_runs(
    loaded: pdfium.PdfPage, page: Page, glyphs: Glyphs, paint: Paint
) -> tuple[list[TextRun], list[TextRun]]:
    """The runs that a reader sees and that are not struck out; and the values and tick boxes of a form.

    The kinds of things that were left out are added to `page.left_out`.
    """
    runs = glyphs.runs()
    hidden = _hidden(loaded, page, glyphs, paint) if runs else np.zeros(0, bool)
    # Files hide rules and the ticks of axes too.
    if any(any(map(str.isalpha, run.text)) for run in compress(runs, hidden)):
        page.left_out.add("hidden text")
    strikes, entries = _strikes(page, glyphs) + _scanned_strikes(loaded, page, glyphs, runs), []
    for annotation, kind in annotations(loaded):
        if kind in _WITHDRAWING:
            strikes += _marked_areas(annotation, page)
        elif kind == raw.FPDF_ANNOT_WIDGET:
            entries += _field(loaded, annotation, page)
        elif kind != raw.FPDF_ANNOT_LINK and _string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents"):
            page.left_out.add("comments")
    runs = glyphs.with_missed_spaces(list(compress(runs, ~hidden)) if hidden.any() else runs)
    if strikes:
        runs = list(_closed_up(_unstruck(run, strikes, glyphs, page) for run in runs))
    entries = entries or _drawn_boxes(page, runs)
    return _with_typed_boxes(runs, glyphs), entries


def _hidden(loaded: pdfium.PdfPage, page: Page, glyphs: Glyphs, paint: Paint) -> np.ndarray:
    """Whether each run is invisible. The page is drawn only if some run is in doubt."""
    objects, owners = glyphs.objects, glyphs.owners
    x, y = (glyphs.lefts + glyphs.rights) / 2, glyphs.baselines - glyphs.sizes * 0.3
    colours = fill_each(raw.FPDFPageObj_GetFillColor, objects, outputs=4, kind=np.int32, default=1)
    shades = colours[:, :3].mean(axis=1)
    modes = call_each(raw.FPDFTextObj_GetTextRenderMode, objects)
    is_unseen = np.array([mode in _UNSEEN for mode in modes]) | (colours[:, 3] == 0)
    is_doubtful = (shades > 255 - _MIN_CONTRAST) | _in_a_layer(objects)
    is_doubtful |= np.array(list(map(paint.nested.__contains__, objects)))
    shades, is_unseen, is_doubtful = shades[owners], is_unseen[owners], is_doubtful[owners]
    on_image = np.zeros(len(x), bool)
    if paint.covers:
        covers = np.array(paint.covers[-_MAX_PAIRS // len(x) :])
        left, top, right, bottom, order, shade = covers.T[:, :, None]
        holds = (left < x) & (x < right) & (top < y) & (y < bottom)
        is_later = order > np.array(list(map(paint.order.get, objects, repeat(np.inf))))[owners]
        on_image = (holds & (shade < 0)).any(axis=0)
        is_alike = (shade >= 0) & (np.abs(shade - shades) < _MIN_CONTRAST)
        is_doubtful |= (holds & (is_later | is_alike)).any(axis=0)
    is_outside = (x < 0) | (x > page.box.right) | (y < 0) | (y > page.box.bottom)
    # Unseen text over an image is what OCR has read in it.
    hidden: np.ndarray = is_outside | ((is_unseen | (glyphs.sizes < _MIN_SIZE)) & ~on_image)
    if (doubted := np.flatnonzero(is_doubtful & ~hidden & ~is_unseen)).size:
        scale = min(_CHECK_SCALE, 3000 / max(page.box))
        turn = (page.frame.turns - page.frame.shown_turns) % 4 * 90
        with closing(loaded.render(scale, turn, draw_annots=False, may_draw_forms=False)) as bitmap:
            pixels = bitmap.to_numpy()[:, :, :3]
            reach = np.maximum((glyphs.rights - glyphs.lefts) * 0.45, 1), glyphs.sizes * 0.45
            sides = np.column_stack([x - reach[0], y - reach[1], x + reach[0], y + reach[1]])[doubted]
            for place, own in zip(doubted, (sides * scale).clip(0).astype(int).tolist(), strict=True):
                patch = pixels[own[1] : own[3] + 1, own[0] : own[2] + 1]
                # Compared along rows, so that the edge of a band or a rule doesn't count as letters.
                hidden[place] = patch.size and np.ptp(patch, axis=1).max() < _MIN_CONTRAST
    return hidden


def _in_a_layer(objects: list[int]) -> np.ndarray:
    """Whether each text object is optional content, which may be switched off."""
    marked = set(compress(objects, call_each(raw.FPDFPageObj_CountMarks, objects)))
    layered, name, length = set(), ctypes.create_string_buffer(8), ctypes.c_ulong()
    for item in marked:
        [count] = call_each(raw.FPDFPageObj_CountMarks, [item])
        for mark in call_each(raw.FPDFPageObj_GetMark, repeat(item), range(count)):
            into = [ctypes.addressof(name)], [len(name)], [ctypes.addressof(length)]
            call_each(raw.FPDFPageObjMark_GetName, [mark], *into)
            if length.value == 6 and name.raw[:4].decode("utf-16-le") == "OC":
                layered.add(item)
    return np.array([item in layered for item in objects])


def _strikes(page: Page, glyphs: Glyphs) -> list[Box]:
    """The areas of text that a rule runs through. A grid line does too, but it goes on beyond the text."""
    rules = [rule for rule in page.rules if rule.width > max(rule.height * 2, 2)]
    if not rules or not len(glyphs.sizes):
        return []
    rules = rules[: _MAX_PAIRS // len(glyphs.sizes)]
    left, top, right, bottom = np.array(rules).T[:, :, None]
    height = (glyphs.baselines - (top + bottom) / 2) / glyphs.sizes
    crossed = (height > 0.15) & (height < 0.5) & (left < glyphs.rights - 1) & (glyphs.lefts + 1 < right)
    found = []
    for place in np.flatnonzero(crossed.any(axis=1)):
        rule, own = rules[place], crossed[place]
        size = float(glyphs.sizes[own].max())
        spans = sorted(zip(glyphs.lefts[own], glyphs.rights[own], strict=True))
        gaps = [after[0] - span[1] for span, after in pairwise([(0, rule.left), *spans, (rule.right, 0)])]
        # A rule may strike a whole row of a table, with its gaps.
        if max(gaps[0], gaps[-1]) < size * 0.8 and (max(gaps) < size * 2 or len(spans) > 2):
            found.append(rule._replace(top=rule.top - size * 0.3, bottom=rule.bottom + size * 0.3))
    return found


def _scanned_strikes(loaded: pdfium.PdfPage, page: Page, glyphs: Glyphs, runs: list[TextRun]) -> list[Box]:
    """In a searchable scan, the strikes are in the picture, and the text is an unseen layer over it."""
    if not runs or sum(box.area for box in page.images) < page.box.area * 0.5:
        return []
    modes = np.array(call_each(raw.FPDFTextObj_GetTextRenderMode, glyphs.objects))[glyphs.owners]
    unseen = list(compress(runs, np.isin(modes, _UNSEEN)))
    if not unseen:
        return []
    scale, lines = min(_STRIKE_SCALE, 3000 / max(page.box)), []
    for _, group in groupby(unseen, key=lambda run: round(run.baseline / 2)):
        row = list(group)
        baseline, size = np.median([(run.baseline, run.size) for run in row], axis=0) * scale
        words = [(run.text, run.left * scale, run.right * scale) for run in row]
        middles = [
            left + (right - left) * (n + 0.5) / len(text)
            for text, left, right in words
            for n in range(len(text))
        ]
        lines.append(TextLine(max(int(baseline - size), 0), int(baseline + size * 0.35), words, middles))
    turn = (page.frame.turns - page.frame.shown_turns) % 4 * 90
    with closing(
        loaded.render(scale, turn, draw_annots=False, may_draw_forms=False, grayscale=True)
    ) as bitmap:
        shades = np.array(bitmap.to_numpy(), np.int16).reshape(bitmap.height, bitmap.width)
    return [Box(*(side / scale for side in box)) for box in remove_struck(lines, shades)[1]]


def _marked_areas(annotation: Any, page: Page) -> Iterator[Box]:
    corners, count = raw.FS_QUADPOINTSF(), raw.FPDFAnnot_CountAttachmentPoints(annotation)
    for place in range(count):
        raw.FPDFAnnot_GetAttachmentPoints(annotation, place, corners)
        xs, ys = ([getattr(corners, f"{axis}{n}") for n in "1234"] for axis in "xy")
        yield page.frame.box(min(xs), min(ys), max(xs), max(ys))
    if not count:
        yield _rectangle(annotation, page)


def _unstruck(run: TextRun, strikes: list[Box], glyphs: Glyphs, page: Page) -> list[TextRun]:
    """What remains of a run: a revision often puts the new words straight after the old."""
    middle = run.baseline - run.size * 0.3
    own = [
        box
        for box in strikes
        if box.top <= middle <= box.bottom and box.left < run.right and run.left < box.right
    ]
    if not own:
        return [run]

    def is_struck(letter: TextRun) -> bool:
        return any(box.left <= (letter.left + letter.right) / 2 <= box.right for box in own)

    kept: list[TextRun] = []
    for struck, group in groupby(glyphs.characters(run), key=is_struck):
        letters = list(group)
        text = "".join(letter.text for letter in letters)
        if not struck:
            is_spaced = run.spaced and not kept and any(map(str.isalnum, text))
            kept.append(
                letters[0]._replace(text=text, right=letters[-1].right, spaced=is_spaced or letters[0].spaced)
            )
        elif any(map(str.isalnum, text)):
            page.left_out.add("struck text")
    return kept


def _closed_up(remains: Iterable[list[TextRun]]) -> Iterator[TextRun]:
    """The runs with the gaps of struck words closed, so that these are not taken for a table's."""
    last, is_cut = None, False
    for kept in remains:
        for run in kept:
            is_after_cut = is_cut or not run.spaced
            if is_after_cut and last and run.baseline == last.baseline and run.left > last.right:
                run = run._replace(left=last.right)
            yield (last := run)
        is_cut = not kept


def _field(loaded: pdfium.PdfPage, widget: Any, page: Page) -> list[TextRun]:
    if not loaded.formenv or raw.FPDFAnnot_GetFlags(widget) & (
        raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
    ):
        return []
    form, box = loaded.formenv.raw, _rectangle(widget, page)
    kind = raw.FPDFAnnot_GetFormFieldType(form, widget)
    if kind in _TICKABLE:
        return [_entry("☒" if raw.FPDFAnnot_IsChecked(form, widget) else "☐", box)]
    is_secret = raw.FPDFAnnot_GetFormFieldFlags(form, widget) & raw.FPDF_FORMFLAG_TEXT_PASSWORD
    if kind not in _WRITABLE or is_secret:
        return []
    value = _string(raw.FPDFAnnot_GetFormFieldValue, form, widget)
    # A list stores a code for the choice, and shows its label.
    options = range(raw.FPDFAnnot_GetOptionCount(form, widget))
    chosen = [n for n in options if raw.FPDFAnnot_IsOptionSelected(form, widget, n)]
    value = ", ".join(_string(raw.FPDFAnnot_GetOptionLabel, form, widget, n) for n in chosen) or value
    return [_entry(" ".join(value.split()), box)] if value.strip() else []


def _entry(text: str, box: Box) -> TextRun:
    baseline = box.top + min(box.height / 2, 12) + 3
    return TextRun(text, box.left, box.right, baseline, 10, True, -1)


def _rectangle(annotation: Any, page: Page) -> Box:
    raw.FPDFAnnot_GetRect(annotation, rect := raw.FS_RECTF())
    return page.frame.box(rect.left, rect.bottom, rect.right, rect.top)


def _string(getter: Callable[..., int], *arguments: Any) -> str:
    length = getter(*arguments, None, 0)
    buffer = (ctypes.c_ushort * (length // 2))()
    getter(*arguments, buffer, length)
    return bytes(buffer)[:-2].decode("utf-16-le", "replace")


def _with_typed_boxes(runs: list[TextRun], glyphs: Glyphs) -> list[TextRun]:
    """Tick boxes in a symbol font. Where none is ticked, they are only bullets."""
    boxes = {
        run.place: _WINGDINGS[run.text]
        for run in runs
        if run.text in _WINGDINGS and "wingding" in glyphs.font(run).lower()
    }
    if not boxes:
        return runs
    is_form = "☒" in boxes.values()
    return [
        run._replace(text=boxes[run.place] if is_form else "•") if run.place in boxes else run for run in runs
    ]


def _drawn_boxes(page: Page, runs: list[TextRun]) -> list[TextRun]:
    """The small squares of a printed form, if any is ticked. A tick that is a letter leaves `runs`."""
    sides = {(round(rule.left), round(rule.top)): rule for rule in page.rules if 6 <= rule.height <= 18}
    squares = {
        rule._replace(bottom=rule.top + side.height)
        for rule in (page.rules if sides else ())
        if (side := sides.get((round(rule.left), round(rule.top))))
        and rule.height < 2
        and abs(rule.width - side.height) < 1.5
    }
    if not 1 < len(squares) < 200:
        return []
    entries, letters = [], []
    for square in sorted(squares):
        level = [run for run in runs if square.top < run.baseline - run.size * 0.3 < square.bottom]
        inside = [run for run in level if square.left < (run.left + run.right) / 2 < square.right]
        if any(len(run.text) > 1 or run.text.isdigit() for run in inside):
            continue
        if any(-1 < run.left - square.right < 20 or 0 < square.left - run.right < 20 for run in level):
            marks = (
                box for box in page.shapes if square.holds_centre_of(box) and box.width < square.width * 2
            )
            entries.append(_entry("☒" if inside or any(marks) else "☐", square))
            letters += inside
    if {entry.text for entry in entries} != {"☒", "☐"}:
        return []
    runs[:] = [run for run in runs if run not in letters]
    return entries
