"""`python -m benchmarks NAME` runs one benchmark and ends with one JSON line of its figures."""

import argparse
import json
import pkgutil
from importlib import import_module

import benchmarks

if __name__ == "__main__":
    names = [module.name for module in pkgutil.iter_modules(benchmarks.__path__) if module.name[0] != "_"]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("name", choices=names)
    parser.add_argument("options", nargs=argparse.REMAINDER)
    arguments = parser.parse_args()
    print(json.dumps(import_module(f"benchmarks.{arguments.name}").main(arguments.options)))
