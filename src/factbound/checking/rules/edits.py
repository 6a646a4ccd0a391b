"""A claim that nearly copies a source sentence is compared with it word by word."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from factbound.checking.quantities import Quantity, find_quantities
from factbound.checking.rules.dates import MONTHS
from factbound.checking.rules.findings import Objection
from factbound.checking.rules.mentions import states
from factbound.checking.rules.stance import HEDGE, NEGATION, PARTIAL, UNIVERSAL
from factbound.checking.wording import folded, term_set

NEAR_COPY = 0.7  # the share of the claim's words that stand in the same order in the source
_TOKEN = re.compile(r"[-−–]?\d[\d.,]*\d|[-−–]?\d|[^\W\d_]+(?:['’]t)?|[%;]")
_LISTED = re.compile(r"[\s,]*(?:and|or)?[\s,]*")

Token = re.Match[str]


def check_edits(claim: str, sentences: Sequence[str], derived: bool = False) -> list[Objection]:
    ours = list(_TOKEN.finditer(claim))
    wanted = term_set(claim)
    sentence = max(sentences, key=lambda text: len(wanted & term_set(text)), default="")
    theirs = list(_TOKEN.finditer(sentence[:3000]))
    said, was = ([folded(token[0]) for token in side] for side in (ours, theirs))
    if len(said) == len(was) and not derived and sum(map(str.__ne__, said, was)) <= 2 < len(said):
        edits = [([a], [b]) for a, b in zip(ours, theirs, strict=True) if folded(a[0]) != folded(b[0])]
    else:
        aligned = SequenceMatcher(None, said, was, autojunk=False)
        if not _in_order(aligned, len(ours)):
            return []
        steps = aligned.get_opcodes()
        # Words that the claim leaves out before or after its stretch of the source are no edit.
        inner = [
            step for number, step in enumerate(steps) if step[0] != "insert" or 0 < number < len(steps) - 1
        ]
        edits = [(ours[a:b], theirs[c:d]) for tag, a, b, c, d in inner if tag != "equal"]
    # "Rose by 2" for "rose to 7" is no wrong number, if the 2 was recomputed.
    if _reordered_list(edits, claim) or (derived and any(len(new) > 1 for new, _ in edits)):
        return []
    return [
        finding
        for new, old in edits
        if len(new) <= 2 and len(old) <= 2
        for finding in _judge(new, old, claim, sentence, edits)
    ]


def copies(claim: str, sentence: str) -> bool:
    said, was = ([folded(token) for token in _TOKEN.findall(text[:3000])] for text in (claim, sentence))
    return _in_order(SequenceMatcher(None, said, was, autojunk=False), len(said))


def _in_order(aligned: SequenceMatcher[str], count: int) -> bool:
    return sum(block.size for block in aligned.get_matching_blocks()) >= NEAR_COPY * count


def _reordered_list(edits: list[tuple[list[Token], list[Token]]], claim: str) -> bool:
    """ "A and B" for "B and A", or two clauses that changed places together with their numbers."""
    new, old = (sorted(folded(token[0]) for edit in edits for token in edit[side]) for side in (0, 1))
    if new != old or len(new) < 2:
        return False
    tokens = [token for edit in edits for token in edit[0]]
    return len(tokens) > 2 or bool(_LISTED.fullmatch(claim, tokens[0].end(), tokens[1].start()))


def _judge(
    new: list[Token], old: list[Token], claim: str, sentence: str, edits: Sequence[object]
) -> Iterator[Objection]:
    said, was = (" ".join(token[0] for token in side) for side in (new, old))
    ours, theirs = _quantity_at(new, claim), _quantity_at(old, sentence)
    if (
        ours
        and theirs
        and ours.kind == theirs.kind
        and not states(theirs, ours)
        and not (ours.spelt and ours.kind == "ordinal")
        # Unequal stretches may be aligned by chance, where the claim moved a number that the sentence has.
        and (len(new) == len(old) or not any(states(each, ours) for each in find_quantities(sentence)))
    ):
        yield Objection("number", f"the source says {theirs.text} here, not {ours.text}", True, True)
    elif said in MONTHS and was in MONTHS:
        yield Objection("date", f"the source says {was}, not {said}", True, True)
    elif (
        len(new) == len(old) == 1
        and _is_name(new[0])
        and _is_name(old[0])
        and (new[0].start() or old[0].start() or said in sentence)
    ):
        if said[:4] != was[:4] and not said.isupper() and not was.isupper():
            yield Objection("name", f"the source says {was} here, not {said}", contradicts=True)
    elif (
        len(edits) == 1
        and not (term_set(said) ^ term_set(was)) - {"never"}
        and bool(NEGATION.search(said)) != bool(NEGATION.search(was))
    ):
        yield Objection(
            "negation", f'the source says "{was}" here' if was else f'the source has no "{said}" here', True
        )
    elif (
        (hedge := HEDGE.search(was))
        and len(HEDGE.findall(claim)) < len(HEDGE.findall(sentence))
        and not re.search(r"\b(?:can|could|would|appears?)\b", said)
    ):
        yield Objection("hedge", f'the source hedges this ("{hedge[0]}"), and the claim doesn\'t')
    elif (partial := PARTIAL.search(was)) and UNIVERSAL.search(said):
        yield Objection("scope", f'the source says "{partial[0].lower()}", not "{said.lower()}"')


def _quantity_at(tokens: list[Token], text: str) -> Quantity | None:
    touched = (
        each
        for each in find_quantities(text)
        for token in tokens
        if each.start < token.end() and token.start() < each.end
    )
    return next(touched, None)


def _is_name(token: Token) -> bool:
    return token[0][0].isupper() and bool(term_set(token[0]))
