"""What a table's labels and notes say of its numbers: their scale, their unit and their period."""

import re
from functools import lru_cache
from typing import NamedTuple

from factbound.core.values import CURRENCY, UNIT, scale_of

_CURRENCY_NAMES = {"dollar": "$", "euro": "€", "pound": "£", "yen": "¥", "rupee": "₹", "元": "CNY", "円": "¥"}
_CURRENCY = re.compile(
    rf"(?:(?<![A-Za-z])|(?<=\b[TMk]))(?:{CURRENCY})(?! ?(?!000)\.?\d)(?![a-z]{{3}}|[A-Z]{{3}})"
    r"|(?i:\b(?:dollars|euros?|pounds(?= sterling)|yen|rupees)\b)|[元円]"
)
_SCALE_WORD = (
    r"(?i:(?:thousand|[mb]illion|trillion|milliard|lakh|crore)s?|tausend|milli(?:on|ard)en|milliers|millones|"
    r"miles(?= de)|migliaia|mili(?:on|ard)i|milhões|miljoen|miljard|(?:tsd|mio|mrd|mn|mln|bn)\.?)"
)
_SCALE = re.compile(
    rf"(?<![\d,.])(?<!\d )(?<!\d-)(?<![Pp]er )(?<!/)(?<![Pp]er ['’])(?:\b(?P<word>{_SCALE_WORD})(?!\w)"
    rf"|(?:{CURRENCY}) ?['’]?(?P<short>(?i:mm?|k|b|mn|bn))\b|\b(?P<leading>[MkK]|T(?=EUR|€|CHF|"
    rf"USD)) ?(?:{CURRENCY})"
    r"|(?P<zeros>(?:(?<=[('’$€£])|(?<=[x×] )|(?<=in )|"
    r"(?<=[A-Z] ))(?:1[,. ]?)?000(?:,000)?)(?![\d,.]\d)(?=['’]?s?\b)"
    r"|(?P<han>百万|[千万萬亿億])(?=[元円人吨]|美元))"
)
# In running text, only "in millions" is a note; "millions of people" and "in millions of homes" are not.
_IN_PROSE = re.compile(
    rf"(?i:\b(?:in|en|"
    rf"em) )(?:(?:{CURRENCY}) ?)?(?:{_SCALE_WORD}(?!\w)(?! of (?!.{{0,12}}(?:{_CURRENCY.pattern})))"
    rf"|(?:{CURRENCY}) ?(?:['’]?000|m\b|k\b))|单位|單位|単位"
)
_BRACKETED = re.compile(r"[(\[（]([^()\[\]（）]*)[)\]）]")
_UNIT = re.compile(
    rf"(?:[(\[]|\bin |, | (?=\w{{1,3}}/\w+$)|^(?=%)|{_SCALE_WORD} )(?:in |"
    rf"of )?(?P<unit>{UNIT})(?: (?:per|a) \w+)?(?=[)\],;]|$)"
)
_PERCENT = re.compile(
    r"(?i)(?<![\d.])(?<!\d )%|(?<=\b\d{4} )%|\bper ?cent(?:ages?)?\b(?! points)|\bprozent\b|\bpct\b"
)
_EXCEPT = re.compile(r"(?i)\b(?:except|excluding|other than|außer|sauf|excepto)\b")
_SHARES_SCALE = re.compile(
    r"(?i)(?<!per )(?<!per-)\bshares?\b(?:(?!dollars|\$|\bin (?:th|[mb]i))[^;)]){0,60}?"
    r"\bin (?:thousands|[mb]illions|000['’]?s?)|(?:thousand|[mb]illion)s of shares"
)
_SHARES = re.compile(r"(?i)(?<!per )(?<!per-)(?<!per common )\bshares?\b(?! price)")
_FILLER = re.compile(
    r"(?i)per[ -](?:common )?\w+|\b(?:amounts?|counts?|data|and|for|par|values?|numbers?|shares?|"
    r"which|are|where|"
    r"otherwise|noted|stated|indicated|information|figures|reflected|the|unaudited|stock|net|"
    r"\w+ions|thousands)\b"
)

_MONTH = (
    r"jan(?:uary?)?|feb(?:ruary?)?|mar(?:ch)?|märz|apr(?:il)?|ma[yi]|jun[ei]?|jul[yi]?|aug(?:ust)?|"
    r"sep(?:t(?:ember)?)?|o[ck]t(?:ober)?|nov(?:ember)?|de[cz](?:ember)?"
)
_YEAR = r"(?:1[5-9]|2[01])\d\d"
_DATED = (
    rf"{_YEAR}-\d\d-\d\d(?:[ T][\d:]{{5,8}})?|\d\d?[./-]\d\d?[./-](?:{_YEAR}|\d\d)|"
    rf"(?:[FC]Y ?|[QH][1-4] ?|[1-4][QH] ?|(?:{_MONTH})-)(?:FY ?)?['’]?(?:{_YEAR}|\d\d)(?:[/-]\d\d)?|"
    rf"{_YEAR}(?: ?[-–/] ?(?:{_YEAR}|\d\d)|[-_ ]?[QH][1-4]|[AEFP]|年度?)?(?! ?=| (?:dollars|prices|US\$))"
)
_PART_OF_YEAR = rf"(?:{_MONTH})\.?|[QH][1-4]|[1-4][QH]|quarters?|half|months?|weeks?|years?|YTD|TTM|LTM"
_LINK = (
    r"fiscal|financial|calendar|full|ended|ending|end|as|of|at|for|the|to|through|and|vs\.?|versus|"
    r"date|first|"
    r"second|third|fourth|three|six|nine|twelve|thirteen|(?:twenty|thirty|fifty)-\w+|period|"
    r"\d\d?(?:st|nd|rd|th)?"
)
_TOKEN = re.compile(
    rf"(?i)(?<![^\W_])(?<![$€£.])(?:(?P<dated>{_DATED})|(?P<part>{_PART_OF_YEAR})|"
    rf"{_LINK})(?![^\W_⁰¹²³⁴-⁹]|[.,]\d{{3}}\b|%)"
)
_LOOSE_ENDS = re.compile(
    r"(?i)^\d\d?, (?=\d{4})|^(?:(?:as|of|at|for|the|to|and|through|vs\.?|versus|date)\b[ ,]*)+|"
    r"(?:[ ,]+(?:as|of|at|"
    r"for|the|to|and|vs\.?))+$"
)
_NAMES_PART = re.compile(
    rf"(?i)\b(?:{_MONTH}|[QH][1-4]|[1-4][QH]|YTD|ended|(?:first|second|third|fourth|\d(?:st|nd|rd|"
    rf"th)) (?:quarter|half))\b"
)
_MARKS = re.compile(r"\(\w{1,2}\)|[*†‡⁰¹²³⁴-⁹⁽⁾]")


class Measure(NamedTuple):
    """A scale and a unit, each None where the text does not state it."""

    scale: float | None = None
    unit: str | None = None


class TableNote(NamedTuple):
    """What a note such as "(in millions, except per share data)" says of a whole table."""

    measure: Measure = Measure()
    shares_scale: float | None = None
    is_about_shares: bool = False  # and says nothing of the money in the table
    excepted: tuple[frozenset[str], ...] = ()  # the `stems` of each kind of row that lacks the scale
    has_exceptions: bool = False


@lru_cache(maxsize=4096)
def measure_in(label: str) -> Measure:
    """The scale and unit that a label states: "Revenue ($m)", "Solar (TWh)", "% change"."""
    label = label.replace("_", " ")
    currency, stated, scale = _CURRENCY.search(label), _UNIT.search(label), _scale_in(label)
    if currency:
        name = "$" if "美元" in label else currency[0]
        return Measure(scale, _CURRENCY_NAMES.get(name.lower().removesuffix("s"), name))
    if scale is None and _PERCENT.search(label):
        return Measure(1, "%")
    # "(m)" may be metres; "(t)" and "(s)" are as often footnote marks or plurals.
    is_unit = stated and not re.search(r"\w\(s\)|(?<!eight )(?<!ass )\([a-lB]\)", label)
    return Measure(scale, stated["unit"] if stated and is_unit else None)


@lru_cache(maxsize=4096)
def note_in(text: str, *, is_prose: bool = False) -> TableNote | None:
    """What a caption, heading or paragraph says of the scale and unit of a table; None if nothing."""
    notes = [found[0] for found in _BRACKETED.finditer(text) if _SCALE.search(found[0])]
    notes = [note for note in notes if not is_prose or len(text) < 80 or not re.search(r"[1-9]", note)]
    if not notes and is_prose:
        notes = [text[max(found.start() - 30, 0) :].split(". ")[0] for found in _IN_PROSE.finditer(text)]
        is_label = len(text) < (80 if text.startswith("(") else 30) and not re.search(r"[a-z]{2}[.!?]$", text)
        notes = notes or ([text] if is_label or text.startswith("% ") else [])
    if not (note := " ".join(notes[-2:]) if notes or is_prose else text):
        return None
    main, *exceptions = _EXCEPT.split(note, maxsplit=1)
    shares = _SHARES_SCALE.search(note)
    shares_scale = _scale_in(shares[0]) if shares else None
    # "Dollars and shares in millions" is about both, and "shares in millions" is not about dollars.
    is_joint = shares and re.search(r"(?i)(?:and|&) (?:number of )?$", note[: shares.start()])
    is_joint = is_joint or (shares and re.match(r"(?i)shares? and ", shares[0]))
    measure = measure_in(main if is_joint else _SHARES_SCALE.sub("", main, count=1))
    if measure == Measure() and not shares:
        return None
    excepted = "".join(exceptions)
    if shares_scale is None and _SHARES.search(excepted):
        shares_scale = 1
    phrases = (stems(_FILLER.sub("", phrase)) for phrase in re.split(r",| and ", excepted))
    is_about_shares = bool(shares) and measure.scale is None
    return TableNote(measure, shares_scale, is_about_shares, tuple(filter(None, phrases)), bool(exceptions))


def stems(text: str) -> frozenset[str]:
    return frozenset(word.removesuffix("s")[:6] for word in re.findall(r"[a-z]{4,}", text.lower()))


def _scale_in(label: str) -> float | None:
    if not (found := _SCALE.search(label)):
        return None
    if found["zeros"]:
        return 10.0 ** found["zeros"].count("0")
    return scale_of(found["word"] or found["short"] or found["han"] or found["leading"].replace("T", "k"))


@lru_cache(maxsize=4096)
def periods_in(label: str) -> tuple[str, ...]:
    """Each stretch of a label that names a time: "2020" in "Cargo 2020", or "Three months ended June 30"."""
    runs: list[list[re.Match[str]]] = []
    for token in _TOKEN.finditer(label):
        if not runs or label[runs[-1][-1].end() : token.start()].strip(" ,-–"):
            runs.append([])
        runs[-1].append(token)
    found = (
        (_LOOSE_ENDS.sub("", label[run[0].start() : run[-1].end()]), any(token["dated"] for token in run))
        for run in runs
    )
    return tuple(text for text, dated in found if dated or (_NAMES_PART.search(text) and text != "may"))


def is_period(label: str) -> bool:
    """Whether a label names a time and nothing else."""
    return bool(periods_in(label)) and is_about_time(label)


def is_about_time(label: str) -> bool:
    """True of "Fiscal year", "Date" and "Q3 2021"."""
    return not _TOKEN.sub("", _MARKS.sub("", label)).strip(" ,.:-–_")


def has_year(period: str) -> bool:
    return any(token["dated"] for token in _TOKEN.finditer(period))
