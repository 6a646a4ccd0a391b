"""Headings that announce furniture, in the languages that Factbound knows."""

import re
from functools import lru_cache
from typing import Literal

_NUMBERING = re.compile(
    r"^(?:(?:appendix|chapter|section) )?(?:[\d.]+|[a-z]\.[\d.]*|[ivx]+\.)[\s:)]*|[\s:：.]+$"
)
_OBJECTIVES = re.compile(
    r"(?:learning|chapter|lesson|section) (?:objectives?|outcomes?|goals?)|what you(?: will|'ll|’ll) learn|"
    r"lernziele|objectifs d.apprentissage|objetivos de aprendiza\w+|学习目标|学習目標|mục tiêu học tập|"
    r"أهداف التعلم"
)
_CERTAIN = re.compile(
    r"(?:review|thought|discussion|study|practice|conceptual|critical[ -]thinking|self[ -]\w+|comprehension|"
    r"challenge|homework|end.of.chapter|multiple.choice|test prep|\w+ connection) (?:questions?|problems|"
    r"exercises?|activities|quiz)|(?:\w+ )?group activities|questions for \w+|"
    r"(?:\w+ (?:and|&) )?exercises(?: (?:and|&) \w+)?|exercise [\d.]+|homework|quiz|multiple choice|"
    r"answer key|(?:check|test) your(?:self| \w+)|\w+ for yourself|try it|self.check|"
    r"(?:for )?(?:further|additional|suggested|recommended|related) (?:readings?|exploration|resources|"
    r"links|articles|stories|posts|topics|pages)|suggestions for further \w+|(?:selected )?bibliography|"
    r"works cited|literature cited|reference list|(?:notes|references) and \w+|external links|see also|"
    r"table of contents|(?:chapter|section) outline|list of (?:figures|tables|examples)|"
    r"(?:general|subject|author|module) index|indices and tables|on this page|navigation|acknowledge?ments?|"
    r"about the authors?|author contributions|(?:competing|conflicts? of) interests?|colophon|übungen|"
    r"übungsaufgaben|kontrollfragen|(?:literatur|inhalts|abbildungs|stichwort|quellen)verzeichnis|"
    r"einzelnachweise|weblinks|siehe auch|weiterführende \w+|danksagung|exercices|bibliogra(?:ph|f)[ií][ae]|"
    r"table des matières|voir aussi|liens externes|notes et références|pour aller plus loin|remerciements|"
    r"ejercicios|preguntas de repaso|véase también|enlaces externos|tabla de contenidos?|exercícios|"
    r"ver também|esercizi|voci correlate|collegamenti esterni|упражнения|список литературы|см\. также|"
    r"оглавление|参考文献|參考文獻|参考资料|习题|练习题?|思考题|目录|延伸阅读|外部链接|参见|致谢|目次|"
    r"演習問題|練習問題|関連項目|外部リンク|참고 ?문헌|목차|tài liệu tham khảo|mục lục|bài tập|xem thêm|"
    r"liên kết ngoài|المراجع|مراجع|تمارين|انظر أيضًا|وصلات خارجية"
)
# These also head real content ("Sources" of methane, an "Index" in a database), so what follows decides.
_DOUBTFUL = re.compile(
    r"references?|sources|notes|footnotes|endnotes|citations|literature|resources|links|websites|videos|"
    r"articles|books|readings|problems|questions|activities|contents|index(?: [–-] .{1,8})?|literatur|"
    r"quellen|aufgaben|inhalt|références|sommaire|referencias|referências|[ií]ndice|note|литература|"
    r"примечания|ссылки|содержание|索引|脚注"
)


@lru_cache(maxsize=4096)
def heading_kind(heading: str) -> Literal["objectives", "certain", "doubtful"] | None:
    name = _NUMBERING.sub("", heading.lower())
    if _OBJECTIVES.fullmatch(name):
        return "objectives"
    return "certain" if _CERTAIN.fullmatch(name) else "doubtful" if _DOUBTFUL.fullmatch(name) else None
