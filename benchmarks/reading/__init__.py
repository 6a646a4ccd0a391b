"""How well and how fast documents are read: tables, financial statements, charts, web pages and papers."""

import argparse
from pathlib import Path

from benchmarks import DATA, workspace
from benchmarks._stages import kept
from benchmarks.reading import charts, speed, statements, tables, text


def main(argv: list[str]) -> dict:
    stages = {
        "tables": lambda: tables.measure(options.data),
        "statements": lambda: statements.measure(options.data),
        "charts": lambda: charts.measure(options.data),
        "speed": lambda: speed.measure(options.data, options.camelot),
        "text": lambda: text.measure(options.data, options.folder),
    }
    parser = argparse.ArgumentParser(prog="python -m benchmarks reading", description=__doc__)
    parser.add_argument("--stage", choices=stages, action="append", help="run only this stage")
    parser.add_argument("--resume", action="store_true", help="keep the stages that finished last time")
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--camelot", type=Path, help="the Python of an environment with camelot-py[ml]")
    parser.add_argument("--folder", type=Path, action="append", default=[], help="also time this folder")
    options = parser.parse_args(argv)
    work = workspace("reading")
    return {
        name: kept(work, name, stages[name], again=not options.resume) for name in options.stage or stages
    }
