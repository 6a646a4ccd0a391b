"""The offline search engine, beside the design that it replaces: e5-base-v2 in torch with a flat index.

Finished stages are kept. `--timed` measures the timed ones again, and `--again STAGE...` any others.
"""

import argparse
import json
import math
import sys
from pathlib import Path

from benchmarks import workspace


def main(argv: list[str]) -> dict:
    from benchmarks.search import pictures, quality, scale, speed
    from benchmarks.search.workbench import PausedError, Workbench

    timed = [
        speed.queries_on_cranfield,
        speed.queries_on_debian,
        speed.indexing,
        speed.growth,
        speed.folder_times,
    ]
    others = [
        quality.cranfield,
        quality.xquad,
        quality.reranking,
        quality.folders,
        scale.compression,
        scale.million,
    ]
    stages = {stage.__name__: stage for stage in (*others, *timed)}
    stages["pictures"] = lambda bench: pictures.measure(bench.folder)
    parser = argparse.ArgumentParser(prog="python -m benchmarks search", description=__doc__)
    parser.add_argument(
        "--only", nargs="+", choices=stages, default=stages, metavar="STAGE", help=", ".join(stages)
    )
    parser.add_argument("--again", nargs="+", choices=stages, default=[], metavar="STAGE")
    parser.add_argument("--timed", action="store_true")
    parser.add_argument(
        "--seconds", type=float, default=math.inf, help="pause at the first chance after this"
    )
    parser.add_argument(
        "--debian", type=Path, metavar="DIR", help="the unpacked packages (default: download them)"
    )
    options = parser.parse_args(argv)
    bench = Workbench(workspace("search"), options.debian, options.seconds)
    kept = {name: bench.folder / f"stage-{name}.json" for name in stages}
    for name in [*options.again, *(stage.__name__ for stage in timed if options.timed)]:
        kept[name].unlink(missing_ok=True)
    try:
        for name in options.only:
            if not kept[name].exists():
                bench.check_time()
                kept[name].write_text(json.dumps(stages[name](bench)))
            print(name, kept[name].read_text(), file=sys.stderr, flush=True)
    except PausedError:
        print("Paused: run again to go on.", file=sys.stderr)
    figures = {name: json.loads(path.read_text()) for name, path in kept.items() if path.exists()}
    return _headline(figures) | figures | {"unfinished": [name for name in stages if name not in figures]}


def _headline(figures: dict) -> dict:
    """The lowest ratio of queries a second: batched or over HTTP, on either collection."""
    stages = [figures.get(name) for name in ("queries_on_cranfield", "queries_on_debian")]
    if not all(stages):
        return {}
    return {"vs_flat_e5": min(rates["ours_ratio"] for stage in stages for rates in stage.values())}
