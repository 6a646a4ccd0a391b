"""Plain text: paragraphs, lists, and headings as people type them."""

import re

from factbound.reading.draft import Draft

BULLET = re.compile(r"\s*(?:[-*+–]\s+|[•◦▪●■‣\uf0b7\uf0a7]\s*|(?:\d{1,2}[.)]|\(?[a-z]\))\s+)(?=\S)")
_RULE = re.compile(r"\s*([=\-~^*#_+])\1{2,}\s*")
_HASHES = re.compile(r"(#{1,6}) +(.+)")
_SENTENCE_END = tuple('.!?。！？"”')
_WIDEST_WRAP = 130


def read_plain(text: str, draft: Draft | None = None) -> Draft:
    draft = draft or Draft()
    chunks = [chunk.splitlines() for chunk in re.split(r"\n\s*\n", "\n".join(text.splitlines()).strip())]
    underlines: list[str] = []
    for place, lines in enumerate(chunks):
        if len(lines) > 2 and _RULE.fullmatch(lines[0]):
            lines = lines[1:]
        if len(lines) > 1 and (rule := _RULE.fullmatch(lines[1])) and len(lines[0]) < _WIDEST_WRAP:
            underlines += [] if rule[1] in underlines else [rule[1]]
            draft.heading(underlines.index(rule[1]) + 1, lines[0])
            lines = lines[2:]
        elif lines and (hashes := _HASHES.fullmatch(lines[0])):
            draft.heading(len(hashes[1]), hashes[2])
            lines = lines[1:]
        elif len(lines) == 1 and place + 1 < len(chunks) and _is_heading(lines[0], chunks[place + 1], place):
            draft.heading(2 if place else 1, lines[0])
            continue
        _paragraphs([line for line in lines if not _RULE.fullmatch(line)], draft)
    return draft


def _is_heading(line: str, following: list[str], place: int) -> bool:
    line = line.strip()
    # A short line with a figure or a colon in it is more likely a fact, which must stay quotable.
    is_name = not re.search(r"[:=]|\d", line.lstrip("0123456789. ")) and not line[0].islower()
    leads = place == 0 or sum(map(len, following)) > 80 or len(following) > 1
    return len(line) <= 80 and is_name and leads and line[-1] not in '.!,;。"”' and line[0] not in "-*•"


def _paragraphs(lines: list[str], draft: Draft) -> None:
    width = max(map(len, lines), default=0)
    groups: list[list[str]] = []
    for line in lines:
        before = groups[-1][-1].rstrip() if groups else ""
        # Had the text been wrapped, the next word would have fitted on the line before.
        broke_early = len(before) + len(line.split()[0]) < width * 0.75 or width > _WIDEST_WRAP or width < 45
        ended = before.endswith((*_SENTENCE_END, ":"))
        starts_item = BULLET.match(line) and groups and (ended or broke_early or BULLET.match(groups[-1][0]))
        if (
            not groups
            or starts_item
            or (broke_early and not line.lstrip()[0].islower() and (ended or width < 45))
        ):
            groups.append([])
        groups[-1].append(line)
    for group in groups:
        text = " ".join(group)
        bullet = BULLET.match(text)
        draft.paragraph(text[bullet.end() :] if bullet else text, "list_item" if bullet else "prose")
