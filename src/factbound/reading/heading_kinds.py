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
Kind = Literal["objectives", "contents", "certain", "doubtful"]
_KINDS: dict[Kind, re.Pattern[str]] = {
    "objectives": _OBJECTIVES,
    "contents": _CONTENTS,
    "certain": _CERTAIN,
    "doubtful": _DOUBTFUL,
}


@lru_cache(maxsize=4096)
def heading_kind(heading: str) -> Kind | None:
    name = _NUMBERING.sub("", heading.lower())
    return next((kind for kind, pattern in _KINDS.items() if pattern.fullmatch(name)), None)
