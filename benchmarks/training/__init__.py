"""Whether small text and vision models learn to search the astronomy book. Run it again to go on."""

import argparse
import sys
from contextlib import suppress

from benchmarks import workspace
from benchmarks.training.resuming import PausedError
from benchmarks.training.stages import STAGES, Study


def main(argv: list[str]) -> dict:
    parser = argparse.ArgumentParser(prog="python -m benchmarks training", description=__doc__)
    named = f"{', '.join(STAGES)}; or gpu, which runs only when it is named"
    parser.add_argument(
        "--only", nargs="+", choices=[*STAGES, "gpu"], default=STAGES, metavar="STAGE", help=named
    )
    parser.add_argument("--seconds", type=float, help="pause at the first chance after this long")
    arguments = parser.parse_args(argv)
    study, figures = Study(workspace("training"), arguments.seconds), {}
    unfinished = list(arguments.only)
    with suppress(PausedError):
        for stage in arguments.only:
            print(f"Stage: {stage}", file=sys.stderr)
            figures |= getattr(study, stage)()
            unfinished.remove(stage)
    return figures | {"unfinished": unfinished}
