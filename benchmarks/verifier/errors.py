"""Planted errors must be refused, and faithful rewordings passed."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from benchmarks.verifier import planting, textbook
from benchmarks.verifier.planting import OTHER_ERRORS, WRONG_NUMBERS, Planted
from factbound.checking import Checker, Judgement, Statement

EACH = 25
TABLE_PAIRS = 20


def measure(checker: Checker, seed: int, table: str, show: bool) -> dict[str, Any]:
    """`table` names the rewordings. As in a report, the checker may search the whole cited page."""
    rewordings = textbook.rewordings(table)
    tabled = list(planting.table_claims(TABLE_PAIRS, seed))
    groups: dict[str, Iterable[Planted]] = {
        "wrong_numbers": [
            *planting.plant(WRONG_NUMBERS, EACH, seed),
            *planting.plant_in_rewordings(WRONG_NUMBERS, rewordings, seed),
            *(planted for true, planted in tabled if not true),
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
                print(f"{planted.kind}: {planted.statement.text}\n  cited: {planted.statement.cited[0].text}")
                print(f"  {judgement.verdict} {judgement.score:.2f}: {judgement.reason}")
        every = [each for kind in right.values() for each in kind]
        figures[f"{name}_{'passed' if true else 'refused'}"] = round(100 * sum(every) / len(every), 1)
        figures[f"{name}_count"] = len(every)
        figures[f"{name}_missed"] = {
            kind: f"{hits.count(False)}/{len(hits)}" for kind, hits in right.items() if not all(hits)
        }
    return figures


async def _judge(checker: Checker, planted: Planted) -> Judgement:
    document = planted.document
    return (await checker.check([planted.statement], {document.source.id: document}, pool=document.spans()))[
        0
    ]
