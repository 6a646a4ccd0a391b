"""A long report from a textbook, beside GPT Researcher, with one instant model and encoder. On Linux."""

import argparse
from functools import partial

from benchmarks import workspace
from benchmarks._stages import kept
from benchmarks.peer import ours, theirs

SIDES = {"ours": ours.cold_and_warm, "peer": theirs.by_default, "peer_with_store": theirs.with_store}


def main(argv: list[str]) -> dict:
    parser = argparse.ArgumentParser(prog="python -m benchmarks peer", description=__doc__)
    parser.add_argument("--only", choices=SIDES, help="measure one side anew, and stop")
    parser.add_argument("--resume", action="store_true", help="keep the sides that were measured before")
    options = parser.parse_args(argv)
    work = workspace("peer")
    if options.only:
        return kept(work, options.only, partial(SIDES[options.only], work), again=True)
    sides = {
        name: kept(work, name, partial(run, work), again=not options.resume) for name, run in SIDES.items()
    }
    for run, figures in sides["ours"].items():
        sides[f"vs_peer_{run}"] = round(sides["peer"]["seconds"] / figures["seconds"], 2)
        sides[f"vs_store_{run}"] = round(sides["peer_with_store"][run]["seconds"] / figures["seconds"], 2)
    return sides
