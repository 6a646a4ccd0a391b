"""Write a finished report as a PDF, a Word document, Markdown, a workbook or one HTML file."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import factbound
from factbound.app.options import DONE
from factbound.app.terminal import terminal_progress


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("run", type=Path, metavar="RUN", help="the run folder")
    parser.add_argument("--to", required=True, metavar="pdf|docx|md|xlsx|html", help="the format")
    parser.add_argument("--out", type=Path, metavar="PATH", help="a file or folder (default: the run folder)")
    parser.add_argument("--overwrite", action="store_true", help="replace a file that is no earlier export")


def run(arguments: Namespace) -> int:
    with terminal_progress("Exporting"):
        file = factbound.export(arguments.run, arguments.to, arguments.out, overwrite=arguments.overwrite)
    print(file)
    return DONE
