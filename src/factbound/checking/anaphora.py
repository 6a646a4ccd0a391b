"""Wording by which a sentence depends on its surroundings."""

import re


def _any_of(patterns: str) -> str:
    """Alternatives, written apart by semicolons."""
    return "(?:" + "|".join(" ".join(pattern.split()) for pattern in patterns.split(";")) + ")"


_PRONOUN = _any_of(r"""
    this; these; those; that; such; they; their; them; he; she; his; her; its; the former; the latter; thus;
    hence; therefore; consequently; as a result; dies\w*; daher; deshalb; er; sie; ce; cette; ces; cela; donc;
    est[aeo]s?; it(?! (?:is|was|turns|takes|seems|can be|may be) (?:\w+ ){0,2}(?:to|that)\b)""")
_CONNECTIVE = _any_of(r"""
    here; then; so; but; and; or; yet; however; instead; also; again; likewise; similarly; moreover; still;
    furthermore; nevertheless; nonetheless; otherwise; meanwhile; besides; another; others?; both; neither;
    either; each of; next; later; finally; eventually; now; indeed; even so; of course; conversely; note;
    after all; some (?:are|were); notice;
    (?:first|second|third)(?:ly)?(?=,); in (?:addition|contrast|fact|turn|short|other words);
    by (?:contrast|comparison|then|the way); for (?:example|instance|comparison);
    on the (?:other hand|contrary); the (?:same|other|result|answer|reason|rest|second|third);
    jedoch; aber; außerdem; dabei; cependant; mais; pero; sin embargo; además""")
_UNSPACED_PRONOUN = "这|那|此|它|其|该|他|她|因此|所以|これ|それ|その|この"
_UNSPACED_CONNECTIVE = "但|然而|不过|另|而|同样|例如|然后|最后|首先|注意|しかし|また"

_NEEDS_ANTECEDENT = rf"^\W*(?:\w+, )?(?:{_PRONOUN}\b|{_UNSPACED_PRONOUN})"
_LEANS = _any_of(rf"""
    ^\W*(?:{_CONNECTIVE}\b|{_UNSPACED_CONNECTIVE}); ^\(; , (?:then|too),; ^\w{{1,4}}[此该这];
    ^(?:\S+ ){{1,6}}?(?:this|these|those|such(?! as)|however|therefore|also|thus|instead|after all)\b;
    ^(?:\S+ ){{1,2}}?(?:they|them|their|it|its|he|she|his|her)\b""")
_EARLY_PRONOUN = (
    r"^(?:\S+ ){0,5}?\W?(?:its?|they|their|them|he|his|him|she|her|this|these|those|such|both)\b|^that\b"
)
_MAY_LEAN = r"\b(?:this|these|those|such an?|one such)\b|^[^,]*\b(?:its|their|them)\b"

_NUMBERED_PART = _any_of(r"""
    fig(?:ure|\.)?; table; chapter; section; appendix; example; equation; eq\.; listing; exercise; box; page;
    part; abbildung; tabelle; kapitel; tableau; chapitre; figura; tabla; capítulo""")
_PART = "(?:chapter|section|book|text|page|example|figure|table|list|tutorial|document|guide|howto)s?"
_TOLD = "(?:shown|described|discussed|listed|given|mentioned|noted|explained|introduced|seen?|defined)"
_WE = r"\b(?:we|you)(?:[’']ll|[’']ve| will| shall| have| had)?(?: already| just| now| soon| been)?"
_POINTS_ELSEWHERE = _any_of(rf"""
    \b{_NUMBERED_PART}s?\s*\(?(?:\d|(?-i:[A-Z])\b);
    \b(?:this|that|these|next|previous|preceding|last|following|later|earlier) (?:two |few )?{_PART}\b;
    \b(?:the|in|our) (?:figure|table|diagram|chapter|appendix)s?\b;
    \b{_TOLD} (?:above|below|earlier|later|here|next)\b;
    \b(?:discussed|described|explained|introduced) in (?-i:[A-Z]);
    \b(?:above|below)(?=[.,\x3b)]); \bthe (?:above|following)\b; \b(?:as|what) follows\b;
    {_WE} (?:saw|seen|discuss\w*|learned|mentioned|noted|introduced|return|turn|explore|examine|described)\b;
    {_WE} met\b;
    \b(?:we|you)(?:[’']ll| will| shall) (?:\w+ )?(?:see|say|learn|look|describe|consider)\b;
    \bwe (?:are (?:now )?ready|can (?:now )?begin|begin|start|have now|earlier|want to emphasi[sz]e)\b;
    ^we(?:[’']ll| will| shall)\b; ^here(?:[’']s| is) how\b; ^\[(?!\d);
    \b(?:{_PART}|description) (?:above|below)\b;
    \bin the (?-i:[A-Z])[\w ]{{1,40}} (?:section|chapter)\b; 这一?[章节](?!点|省|约);
    \blet(?:[’']s| us)\b; (?:^|[(\x3b,]\s*)see\b; \bclick\b; \bfor (?:more )?(?:details|information)\b;
    \b(?:recall|remember) that\b; ^(?:recall|remember|learn|watch|visit|check out|explore|try|start here)\b;
    \bthis (?:\w+ ){{0,2}}(?:video|animation|site|website|simulat\w+)\b; https?://;
    ^(?:changed|new|added|deprecated|removed) (?:in|since) version\b; ^(?:availability|source code|note):;
    [图表例]\s*\d; 第\s*[\d.]+\s*[节章]; 本[章节书]; 如下; 以下; 上述; 参[见阅考]""")

_VISUAL = "(?:figure|table|chart|diagram|image|picture|graph|photo(?:graph)?)s?"
_POINTS_AT_VISUAL = _any_of(rf"""
    \b(?:fig(?:ure|\.)?|table|chart)\s*\d;
    (?<!water )\b{_VISUAL} (?:below|above|here)\b(?! (?:[\d$€£]|(?:the|an?|this|that|its)\b));
    \b(?:following|accompanying) {_VISUAL};
    \b(?:shown|illustrated|plotted|pictured) (?:below|above|in the {_VISUAL}); [下上][图表]; 如图""")


def needs_antecedent(text: str) -> bool:
    """Whether a sentence would say something else after another one. "However" is merely awkward."""
    return _has(_NEEDS_ANTECEDENT, text)


def leans_on_previous(text: str) -> bool:
    """Whether a sentence cannot open a paragraph, as "This means…" and "However…" cannot."""
    return needs_antecedent(text) or _has(_LEANS, text)


def leans_back(text: str) -> bool:
    """Whether a sentence has a pronoun early on, which the sentence before may explain."""
    return _has(_EARLY_PRONOUN, text)


def may_lean_on_previous(text: str) -> bool:
    return _has(_MAY_LEAN, text)


def points_elsewhere(text: str) -> bool:
    """Whether a sentence speaks of its own document, as "see Figure 3" does."""
    return _has(_POINTS_ELSEWHERE, text)


def points_at_visual(text: str) -> bool:
    """Whether a writer's sentence would dangle if a figure were dropped, moved or renumbered."""
    return _has(_POINTS_AT_VISUAL, text)


def _has(pattern: str, text: str) -> bool:
    return bool(re.search(pattern, " ".join(text.split()), re.IGNORECASE))
