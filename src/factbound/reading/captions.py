"""A caption's label, text, credit and licence."""

import re
from typing import NamedTuple

_NUMBER = r"\.?\s*(?:[A-Z][.-]?)?(?:\d+(?:[.\-–]\d+)*[a-z]?|[IVX]+)(?![0-9A-Za-z])"
_FIGURE = "figure|fig|figura|figuur|abbildung|abb|bild|image|illustration|chart|exhibit|plate|diagram|hình|"
_FIGURE += "рисунок|рис|rysunek|şekil|gambar|图|圖|図|그림|الشكل|شكل"
_TABLE = "table|tab|tabelle|tableau|tabla|tabella|tabela|tabel|cuadro|bảng|таблица|表|표|الجدول|جدول"
FIGURE_LABEL = re.compile(rf"((?i:{_FIGURE}){_NUMBER})\s*([.:：|–—-]*)\s*")
TABLE_LABEL = re.compile(rf"((?i:{_TABLE}){_NUMBER})\s*([.:：|–—-]*)\s*")
_CREDIT_WORD = (
    r"(?:(?:image|photo|picture|data) )?(?:credits?|sources?)|photo(?:graph)?|foto|image|bild|quelle|crédit|"
    r"fuente|fonte|nguồn|(?:图片)?来源|出典|المصدر"
)
_CREDIT = re.compile(
    rf"(?i)[(（]\s*(?:(?:{_CREDIT_WORD})\s*[:：]|credits?\b|(?=©|courtesy\b|photo by\b))"
    r"\s*(?P<enclosed>.+)[)）]\.?$"
    rf"|(?:^|(?<=[.!?。|)]))\s*(?:(?:{_CREDIT_WORD})\s*[:：]|(?=©|(?:photo|image) (?:by|courtesy)\b))"
    r"\s*(?P<open>.+)$"
)
_MAX_CREDIT_LENGTH = 1000
_LICENCE = re.compile(r"CC[ -]BY(?:[ -](?:NC|SA|ND))*(?: \d\.\d)?|CC0|(?i:public domain)")


class Caption(NamedTuple):
    label: str
    text: str
    credit: str
    licence: str


def split_label(caption: str, pattern: re.Pattern[str]) -> tuple[str, str]:
    found = pattern.match(caption)
    return (found[1], caption[found.end() :]) if found else ("", caption)


def is_caption(text: str, pattern: re.Pattern[str]) -> bool:
    """True of "Figure 3. Rainfall", and false of the sentence "Figure 3 shows rainfall"."""
    found = pattern.match(text)
    if not found:
        return False
    following = text[found.end() : found.end() + 1]
    return bool(found[2]) or not (
        following.islower() or following in (",", ")", "显", "所", "中", "に", "は")
    )


def split_caption(caption: str) -> Caption:
    label, text = split_label(caption, FIGURE_LABEL)
    credit = ""
    if found := _CREDIT.search(text, max(0, len(text) - _MAX_CREDIT_LENGTH)):
        text, credit = text[: found.start()].rstrip(" |"), (found["enclosed"] or found["open"]).strip()
    licence = _LICENCE.search(credit)
    return Caption(label, text, credit, licence[0] if licence else "")
