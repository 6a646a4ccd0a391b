"""Planted errors must be refused, and faithful rewordings passed."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from benchmarks.verifier import planting, textbook, working
from benchmarks.verifier.planting import OTHER_ERRORS, WRONG_NUMBERS, Planted
from factbound.checking import Checker, Judgement, Statement
from factbound.checking.claims import ClaimCheck
from factbound.checking.context import DocumentSet
from factbound.checking.evidence import SpanIndex

EACH = 25
TABLE_PAIRS = 20
EACH_WORKED = 10


def measure(checker: Checker, seed: int, table: str, show: bool) -> dict[str, Any]:
    """`table` names the rewordings. As in a report, the checker may search the whole cited page."""
    rewordings = textbook.rewordings(table)
    tabled = list(planting.table_claims(TABLE_PAIRS, seed))
    worked = list(working.worked_claims(EACH_WORKED, seed))
    groups: dict[str, Iterable[Planted]] = {
        "wrong_numbers": [
            *planting.plant(WRONG_NUMBERS, EACH, seed),
            *planting.plant_in_rewordings(WRONG_NUMBERS, rewordings, seed),
            *(planted for true, planted in (*tabled, *worked) if not true),
        ],
        "other_errors": [
            *planting.plant(OTHER_ERRORS, EACH, seed),
            *planting.plant_in_rewordings(OTHER_ERRORS, rewordings, seed),
            *planting.wrong_sources(EACH, seed),
            *planting.denied(EACH, seed),
        ],
        "rewordings": [
            Planted("rewording", Statement(text, (span,)), textbook.pages()[span.source])
            for span, text in rewordings.items()
        ],
        "true_table_claims": [planted for true, planted in tabled if true],
    }
    figures: dict[str, Any] = {}
    for name, claims in groups.items():
        true = name in ("rewordings", "true_table_claims")
        right = defaultdict(list)
        for planted in claims:
            judgement = asyncio.run(_judge(checker, planted))
            right[planted.kind].append(
                judgement.verdict == "supported" if true else judgement.verdict.refused
            )
            if show and not right[planted.kind][-1]:
                print(f"{planted.kind}: {planted.statement.text}")
                print(*planted.statement.premises, *(span.text for span in planted.statement.cited))
                print(f"  {judgement.verdict} {judgement.score:.2f}: {judgement.reason}")
        every = [each for kind in right.values() for each in kind]
        figures[f"{name}_{'passed' if true else 'refused'}"] = round(100 * sum(every) / len(every), 1)
        figures[f"{name}_count"] = len(every)
        figures[f"{name}_missed"] = {
            kind: f"{hits.count(False)}/{len(hits)}" for kind, hits in right.items() if not all(hits)
        }
    return figures | _by_rules_alone(worked, show)


def _by_rules_alone(worked: list[tuple[bool, Planted]], show: bool) -> dict[str, float]:
    """What no judge can undo: a wrong value that is ruled out, and a true one that is."""
    right = defaultdict(list)
    for true, planted in worked:
        check = ClaimCheck(planted.statement, DocumentSet({}), SpanIndex())
        right[true].append(true != bool(check.novelty))
        if show and not right[true][-1]:
            print(true, planted.statement.text, planted.statement.premises, check.novelty)
    names = {True: "true_worked_values_recomputed", False: "wrong_worked_values_ruled_out"}
    return {names[true]: round(100 * sum(hits) / len(hits), 1) for true, hits in right.items()}


async def _judge(checker: Checker, planted: Planted) -> Judgement:
    document = planted.document
    return (await checker.check([planted.statement], {document.source.id: document}, pool=document.spans()))[
        0
    ]
