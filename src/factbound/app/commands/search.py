"""Search a library for passages or pictures, by text or by a picture."""

import json
import sys
import textwrap
from argparse import ArgumentParser, Namespace
from pathlib import Path

import factbound
from factbound.app.options import DONE, add_settings_option, settings_from
from factbound.app.terminal import printable, terminal_progress


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("text", nargs="*", metavar="TEXT")
    parser.add_argument(
        "--library", type=Path, required=True, metavar="DIR", help="made by `factbound index`"
    )
    parser.add_argument("--image", type=Path, metavar="FILE", help="find the pages that hold this picture")
    parser.add_argument("--images", action="store_true", help="find pictures, not passages or pages")
    parser.add_argument("-k", type=int, default=10, metavar="N", help="how many results (default: 10)")
    parser.add_argument("--rerank", action="store_true", default=None, help="slower, and often better")
    parser.add_argument("--json", action="store_true", help="print a list of {text, location, score}")
    add_settings_option(parser)


def run(arguments: Namespace) -> int:
    settings = settings_from(arguments, library={"rerank": arguments.rerank})
    with terminal_progress("Searching"), factbound.Library(arguments.library, settings) as library:
        hits = library.search(
            " ".join(arguments.text), image=arguments.image, images=arguments.images, k=arguments.k
        )
    if arguments.json:
        print(json.dumps([hit.as_json() for hit in hits], ensure_ascii=False, indent=2))
        return DONE
    for hit in hits:
        place = [hit.location, f"page {hit.page}" if hit.page else None, hit.image]
        print(printable(f"{hit.score:.2f}  {', '.join(dict.fromkeys(filter(None, place)))}"))
        print(textwrap.indent(textwrap.fill(printable(" ".join(hit.text.split())), 94), " " * 6), end="\n\n")
    if not hits:
        print("Nothing was found.", file=sys.stderr)
    return DONE
