"""Marks the blocks that no report should quote: objectives, exercises, references, contents and links."""

import re
from functools import lru_cache
from itertools import groupby, takewhile
from typing import Literal

from factbound.reading.blocks import RawBlock

_NUMBERING = re.compile(
    r"^(?:(?:appendix|chapter|section) )?(?:[\d.]+|[a-z]\.[\d.]*|[ivx]+\.)[\s:)]*|[\s:：.]+$"
)
_OBJECTIVES = re.compile(
    r"(?:learning|chapter|lesson|section) (?:objectives?|outcomes?|goals?)|what you(?: will|'ll|’ll) learn|"
    r"lernziele|objectifs d.apprentissage|objetivos de aprendiza\w+|学习目标|学習目標|mục tiêu học tập|"
    r"أهداف التعلم"
)
_CONTENTS = re.compile(
    r"(?:table of )?contents|on this page|navigation|inhalt(?:sverzeichnis)?|table des matières|sommaire|"
    r"tabla de contenidos?|оглавление|содержание|目录|目次|목차|mục lục|المحتويات"
)
_CERTAIN = re.compile(
    r"(?:review|thought|discussion|study|practice|conceptual|critical[ -]thinking|self[ -]\w+|comprehension|"
    r"challenge|homework|end.of.chapter|multiple.choice|test prep|\w+ connection) (?:questions?|problems|"
    r"exercises?|activities|quiz)|(?:\w+ )?group activities|questions for \w+|"
    r"(?:\w+ (?:and|&) )?exercises(?: (?:and|&) \w+)?|exercise [\d.]+|multiple choice|"
    r"answer key|(?:check|test) your(?:self| \w+)|\w+ for yourself|try it|self.check|"
    r"(?:for )?(?:further|additional|suggested|recommended|related) (?:readings?|exploration|resources|"
    r"links|articles|stories|posts|topics|pages)|suggestions for further \w+|(?:selected )?bibliography|"
    r"works cited|literature cited|reference list|notes and references|external links|see also|"
    r"(?:chapter|section) outline|list of (?:figures|tables|examples)|"
    r"(?:general|subject|author|module) index|indices and tables|acknowledge?ments?|"
    r"about the authors?|author contributions|(?:competing|conflicts? of) interests?|colophon|übungen|"
    r"übungsaufgaben|kontrollfragen|(?:literatur|abbildungs|stichwort|quellen)verzeichnis|"
    r"einzelnachweise|weblinks|siehe auch|weiterführende \w+|danksagung|exercices|bibliogra(?:ph|f)[ií][ae]|"
    r"voir aussi|liens externes|notes et références|pour aller plus loin|remerciements|"
    r"ejercicios|preguntas de repaso|véase también|enlaces externos|exercícios|"
    r"ver também|esercizi|voci correlate|collegamenti esterni|упражнения|список литературы|см\. также|"
    r"参考文献|參考文獻|参考资料|习题|练习题?|思考题|延伸阅读|外部链接|参见|致谢|"
    r"演習問題|練習問題|関連項目|外部リンク|참고 ?문헌|tài liệu tham khảo|bài tập|xem thêm|"
    r"liên kết ngoài|المراجع|مراجع|تمارين|انظر أيضًا|وصلات خارجية"
)
# These also head real content ("Sources" of methane, an "Index" in a database), so what follows decides.
_DOUBTFUL = re.compile(
    r"homework|quiz|"
    r"references?|sources|notes|footnotes|endnotes|citations|literature|resources|links|websites|videos|"
    r"articles|books|readings|problems|questions|activities|index(?: [–-] .{1,8})?|literatur|"
    r"quellen|aufgaben|références|referencias|referências|[ií]ndice|литература|"
    r"примечания|ссылки|索引|脚注"
)
HeadingKind = Literal["objectives", "contents", "certain", "doubtful"]
_KINDS: dict[HeadingKind, re.Pattern[str]] = {
    "objectives": _OBJECTIVES,
    "contents": _CONTENTS,
    "certain": _CERTAIN,
    "doubtful": _DOUBTFUL,
}


@lru_cache(maxsize=4096)
def _heading_kind(heading: str) -> HeadingKind | None:
    name = _NUMBERING.sub("", heading.lower())
    return next((kind for kind, pattern in _KINDS.items() if pattern.fullmatch(name)), None)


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
_PAGE_NUMBER = re.compile(r" (?:[A-Z]-)?\d{1,4}(?: |$)")
_MIN_CONTENTS = 5  # entries
_LINKED_SHARE = 0.7
_PROSE_LENGTH = 400


def mark_furniture(blocks: list[RawBlock]) -> None:
    _mark_contents(blocks)
    for outline, group in groupby(blocks, key=lambda block: block.outline):
        section = list(group)
        *outer, own = [_heading_kind(text) for _, text in outline] or [None]
        # Heading levels are often careless, so an outer heading alone does not condemn running prose.
        is_brief = "certain" in outer and all(len(block.text) < _PROSE_LENGTH for block in section)
        is_suspect = own == "doubtful" or "doubtful" in outer or "certain" in outer
        if own == "certain" or is_brief or (is_suspect and _mostly_entries(section)):
            for block in section:
                block.furniture = True
            continue
        if own == "objectives":
            # Where only headings give structure, the chapter's first prose follows the list directly.
            for block in section[_mark_list(section, 0) :]:
                block.outline = outline[:-1]
        elif own == "contents":
            for block in takewhile(lambda block: not block.text.endswith((".", "。")), section):
                block.furniture = True
        _mark_single_blocks(section)


def _mark_contents(blocks: list[RawBlock]) -> None:
    """Whatever its heading, a page that lists the document's own headings with numbers is its contents."""
    headings = {_ending(text) for outline in {block.outline for block in blocks} for _, text in outline}
    for page, group in groupby(blocks, key=lambda block: block.page):
        paged = [each for each in group if page and each.kind == "paragraph" and each.text[-1:].isdecimal()]
        titles = [title for block in paged for title in _PAGE_NUMBER.split(block.text)[:-1]]
        if sum(_ending(title) in headings for title in titles) >= max(_MIN_CONTENTS, len(titles) / 2):
            for block in paged:
                block.furniture = True


def _ending(title: str) -> tuple[str, ...]:
    """Its last two words, since a heading and its entry are often numbered differently."""
    return tuple(re.findall(r"[^\W\d]+", title.lower())[-2:])


def _mostly_entries(section: list[RawBlock]) -> bool:
    entries = sum(
        block.furniture or block.linked * 3 > len(block.text) or bool(_ENTRY.search(block.text))
        for block in section
        if block.kind != "table"
    )
    return entries * 2 > len(section)


def _mark_list(section: list[RawBlock], start: int) -> int:
    """Mark a lead-in and the list after it, and return where they end."""
    end = start + 1
    while end < len(section) and section[end].style == "list_item":
        end += 1
    for block in section[start:end]:
        block.furniture = True
    return end


def _mark_single_blocks(section: list[RawBlock]) -> None:
    for place, block in enumerate(section):
        if block.kind != "paragraph" or block.style == "code":
            continue
        text = block.text
        if _PROMISE.match(text):
            _mark_list(section, place)
        elif (
            block.linked > len(text) * _LINKED_SHARE
            or (block.linked and len(text) < 400 and _POINTER.match(text))
            or (len(text) < 600 and (_CITATION.match(text) or _IMPRINT.match(text)))
            or ((". . ." in text or "....." in text) and _LEADERS.search(text))
        ):
            block.furniture = True
