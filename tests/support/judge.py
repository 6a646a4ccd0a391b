"""A scripted judge for `tests.support.chat_server`. It tests logic, and says nothing of quality."""

import re

from factbound.checking.judge import ADDITIONS, EXAMINATION

KNOWN = {question.claim: true for question, true in EXAMINATION.items()}


def is_judging(request):
    return "<claims>" in request.text and "rulings" in request.text


def claims_of(request):
    """Each claim's number, text and passage numbers."""
    listed = request.text.rpartition("<claims>")[2]
    found = re.findall(
        r"^(\d+)\. (?:\(inference\) |\(heading\) )?(.*) \[([\d, ]*)\](?: \(note: .*)?$", listed, re.M
    )
    return [(int(number), text, [int(n) for n in re.findall(r"\d+", cited)]) for number, text, cited in found]


def rule(request, verdict=lambda claim: "yes", *, capable=True):
    """The reply of a judge that gives `verdict(claim)`. A capable one also gets the known questions right."""
    rulings = []
    for number, claim, passages in claims_of(request):
        said = verdict(claim)
        if capable and (claim in KNOWN or claim.rstrip(".").endswith(ADDITIONS)):
            said = "yes" if KNOWN.get(claim) else "no"
        why = "" if said == "yes" else ": the passage doesn't say so"
        rulings.append(f"{number} {said} {','.join(map(str, passages))}{why}")
    return {"rulings": rulings}
