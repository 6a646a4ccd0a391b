"""Lines in a fixed-width font become code, indented as it is printed."""

from collections.abc import Sequence

from factbound.reading.pdf.page import HYPHEN, Line

WRAP_MARKS = ("˓→", ",→", "↪")  # the arrow before the rest of a line that was too long for the page
_SHOWN_SPACE = "␣"  # where such a line was broken at a space


def listing(lines: Sequence[Line], margin: float) -> str:
    """`margin` is where a line with no indentation starts. Lines that the typesetter wrapped are rejoined."""
    texts: list[str] = []
    for line in lines:
        text = line.text.replace(HYPHEN, "-")
        if texts and (mark := next(filter(text.startswith, WRAP_MARKS), None)):
            start, rest = texts.pop(), text.removeprefix(mark)
            texts.append(f"{start[:-1]} {rest.lstrip()}" if start.endswith(_SHOWN_SPACE) else start + rest)
        else:
            word = max(line.words, key=lambda word: len(word.text))
            pitch = max(word.box.width / len(word.text), line.size * 0.4, 1)
            texts.append(" " * round((line.box.left - margin) / pitch) + text)
    return "\n".join(texts)
