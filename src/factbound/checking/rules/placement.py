"""Whether a number that the source has is said there of the same thing as in the claim."""

from collections.abc import Sequence

from factbound.checking.rules.cues import ENDS
from factbound.checking.rules.findings import Finding
from factbound.checking.rules.matching import comparable, states
from factbound.checking.rules.mentions import Mention
from factbound.checking.units import NO_UNIT

FITS = 0.7  # the share of a claim's words that another number must have, to be the one meant


def counts_the_same(given: Mention, wanted: Mention) -> bool:
    bare = wanted.quantity.unit == NO_UNIT and wanted.quantity.kind != "year"
    unlike = given.noun and wanted.noun and given.noun not in wanted.terms and wanted.noun not in given.terms
    return not (bare and unlike)


def misplaced(
    wanted: Mention, match: Mention, given: Sequence[Mention], claimed: Sequence[Mention]
) -> Finding | None:
    """The number is in the source, but is it said of this thing, this year and this end of a change?"""
    if wanted.role and match.role and wanted.role != match.role and "to" in (wanted.role, match.role):
        reason = f"the source says {match.role} {match.shown}, not {wanted.role} {wanted.shown}"
        if wanted.terms & match.terms or match.span is None or len(claimed) > 1:
            return Finding("number", reason, True, True, misplaced=True)
    if (
        wanted.quantity.kind == "amount"
        and len(wanted.years) == len(match.years) == 1
        and wanted.years != match.years
    ):
        reason = f"the source gives {match.shown} for {min(match.years)}, not {min(wanted.years)}"
        if wanted.terms & match.terms and len([each for each in given if each.span == match.span]) == 2:
            return Finding("number", reason, True, True, match.span, misplaced=True)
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
            return Finding("number", reason, sure, sure, rival.span, faint=not sure, misplaced=True)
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
