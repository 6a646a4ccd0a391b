"""Every number of a claim must be the source's number for the same thing, or follow from such numbers."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from factbound.checking.quantities import Quantity
from factbound.checking.rules.arithmetic import Derivation, Own, by_stated_sum, derive
from factbound.checking.rules.cues import ENDS, FALL, SUPPOSED
from factbound.checking.rules.findings import Objection
from factbound.checking.rules.mentions import Mention, comparable, states
from factbound.checking.units import NO_UNIT, PERCENT, POINTS, TIMES
from factbound.core.documents import Span

FITS = 0.7  # the share of a claim's words that another number must have, to be the one meant


def counts_the_same(given: Mention, wanted: Mention) -> bool:
    bare = wanted.quantity.unit == NO_UNIT and wanted.quantity.kind != "year"
    unlike = given.noun and wanted.noun and given.noun not in wanted.terms and wanted.noun not in given.terms
    return not (bare and unlike)


def misplaced(
    wanted: Mention, match: Mention, given: Sequence[Mention], claimed: Sequence[Mention]
) -> Objection | None:
    """The number is in the source, but is it said of this thing, this year and this end of a change?"""
    if wanted.role and match.role and wanted.role != match.role and "to" in (wanted.role, match.role):
        reason = f"the source says {match.role} {match.shown}, not {wanted.role} {wanted.shown}"
        if wanted.terms & match.terms or match.span is None or len(claimed) > 1:
            return Objection("number", reason, True, True, misplaced=True)
    if (
        wanted.quantity.kind == "amount"
        and len(wanted.years) == len(match.years) == 1
        and wanted.years != match.years
    ):
        reason = f"the source gives {match.shown} for {min(match.years)}, not {min(wanted.years)}"
        if wanted.terms & match.terms and len([each for each in given if each.span == match.span]) == 2:
            return Objection("number", reason, True, True, match.span, misplaced=True)
    for rival in given:
        if not comparable(rival.quantity, match.quantity) or states(rival.quantity, wanted.quantity):
            continue
        ends = {rival.quantity.bound, match.quantity.bound}
        if ends <= ENDS.keys() and (
            len(ends) > 1 or not (wanted.cell or rival.cell or rival.span == match.span)
        ):
            continue  # ranges are told apart only in a list or a table
        if (sure := _belongs_to_rival(wanted, match, rival)) is not None:
            sure = sure and not _placed_elsewhere(rival, wanted, claimed)
            reason = f"the source says {rival.shown} for this; its {match.shown} is said of something else"
            return Objection("number", reason, sure, sure, rival.span, faint=not sure, misplaced=True)
    return None


def _placed_elsewhere(rival: Mention, wanted: Mention, claimed: Sequence[Mention]) -> bool:
    """Whether the claim gives the rival value too, elsewhere, to words that name its thing better."""
    return any(
        states(rival.quantity, other.quantity) and other.terms & rival.terms - wanted.terms
        for other in claimed
        if other.quantity != wanted.quantity
    )


def _belongs_to_rival(wanted: Mention, match: Mention, rival: Mention) -> bool | None:
    """None if the claim's words fit the match; otherwise, whether that is certain."""
    cells = bool(match.cell and rival.cell)
    if not cells and not counts_the_same(rival, wanted):
        return None
    together = match.span == rival.span
    own, other = wanted.terms & (match.terms - rival.terms), wanted.terms & (rival.terms - match.terms)
    fit = len(wanted.terms & rival.terms) / max(len(wanted.terms), 1)
    if wanted.years & (match.years - rival.years):
        return True if cells and other and not own else None
    if wanted.years & rival.years and match.years and not wanted.years & match.years:
        return True if together or cells or len(other) >= len(own) else None
    if together and other & rival.owner and match.owner - rival.terms and not own & match.owner:
        return True
    in_row = other & wanted.names and not own & wanted.names
    if wanted.cell and not cells and (in_row or (other and not own)) and match.terms - rival.terms:
        return bool(together or match.owner)  # in a list; elsewhere the source may use another word
    named = wanted.names & (rival.names - match.terms) and not wanted.names & (match.names - rival.terms)
    if (
        named
        and match.names - rival.names
        and (cells or (together and len(other) >= len(own)) or (fit >= FITS and not own))
    ):
        return True
    if other and not own and match.terms - rival.terms and (cells or fit >= FITS):
        return cells or (not together and len(other) >= 3 and wanted.quantity.kind == "amount")
    if (
        together
        and wanted.noun
        and wanted.noun == rival.noun
        and match.noun
        and match.noun not in wanted.terms
    ):
        return True
    return None


END_WORDS = 6
COUNTABLE = 12  # a writer may count this many things that the source only lists


@dataclass(slots=True)
class NumberCheck:
    findings: list[Objection] = field(default_factory=list)
    derivations: list[Derivation] = field(default_factory=list)
    spans: list[Span] = field(default_factory=list)  # those that gave a number
    respellings: list[tuple[str, str]] = field(default_factory=list)  # the claim's and the source's


def check_numbers(
    claim: str, claimed: Sequence[Mention], given: Sequence[Mention], sums: Sequence[str] | None = None
) -> NumberCheck:
    """Only an inference has `sums`, if none. It may suppose a number that it works something out from."""
    check, inferred = NumberCheck(), sums is not None
    worked: list[Mention] = []
    absent: list[Mention] = []
    own = Own(worked, absent) if inferred else None
    for wanted in (_in_points(each, given) for each in claimed):
        matches = _matches(wanted, claim, given)
        objections = [misplaced(wanted, match, given, claimed) for match in matches]
        if None in objections:
            match = matches[objections.index(None)]
            check.respellings += _respelling(wanted, match)
            check.spans += filter(None, [match.span])
        elif not matches and _refers_back(wanted, claim, given):
            continue
        # What an inference works out may by chance be another thing's value too.
        elif (inferred or not matches) and (found := _worked_out(wanted, claim, given, own, sums or ())):
            check.derivations.append(found)
            check.spans += [each.span for each in found.operands if each.span]
            worked.append(wanted)
        elif matches:
            check.findings.append(min(filter(None, objections), key=lambda finding: finding.binding))
        else:
            absent.append(wanted)
    if any(found.stated for found in check.derivations):
        check.findings.append(
            Objection("number", "only a capable judge can tell that its sum is apt", faint=True)
        )
    for each in absent:
        if any(each in found.operands for found in check.derivations):
            check.findings.append(
                Objection("number", f"{each.shown} is given nowhere, so it may only be supposed")
            )
        else:
            check.findings += filter(None, [_missing(each, claim, given, claimed, inferred)])
    return check


def _worked_out(
    wanted: Mention, claim: str, given: Sequence[Mention], own: Own | None, sums: Sequence[str]
) -> Derivation | None:
    """A sum that the writer states is the one to show, even where the words alone give the value."""
    implied = derive(wanted.quantity, claim, given, own)
    if not own or wanted.quantity.kind not in ("amount", "year"):
        return implied
    supposed = [each for each in own.unexplained if SUPPOSED.search(claim) or each.quantity.unit == PERCENT]
    known = [*supposed, *own.worked, *given]
    found = by_stated_sum(wanted.quantity, claim, sums, known)
    return found._replace(stated=not implied) if found else implied


def _matches(wanted: Mention, claim: str, given: Sequence[Mention]) -> list[Mention]:
    """The given numbers that bear out its value, the likeliest first."""
    found = (
        each
        for each in given
        if states(each.quantity, wanted.quantity)
        or _in_century(each, wanted)
        or _falls_by(each, wanted)
        or (_is_end(each, wanted) and each.quantity.bound in _ends_named(wanted, claim))
    )
    value = wanted.quantity.value
    return sorted(
        found, key=lambda each: (each.quantity.value == value, _likeness(each, wanted)), reverse=True
    )


def _is_end(given: Mention, wanted: Mention) -> bool:
    return given.quantity.bound in ENDS and states(replace(given.quantity, bound="exact"), wanted.quantity)


def _ends_named(wanted: Mention, claim: str) -> list[str]:
    """One end of a range is a value where the words beside it say which: "the cheapest costs $142"."""
    before, _, after = claim.partition(wanted.quantity.text)
    for count in range(1, END_WORDS + 1):
        near = " ".join([*before.split()[-count:], "|", *after.split()[:count]])
        if named := [end for end, cue in ENDS.items() if cue.search(near)]:
            return named
    return []


def _in_points(wanted: Mention, given: Sequence[Mention]) -> Mention:
    """Among percentages, "12 points" are percentage points."""
    bare = wanted.noun == "point" and wanted.quantity.unit == NO_UNIT
    if bare and any(each.quantity.unit in (PERCENT, POINTS) for each in given):
        counted = any(each.noun == "point" for each in given)
        return wanted if counted else replace(wanted, quantity=replace(wanted.quantity, unit=POINTS))
    return wanted


def _respelling(wanted: Mention, match: Mention) -> list[tuple[str, str]]:
    ours, theirs = wanted.quantity, match.quantity
    plain = ours.kind == theirs.kind == "amount" and not {ours.bound, theirs.bound} & {"from", "to"}
    if (
        not plain
        or ours.value * theirs.value < 0
        or ours.unit.dimension != theirs.unit.dimension
        or (ours.spelt and ours.value == theirs.value)
    ):
        return []
    labelled = theirs.unit != NO_UNIT and match.span is not None and match.span.kind == "cell"
    return [] if labelled else [(wanted.shown, match.shown)]


def _refers_back(wanted: Mention, claim: str, given: Sequence[Mention]) -> bool:
    """In "the two planets" the writer counts what the report has named."""
    quantity = wanted.quantity
    small = (
        quantity.spelt
        and quantity.kind == "amount"
        and quantity.unit == NO_UNIT
        and quantity.value <= COUNTABLE
    )
    pointing = r"(?:the|these|those|all)(?: (?:other|last|same))?"
    definite = re.search(rf"(?i)\b{pointing} {re.escape(quantity.text)}\b", claim)
    return bool(small and definite) and not (wanted.noun and wanted.noun in {each.noun for each in given})


def _falls_by(given: Mention, wanted: Mention) -> bool:
    """A fall of 2% is a change of −2%."""
    unsigned = given if wanted.quantity.value < 0 else wanted
    turned = replace(given.quantity, value=-given.quantity.value)
    falling = unsigned.role in ("", "by") and any(
        FALL.fullmatch(term) or term in ("loss", "lost", "deficit", "below") for term in unsigned.terms
    )
    return falling and given.quantity.value * wanted.quantity.value < 0 and states(turned, wanted.quantity)


def _in_century(given: Mention, wanted: Mention) -> bool:
    century = (
        wanted.quantity.kind == "ordinal" and "centuri" in wanted.terms and given.quantity.kind == "year"
    )
    return century and given.quantity.value // 100 + 1 == wanted.quantity.value


def _missing(
    wanted: Mention, claim: str, given: Sequence[Mention], claimed: Sequence[Mention], inferred: bool
) -> Objection | None:
    quantity = wanted.quantity
    if quantity.kind == "label" and _in_formula(quantity, claim):
        return None  # a formula is a name, and the rule for names reads it
    if inferred and any(_is_end(each, wanted) for each in given) and not _ends_named(wanted, claim):
        return Objection("number", f"{wanted.shown} is only one end of a range")
    rivals = [each for each in given if _resembles(each.quantity, quantity) and counts_the_same(each, wanted)]
    unused = [each for each in rivals if not any(states(each.quantity, other.quantity) for other in claimed)]
    rival = max(unused, key=lambda each: _likeness(each, wanted), default=None)
    loose = (
        quantity.spelt
        and quantity.value <= COUNTABLE
        and (quantity.unit in (NO_UNIT, TIMES) or (quantity.value == 1 and quantity.unit != PERCENT))
        and not (
            _compares(quantity, claim) and _of_one_kind(given) if inferred else _is_ratio(quantity, claim)
        )
    )
    if (
        rival
        and (not loose or (rival.noun == wanted.noun and comparable(rival.quantity, quantity)))
        and not (loose and inferred and quantity.unit == TIMES)
        and not (loose and quantity.qualifier in ("over", "within"))  # "over a year" may be "in a year"
        and (rival.terms & wanted.terms or len(given) == 1 or not wanted.terms)
    ):
        reason = f"the source says {rival.shown}, not {wanted.shown}"
        own_order = quantity.spelt and quantity.kind == "ordinal"  # the writer may list things in another
        contradicts = not _within(rival.quantity, quantity)
        return Objection("number", reason, contradicts, True, rival.span, misplaced=own_order)
    if quantity.spelt and (quantity.kind == "ordinal" or (quantity.text.startswith(("a ", "an ")) and loose)):
        return None  # "First, ..." orders the writer's own points
    reason = f"the source doesn't give {wanted.shown}" + (f"; it says {rival.shown}" if rival else "")
    return Objection(
        "number", reason, binding=not loose, faint=loose and not (inferred and quantity.unit == TIMES)
    )


def _in_formula(quantity: Quantity, claim: str) -> bool:
    formulas = re.findall(r"\b(?:[CHNOS][2-4₂-₄]?){1,3}(?=e?\b)", claim)
    return any(quantity.text in unicodedata.normalize("NFKC", each) for each in formulas)


def _is_ratio(quantity: Quantity, claim: str) -> bool:
    """ "Three times as large" is a measure, where "visited three times" is a count."""
    compares = re.search(
        rf"{re.escape(quantity.text)}(?:(?<=one)| (?:as|that|more|less|\w+er than))\b", claim
    )
    return quantity.unit == TIMES and quantity.bound != "about" and bool(compares)


def _compares(quantity: Quantity, claim: str) -> bool:
    """Any ratio, however rough, but not "counts it twice"."""
    worded = re.search(rf"{re.escape(quantity.text)} (?:the|its|their|as|that|more|less|\w+er)\b", claim)
    return quantity.unit == TIMES and bool(worded or quantity.qualifier or quantity.text.endswith("fold"))


def _of_one_kind(given: Sequence[Mention]) -> bool:
    """Whether a ratio among these would take one step, so that code would have found a true one."""
    kinds = [each.quantity.unit.dimension for each in given if each.quantity.kind == "amount"]
    return len(kinds) > 1 and len(set(kinds)) == 1 and kinds[0] != PERCENT.dimension


def _within(given: Quantity, wanted: Quantity) -> bool:
    """65 is no source for "more than 20", but doesn't contradict it either."""
    same = given.in_unit(wanted.unit)
    if same is None or wanted.bound not in ("above", "below") or same.bound not in ("exact", "about"):
        return False
    return same.value != wanted.value and (same.value > wanted.value) == (wanted.bound == "above")


def _resembles(given: Quantity, wanted: Quantity) -> bool:
    """A rival value, or the same digits with another sign, scale or unit."""
    shares = {given.unit.dimension, wanted.unit.dimension} == {PERCENT.dimension, POINTS.dimension}
    return comparable(given, wanted) or shares or _same_digits(given, wanted)


def _same_digits(given: Quantity, wanted: Quantity) -> bool:
    return math.isclose(abs(given.value / given.scale), abs(wanted.value / wanted.scale))


def _likeness(given: Mention, wanted: Mention) -> tuple[bool, float]:
    shared = len(given.terms & wanted.terms) + 2 * len(given.years & wanted.years)
    return _same_digits(given.quantity, wanted.quantity), shared - len(given.terms - wanted.terms) / 100
