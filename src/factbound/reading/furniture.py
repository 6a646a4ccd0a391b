"""Parts that no report should quote: objectives, exercises, references, contents and lists of links."""

import re
from functools import lru_cache
from itertools import groupby
from typing import Literal

from factbound.reading.parts import Part

_NUMBERING = re.compile(
    r"^(?:(?:appendix|chapter|section) )?(?:[\d.]+|[a-z]\.[\d.]*|[ivx]+\.)[\s:)]*|[\s:：.]+$"
)
_OBJECTIVES = re.compile(
    r"(?:learning|chapter|lesson|section) (?:objectives?|outcomes?|goals?)|what you(?: will|'ll|’ll) learn|lernziele|"
    r"objectifs d.apprentissage|objetivos de aprendiza\w+|学习目标|学習目標|mục tiêu học tập|أهداف التعلم"
)
_CERTAIN = re.compile(
    r"(?:review|thought|discussion|study|practice|conceptual|critical[ -]thinking|self[ -]\w+|comprehension|"
    r"challenge|homework|end.of.chapter|multiple.choice|test prep|\w+ connection) "
    r"(?:questions?|problems|exercises?|activities|quiz)|(?:\w+ )?group activities|questions for \w+|"
    r"(?:\w+ (?:and|&) )?exercises(?: (?:and|&) \w+)?|exercise [\d.]+|homework|quiz|multiple choice|answer key|"
    r"(?:check|test) your(?:self| \w+)|\w+ for yourself|try it|self.check|"
    r"(?:for )?(?:further|additional|suggested|recommended|related) "
    r"(?:readings?|exploration|resources|links|articles|stories|posts|topics|pages)|suggestions for further \w+|"
    r"(?:selected )?bibliography|works cited|literature cited|reference list|(?:notes|references) and \w+|"
    r"external links|see also|table of contents|(?:chapter|section) outline|list of (?:figures|tables|examples)|"
    r"(?:general|subject|author|module) index|indices and tables|on this page|navigation|acknowledge?ments?|"
    r"about the authors?|author contributions|(?:competing|conflicts? of) interests?|colophon|"
    r"übungen|übungsaufgaben|kontrollfragen|(?:literatur|inhalts|abbildungs|stichwort|quellen)verzeichnis|"
    r"einzelnachweise|weblinks|siehe auch|weiterführende \w+|danksagung|exercices|bibliogra(?:ph|f)[ií][ae]|"
    r"table des matières|voir aussi|liens externes|notes et références|pour aller plus loin|remerciements|"
    r"ejercicios|preguntas de repaso|véase también|enlaces externos|tabla de contenidos?|exercícios|ver também|"
    r"esercizi|voci correlate|collegamenti esterni|упражнения|список литературы|см\. также|оглавление|"
    r"参考文献|參考文獻|参考资料|习题|练习题?|思考题|目录|延伸阅读|外部链接|参见|致谢|目次|演習問題|練習問題|関連項目|外部リンク|"
    r"참고 ?문헌|목차|tài liệu tham khảo|mục lục|bài tập|xem thêm|liên kết ngoài|المراجع|مراجع|تمارين|انظر أيضًا|وصلات خارجية"
)
# These also head real content ("Sources" of methane, an "Index" in a database), so what follows decides.
_DOUBTFUL = re.compile(
    r"references?|sources|notes|footnotes|endnotes|citations|literature|resources|links|websites|videos|articles|"
    r"books|readings|problems|questions|activities|contents|index(?: [–-] .{1,8})?|literatur|quellen|aufgaben|inhalt|"
    r"références|sommaire|referencias|referências|[ií]ndice|note|литература|примечания|ссылки|содержание|索引|脚注"
)
_ENTRY = re.compile(
    r"https?://|www\.|\bdoi\b|ISBN|arXiv|\(\D{0,20}(?:1[89]|20)\d\d[a-z]?\)|[.,] (?:19|20)\d\d[a-z]?[.;,]|^\[\w+\]|"
    r"[?？]\W?$|^(?:\d+\. )?(?:Calculate|Explain|Describe|Show|Prove|Find|Compare|List|Discuss|Write)\b|, \d+$"
)
_CITATION = re.compile(
    r"(?:\[\d+\] |\d+\. )?(?:[A-Z][\w'’-]+ ?){1,2}, (?:[A-Z]\.[ -]?)+(?:[,&(“\"]|and |et al).{0,400}\b(?:1[89]|20)\d\d\b"
)
_LEADERS = re.compile(r"(?:\. ?){5,}\s*[\divx]+(?: |$)")
_PROMISE = re.compile(
    r"(?i)(?:by the end of|after (?:reading|studying|completing)|(?:up)?on completi\w+)[^.]{0,80}"
    r"(?:you|students?|readers?) (?:will|should)[^.]*$"
)
_POINTER = re.compile(
    r"(?:Watch|View|Visit|Check out|Click|Explore|Learn more|Read more|Find out more|Listen to|Take a look|Browse|"
    r"Sign up|Subscribe|Follow us|See this|Try this|Use this|Enjoy|Here(?: is|’s|'s) an?)\b"
)
_LINKED_SHARE = 0.7


@lru_cache(maxsize=4096)
def _heading_kind(heading: str) -> Literal["objectives", "certain", "doubtful"] | None:
    name = _NUMBERING.sub("", heading.lower())
    if _OBJECTIVES.fullmatch(name):
        return "objectives"
    return "certain" if _CERTAIN.fullmatch(name) else "doubtful" if _DOUBTFUL.fullmatch(name) else None


def mark_furniture(parts: list[Part]) -> None:
    for outline, group in groupby(parts, key=lambda part: part.outline):
        section = list(group)
        kinds = [_heading_kind(text) for _, text in outline]
        if "certain" in kinds or ("doubtful" in kinds and _mostly_entries(section)):
            for part in section:
                part.furniture = True
        elif kinds and kinds[-1] == "objectives":
            # Where only headings give structure, the chapter's first prose follows the list directly.
            for part in section[_mark_list(section, 0) :]:
                part.outline = outline[:-1]
        else:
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
            or (len(text) < 600 and _CITATION.match(text))
            or ((". . ." in text or "....." in text) and _LEADERS.search(text))
        ):
            part.furniture = True
