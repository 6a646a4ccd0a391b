"""A Markdown report without its citations, which must not sway a judge of its content."""

import re

_HEADING = re.compile(
    r"^(#{1,6} *|\**)[\d. ]*(?:references?|sources?|bibliography|works cited|citations"
    r"|参考(?:文献|资料|来源)?|来源)"
    r"[*:： ]*$",
    re.IGNORECASE,
)
_ENTRY = re.compile(r"\s*(?:[-*] +)?(?:\[\^?\w{1,12}\]:\s*\S|\[\d{1,3}\] .*https?://)")
_TARGET = r"\((?:[^()\s]|\([^()\s]*\))*(?: \"[^\"\n]*\")?\)"
_PICTURE = re.compile(rf"!\[((?:\\.|[^\]\\\n])*)\]{_TARGET}")
_NUMBERS = r"\d{1,3}(?:[,，–-]\s?(?:[^\W\d]{1,6}\.?\s)?\d{1,4})*"
_MARK = re.compile(
    rf"[ \xa0]?(?:\[\[{_NUMBERS}\]\]{_TARGET}|\[(?:{_NUMBERS}|\^[\w-]+)\](?:{_TARGET})?"
    rf"|【\d[^】\n]{{0,60}}】)"
)
_LINK = re.compile(rf"\[((?:\\.|[^\[\]\\\n])*)\]{_TARGET}")
_ONLY_LINKS = re.compile(rf" ?\((?:{_LINK.pattern}[,; ]*)+\)")
_ADDRESS = re.compile(r" ?(?:<https?://[^\s>]+>|\(https?://[^\s)]+\)|https?://[^\s)，。]*[^\s).,;，。])")


def split_references(article: str) -> tuple[str, str]:
    """The body, and the list of references."""
    body: list[str] = []
    references: list[str] = []
    level = 0  # of the heading of the list that we are in
    for line in article.splitlines():
        if heading := _HEADING.match(line.strip()):
            level = heading[1].count("#") or 6
        elif 0 < len(line) - len(line.lstrip("#")) <= level:
            level = 0
        (references if level or _ENTRY.match(line) else body).append(line)
    return "\n".join(body).strip(), "\n".join(references).strip()


def without_citations(article: str) -> str:
    text = _PICTURE.sub(r"(Picture: \1)", split_references(article)[0])
    return _ADDRESS.sub("", _LINK.sub(r"\1", _ONLY_LINKS.sub("", _MARK.sub("", text))))
