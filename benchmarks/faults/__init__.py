"""Whether a report survives failing servers and a killed process. Everything runs on loopback."""

import argparse
import asyncio
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks import workspace
from benchmarks._stages import kept
from benchmarks.faults import failures, kills, whole_site

PARTS = ["failures", "kills", "site"]
RUNS, RUNS_A_STAGE, KILLS = 100, 10, 20
KILLS_AT_ONCE = 3


def main(argv):
    parser = argparse.ArgumentParser(prog="python -m benchmarks faults", description=__doc__)
    parser.add_argument("--only", choices=PARTS, action="append", help="one part; repeat for more")
    parser.add_argument("--again", action="store_true", help="measure anew what is already kept")
    options = parser.parse_args(argv)
    parts, work, figures = options.only or PARTS, workspace("faults"), {}
    stage = partial(kept, work, again=options.again)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        if "failures" in parts:
            starts = range(0, RUNS, RUNS_A_STAGE)
            batches = [stage(f"failures-{start}", partial(_failures, start, scratch)) for start in starts]
            figures["failures"] = failures.figures(batches)
        if "kills" in parts:
            names = [f"kill-{seed}" for seed in range(KILLS)]
            trials = [partial(kills.trial, seed, scratch) for seed in range(KILLS)]
            with ThreadPoolExecutor(KILLS_AT_ONCE) as threads:
                figures["kills"] = kills.figures(list(threads.map(stage, names, trials)))
        if "site" in parts:
            figures["site"] = stage("site", partial(_site, work / "reports"))
    return figures


def _failures(start, scratch):
    return asyncio.run(failures.trials(range(start, start + RUNS_A_STAGE), scratch))


def _site(folder):
    """Its reports are kept, to be read."""
    shutil.rmtree(folder, ignore_errors=True)
    return whole_site.trial(folder)
