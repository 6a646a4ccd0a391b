"""Give an assistant report, ask, extract, search and verify as MCP tools, over standard input and output.

The assistant can read only --docs and --library or, with neither, the current folder.
"""

from argparse import ArgumentParser, Namespace
from importlib.util import find_spec

from factbound.app.offer import Offer, add_offer_options
from factbound.app.options import DONE
from factbound.core.errors import MissingExtraError


def add_arguments(parser: ArgumentParser) -> None:
    add_offer_options(parser)


def run(arguments: Namespace) -> int:
    if not find_spec("mcp"):
        raise MissingExtraError("The MCP server", "mcp")
    from factbound.app.mcp_tools import build_server

    build_server(Offer.from_arguments(arguments)).run("stdio")
    return DONE
