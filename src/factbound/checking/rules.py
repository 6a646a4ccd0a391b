"""What code can hold against a claim: a number, date, quotation or name that its evidence lacks.

An objection keeps the local models from passing a claim. Only a proven one also binds a judge.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from factbound.checking.arithmetic import (
    by_named_operands,
    by_stated_sum,
    direction,
    extent,
    named_pairs,
    read_sum,
)
from factbound.checking.comparisons import a_year_earlier, pairs_to_compare
from factbound.checking.context import NEAR_ROWS, DocumentSet, stated
from factbound.checking.dates import Period, find_dates, names_another_year, period_in
from factbound.checking.evidence import Premise
from factbound.checking.mentions import Mention, comparable, mentions_in, mentions_of, states
from factbound.checking.numerals import ORDINALS
from factbound.checking.quantities import Quantity
from factbound.checking.ranks import SUPERLATIVE, ranks
from factbound.checking.statements import read_cell
from factbound.checking.units import NO_UNIT, PERCENT, POINTS, TIMES
from factbound.checking.wording import folded, label_terms, length, shortened, term_set
from factbound.core.documents import Span

COUNTABLE = 12  # a writer may count this many things that the source only lists
JUST_INSIDE = 0.005  # of a bound, as 3,991 is of "under 4,000"
QUOTED_WORDS = 3  # fewer are a term or a nickname
_COUNTED = ("", "time", "ratio")
_QUOTED = re.compile(
    r"[\"“„«「]([^\"“”„«»「」]+)[\"”“»」]|(?<!\w)['‘]((?:[^'‘’]|(?<=\w)['’](?=\w))+)['’](?!\w)"
)
# Accounts give this outflow no minus in prose, and the models don't take "used" for one.
_CASH_USED = re.compile(r"(?i)\bcash (?:flows? )?used (?:in|for|by)\b")
_OMISSION = re.compile(r"\.\s?\.\s?\.|…|\[[^\]]*\]")


@dataclass(frozen=True, slots=True)
class Objection:
    rule: Literal["number", "placement", "date", "quotation"]
    reason: str
    mention: Mention | None = None  # the claim's number
    instead: tuple[str, str] | None = None  # the claim's date, and the source's
    unparsed: bool = False  # the evidence has a number that code could not compare with it


@dataclass(slots=True)
class RuleResults:
    restated: str  # the claim with the source's spelling of the values that it rounded or converted
    objections: list[Objection] = field(default_factory=list)
    matches: list[tuple[Mention, Mention]] = field(default_factory=list)  # the claim's and the source's
    workings: list[str] = field(default_factory=list)  # of the values that were recomputed
    comparisons: list[str] = field(default_factory=list)  # of the values that it names
    spans: list[Span] = field(default_factory=list)  # those that gave a number
    compared: list[Span] = field(default_factory=list)  # the cells behind `comparisons`
    outflows: list[Span] = field(default_factory=list)  # the negative cells that it gives without their sign
    periods: dict[str, str] = field(default_factory=dict)  # the claim's names for the source's dates
    summed: bool = False  # a value follows only from a stated sum, which may be the wrong one for it

    @property
    def measured(self) -> list[tuple[Mention, Mention]]:
        """The matches of amounts, without digits that are part of a name, as in "4-hop"."""
        return [
            (ours, theirs)
            for ours, theirs in self.matches
            if ours.quantity.kind == "amount" and theirs.span and theirs.label
            if ours.quantity.unit != NO_UNIT or f"{ours.quantity.text}-" not in ours.label
        ]


def claimed_mentions(claim: str, language: str, headings: Sequence[str] = ()) -> list[Mention]:
    """A claim's quantities. Its only amount is for the year of its heading, unless it names another."""
    found = list(mentions_in(claim, language))
    around, own = period_in(" ".join(headings)), period_in(claim)
    lone = sum(each.quantity.kind == "amount" for each in found) == 1
    dated = any(each.quantity.kind == "year" for each in found) or names_another_year(claim)
    inherits = lone and len(around.years) == 1 and not dated
    return [
        replace(
            each,
            period=each.period._replace(
                years=around.years if inherits else each.period.years,
                months=each.period.months or own.months or around.months,
                number=each.period.number or own.number,
                fiscal=own.fiscal or inherits or (around.fiscal and not find_dates(claim)),
            ),
        )
        for each in found
    ]


def given_mentions(spans: Sequence[Span], sources: DocumentSet) -> list[Mention]:
    return [mention for span in dict.fromkeys(spans) for mention in mentions_of(span, sources)]


def apply_rules(
    claim: str, claimed: Sequence[Mention], premise: Premise, language: str, sums: Sequence[str] = ()
) -> RuleResults:
    """Numbers and dates are compared in every language, and quoted words within one."""
    sources, results = premise.sources, RuleResults(claim)
    given = [*given_mentions((*premise.spans, *premise.context), sources), *mentions_in(premise.settings)]
    languages = {language, *map(sources.language, premise.read)}
    pairs = named_pairs(claim, claimed, given)
    absent = [
        each
        for each in claimed
        if not _match(each, _named_for_others(each, claimed, given, sums), given, premise, results)
    ]
    explained: set[Mention] = set()
    for wanted in absent:
        # An example may suppose a value of its own, beside one of the source's.
        summed = by_stated_sum(wanted.quantity, sums, [*given, *(each for each in absent if each != wanted)])
        summed = summed if summed and not set(summed.operands) <= set(absent) else None
        derived = [summed] if summed else by_named_operands(_in_points(wanted, given).quantity, pairs)[:2]
        operands = [each for found in derived for each in found.operands]
        explained.update(operands, [wanted] if derived else [])
        results.summed |= bool(summed)
        results.workings += [each.working for each in derived]
        results.spans += [each.span for each in operands if each.span]
    results.objections += filter(
        None,
        (_missing(each, given, claimed, languages == {"en"}) for each in absent if each not in explained),
    )
    matched = [theirs for _, theirs in results.measured]
    listed = any(each.item for each in matched)
    for pair in () if results.workings or listed else pairs_to_compare(pairs, matched, premise):
        results.comparisons.append(direction(*pair) + extent(*pair))
        results.compared += [each.span for each in pair if each.span]
    if names_another_year(claim):
        results.comparisons += a_year_earlier(matched)
    if premise.spans and SUPERLATIVE.search(claim) and not read_cell(claim):
        results.comparisons += ranks(premise.spans[0], sources)
    evidence = " ".join([premise.settings, *map(stated, premise.read)])
    results.objections += _dates(claim, evidence) if languages == {"en"} else []
    results.objections += _quotations(claim, evidence) if len(languages) == 1 else []
    return results


def bears_out(given: Mention, wanted: Mention) -> bool:
    """Whether the value is the same, whatever it is said of. A sign may be given by a word such as "loss"."""
    ours, theirs, difference = wanted.quantity, given.quantity, "by" in (given.role, wanted.role)
    if (not given.label and ours.value != theirs.value) or (ours.unit == TIMES != theirs.unit and ours.spelt):
        return False
    if ours.value * theirs.value < 0 and not (theirs.unit.dimension == "temperature" and not difference):
        theirs = replace(theirs, value=-theirs.value)
    in_century = ours.kind == "ordinal" and theirs.kind == "year" and theirs.value // 100 + 1 == ours.value
    return states(theirs, ours, difference) or in_century


def is_for(given: Mention, wanted: Mention) -> bool:
    """Whether the source's value may be for the claim's period, and the same end of a change."""
    crossed = given.role and wanted.role and given.role != wanted.role and "to" in (given.role, wanted.role)
    return wanted.quantity.kind != "amount" or not (crossed or given.period.differs(wanted.period))


def rivals(
    wanted: Mention, claim: str, given: Sequence[Mention], claimed: Sequence[Mention]
) -> list[Mention]:
    """The source's other values that may be for the same thing, the likeliest first."""
    named, size = term_set(claim), math.log(abs(wanted.quantity.value) + 1e-9)
    taken = [each for each in claimed if each != wanted and not each.whole]

    def fit(each: Mention) -> tuple[float, ...]:
        around = term_set(stated(each.span)) if each.span else frozenset()
        shared = len(each.terms & wanted.terms) + len(around & named) - len(each.terms - named) / 10
        dated = bool(each.period.years & wanted.period.years)
        return (
            shared + dated,
            each.role == wanted.role,
            -abs(math.log(abs(each.quantity.value) + 1e-9) - size),
        )

    found = (
        each
        for each in given
        if each.label and each.span and _resembles(each.quantity, wanted.quantity) and is_for(each, wanted)
        if each.quantity.bound == wanted.quantity.bound or not (each.whole and wanted.whole)
        if not (states(each.quantity, wanted.quantity) or states(wanted.quantity, each.quantity))
        and (each.role == wanted.role or "" in (each.role, wanted.role))
        if not any(bears_out(each, other) and is_for(each, other) and other.period.years for other in taken)
    )
    return sorted(found, key=fit, reverse=True)


def _named_for_others(
    wanted: Mention, claimed: Sequence[Mention], given: Sequence[Mention], sums: Sequence[str]
) -> frozenset[str]:
    """The terms that a claim has for its other values, or for the other cells in its sums."""
    clauses = frozenset().union(*(each.terms for each in claimed if each.label != wanted.label))
    operands = {number.text for each in filter(None, map(read_sum, sums)) for number in each.numbers}
    cells = [
        each.span
        for each in given
        if each.span and each.span.value and not bears_out(each, wanted)
        if {each.span.text.lstrip("$"), re.sub(r"[^\d.]", "", each.span.text)} & operands
    ]
    return (clauses - wanted.terms).union(*map(_naming, cells))


def _match(
    wanted: Mention,
    elsewhere: frozenset[str],
    given: Sequence[Mention],
    premise: Premise,
    results: RuleResults,
) -> bool:
    wanted = _in_points(wanted, given)
    matches = [each for each in given if bears_out(each, wanted) and is_for(each, wanted)]
    matches = [each for each in matches if not _loses_sign(each, wanted, premise)]
    if wanted.quantity.bound in ("above", "below") and wanted.terms:  # many a value lies inside a bound
        matches = [
            each
            for each in matches
            if _about(each) & wanted.terms
            or math.isclose(each.quantity.value, wanted.quantity.value, rel_tol=JUST_INSIDE)
        ]
    if not matches:
        return False
    if all(_is_anothers(each, wanted, given, premise, elsewhere) for each in matches):
        if wanted.quantity.bound in ("above", "below"):  # another value lies inside it by chance
            return False
        reason = f"the source gives {matches[0].shown} for {matches[0].item or matches[0].label}"
        results.objections.append(Objection("placement", reason, wanted))
    exact = wanted.quantity.value
    match = max(matches, key=lambda each: (each.quantity.value == exact, len(each.terms & wanted.terms)))
    if _takes_fiscal_for_calendar(match, wanted, premise.sources):
        reason = f"the source gives {match.shown} for {match.period.shown}, which is not the calendar year"
        results.objections.append(Objection("placement", reason))
    if match.span and match.span.value and (name := _fiscal_name(match.period, wanted.period)):
        results.periods[match.span.value.period] = name
        own = premise.sources.documents[match.span.source].source.period
        if find_dates(own) == find_dates(match.span.value.period):
            results.periods[own] = name
    results.matches.append((wanted, match))
    results.spans += filter(None, [match.span])
    if match.item:  # a model cannot pair the items of two lists
        results.comparisons.append(f"It was {match.written} for {match.item}")
    elif match.unpaired and "respectively" not in wanted.label:
        reason = f"{match.shown} is one of a list of values, and what it stands for could not be told"
        results.objections.append(Objection("placement", reason, unparsed=True))
    if _CASH_USED.search(match.label) and match.quantity.value:
        results.comparisons.append("That cash was spent, and not generated")
    ours, theirs = wanted.quantity, match.quantity
    if theirs.value < 0 < ours.value and match.span and _is_outflow(match.span, premise.sources):
        results.outflows.append(match.span)
    alike = ours.kind == theirs.kind == "amount" and not (wanted.whole or match.whole)
    same = math.isclose(abs(ours.value), abs(theirs.value)) and ours.unit.name == theirs.unit.name
    if not alike or read_cell(results.restated) or ours.value < 0 < theirs.value:
        return True
    if ours.bound in ("above", "below"):
        results.comparisons += [] if same else [f"{match.written} is {wanted.written}"]
    elif match.written.lower() == wanted.written.lower():
        return True
    elif ours.value == theirs.value and theirs.unit == NO_UNIT != ours.unit:
        return True  # the source's bare digits would take the claim's unit away
    elif not (same and ours.spelt and (ours.unit == NO_UNIT or (ours.unit == TIMES and theirs.spelt))):
        spelling = match.written.lstrip("-−") if ours.value > 0 else match.written
        pattern = rf"(?i)(?<![\w.,]){re.escape(wanted.written)}(?![.,]?\d)"
        results.restated = re.sub(pattern, lambda _: spelling, results.restated, count=1)
    return True


def _about(mention: Mention) -> frozenset[str]:
    """A cell's labels may say nothing without its table's caption."""
    return mention.terms | term_set(mention.span.lead_in if mention.span and mention.span.value else "")


def _is_anothers(
    match: Mention, wanted: Mention, given: Sequence[Mention], premise: Premise, elsewhere: frozenset[str]
) -> bool:
    """Whether the claim names another cell of the table or item of the list, and not this one."""
    named = premise.wanted
    if match.item and not (wanted.role == "from" and match.period.years):  # a change is dated by its end
        items = (term_set(each.item) for each in given if each.span == match.span and each.item)
        own = term_set(match.item)
        return any(other - own and other - own <= named and not (own - other) & named for other in items)
    if not (match.span and match.span.kind == "cell" and match.label):
        return False
    ours, column = label_terms(match.span.row_label), match.span.column_label
    near = premise.sources.rows(match.span, NEAR_ROWS)
    rows = (label_terms(each.row_label) for each in near if each.value or mentions_of(each, premise.sources))
    around = term_set(f"{premise.sources.setting(match.span)} {match.span.row_group} {column}")
    if any(
        row <= named and row - around - ours - elsewhere and ours - row and not (ours - row) & named
        for row in rows
    ):
        return True
    return any(
        _naming(each.span) <= named - (elsewhere - _naming(match.span))
        and (own := _naming(match.span) - _naming(each.span))
        and not own & named
        for each in given
        if each.span and each.span.value and each.span[:2] == match.span[:2] and each.label
        if comparable(each.quantity, match.quantity) and is_for(each, wanted) and _naming(each.span)
    )


def _naming(cell: Span) -> frozenset[str]:
    """The terms of a cell's row and column, without those of its unit and period."""
    return label_terms(f"{cell.row_label} {cell.column_label}") - term_set(
        cell.value.period if cell.value else ""
    )


def _loses_sign(given: Mention, wanted: Mention, premise: Premise) -> bool:
    """Whether the claim drops a minus, has no word of its own to carry it, and is in no row of outflows."""
    if not given.quantity.value < 0 < wanted.quantity.value or wanted.terms - term_set(premise.text):
        return False
    return not (given.span and _is_outflow(given.span, premise.sources))


def _is_outflow(cell: Span, sources: DocumentSet) -> bool:
    """A row that is negative throughout shows costs or payments, which people quote without the sign."""
    amounts = [each.value.amount for each in sources.rows(cell) if each.value] if cell.value else []
    return len(amounts) > 1 and max(amounts) <= 0


def _takes_fiscal_for_calendar(given: Mention, wanted: Mention, sources: DocumentSet) -> bool:
    if not (given.span and given.period.fiscal and wanted.period.years) or wanted.period.fiscal:
        return False
    in_prose = given.span.kind != "cell" and wanted.quantity.kind == "amount"
    return in_prose and "December" not in sources.identity(given.span)


def _fiscal_name(given: Period, claimed: Period) -> str:
    """The words for a dated cell's period that a model can match with the claim's."""
    shifted = given.shift and claimed.fiscal
    if not given.years or not (shifted or (given.number and claimed.number)):
        return ""
    year = f"fiscal {max(given.years) + given.shift}" if claimed.fiscal else str(max(given.years))
    if given.number:
        return (
            f"the {list(ORDINALS)[given.number - 1]} {'half' if given.months == 6 else 'quarter'} of {year}"
        )
    # A report's period of more than a quarter runs from the start of its year.
    return f"{'the first ' * (given.months > 3)}{given.part.lower()} of {year}" if given.months else year


def _in_points(wanted: Mention, given: Sequence[Mention]) -> Mention:
    """Among percentages, "12 points" are percentage points."""
    bare = wanted.quantity.unit == NO_UNIT and f"{wanted.quantity.text} point" in wanted.label.replace(
        "-", " "
    )
    counted = any(f"{each.quantity.text} point" in each.label for each in given)
    if bare and not counted and any(each.quantity.unit in (PERCENT, POINTS) for each in given):
        return replace(wanted, quantity=replace(wanted.quantity, unit=POINTS))
    return wanted


def _missing(
    wanted: Mention, given: Sequence[Mention], claimed: Sequence[Mention], english: bool
) -> Objection | None:
    """None for what a model reads as well as code: a name with digits, a rank, a small count in words."""
    quantity = wanted.quantity
    loose = quantity.spelt and quantity.value <= COUNTABLE and quantity.unit.dimension in _COUNTED
    if quantity.kind in ("label", "ordinal") or (loose and quantity.unit != TIMES):
        return None
    for each in given:
        if bears_out(each, wanted) and each.period.differs(wanted.period):
            # A clause that names the claim's year among others may be dated by either.
            in_prose = bool(each.span and each.span.kind != "cell")
            unsure = in_prose and each.period.years > wanted.period.years > frozenset()
            reason = f"the source gives {each.shown} for {each.period.shown}"
            return Objection("placement", reason, wanted, unparsed=unsure)
        if each.whole and not wanted.whole and states(replace(each.quantity, bound="exact"), quantity):
            return Objection(
                "placement", f"{wanted.shown} is only one end of {each.whole}", wanted, unparsed=True
            )
    spare = [
        each.quantity
        for each in given
        if each.quantity.kind == "amount" and each.label and not any(bears_out(each, it) for it in claimed)
    ]
    # A unit that code doesn't know may hide a conversion, but only of an amount of the same thing.
    related = {each.quantity for each in given if _about(each) & wanted.terms or not english}
    unknown = any(
        (each.unit == NO_UNIT) != (quantity.unit == NO_UNIT) and not each.spelt and each in related
        for each in spare
    )
    unknown = unknown and not any(comparable(each, quantity) for each in spare) and quantity.unit != PERCENT
    # The digits stand in something that was read as another value, as 22 does in "11/22".
    unknown = unknown or any(
        quantity.text in re.findall(r"\d+", each.text) and "/" in each.text for each in spare
    )
    unparsed = loose or unknown or any(states(each, quantity, difference=True) for each in spare)
    return Objection("number", f"the source doesn't give {wanted.shown}", wanted, unparsed=unparsed)


def _resembles(given: Quantity, wanted: Quantity) -> bool:
    """A rival value, or the same digits in another unit."""
    shares = {given.unit.dimension, wanted.unit.dimension} == {PERCENT.dimension, POINTS.dimension}
    measured = NO_UNIT not in (given.unit, wanted.unit)
    digits = measured and math.isclose(abs(given.value / given.scale), abs(wanted.value / wanted.scale))
    return comparable(given, wanted) or shares or digits


def _dates(claim: str, evidence: str) -> Iterator[Objection]:
    given = [reading for readings in find_dates(evidence) for reading in readings]
    for readings in find_dates(claim):
        if not any(date.states(reading) for date in given for reading in readings):
            wanted = readings[0]
            nearest = max(given, key=lambda date: sum(map(lambda a, b: a == b, date, wanted)), default=None)
            instead = (wanted.text, nearest.text) if nearest and (nearest.day or not wanted.day) else None
            yield Objection("date", f"the source doesn't give the date {wanted.text}", instead=instead)


def _quotations(claim: str, evidence: str) -> Iterator[Objection]:
    source = _letters(evidence)
    for found in _QUOTED.finditer(claim):
        quote, place = found[1] or found[2], 0
        title = 2 * sum(word[0].isupper() for word in quote.split()) > len(quote.split())
        for piece in _OMISSION.split(quote) if length(quote) >= QUOTED_WORDS and not title else ():
            if (place := source.find(_letters(piece), place)) < 0:
                yield Objection(
                    "quotation", f'the source doesn\'t have the quoted words "{shortened(quote, 80)}"'
                )
                break


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", folded(text))
