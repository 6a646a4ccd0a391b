"""A source's identity: its title, whom it is by or about, and its period or date.

A wrong subject or period would mislead every check, so each is left empty unless the document shows it.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from itertools import islice
from typing import NamedTuple

from factbound.reading.blocks import RawBlock

_COVER_LINES = 70
_SHORT = 100  # characters: a longer line of a cover is prose
_LONG = 1000
_SAMPLE_LENGTH = 100_000
_NOTE_MARK = re.compile(r"(?:[⁰¹²³⁴-⁹*∗†]|\^\([^)]*\)|\^.)+")

_MONTHS = (
    "january jan januar janvier enero|february feb februar février febrero|march mar märz mars marzo|"
    "april apr avril abril|may mai mayo|june jun juni juin junio|july jul juli juillet julio|"
    "august aug août agosto|september sep sept septembre septiembre|october oct oktober octobre octubre|"
    "november nov novembre noviembre|december dec dezember décembre diciembre"
)
_MONTH_NUMBERS = {name: n for n, names in enumerate(_MONTHS.split("|"), 1) for name in names.split()}
_MONTH = rf"(?i:{'|'.join(_MONTH_NUMBERS)})\b\.?"
_YEAR = r"(?:19|20)\d\d"
_DAY = r"\d\d?(?:st|nd|rd|th|er|\.)?"
_DATE = (
    rf"\b(?:(?:{_DAY} (?:of |de )?)?{_MONTH},? (?:{_DAY}(?:[-–]\d\d?)? ?, ?|{_DAY} |de )?{_YEAR}"
    rf"|{_YEAR}[-/年]\d\d?[-/月]\d\d?日?|\d\d?\.\d\d?\.{_YEAR})(?!\d)"
)
_DATED = re.compile(
    r"(?i:^(?:for (?:immediate )?release|(?:first )?published|issued|released|(?:last )?(?:updated|revised)|"
    r"(?:publication |issue |effective |report )?date(?:d| of (?:this )?(?:report|publication|issue))?|"
    r"effective|filed|datum|stand|fecha|日期)\b(?: \([^)]*\))?(?: on| from| as of)?[:：]? ?|^)"
    rf"({_DATE})\.?(?:$| ?[(©|])|^[A-Z][\w ,.]{{3,30}}(?:[-–—] ?|, |\()({_DATE})\)? ?[-–—/]"
    rf"|^(?i:this [\w ]{{3,40}}(?: \([^)]*\))? is (?:made|dated|entered into|effective))"
    rf"[^.]{{0,30}}?({_DATE})"
)
_PERIOD_ENDED = re.compile(
    r"(?i)\b(?:(?:fiscal|financial|calendar|quarterly|half)[ -])?"
    rf"(?:year|quarter|period|[\w-]+ (?:months|weeks)) end(?:ed|ing)(?: on)?:? {_DATE}"
)
_NAMED_PERIOD = re.compile(
    r"(?i)\b(?:(?:[QH][1-4]|(?:first|second|third|fourth)[ -](?:quarter|half)|full[ -]year)(?: of)? )?"
    rf"(?:FY ?(?:20)?\d\d|(?:fiscal|financial)(?: year)? {_YEAR}|{_YEAR})(?:[/–-](?:20)?\d\d)?"
    r"(?: [QH][1-4])?\b"
)
_ACCOUNTS = (
    r"(?:annual|quarterly|interim|half-year(?:ly)?|current|financial|sustainability) "
    r"(?:report|review|statements|results|accounts)|earnings|geschäftsbericht|jahresbericht|rapport annuel|"
    r"informe anual|年度报告|年报"
)
_ABOUT_A_PERIOD = re.compile(rf"(?i){_ACCOUNTS}|\b(?:report|results|review|budget|accounts|statistics)\b")
_FORM = re.compile(r"(?i)form (\d{0,2}[A-Z]{0,3}-[A-Z\d]{1,3}(?:/A)?)")

_CAPITALISED = r"(?:[A-ZÀ-Þ][\w&'’.-]*|\d+[A-Z]\w*|[a-z][A-Z]\w+)"
_LEGAL_FORM = (
    r"(?i:inc|incorporated|corp|corporation|company|co|ltd|limited|llc|llp|l\.p|plc|gmbh|n\.v|s\.a|pty)\b\.?|"
    r"(?:AG|SE|AB|SA|NV)\b"
)
_NAME = (
    rf"{_CAPITALISED}(?:(?: (?:of|for|the|de|&)){{0,2}} {_CAPITALISED}){{0,6}}"
    rf"(?:,? (?:{_LEGAL_FORM})){{0,2}}"
)
LEGAL_ENDING = re.compile(rf"(?:,? (?:& )?(?:{_LEGAL_FORM}))+$")
_ORGANISATION = re.compile(
    r"(?i)\b(?:cent(?:er|re)|institut\w*|universit\w+|college|school|ministry|department|agency|authority|"
    r"council|commission|court|bank|foundation|association|society|trust|hospital|group|holdings|"
    r"organi[sz]ation|bureau|county|city of)\b"
)
# Each says outright whose document this is.
_SELF_NAMING = re.compile(
    rf"^(?!.*\d{{4}})(.{{2,70}})\n\((?i:exact name of)"
    rf"|^(?i:company|organi[sz]ation|issuer|publisher|(?:prepared|published|issued) by):? ({_NAME})$"
    rf"|({_NAME})(?:,? (?:and|together with) its [\w ]+,?)? \((?:[^()]{{0,60}}[ ,])?[\"“]"
    r"(?:the )?(?i:we|company|group)[,.]?[\"”]"
    rf"|[\"“](?i:we)[,.]?[\"”][^.]{{0,80}}? (?:means?|refers? to|are to) ({_NAME})"
    rf"|({_NAME}) \((?:NYSE|NASDAQ|Nasdaq|LSE|TSX|ASX) ?: ?[A-Z.]+\),? today",
    re.MULTILINE,
)
# Far quicker to find than those.
_SIGN_OF_SELF = re.compile(
    r"[\"“](?i:we|(?:the )?company|group)[,.]?[\"”]|"
    r"\((?:(?i:exact name)|NYSE|NASDAQ|Nasdaq|LSE|TSX|ASX)"
    r"|\n(?i:company|organi[sz]ation|issuer|publisher|(?:prepared|published|issued) by)\b"
)
_PARTIES = re.compile(
    rf"(?i:agreement|contract|lease|deed)\b[^\n]{{0,160}}?\b(?i:between):? (?:the )?({_NAME})"
    rf"(?:[,( ][^\n]{{0,200}}?)? and (?:the )?({_NAME})"
)
_COPYRIGHT = re.compile(rf"(?:©|Copyright(?: ©| \(c\))?) ?(?:{_YEAR}(?:[-–]\d+)?,? )?(?:by )?({_NAME})")
_LEADING_NAME = re.compile(rf"(?:{_YEAR} )?({_NAME})")
_AFTER_A_NAME = re.compile(
    rf"(?i)[\s,:–—|-]*(?:['’]s )?\b(?:{_YEAR} )?(?:(?P<accounts>{_ACCOUNTS}|"
    r"reports|announces|[QH][1-4]|FY\d*)|"
    r"report|results|accounts|policy|handbook|manual|guide|contract|agreement|survey|plan|minutes)\b.*"
)
_PERSON = r"[A-ZÀ-Þ][^\W\d_]+(?:-[^\W\d_]+)?(?: [A-Z]\.)* [A-ZÀ-Þ][^\W\d_]+(?:-[^\W\d_]+)?"
_BYLINE = re.compile(rf"(?i:(?:written |prepared )?by|authors?):? ({_PERSON}(?: [A-Z]\w+)?)(,| and | &|$)")
_AUTHORS = re.compile(rf"({_PERSON}(?: [A-Z][a-z]+(?=,))?)\W*(.*)")


@dataclass
class FrontMatter:
    """What a reader knows of a document besides its blocks."""

    author: str = ""  # from the file's properties
    created: str = ""  # the year in which the file was made
    cover: list[str] = field(default_factory=list)  # the first lines; the first blocks where empty
    running_heads: list[str] = field(default_factory=list)


class Identity(NamedTuple):
    title: str
    subject: str
    period: str
    published: str | None


def identify(title: str, blocks: list[RawBlock], front: FrontMatter) -> Identity:
    """The title, subject, period and date. `title` is the file's own; `blocks` includes the headings."""
    lines = (front.cover or [block.text[:_LONG] for block in blocks[:20] if block.text])[:_COVER_LINES]
    cover = [_NOTE_MARK.sub(",", line).rstrip(",") for line in lines]
    text = _sample(blocks)
    subject = _recased(_subject(title[:_LONG], cover, text, front), text)
    form = next(filter(None, map(_FORM.fullmatch, cover[:12])), None)
    subject = subject or (_most_named_company(text) if form else "")
    period = _period(title[:_LONG], cover)
    published = _published(cover) or _year_made(cover, front, "" if period else text)
    # A regulator's form shows the regulator's name or the filer's largest, and neither is a title.
    if form:
        kind = re.search(f"(?i){_ACCOUNTS}", " ".join(cover))
        name = f"{kind[0].lower()} (Form {form[1].upper()})" if kind else f"Form {form[1].upper()}"
        title = ", ".join(filter(None, [f"{subject} {name}".strip(), period or published]))
    return Identity(title, subject, period, published)


def _sample(blocks: list[RawBlock]) -> str:
    texts, length = [], 0
    for block in blocks:
        if length > _SAMPLE_LENGTH:
            break
        texts.append(block.text[:_SAMPLE_LENGTH])
        length += len(block.text)
    return "\n".join(texts)


def _subject(title: str, cover: list[str], text: str, front: FrontMatter) -> str:
    opening = "\n".join(cover)
    if parties := _PARTIES.search(text, 0, 1200):
        return f"{_trimmed(parties[1])} and {_trimmed(parties[2])}"
    for place in opening, text[:20_000]:
        for sign in islice(_SIGN_OF_SELF.finditer(place), 8):
            is_label = place is opening or sign[0][0] in '"“'
            if is_label and (
                named := _SELF_NAMING.search(place, max(sign.start() - 200, 0), sign.end() + 200)
            ):
                return _trimmed(next(filter(None, named.groups())))
    scores: Counter[str] = Counter()
    spellings: dict[str, str] = {}
    for name, weight in set(_candidates(title, cover, text, front)):
        key = LEGAL_ENDING.sub("", name).lower().removeprefix("the ")
        scores[key] += weight
        spellings[key] = max(spellings.get(key, ""), name, key=lambda each: (len(each), each))
    best = max(sorted(scores), key=scores.__getitem__, default="")
    if scores[best] >= 10:
        return spellings[best]
    return _authors(title, cover, text)


def _candidates(title: str, cover: list[str], text: str, front: FrontMatter) -> Iterator[tuple[str, int]]:
    """Names, each with the weight of one sign that the document is theirs. Ten is enough."""
    opening = "\n".join(cover)
    if (lead := _LEADING_NAME.match(_AFTER_A_NAME.sub("", title))) and (kind := _AFTER_A_NAME.search(title)):
        name = _trimmed(lead[1])
        # In "Dunmore Rail report" the capitals show a name; in "Remote Work Policy" they don't.
        is_marked = " " in name and kind[0].strip(" ,:–—|-0123456789")[0].islower()
        is_whole = lead.end() == kind.start()
        is_near = len(title[lead.end() : kind.start()].split()) < 3 and name.lower() not in text
        if is_near and (is_marked or (kind["accounts"] and is_whole) or _uses(name, text)):
            yield name, 11
    for line in [title, *cover[:30]]:
        if len(line) < _SHORT and re.fullmatch(_NAME, line) and _is_organisation(line):
            yield line, 6
            if _uses(LEGAL_ENDING.sub("", line), text) > 2 or (LEGAL_ENDING.search(line) and len(cover) < 30):
                yield line, 4
    for head in front.running_heads:
        for part in re.split(r" [|•·–—-] ", head):
            name = part.strip("0123456789 ")
            if re.fullmatch(_NAME, name) and _is_organisation(name):
                yield name, 10 if name.lower() in opening.lower() else 5
    # A journal's copyright line doesn't say whose words a paper holds.
    for found in _COPYRIGHT.finditer("\n".join([opening, *front.running_heads])):
        yield _trimmed(found[1]), 7
    if " " in front.author and front.author.lower() in f"{opening}\n{text[:5000]}".lower():
        yield front.author, 10


def _most_named_company(text: str) -> str:
    names = Counter(
        name for name in re.findall(_NAME, text) if LEGAL_ENDING.search(name) and len(name.split()) > 2
    )
    return next((_trimmed(name) for name, count in names.most_common(1) if count > 2), "")


def _is_organisation(name: str) -> bool:
    return " " in name and bool(LEGAL_ENDING.search(name) or _ORGANISATION.search(name))


def _uses(name: str, text: str) -> int:
    """How often the name stands inside a sentence, where only names have capitals."""
    pattern = re.escape(name.title() if name.isupper() and name.title() in text else name)
    return sum(
        text[found.start() - 2].islower() for found in re.finditer(rf"{pattern}\b(?<!^{pattern})", text)
    )


def _trimmed(name: str) -> str:
    """A matched name without its full stop, or the sentence that follows it."""
    name = re.sub(r" \.$", ".", name.strip())
    name = re.split(r"(?<=[a-z]{4})\. |(?<=\.) All\b", name)[0]
    return name if re.search(r"(?i)\b(?:inc|corp|co|ltd|\w)\.$", name) else name.rstrip(".,")


def _authors(title: str, cover: list[str], text: str) -> str:
    """The first author of a byline, or of the line under a paper's title."""
    if byline := next(filter(None, map(_BYLINE.match, cover[:15])), None):
        return byline[1] + (" et al." if byline[2] else "")
    is_paper = re.search(r"(?im)^(?:abstract\b|doi:)", "\n".join([*cover, text[:3000]]))
    ends = [place for place, line in enumerate(cover[:-1]) if len(line) > 3 and title.endswith(line)]
    if is_paper and ends and (authors := _AUTHORS.match(cover[ends[0] + 1])):
        return authors[1] + (" et al." if re.search(_PERSON, authors[2]) else "")
    return ""


def _recased(name: str, text: str) -> str:
    """A name in capitals, as the running text spells it."""
    if not name.isupper() or " " not in name:
        return name

    def spelling(word: re.Match[str]) -> str:
        if name[word.start() - 1 : word.start()] == "." and len(word[0]) > 1:  # a domain
            return word[0].lower()
        is_acronym = len(re.findall(rf"{word[0]}(?:['’]s)? [a-z]", text)) > text.count(word[0].title())
        mixed = re.search(rf"(?=[A-Z][a-z]+[A-Z])(?i:{word[0]})\b", text[:20_000])
        return (
            mixed[0]
            if mixed
            else word[0]
            if is_acronym or not re.search("[AEIOUY]|LTD", word[0])
            else word[0].title()
        )

    return re.sub(r" (?:Of|For|And)(?= )", lambda small: small[0].lower(), re.sub(r"\w+", spelling, name))


def _period(title: str, cover: list[str]) -> str:
    lines = [title, *(line for line in cover[:30] if len(line) < _SHORT)]
    for line in lines:
        if (found := _PERIOD_ENDED.search(line)) and (found.start() < 10 or not line.endswith(".")):
            words = found[0].replace(" ,", ",").split()
            return " ".join(
                word.title() if word.lower() in _MONTH_NUMBERS else word.lower() for word in words
            )
    for line in lines[:4]:
        named = _NAMED_PERIOD.findall(line)
        is_title = line == title or re.search(f"(?i){_ACCOUNTS}", line)
        if len(named) == 1 and is_title and not re.search(_DATE, line) and not line.endswith("."):
            period: str = named[0]
            if not period.isdigit() or _ABOUT_A_PERIOD.search(line):
                return period
    return ""


def _published(cover: list[str]) -> str | None:
    for line in cover[:40]:
        if found := _DATED.match(line):
            return iso_date(next(filter(None, found.groups())))
    return None


def _year_made(cover: list[str], front: FrontMatter, text: str) -> str | None:
    """The copyright's year; or the file's, where the text knows of that year and of none after it."""
    if found := re.search(rf"© ?({_YEAR})\b(?![-–])", "\n".join([*cover, *front.running_heads])):
        return found[1]
    years = Counter(re.findall(rf"\b{_YEAR}\b", text)) if front.created else {}
    return front.created if front.created and max(years, default="") == front.created else None


def iso_date(text: str) -> str | None:
    """The date that a text starts with, as far as it is given: "March 2021" is 2021-03."""
    if stated := re.match(r"[12]\d{3}(?:[-/]\d\d){0,2}(?![\d/年-])", text):
        return stated[0].replace("/", "-")
    if not (found := re.match(_DATE, text)):
        return None
    numbers = [int(digits) for digits in re.findall(r"\d+", found[0])]
    year = max(numbers)
    rest = [number for number in (numbers if numbers[0] == year else numbers[::-1]) if number != year]
    if name := re.search(rf"\b{_MONTH}", found[0]):
        rest = [_MONTH_NUMBERS.get(name[0].lower().rstrip("."), 0), *rest[-1:]]
    try:
        return date(year, rest[0], rest[-1] if len(rest) > 1 else 1).isoformat()[: 4 + 3 * len(rest)]
    except ValueError:
        return None
