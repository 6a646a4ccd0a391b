"""The checker: accuracy on labelled claims, planted errors, speed and, given a model, the judge.

The model's readings are kept, so only the first run is long, and it can be resumed.
"""

import argparse
import asyncio
from typing import Any

from benchmarks.verifier import accuracy, drafts, errors, probes, speed
from benchmarks.verifier.fitting import DEVELOPMENT_SEED, Fitter, examples
from factbound.checking import entailment
from factbound.core.settings import ModelSettings

PARTS = ("accuracy", "unfitted", "errors", "drafts", "probes", "speed", "judge")
REPORTED_SEED = 1


def main(argv: list[str]) -> dict[str, Any]:
    parser = argparse.ArgumentParser(prog="python -m benchmarks verifier", description=__doc__)
    parser.add_argument("--only", nargs="*", choices=PARTS, default=PARTS)
    parser.add_argument("--fit", action="store_true", help="first rewrite the shipped calibration")
    parser.add_argument(
        "--develop", action="store_true", help="use the development errors, and print each miss"
    )
    parser.add_argument("--drafts", nargs="+", metavar="SET|FILE", help="only these, and print each miss")
    parser.add_argument("--model", help="the judge")
    parser.add_argument("--base-url", help="its server")
    options = parser.parse_args(argv)

    if options.drafts:
        return drafts.measure(options.drafts, show_misses=True)
    figures: dict[str, Any] = {}
    if options.fit or "accuracy" in options.only:
        fitter = Fitter(examples())
        if options.fit:
            entailment.CALIBRATION.write_text(fitter.fit().model_dump_json() + "\n")
        figures |= accuracy.crossed(fitter) if "accuracy" in options.only else {}
    if "unfitted" in options.only:
        figures |= accuracy.unfitted()
    if "errors" in options.only:
        seed, table = (DEVELOPMENT_SEED, "development") if options.develop else (REPORTED_SEED, "held_out")
        figures |= errors.measure(accuracy.checker_with(entailment.shipped()), seed, table, options.develop)
    if "drafts" in options.only:
        figures |= drafts.measure()
    if "probes" in options.only:
        figures |= probes.measure(options.fit)
    if "speed" in options.only:
        figures |= speed.measure()
    if "judge" in options.only and options.model:
        model = ModelSettings(name=options.model, base_url=options.base_url)
        figures |= asyncio.run(accuracy.judged(model))
    return figures
