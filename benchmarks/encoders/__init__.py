"""The local encoders: their speed beside torch, what quantising costs, and what the relevance cuts pass."""

import argparse
from functools import partial

from benchmarks import workspace
from benchmarks._stages import kept
from benchmarks.encoders import cuts, models

STAGES = {
    "speed": models.speed,
    "quantising": models.quantising,
    "collections": cuts.collections,
    "report_questions": cuts.report_questions,
    "report_questions_across_languages": cuts.report_questions_across_languages,
    **{f"xquad_{asked}_{written}": partial(cuts.xquad_pair, asked, written) for asked, written in cuts.PAIRS},
}


def main(argv: list[str]) -> dict:
    parser = argparse.ArgumentParser(prog="python -m benchmarks encoders", description=__doc__)
    parser.add_argument("stages", nargs="*", metavar="STAGE", help=f"measure again only: {', '.join(STAGES)}")
    named = parser.parse_args(argv).stages
    if unknown := set(named) - STAGES.keys():
        parser.error(f"no stage is called {min(unknown)}")
    work = workspace("encoders")
    return {name: kept(work, name, STAGES[name], again=bool(named)) for name in named or STAGES}
