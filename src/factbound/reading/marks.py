"""Marks that change what a text says, in any format: tick boxes, strokes through letters, footnote marks."""

import re
from collections import Counter

from factbound.reading.blocks import RawBlock

STRUCK, HIDDEN, COMMENTS = "struck or deleted text", "hidden text", "comments"
UNTICKED = "text beside an unticked box"

_TYPED_BOX = re.compile(r"(?:^|(?<=\s))\[([ xX✓])\](?=\s|$)")
_TICKED = "☑☒🗹🗷⊠"
_DINGBAT = re.compile(r"(?<!\S)[¨þ](?!\S)")  # boxes in the font Wingdings
_ANY_MARK = re.compile(f"[{_TICKED}☐□\u0336¨þ]")
_BOX = re.compile(f" ?([{_TICKED}☐])\ufe0f? ?")
_STROKED = re.compile("(?:.\u0336)+")
_QUESTION = re.compile(r".*[.:?!](?= )", re.DOTALL)
_RAISED = "[⁰¹²³⁴-⁹]{1,3}"
_ANY_RAISED = re.compile("[⁰¹²³⁴-⁹]")
_NOTE_START = re.compile(rf"({_RAISED})(?= |[A-Z][a-z]* )(?![A-Z][a-z]? (?!\w+ \w+ \w+))")
_AFTER_PUNCTUATION = re.compile(rf"(?<=[^\W_][.,;:%”]){_RAISED}(?: ?[,˒] ?{_RAISED})*(?= |$)")
# After a number other than 10, or after a word that is too long to be a unit or a variable.
_AFTER_A_WORD = re.compile(rf"(?:(?<=\d)(?<!\b10)|(?<=[^\W\d_⁰¹²³⁴-⁹]{{4}}))({_RAISED})(?![\w/])")


def remove_unticked(blocks: list[RawBlock], left_out: Counter[str]) -> list[RawBlock]:
    """The blocks without what stands beside unticked boxes, which is counted in `left_out`."""
    marked = [block for block in blocks if block.style != "code" and _has_marks(_all_text(block))]
    # An empty square is a box only in a form; elsewhere it is a bullet.
    is_form = any(box in _all_text(block) for block in marked for box in _TICKED)

    def settled(text: str) -> str:
        text, strokes = _STROKED.subn("", text)
        left_out[STRUCK] += strokes
        if _TYPED_BOX.match(text) or {found.lower() for found in _TYPED_BOX.findall(text)} >= {" ", "x"}:
            text = _TYPED_BOX.sub(lambda box: "☐" if box[1] == " " else "☒", text)
        text = _DINGBAT.sub(lambda box: "☐" if box[0] == "¨" else "☒", text)
        text = text.replace("□", "☐") if is_form else text
        left_out[UNTICKED] += text.count("☐")
        return " ".join(text.split())

    emptied = set()
    for block in marked:
        if block.grid:
            _settle_table(block, [[settled(cell) for cell in row] for row in block.grid.rows])
        elif block.kind == "paragraph":
            block.text = _chosen(settled(block.text))
        if not (block.grid.rows if block.grid else block.text or block.kind != "paragraph"):
            emptied.add(id(block))
    return [block for block in blocks if id(block) not in emptied]


def _has_marks(text: str) -> bool:
    return bool(("[" in text and _TYPED_BOX.search(text)) or (not text.isascii() and _ANY_MARK.search(text)))


def _all_text(block: RawBlock) -> str:
    return "\n".join(map("\n".join, block.grid.rows)) if block.grid else block.text


def _chosen(text: str) -> str:
    """ "Dogs allowed: No" from "Dogs allowed: ☐ Yes ☒ No", and from "Dogs allowed: Yes ☐ No ☒"."""
    first, *rest = _BOX.split(text)
    if not rest:
        return text
    boxes, labels = rest[::2], rest[1::2]
    if first and not labels[-1].strip("."):  # each box follows its label
        question = found[0] if (found := _QUESTION.match(first)) else ""
        if not question and len(boxes) > 1 and len(labels[0].split()) == 1:
            question = first.rpartition(" ")[0]
        first, labels = question, [first[len(question) :].strip(), *labels[:-1]]
    chosen = [label for box, label in zip(boxes, labels, strict=True) if box != "☐"]
    # With no answer, the question would read as a statement.
    return " ".join(filter(None, [first, *chosen])) if chosen or first.endswith(".") else ""


def _settle_table(block: RawBlock, rows: list[list[str]]) -> None:
    """Removes each row whose only box is unticked and, among several boxes, the unticked cells."""
    assert block.grid
    width = len(block.grid.columns)
    counts = [Counter(cell for cell in row if _BOX.fullmatch(cell)) for row in rows]
    has_data = [any(cell[:1].isdigit() for cell in row[1:]) and row[0] != "☐" for row in rows]
    kept = [y for y, count in enumerate(counts) if count != {"☐": 1} or has_data[y]]
    cells = tuple(tuple(cell if cell in _TICKED else _chosen(cell) for cell in rows[y]) for y in kept)
    block.grid = block.grid._replace(rows=cells)
    block.boxes = tuple(box for y in kept for box in block.boxes[y * width : (y + 1) * width])


def remove_note_marks(blocks: list[RawBlock]) -> None:
    """Drop raised numbers that follow punctuation, or that a footnote starts with: "45²" is then 45."""
    prose = [block for block in blocks if block.kind == "paragraph" and not block.text.isascii()]
    prose = [
        block for block in prose if block.style not in ("code", "formula") and _ANY_RAISED.search(block.text)
    ]
    notes = {found[1] for block in prose if (found := _NOTE_START.match(block.text))}
    for block in prose:
        block.text = _AFTER_PUNCTUATION.sub("", block.text)
        if notes:
            block.text = _AFTER_A_WORD.sub(lambda mark: "" if mark[1] in notes else mark[0], block.text)
