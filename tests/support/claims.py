"""Short ways to put claims to the checker."""

from factbound.checking import Checker, Statement
from factbound.checking.evidence import DocumentSet, excerpt_of
from factbound.checking.rules import inspect
from factbound.core.settings import CheckingSettings
from factbound.reading import read_bytes


def document(text, location="notes.md", **source):
    read = read_bytes(text.encode(), location)
    return read.model_copy(update={"source": read.source.model_copy(update={"title": "", **source})})


def by_id(*documents):
    return {each.source.id: each for each in documents}


def inspection(claim, text, context=""):
    """What the rules make of a claim that cites all of `text`."""
    read = document(text)
    return inspect(
        claim, read.source.language, excerpt_of(claim, read.spans(), DocumentSet(by_id(read))), context
    )


async def judged(claim, text, checker=None, cite=0, **options):
    """The judgement on a claim that cites one span of `text`."""
    read = document(text)
    statement = Statement(claim, () if cite is None else (read.spans()[cite],), **options)
    checker = checker or Checker(CheckingSettings())
    return (await checker.check([statement], by_id(read), pool=read.spans()))[0]
