"""A scripted model that plays every role of a report. It tests logic, and says nothing of quality.

    with ChatServer(play) as server: ...

`role_of(request)` names the role, so that a test can take one over and leave the rest to `play`.
"""

import re

from tests.support.judge import is_judging, rule

ROLES = {
    frozenset({"logo", "highest", "driest_month"}): "eyesight",
    frozenset({"shows", "unclear", "facts", "box"}): "read_picture",
    frozenset({"pictures"}): "select_pictures",
}
OPENINGS = {
    "A search for the user's": "rephrase",
    "You plan a research": "plan",
    "You mend the plan": "mend_plan",
    "You plan a short": "plan_briefly",
    "You review the plan": "review",
    "You gather the evidence": "research",
    "Choose the evidence": "research_briefly",
    "You see all the evidence": "synthesis",
    "You write one section": "write",
    "Write one section": "write_briefly",
    "You review and edit": "revise",
    "The sections of a research": "conclude",
    "Answer the question in 2": "conclude_briefly",
}


def role_of(request):
    if is_judging(request):
        return "judge"
    by_opening = (role for opening, role in OPENINGS.items() if request.text.startswith(opening))
    return next(by_opening, None) or ROLES.get(frozenset(request.keys), "other")


def sentences_in(request, letter="s"):
    """The handle and text of each whole sentence that the prompt shows."""
    found = re.findall(rf"\[({letter}\d+)(?: copied)?\] ([^\[\n|]{{25,}}?[.。])(?= \[|\n|$)", request.text)
    return list(dict(found).items())


def play(request):
    role = role_of(request)
    reply = (
        _REPLIES[role](request) if role in _REPLIES else _least(request.schema or {}, request.schema or {})
    )
    return as_answer(request, reply)


def as_answer(request, reply):
    """A tool loop's final answer is wrapped while tools are still on offer."""
    return {"step": {"answer": reply}} if request.keys == {"step"} else reply


def _topics(request):
    """A title and a query for each place that the first searches found."""
    places = re.findall(r"^# (.+) \(d\d+[^()]*\)\n(?:Caption: )?\[s\d+\] ([^\[\n]+)", request.text, re.M)
    return list(
        {place.rpartition(" > ")[2].partition(" (")[0][:80]: text[:150] for place, text in places}.items()
    )


def _plan(request):
    sections = [{"title": title, "goal": query, "queries": [query]} for title, query in _topics(request)[:6]]
    return {"title": "A plan", "overview": "One section a topic.", "sections": sections}


def _synthesis(request):
    numbers = re.findall(r"^=== Section (\d+)", request.text, re.M)
    sections = [{"section": int(number), "score": 5} for number in numbers]
    return {"sections": sections, "thesis": "The evidence answers the question."}


def _ending(request):
    answer = marked(sentences_in(request, "c")[:2])
    return {
        "coverage": [{"asked": 1, "answered_by": "c1"}],
        "conclusion": in_paragraphs(answer[1:]),
        "title": "What was found",
        "answer": answer,
    }


def _facts(request, count, letter="s"):
    return [{"cites": [name], "text": text} for name, text in sentences_in(request, letter)[:count]]


def marked(sentences):
    """Pairs of a handle and a text, as a writer cites them."""
    return [f"{text} [{name}]" for name, text in sentences]


def in_paragraphs(sentences, size=3):
    return "\n\n".join(" ".join(sentences[start : start + size]) for start in range(0, len(sentences), size))


def first_sentence(written):
    """The text and the mark of a written reply's first sentence."""
    return re.match(r"(.*?) (\[s\d+\])", written).groups()


def offered_pictures(request):
    """For each section, the numbers of the pictures that may be chosen for it."""
    lists = re.findall(r"^Choose among: (.*)", request.text, re.M)
    return [[int(number) for number in re.findall(r"\d+", each)] for each in lists]


def _select(request):
    offered = enumerate(offered_pictures(request), 1)
    return {"pictures": [{"picture": own[0], "section": number} for number, own in offered if own]}


_REPLIES = {
    "judge": rule,
    "plan": _plan,
    "plan_briefly": lambda r: {"sections": [{"title": t, "query": q} for t, q in _topics(r)[:4]]},
    "research": lambda r: {"findings": [name for name, _ in sentences_in(r)[:8]]},
    "research_briefly": lambda r: {"cites": [name for name, _ in sentences_in(r)[:8]]},
    "synthesis": _synthesis,
    "write": lambda r: in_paragraphs(marked(sentences_in(r)[:9])) or "Little is known. [s1]",
    "write_briefly": lambda r: {"picture": "P1", "sentences": _facts(r, 6)},
    "conclude": _ending,
    "conclude_briefly": lambda r: {"sentences": _facts(r, 2, "c")},
    "review": lambda r: {"weaknesses": [], "score": 5},
    "revise": lambda r: {"score": 5},
    "select_pictures": _select,
}


def _least(schema, root):
    """The emptiest value that a schema allows: no edits, no facts, the first choice."""
    if "$ref" in schema:
        return _least(root["$defs"][schema["$ref"].rpartition("/")[2]], root)
    if "anyOf" in schema:
        return _least(schema["anyOf"][0], root)
    if "enum" in schema:
        return schema["enum"][0]
    if "properties" in schema:
        return {name: _least(inner, root) for name, inner in schema["properties"].items()}
    return {"array": [], "string": "", "boolean": False}.get(schema.get("type"), 0)
