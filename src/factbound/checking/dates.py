"""Days, months and reporting periods, however they are spelt."""

import re
from functools import lru_cache
from typing import NamedTuple

from factbound.checking.numerals import CARDINALS, ORDINALS

_NAMES = "January February March April May June July August September October November December"
MONTHS = _NAMES.split()
_MONTH = rf"(?:{'|'.join(MONTHS)}|(?:{'|'.join(month[:3] for month in MONTHS)}|Sept)\b\.?)"
_MONTH = rf"(?:{_MONTH}|(?:{'|'.join(MONTHS).upper()})\b)"  # as a table's head has it
_DAY = r"(?:3[01]|[12]\d|0?[1-9])(?:st|nd|rd|th)?"
_DAYS = rf"{_DAY}(?: ?(?:[-–]|and|to) ?{_DAY})?"
_DATE = re.compile(
    rf"\b(?:(?P<before>{_DAYS}) (?:of )?)?(?P<month>{_MONTH})(?![a-z])(?: (?P<after>{_DAYS})\b(?![.,:]\d|%))?"
    r"(?:,? (?:of )?(?P<year>\d{4})\b)?|(?<![\d./-])(?P<iso>[12]\d{3})(?:[-/]|年)(?P<iso_month>1[0-2]"
    r"|0?[1-9])(?:[-/](?=\d)|月)(?:(?P<iso_day>\d\d?)日?)?(?!\d)"
    r"|(?<![\d./])(?P<first>\d\d?)[./](?P<second>\d\d?)[./](?P<last>[12]\d{3})\b"
)
_YEAR = re.compile(
    r"(?P<baseline>\b(?:since|from|than(?: in)?|over|versus|vs\.?|compared (?:to|with)) "
    r"(?:fiscal (?:year )?)?)?"
    r"(?<![\d.,$])(?P<year>(?:1[5-9]|20)\d\d)(?![\d%]|[.,]\d)"
)
_PART = re.compile(
    r"(?:\bQ|\b(?=\w+[ -](?:fiscal )?quarter))(?P<quarter>[1-4]\b|first|second|third|fourth)"
    r"(?:[ -](?:fiscal )?quarter)?"
    r"|(?:\bH|\b(?=\w+ half of (?:fiscal|\d{4}|the year)))(?P<half>[12]\b|first|second)(?: half)?"
    r"|\b(?P<opening>first (?=(?:six|nine) months(?! of)))?(?:first (?=\w+ months))?"
    r"(?P<count>\d\d?|three|six|nine|twelve)[ -](?P<unit>month|week)s?"
    r"(?(opening)|(?= (?:period )?end| of (?:fiscal|\d{4})))"
    r"|\b(?:the|this|fiscal) quarter\b|\bquarters? ended",
    re.IGNORECASE,
)
_OTHER_YEAR = re.compile(
    r"(?i)\b(?:(?:prior|previous|preceding|last|next|following)[ -](?:fiscal )?year"
    r"|years? (?:earlier|ago|before|later))"
)


class Period(NamedTuple):
    years: frozenset[int] = frozenset()
    months: int = 0  # its length, if that is less than a year
    number: int = 0  # of the quarter or half, where it is given
    fiscal: bool = False
    part: str = ""  # the words that give `months`
    shift: int = 0  # from the year of its date to the fiscal year that its document calls it

    def differs(self, claimed: "Period") -> bool:
        """Whether a value for this period cannot be one for the claimed period."""
        years = {year + self.shift * claimed.fiscal for year in self.years}
        if years and claimed.years and not years & claimed.years:
            return True
        if self.months and (claimed.months or claimed.years) and self.months != claimed.months:
            return True
        return bool(self.number and claimed.number and self.number != claimed.number)

    @property
    def shown(self) -> str:
        years = ("fiscal " if self.fiscal and self.years else "") + ", ".join(map(str, sorted(self.years)))
        return " of ".join(filter(None, (self.part, years)))


NO_PERIOD = Period()


class Date(NamedTuple):
    year: int | None
    month: int
    day: int | None
    text: str

    def states(self, claim: "Date") -> bool:
        # A year that the source leaves out here may stand elsewhere in it.
        same_year = None in (self.year, claim.year) or self.year == claim.year
        return same_year and self.month == claim.month and claim.day in (None, self.day)


@lru_cache(maxsize=4096)
def find_dates(text: str) -> tuple[tuple[Date, ...], ...]:
    """For each date, its possible readings: 3/4/2020 has two."""
    dates: list[tuple[Date, ...]] = []
    for found in _DATE.finditer(text):
        if found["iso"]:
            day = int(found["iso_day"]) if found["iso_day"] else None
            dates.append((Date(int(found["iso"]), int(found["iso_month"]), day, found[0]),))
        elif found["last"]:
            first, second, last = int(found["first"]), int(found["second"]), int(found["last"])
            dates.append((Date(last, first, second, found[0]), Date(last, second, first, found[0])))
        elif found[0] != found["month"] or (
            found[0] in MONTHS and (found[0] != "May" or _in_sentence(found))
        ):
            month = [name[:3] for name in MONTHS].index(found["month"][:3].title()) + 1
            year = int(found["year"]) if found["year"] else None
            days: list[int | None] = [
                int(day) for day in re.findall(r"\d+", found["before"] or found["after"] or "")
            ]
            dates += [(Date(year, month, day, found[0]),) for day in days or [None]]
    return tuple(dates)


def _in_sentence(found: re.Match[str]) -> bool:
    return found.string[: found.start()].rstrip()[-1:] not in '.?!:"“'  # so too at the very start


def without_days(text: str) -> str:
    """The text with each date cut down to its year, so that a day isn't taken for an amount."""
    return _DATE.sub(lambda found: f"{found['year'] or found['iso'] or found['last'] or ''}", text)


@lru_cache(maxsize=8192)
def period_in(text: str) -> Period:
    """The period that a clause or a label reports on. A year that it only compares with is left out."""
    years = {int(found["year"]) for found in _YEAR.finditer(text) if not found["baseline"]}
    years |= {2000 + int(short) for short in re.findall(r"\bFY ?['’]?(\d\d)\b", text)}
    part, months = _PART.search(text), 0
    if part and part["count"]:
        count = CARDINALS.get(part["count"].lower()) or int(part["count"])
        months = round(count / 4.35) if part["unit"].lower() == "week" else count
    elif part:
        months = 6 if part["half"] else 3
    nth = (part["quarter"] or part["half"] or "").lower() if part else ""
    number = int(nth) if nth.isdigit() else ORDINALS.get(nth, 0)
    fiscal = bool(re.search(r"(?i)\bfiscal\b|\bfinancial year\b|\bFY", text))
    return Period(frozenset(years), months % 12, number, fiscal, part[0] if part and months % 12 else "")


def names_another_year(text: str) -> bool:
    """Whether a text names a year by its distance from another, as in "a year earlier"."""
    return bool(_OTHER_YEAR.search(text))
