"""Whether the source itself asserts the words that a claim shares with it."""

import re
from collections.abc import Iterator, Sequence

from factbound.checking.numerals import CARDINALS
from factbound.checking.rules.findings import Objection
from factbound.checking.wording import folded, length, shortened, term_set, vocabulary, words

NEGATION = re.compile(
    r"\b(?:not(?! only| just| merely| until)|no(?! (?:more|less|fewer) than|\.| doubt| matter)|never|none"
    r"|neither|nor|cannot|nothing|nobody)\b|n['’]t\b",
    re.IGNORECASE,
)
_NEGATIVE = vocabulary(
    "without, lack\\w*, fail\\w*, absen\\w+, unable, refus\\w+, den(?:y|ie[sd]), hardly, rarely, seldom, "
    "little, few, free, rather than, instead, too, only, yet to, ceased?, stopp?\\w*, prevent\\w*, "
    "rul\\w+ out, \\w+less, un(?!der|iver|it|til)\\w{4,}, non-?\\w+, "
    "in(?:visible|capable|sufficient|correct|active|accurate|complete), "
    "i(?:mpossible|rregular|ndependent\\w*), beyond, differ\\w*, exclud\\w+, except, avoid\\w*, escapes?, "
    "false, myth"
)
HEDGE = vocabulary(
    "(?-i:may), might, could, possibl[ey], perhaps, probabl[ey], (?:un)?likely, maybe, suggest\\w*, "
    "appears? to, appeared to, seem\\w*, (?:is|are|was|were) (?:thought|believed|expected|suspected), "
    "apparently, presumably, potentially, allegedly, reportedly, hypothesi[sz]ed?, speculat\\w+"
)
_SOFTENED = vocabulary(
    "can, would, appears?, think\\w*, thought, believ\\w+, suspect\\w*, expect\\w*, estimat\\w+, possib\\w+, "
    "potential, chance, risk, indicat\\w+, hint\\w*, points? to, evidence, able, unable, tends?, propos\\w+, "
    "predict\\w*, plausibl[ey], conceivabl[ey], if, whether, theory, hypothes\\w+, allow\\w*, enabl\\w+"
)
_SAYING = (
    "claim(?:s|ed)?|argue[sd]?|allege[sd]?|assert(?:s|ed)?|insist(?:s|ed)?|contend(?:s|ed)?|maintain(?:s"
    "|ed)? that|believe[sd]?|thought|thinks?|say|says|said|assume[sd]?|suppose[sd]?|propose[sd]? that"
    "|predict(?:s|ed) that|fear(?:s|ed)? that|hope[sd]? that|wrote that|rumou?r(?:s|ed)? that|(?:belief"
    "|idea|notion|theory|view) that"
)
_ATTRIBUTION = re.compile(
    rf"(?<!\b[Ww]e )(?<!\bto )\b(?:{_SAYING}|[Aa]ccording to [^,]+,)(?!\w| (?:of|about|in|to)\b)"
)
_NEUTRAL = vocabulary("says, said, wrote, according to")
_TRAILING_ATTRIBUTION = re.compile(rf",[\"”]? (?:according to\b|(?:[\w.'’]+ ){{0,4}}(?:{_SAYING})\b)[^,]*$")
CREDITED = vocabulary(
    f"{_SAYING}, according to, report\\w*, stat(?:e[sd]|ing), view, held, holds, consider\\w*, regard\\w*, "
    f"told, "
    "propos\\w+, predict\\w*, describ\\w+, announc\\w+, belief, claim\\w*, in the words of, reject\\w+, "
    "allegation, promis\\w+, vow\\w*, warn\\w*, (?:took|takes?|saw|seen?)(?: \\w+){0,4} as"
)
DENIAL = vocabulary(
    "myths?, misconceptions?, hoax, (?:un|not )true, false(?:ly)?, wrong(?:ly)?, incorrect(?:ly)?, "
    "mistaken(?:ly)?, erroneous(?:ly)?, den(?:y|ie[sd]), debunked, disprove[dn], refuted, discredited, "
    "retracted, unfounded, baseless, no (?:\\w+ )?(?:evidence|proof|sign), not the case, "
    "doubts?(?= that| whether), nonsense"
)
_POINTS_BACK = re.compile(
    r"\W*(?:(?:but|however|yet|in fact|of course),? )?(?:(?:this|that|these|such an?)(?: (?:claim|idea"
    r"|belief|statement|story|view|notion|theory|assertion|rumou?r|report|figure)s?)?|it"
    r"|they),? (?:\w+,? ){0,2}?(?:is|was|are|were|has|have|turn\w+ out|proved)\b(?: \w+){0,4}? ",
    re.IGNORECASE,
)
_SUPPOSITION = re.compile(r"\b(?:if|whether|suppose|imagine|unless)\b", re.IGNORECASE)
_CONDITION = vocabulary("when, should, unless, suppose, imagine, provided")
_CLAUSE_END = re.compile(r"[;:—()]|, |\b(?:but|although|though|whereas|while|because|however|which|and)\b")
_THOUGHT_END = re.compile(r"[;—]|\b(?:but|although|though|whereas|however|yet)\b")
SCOPE_WORDS = 3


def withdrawn(before: str, after: str) -> str | None:
    """The neighbouring sentence that takes back the one between them, if either does."""
    back, denial = _POINTS_BACK.match(after), DENIAL.search(after)
    if back and denial and denial.start() <= back.end() + 24 and " that " not in after[denial.end() :][:8]:
        return after
    return before if before.endswith(":") and DENIAL.search(before) else None


def check_stance(claim: str, sentences: Sequence[str]) -> list[Objection]:
    """`sentences` are those that the claim's words come from."""
    wanted = term_set(claim)
    findings = [*_negations(claim, sentences)]
    for sentence in sentences:
        # What another sentence states outright needs no support from this one.
        plain = frozenset().union(
            *(term_set(other) for other in sentences if other != sentence and _is_plain(other))
        )
        findings += _frames(claim, wanted, wanted - plain, sentence)
    return list(dict.fromkeys(findings))


def _is_plain(sentence: str) -> bool:
    return (
        not any(cue.search(sentence) for cue in (HEDGE, _ATTRIBUTION, DENIAL, _SUPPOSITION))
        and "?" not in sentence
    )


def _frames(claim: str, wanted: frozenset[str], needed: frozenset[str], sentence: str) -> Iterator[Objection]:
    def borrowed(text: str, share: float) -> bool:
        scope = term_set(text)
        if len(wanted & term_set(sentence.replace(text, " ")) - scope) >= max(len(wanted & scope), 2):
            return False  # it rests as much on the rest of the sentence
        return bool(needed & scope) and len(wanted & scope) >= max(share * min(len(wanted), len(scope)), 1.5)

    def scope(cue: re.Match[str], end: re.Pattern[str]) -> str:
        return end.split(sentence[cue.end() :].lstrip(" ,:"), maxsplit=1)[0]

    def kept(inner: str, *cues: re.Pattern[str]) -> bool:
        """Whether the claim has such a cue of its own, apart from those in the words that it borrowed."""
        return any(len(cue.findall(claim)) > len(cue.findall(inner)) for cue in cues)

    doubts = (CREDITED, HEDGE, _SOFTENED)
    for cue in DENIAL.finditer(sentence):
        subject = re.search(r"\bthat\b(.*)", sentence[: cue.start()])
        for inner in (scope(cue, _THOUGHT_END), subject[1] if subject else ""):
            if borrowed(inner, 0.6) and not kept(inner, NEGATION, _NEGATIVE, DENIAL, CREDITED):
                yield Objection("negation", f'the source rejects this ("{cue[0]}")', contradicts=True)
    for cue in _ATTRIBUTION.finditer(sentence):
        if borrowed(inner := scope(cue, _THOUGHT_END), 0.6) and not kept(inner, *doubts):
            said = shortened(" ".join(sentence[: cue.end()].split()[-6:]))
            yield Objection(
                "attribution",
                f'the source only attributes this ("{said}"): say whose view it is',
                faint=bool(_NEUTRAL.search(cue[0])),
            )
    tail = _TRAILING_ATTRIBUTION.search(sentence)
    if tail and borrowed(inner := sentence[: tail.start()], 0.6) and not kept(inner, *doubts):
        yield Objection(
            "attribution",
            f'the source only attributes this ("{shortened(tail[0][2:], 60)}")',
            faint=bool(_NEUTRAL.search(tail[0])),
        )
    unsure = kept("", *doubts)
    for cue in HEDGE.finditer(sentence) if not unsure else ():
        governed = _leading_terms(scope(cue, _CLAUSE_END))
        unable = cue[0].lower() == "could" and NEGATION.search(sentence[cue.end() :][:5])
        if needed & governed and len(wanted & governed) > len(governed) / 2 and not unable:
            yield Objection("hedge", f'the source hedges this ("{cue[0]}"), and the claim doesn\'t')
    for cue in _SUPPOSITION.finditer(sentence) if not unsure and not _CONDITION.search(claim) else ():
        if len(wanted & term_set(scope(cue, _CLAUSE_END))) >= 0.7 * len(wanted) > 0:
            yield Objection("hedge", f'the source only supposes this ("{cue[0]}")')
    if sentence.endswith("?") and not unsure and len(needed & term_set(sentence)) >= 0.7 * len(wanted) > 0:
        yield Objection("hedge", "the source only asks this")


def _negations(claim: str, sentences: Sequence[str]) -> Iterator[Objection]:
    evidence = " ".join(sentences)
    wanted = term_set(claim)
    sentences = [
        sentence
        for sentence in sentences
        if 2 * len(wanted & term_set(sentence)) > min(len(wanted), len(term_set(sentence)))
    ]
    for sentence in sentences:
        if denied := _one_sided(sentence, claim, evidence):
            yield Objection("negation", f'the source says "{denied}"', contradicts=True)
    closest = max(sentences, key=lambda sentence: len(term_set(sentence) & term_set(claim)), default="")
    if closest and (denied := _one_sided(claim, closest, claim)):
        yield Objection("negation", f'the source doesn\'t say "{denied}"', contradicts=True)


def _one_sided(denying: str, other: str, whole: str) -> str | None:
    """The phrase that `denying` negates and `other` affirms."""
    for cue in NEGATION.finditer(denying):
        phrase = _CLAUSE_END.split(denying[cue.end() :], maxsplit=1)[0]
        governed = _leading_terms(phrase)
        shared = governed & term_set(other)
        affirmed = term_set(whole.replace(phrase, " ", 1))
        head = next((word.term for word in words(phrase) if word.term and not word.lower.endswith("ly")), "")
        if head not in shared or len(shared) <= len(governed) / 2 or shared <= affirmed:
            continue
        if len(NEGATION.findall(other)) >= len(NEGATION.findall(denying)):
            continue
        # The other side may deny it in other words, such as "lacks".
        cues = [found[0].lower() for found in _NEGATIVE.finditer(other)]
        if not any(word not in denying.lower() for word in cues):
            start = denying.rfind(" ", 0, cue.start()) + 1
            return shortened(denying[start : cue.end()] + phrase, 80).rstrip(". ")
    return None


def _leading_terms(phrase: str) -> frozenset[str]:
    return frozenset([word.term for word in words(phrase) if word.term][:SCOPE_WORDS])


_COUNT = "|".join(CARDINALS)  # "all three" counts what was named, and generalises nothing
UNIVERSAL = vocabulary(
    f"(?<!at )(?<!in )(?<!after )all(?! (?:{_COUNT})\\b), every\\w*, always, entirely, completely, invariably"
)
_WHOLE = vocabulary(
    "all, every\\w*, each, any\\w*, always, entire\\w*, complete\\w*, whole, both, total\\w*, never"
)
PARTIAL = vocabulary(
    "some, many, most(?:ly)?, several, few, often, usually, sometimes, generally, partly, largely"
)
_CAUSES = vocabulary(
    "caus(?:ed|ing), (?<!\\ba )(?<!the )(?<!single )(?<!one )(?<!main )(?<!both )causes?(?! of| for), "
    "(?:led|leads?|leading) to, result(?:s|ed|ing)? (?:in|from), "
    "trigger(?:s|ed)?, because of, due to(?! be), owing to, as a result of, brought about, responsible for, "
    "to blame"
)
_EXPLAINS = vocabulary(
    "caus\\w+, because, since, so, thus, hence, therefore, consequen\\w+, result\\w*, due, owing, thanks, "
    "why, reasons?, lead\\w*, led, trigger\\w*, dr[io]ve\\w*, produc\\w+, creat\\w+, mak(?:es?|ing), made, "
    "effects?, responsible, blame\\w*, bring\\w*, brought, forc\\w+, induc\\w+, explain\\w*, attribut\\w+, "
    "contribut\\w+, prompt\\w*, spark\\w*, stem\\w*, aris\\w+, g[ai]ve\\w* rise, allow\\w*, enabl\\w+, "
    "prevent\\w*, generat\\w+, keep\\w*, kept, leav\\w+, left, depend\\w*, account\\w* for, by \\w+ing, "
    "\\w+ed by"
)


def check_scope(claim: str, evidence: str) -> list[Objection]:
    universal, partial = UNIVERSAL.search(claim), PARTIAL.findall(evidence)
    dropped = [word for word in partial if word.lower() not in claim.lower().split()]
    if universal and dropped and len(_WHOLE.findall(claim)) > len(_WHOLE.findall(evidence)):
        return [Objection("scope", f'the source says "{dropped[0].lower()}", not "{universal[0].lower()}"')]
    return []


def check_cause(claim: str, evidence: str) -> list[Objection]:
    if (cause := _CAUSES.search(claim)) and not _EXPLAINS.search(evidence):
        return [Objection("cause", f'"{cause[0]}" states a cause, and its evidence states none', faint=True)]
    return []


def links_cause(claim: str, premises: Sequence[str]) -> bool:
    """Whether one premise speaks of both cause and effect, or two link them through a third thing."""
    sides = [_things(side) for side in _CAUSES.split(claim, maxsplit=1)]
    before, after = sides[0] - sides[-1], sides[-1] - sides[0]
    given = list(map(_things, premises))
    return any(
        first is second or first & second - before - after
        for first in given
        for second in given
        if first & before and second & after
    )


def _things(text: str) -> frozenset[str]:
    return frozenset(filter(str.isalpha, term_set(text)))


QUOTED_WORDS = 3  # fewer are a term or a nickname
_QUOTED = re.compile(
    r"[\"“„«「]([^\"“”„«»「」]+)[\"”“»」]|(?<!\w)['‘]((?:[^'‘’]|(?<=\w)['’](?=\w))+)['’](?!\w)"
)
_OMISSION = re.compile(r"\.\s?\.\s?\.|…|\[[^\]]*\]")


def check_quotes(claim: str, evidence: str) -> list[Objection]:
    source = _letters(evidence)
    findings = []
    for found in _QUOTED.finditer(claim):
        quote, place = found[1] or found[2], 0
        for piece in _OMISSION.split(quote) if length(quote) >= QUOTED_WORDS else ():
            if (place := source.find(_letters(piece), place)) < 0:
                reason = f'the source doesn\'t have the quoted words "{shortened(quote, 80)}"'
                title = 2 * sum(word[0].isupper() for word in quote.split()) > len(quote.split())
                findings.append(Objection("quotation", reason, binding=not title, faint=title))
                break
    return findings


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", folded(text))
