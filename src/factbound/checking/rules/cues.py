"""The words by which a claim says that a value was worked out, and how."""

import re

from factbound.checking.wording import vocabulary

RISE = vocabulary(
    "rose, ris\\w+, gr[eo]w\\w*, increas\\w+, gain\\w*, climb\\w+, jump\\w*, (?<!-)up, doubled, tripled"
)
FALL = vocabulary(
    "fell, fall\\w*, drop\\w*, decreas\\w*, declin\\w*, shr[aiu]nk\\w*, down, contract\\w*, reduc\\w*, cut"
)
DIFFERENCE = vocabulary(
    "than, by, differ\\w*, gap, apart, later, earlier, after, before, more, fewer, less, lasted, aged?"
)
# These tell of a difference too, but say more than code can check.
MARGIN = vocabulary(
    "leads?, led, trail\\w*, sav(?:e[sd]?|ings?), avoid\\w*, extra, additional, premium, change, net, minus, "
    "add(?:s|ed)?, "
    "margin, spread, ahead, behind, above, below, separat\\w+, took, takes?, excess, shortfall, versus, vs"
)
REST = vocabulary("remain\\w+, other, rest, leav\\w+, los(?:e[sd]?|t|ing|s|ses), wast\\w+")
PART = vocabulary("differences?, remain\\w+, rest, leav\\w+, minus, subtract\\w+")
MORE = vocabulary("more, higher, larger, greater, bigger, longer, heavier, taller, wider, faster, dearer")
LESS = vocabulary("less, fewer, lower, smaller, shorter, lighter, narrower, slower, cheaper")
COMPARED = re.compile(r"\b(?:than|as \w+(?: \w+)? as)\b(?! \W?\d)")
SUM = vocabulary(
    "(?<!of the )total\\w*, together, combined, in all, sum, altogether, between them, overall, both, jointly"
)
JOINTLY = re.compile(
    r" and (?:\w+ ){1,3}(?:ma[kd]e up|account(?:ed)? for|(?:add|amount|come|came)\w* (?:up )?to|suppl|provid)"
)
WHOLE = vocabulary("of all, of (?:the |their )?(?:total|whole|combined|sum|two|three), share of")
EARLIER = vocabulary("earlier, before, previous\\w*, later, since, ago")
MEAN = vocabulary("average[ds]?, mean")
MIDPOINT = vocabulary("mid-?points?, middle, mid-?range, cent(?:re|er)s?, central, halfway")
WIDTH = vocabulary("ranges?, spans?, spread, wid(?:th|e), var(?:y|ies)")
GAP = vocabulary("gap, difference")
ENDS = {
    "from": vocabulary(
        "cheapest, lowest, low(?:er)? (?:end|estimate|bound), low(?= \\(), least(?! \\d), minimum, "
        "smallest, shortest, bottom, floor, start\\w* (?:at|from), best, worst, fastest"
    ),
    "to": vocabulary(
        "dearest, costliest, most (?:expensive|costly), highest, (?:high|upper) (?:end|estimate|bound), "
        "high(?= \\(), maximum, largest, biggest, longest, top, ceiling, best, worst, slowest"
    ),
}
EACH = vocabulary("per, each, apiece, every, an? (?:year|month|week|day|head|person), annual\\w*, density")
MATCHES = vocabulary("match\\w*, equals?, equivalent, replac\\w+, same")
SUPPOSED = vocabulary("if, would, suppos\\w+, assum\\w+, imagine, illustrat\\w+, hypothetical")


def is_arithmetic(word: str) -> bool:
    return any(cue.fullmatch(word) for cue in (RISE, FALL, MORE, LESS, DIFFERENCE))
