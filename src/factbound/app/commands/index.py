"""Add documents to a library, or bring it up to date with them.

Run it again after a change or an interruption: it does only the work that is left.
"""

import sys
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from pathlib import Path

from factbound.app.options import DONE, INCOMPLETE, add_settings_option, add_web_options, settings_from
from factbound.app.terminal import printable, terminal_progress
from factbound.core.errors import UsageError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        type=Path,
        nargs="*",
        metavar="PATH",
        help="a file, a folder, or JSON Lines of {id, contents}",
    )
    parser.add_argument("--library", type=Path, required=True, metavar="DIR", help="made if it is absent")
    parser.add_argument("--remove", action="store_true", help="drop what was indexed from these paths")
    parser.add_argument(
        "--web-queries", type=Path, metavar="FILE", help="also store the pages that these find"
    )
    parser.add_argument("--encoder", metavar="NAME", help="default: the library's own, or chosen by language")
    parser.add_argument(
        "--encoder-url", metavar="URL", help="an OpenAI-compatible server that has the encoder"
    )
    parser.add_argument(
        "--captions-only",
        action=BooleanOptionalAction,
        help="quicker: a text finds pictures by their captions, not by what they show",
    )
    parser.add_argument("--ray", metavar="ADDRESS", help="read and embed on this Ray cluster")
    add_settings_option(parser)
    add_web_options(parser)


def run(arguments: Namespace) -> int:
    from factbound.retrieval.library import Library

    if not arguments.paths and (arguments.remove or not arguments.web_queries):
        raise UsageError("Name a file or folder of documents.")
    look = None if arguments.captions_only is None else not arguments.captions_only
    chosen = {"encoder": arguments.encoder, "encoder_url": arguments.encoder_url, "look_at_pictures": look}
    settings = settings_from(arguments, library=chosen)
    library, summaries = Library(arguments.library, settings), []
    with terminal_progress("Indexing") as listener:
        if arguments.remove:
            summaries.append(library.remove(arguments.paths, listener))
        elif arguments.paths:
            summaries.append(library.index(arguments.paths, listener, ray=arguments.ray))
        if arguments.web_queries:
            from factbound.api.prefetch import prefetch

            summaries.append(prefetch(arguments.web_queries, library, settings, listener))
    last = summaries[-1]
    counts = (
        f"{sum(getattr(summary, name) for summary in summaries):,} {name}"
        for name in ("added", "changed", "removed", "unchanged")
    )
    for item in last.unread:
        print(printable(f"Not read: {item.location}: {item.cause}"), file=sys.stderr)
    unread = len({item.location for item in last.unread})
    print(f"Files: {', '.join(counts)}; {unread:,} not read, in whole or in part.")
    print(f"{arguments.library} holds {last.passages:,} passages and {last.pictures:,} pictures.")
    return DONE if last.passages or last.pictures or arguments.remove else INCOMPLETE
