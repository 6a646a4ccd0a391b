"""Parts that no report should quote: objectives, exercises, references, contents and lists of links."""

import re
from itertools import groupby, takewhile

from factbound.reading.heading_kinds import heading_kind
from factbound.reading.parts import Part

_ENTRY = re.compile(
    r"https?://|www\.|\bdoi\b|ISBN|arXiv|\(\D{0,20}(?:1[89]|20)\d\d[a-z]?\)|[.,] (?:19|20)\d\d[a-z]?[.;,]|"
    r"^\[\w+\]|[?？]\W?$|^(?:\d+\. )?(?:Calculate|Explain|Describe|Show|Prove|Find|Compare|List|Discuss|"
    r"Write)\b|, \d+$"
)
_CITATION = re.compile(
    r"(?:\[\d+\] |\d+\. )?(?:[A-Z][\w'’-]+ ?){1,2}, (?:[A-Z]\.[ -]?)+(?:[,&(“\"]|and |et al)"
    r".{0,400}\b(?:1[89]|20)\d\d\b"
)
_LEADERS = re.compile(r"(?:\. ?){5}\s*[\divx]+(?: |$)")
_PROMISE = re.compile(
    r"(?i)(?:by the end of|after (?:reading|studying|completing)|(?:up)?on completi\w+)[^.]{0,80}"
    r"(?:you|students?|readers?) (?:will|should)[^.]*$"
)
_POINTER = re.compile(
    r"(?:Watch|View|Visit|Check out|Click|Explore|Learn more|Read more|Find out more|Listen to|Take a look|"
    r"Browse|Sign up|Subscribe|Follow us|See this|Try this|Use this|Enjoy|Here(?: is|’s|'s) an?)\b"
)
_IMPRINT = re.compile(
    r"(?:DOI|ISSN|ISBN|arXiv|Keywords|Submitted|Received|Accepted|Published|E-?mail) ?:|(?:Copyright )?©|"
    r"Copyright (?:\(c\) )?\d{4}|.{0,200}?(?:All rights reserved|retain copyright|"
    r"This work is licensed under)"
)
_LINKED_SHARE = 0.7
_PROSE_LENGTH = 400


def mark_furniture(parts: list[Part]) -> None:
    for outline, group in groupby(parts, key=lambda part: part.outline):
        section = list(group)
        *outer, own = [heading_kind(text) for _, text in outline] or [None]
        # Heading levels are often careless, so an outer heading alone does not condemn running prose.
        is_brief = "certain" in outer and all(len(part.text) < _PROSE_LENGTH for part in section)
        is_suspect = own == "doubtful" or "doubtful" in outer or "certain" in outer
        if own == "certain" or is_brief or (is_suspect and _mostly_entries(section)):
            for part in section:
                part.furniture = True
            continue
        if own == "objectives":
            # Where only headings give structure, the chapter's first prose follows the list directly.
            for part in section[_mark_list(section, 0) :]:
                part.outline = outline[:-1]
        elif own == "contents":
            for part in takewhile(lambda part: not part.text.endswith((".", "。")), section):
                part.furniture = True
        _mark_single_parts(section)


def _mostly_entries(section: list[Part]) -> bool:
    entries = sum(
        part.furniture or part.linked * 3 > len(part.text) or bool(_ENTRY.search(part.text))
        for part in section
        if part.kind != "table"
    )
    return entries * 2 > len(section)


def _mark_list(section: list[Part], start: int) -> int:
    """Mark a lead-in and the list after it, and return where they end."""
    end = start + 1
    while end < len(section) and section[end].style == "list_item":
        end += 1
    for part in section[start:end]:
        part.furniture = True
    return end


def _mark_single_parts(section: list[Part]) -> None:
    for place, part in enumerate(section):
        if part.kind != "paragraph" or part.style == "code":
            continue
        text = part.text
        if _PROMISE.match(text):
            _mark_list(section, place)
        elif (
            part.linked > len(text) * _LINKED_SHARE
            or (part.linked and len(text) < 400 and _POINTER.match(text))
            or (len(text) < 600 and (_CITATION.match(text) or _IMPRINT.match(text)))
            or ((". . ." in text or "....." in text) and _LEADERS.search(text))
        ):
            part.furniture = True
