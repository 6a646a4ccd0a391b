"""A long report from a textbook, beside GPT Researcher, with one instant model and encoder. On Linux."""

import argparse
from functools import partial

from benchmarks import workspace
from benchmarks._stages import kept
from benchmarks.peer import ours, theirs

PEERS = {"peer": theirs.by_default, "peer_with_store": theirs.with_store}


def main(argv: list[str]) -> dict:
    parser = argparse.ArgumentParser(prog="python -m benchmarks peer", description=__doc__)
    parser.add_argument(
        "--only", choices=["ours", *PEERS], help="measure this side anew, and keep the others"
    )
    parser.add_argument("--resume", action="store_true", help="keep the sides that were measured before")
    options = parser.parse_args(argv)
    work = workspace("peer")

    def side(name: str, measure) -> dict:
        return kept(work, name, measure, again=name == options.only if options.only else not options.resume)

    figures = {"ours": side("ours", partial(ours.cold_and_warm, work))}
    for name, measure in PEERS.items():
        figures[name] = side(name, partial(measure, work, figures["ours"]["cold"]["words"]))
    for run, own in figures["ours"].items():
        figures[f"vs_peer_{run}"] = _ratios(figures["peer"], own)
        figures[f"vs_store_{run}"] = _ratios(figures["peer_with_store"][run], own)
    return figures


def _ratios(peer: dict, own: dict) -> dict:
    return {
        "wall": round(peer["seconds"] / own["seconds"], 2),
        "cpu": round(peer["cpu_seconds"] / own["cpu_seconds"], 2),
    }
