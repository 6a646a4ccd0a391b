"""An edge is true if a checked claim names its two ends, in the arrow's direction."""

import re
from collections.abc import Mapping

from factbound.checking.figures.stored import MismatchError
from factbound.core.claims import Claim
from factbound.core.figures import Diagram, DiagramEdge
from factbound.reading.terms import terms

_POINTS_BACK = re.compile(
    r"(?i)\b(?:because|due to|owing to|(?:result|stem|come|came|arise|arose)\w* (?:from|of)|follows|after"
    r"|(?:is|are|was|were|been) (?:\w+ly )?(?!followed|replaced|absorbed)\w+(?:ed|en) by)\b"
)


def check_diagram(diagram: Diagram, claims: Mapping[str, Claim]) -> None:
    for edge in diagram.edges:
        claim = claims.get(edge.claim)
        if not claim or claim.verdict.refused:
            raise MismatchError(f"No checked claim links {edge.start} to {edge.end}.")
        check_edge(edge, claim.text)


def spelt_out(edge: DiagramEdge) -> str:
    """The edge itself as a claim."""
    return f"{edge.start} {edge.label or '→'} {edge.end}."


def check_edge(edge: DiagramEdge, sentence: str) -> None:
    if sentence.casefold() == spelt_out(edge).casefold() and edge.start != edge.end:
        return
    words = sentence.split() if sentence.count(" ") > 2 else list(sentence)
    start, end = (_first_named(name, words) for name in (edge.start, edge.end))
    if start is None or end is None or not set(terms(edge.label)) <= set(terms(sentence)):
        raise MismatchError(f"“{sentence}” lacks words of the edge from {edge.start} to {edge.end}.")
    between = " ".join(words[start:end])
    if start >= end or (_POINTS_BACK.search(between) and not _POINTS_BACK.search(f"is {edge.label}")):
        raise MismatchError(f"“{sentence}” does not lead from {edge.start} to {edge.end}.")


def _first_named(name: str, words: list[str]) -> int | None:
    """How many words of a sentence it takes to say every word of a name."""
    wanted, joint = set(terms(name)), "" if max(map(len, words), default=1) == 1 else " "
    counts = range(1, len(words) + 1) if wanted else ()
    return next((count for count in counts if wanted <= set(terms(joint.join(words[:count])))), None)
