"""Days and months, however they are spelt. Years are checked with the other numbers."""

import re
from functools import lru_cache
from typing import NamedTuple

from factbound.checking.rules.findings import Objection

_NAMES = "January February March April May June July August September October November December"
MONTHS = _NAMES.split()
_MONTH = rf"(?:{'|'.join(MONTHS)}|(?:{'|'.join(month[:3] for month in MONTHS)}|Sept)\b\.?)"
_DAY = r"(?:3[01]|[12]\d|0?[1-9])(?:st|nd|rd|th)?"
_DAYS = rf"{_DAY}(?: ?(?:[-–]|and|to) ?{_DAY})?"
_DATE = re.compile(
    rf"\b(?:(?P<before>{_DAYS}) (?:of )?)?(?P<month>{_MONTH})(?![a-z])(?: (?P<after>{_DAYS})\b(?![.,:]\d|%))?"
    r"(?:,? (?:of )?(?P<year>\d{4})\b)?|(?<![\d./-])(?P<iso>[12]\d{3})(?:[-/]|年)(?P<iso_month>1[0-2]"
    r"|0?[1-9])(?:[-/](?=\d)|月)(?:(?P<iso_day>\d\d?)日?)?(?!\d)"
    r"|(?<![\d./])(?P<first>\d\d?)[./](?P<second>\d\d?)[./](?P<last>[12]\d{3})\b"
)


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
        elif found[0] != found["month"] or (found[0] in MONTHS and (found[0] != "May" or found.start())):
            month = [name[:3] for name in MONTHS].index(found["month"][:3]) + 1
            year = int(found["year"]) if found["year"] else None
            days: list[int | None] = [
                int(day) for day in re.findall(r"\d+", found["before"] or found["after"] or "")
            ]
            dates += [(Date(year, month, day, found[0]),) for day in days or [None]]
    return tuple(dates)


def without_days(text: str) -> str:
    """The text with each date cut down to its year, so that a day isn't taken for an amount."""
    return _DATE.sub(lambda found: f"{found['year'] or found['iso'] or found['last'] or ''}", text)


def check_dates(claim: str, evidence: str, english: bool) -> list[Objection]:
    given = [reading for readings in find_dates(evidence) for reading in readings]
    findings = []
    for readings in find_dates(claim):
        if any(date.states(reading) for date in given for reading in readings):
            continue
        wanted = readings[0]
        if given:
            rival = max(given, key=lambda date: sum(a == b for a, b in zip(date, wanted, strict=True)))
            differs = rival.day is not None or rival.month != wanted.month
            findings.append(
                Objection("date", f"the source says {rival.text}, not {wanted.text}", differs, english)
            )
        elif english:
            findings.append(
                Objection("date", f"the source doesn't give the date {wanted.text}", binding=True)
            )
    return findings
