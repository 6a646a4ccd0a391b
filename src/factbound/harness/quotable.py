"""Which sentences can be lifted out of their source and still be understood."""

import re
from collections.abc import Iterator, Sequence

from factbound.core.documents import Document, Paragraph, Span
from factbound.models.prompts import count_tokens

MIN_TOKENS, SHORT_TOKENS, MAX_TOKENS = 6, 22, 130


def _any_of(words: str) -> str:
    """Alternatives, written apart by commas."""
    return "(?:" + "|".join(" ".join(word.split()) for word in words.split(",")) + ")"


_PRONOUNS = _any_of(
    """this, these, those, that, such, they, their, them, he, she, his, her, its, the former, the latter,
    thus, hence, therefore, consequently, as a result, dies\\w*, daher, deshalb, er, sie, ce, cette, ces, cela,
    donc, est[aeo]s?, it(?! (?:is|was|turns|takes|seems|can be|may be) (?:\\w+ )(?:\\w+ )?(?:to|that)\\b)"""
)
_CONNECTIVES = _any_of(
    """here, then, so, but, and, or, yet, however, instead, also, again, likewise, similarly, moreover,
    furthermore, nevertheless, nonetheless, otherwise, meanwhile, still, besides, another, others?, both,
    neither, either, each of, next, later, finally, eventually, now, indeed, even so, of course, conversely,
    first(?=\\W\\s), second(?:ly)?(?=\\W\\s), third(?:ly)?(?=\\W\\s), in (?:addition|contrast|fact|turn|short),
    in other words, by (?:contrast|comparison|then|the way), for (?:example|instance|comparison), note,
    notice, on the (?:other hand|contrary), the (?:same|other|result|answer|reason|rest|second|third),
    jedoch, aber, außerdem, dabei, cependant, mais, pero, sin embargo, además"""
)
_UNSPACED_PRONOUNS = "这|那|此|它|其|该|他|她|因此|所以|これ|それ|その|この"
_UNSPACED_CONNECTIVES = "但|然而|不过|另|而|同样|例如|然后|最后|首先|しかし|また"

_NEEDS_ANTECEDENT = re.compile(rf"\W*(?:\w+,\s+)?(?:{_PRONOUNS}\b|{_UNSPACED_PRONOUNS})", re.I)
_OPENS_WITH_CONNECTIVE = re.compile(rf"\W*(?:{_CONNECTIVES}\b|{_UNSPACED_CONNECTIVES})", re.I)
_POINTS_BACK = re.compile(
    r"^(?:\S+\s+){1,6}?(?:this|these|those|such(?!\s+as)|however|therefore|also|thus|instead|after\sall)\b"
    r"|^\(|, (?:then|too),|^(?:\S+\s+){1,2}?(?:they|them|their|it|its|he|she|his|her)\b",
    re.I,
)
_POINTS_ELSEWHERE = re.compile(
    r"""\b(?:fig(?:ure|\.)?|table|chapter|section|appendix|example|equation|eq\.|listing|exercise|box|page|part
          |abbildung|tabelle|kapitel|tableau|chapitre|figura|tabla|capítulo)s?\s*\(?(?:\d|(?-i:[A-Z])\b)
      |\b(?:this|next|previous|preceding|last|following|later|earlier|these|that)\s+(?:two\ |few\ )?
          (?:chapter|section|book|text|page|module|example|figure|table|tutorial|document|guide|howto)s?\b
      |\b(?:the|in|our)\s+(?:figure|table|diagram|chapter|appendix)s?\b
      |\b(?:shown|described|discussed|listed|given|mentioned|noted|explained|seen?|defined)\s+(?:above|below|earlier|later|here|next)
      |\b(?:above|below)(?=[.,;)])|\bthe\s+(?:above|following)\b|\bas\s+follows\b
      |\b(?:we|you)(?:’ll|'ll|’ve|'ve|\ will|\ shall|\ have|\ had)?\s+(?:already\ |just\ |now\ |soon\ )?
          (?:saw|seen|discuss\w*|learned|mentioned|noted|introduced|return|turn|explore|examine|described)\b
      |\b(?:we|you)(?:’ll|'ll|\ will|\ shall)\s+(?:\w+\ )?(?:see|learn|look|describe|consider)\b
      |\b(?:as\ )?(?:discussed|described|explained|introduced)\ in\ (?-i:[A-Z])
      |\blet(?:’s|'s|\ us)\b|(?:^|[(;,]\s*)see\b|\bclick\b|\bfor\ (?:more\ )?(?:details|information)\b
      |\b(?:recall|remember)\ that\b|\bwhat\ follows\b|\bthis\ list\b|\bwe\ (?:have\ now|earlier)\b
      |^(?:recall|remember|learn|watch|visit|check\ out|explore|try)\b|\bwe\ (?:are\ (?:now\ )?ready|can\ (?:now\ )?begin|begin|start)\b
      |\bwe(?:’ve|\ have)\ been\ discussing\b|^we\ (?:want|note)\b
      |\bthis\ (?:\w+\ ){0,2}(?:video|animation|site|website|simulat\w+)\b
      |^(?:changed|new|added|deprecated|removed)\ (?:in|since)\ version\b|^(?:availability|source\ code):
      |^(?:start\ here|note:)
      |https?://|[图表例]\s*\d|第\s*[\d.]+\s*[节章]|本[章节书]|如下|以下|上述|参[见阅考]""",
    re.I | re.X,
)
_MAY_POINT_BACK = re.compile(r"\b(?:this|these|those|such an?|one such)\b|^[^,]*\b(?:its|their)\b", re.I)
_ADDRESSES_READER = re.compile(r"\b(?:[Ww]e|[Yy]ou|us)\b")
_WHOLE_SENTENCE = re.compile(r"[.!。！।۔][\"'”’»)）\]]*\s*(?:\[\d+\])*$")


def leans_on_previous(text: str) -> bool:
    """Whether a sentence needs the one before it, as "This means…" does."""
    return bool(needs_antecedent(text) or _OPENS_WITH_CONNECTIVE.match(text) or _POINTS_BACK.match(text))


def points_elsewhere(text: str) -> bool:
    """Whether a sentence speaks of its own document, as "see Figure 3" does."""
    return bool(_POINTS_ELSEWHERE.search(text))


def is_quotable(span: Span) -> bool:
    text = span.text
    return (
        span.kind != "cell"
        and MIN_TOKENS <= count_tokens(text) <= MAX_TOKENS
        and bool(_WHOLE_SENTENCE.search(text))
        and text.count("(") == text.count(")")
        and text.count("“") == text.count("”")
        and not points_elsewhere(text)
    )


def is_signature(heading: str) -> bool:
    """Whether a heading is the name of a function or an option, as in a reference manual."""
    return bool(
        re.search(r"\w[(\[_=]|\w\.[a-z_]\w|^-|^[a-z_]+$|^\S*[a-z][A-Z]\S*$|^(?:class|exception) ", heading)
    )


def readability(run: Sequence[Span], document: Document) -> float:
    """From 0 to 1: how well a run is likely to read apart from its source."""
    first = run[0]
    block = document.blocks[first.block]
    factor = 0.7 if isinstance(block, Paragraph) and block.style == "list_item" else 1.0
    if first.headings and is_signature(first.headings[-1]):
        factor *= 0.65  # "Return the result" is about a name that the quotation leaves behind.
    if len(run) == 1:
        factor *= 0.85 if count_tokens(first.text) > SHORT_TOKENS or first.place == 0 else 0.6
    if first.place and _MAY_POINT_BACK.search(first.text):
        factor *= 0.7
    return factor * (0.9 if _ADDRESSES_READER.search(first.text) else 1)


def quotable_runs(document: Document, block: int, longest: int) -> Iterator[tuple[Span, ...]]:
    """The unbroken runs of a paragraph's sentences that start on their own feet."""
    paragraph = document.blocks[block]
    if not isinstance(paragraph, Paragraph) or paragraph.furniture or paragraph.style in ("code", "formula"):
        return
    run: list[Span] = []
    for span in document.spans_of(block):
        quotable, leans = is_quotable(span), leans_on_previous(span.text)
        if run and (not quotable or (len(run) >= longest and not leans)):
            yield tuple(run)
            run = []
        if quotable and (
            run or not (leans or (span.text.split()[0].islower() and span.text.split()[0].isalpha()))
        ):
            run.append(span)
    if run:
        yield tuple(run)


_POINTS_AT_VISUAL = re.compile(
    r"\b(?:fig(?:ure|\.)?|table|chart)\s*\d"
    r"|\b(?:figure|table|chart|diagram|image|picture|graph|photo(?:graph)?)s?\s+(?:below|above|here)\b"
    r"|\b(?:following|accompanying)\s+(?:figure|table|chart|diagram|image|picture|graph)"
    r"|\b(?:shown|illustrated|plotted|pictured)\s+(?:below|above|in\s+the\s+(?:figure|table|chart|diagram))"
    r"|[下上][图表]|如图|[图表]\s*\d",
    re.I,
)


def points_at_visual(text: str) -> bool:
    """Whether a writer's sentence would dangle if a figure were dropped, moved or renumbered."""
    return bool(_POINTS_AT_VISUAL.search(text))


def needs_antecedent(text: str) -> bool:
    """Whether a sentence would say something else after another one. "However" is merely awkward."""
    return bool(_NEEDS_ANTECEDENT.match(text))
