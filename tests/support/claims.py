"""Short ways to put claims to the checker."""

from factbound.checking import Checker, Statement
from factbound.checking.claims import ClaimCheck
from factbound.checking.context import DocumentSet
from factbound.checking.evidence import SpanIndex
from factbound.core.settings import CheckingSettings
from factbound.reading import read_bytes


def document(text, location="notes.md", **source):
    read = read_bytes(text.encode(), location)
    return read.model_copy(update={"source": read.source.model_copy(update={"title": "", **source})})


def by_id(*documents):
    return {each.source.id: each for each in documents}


def rules_on(claim, text, sums=()):
    """What the rules make of a claim that cites all of `text`."""
    read = document(text)
    check = ClaimCheck(Statement(claim, tuple(read.spans())), DocumentSet(by_id(read)), SpanIndex())
    return check.candidate(check.as_cited.premise, sums).rules


def analysis(claim, premises, *sums):
    statement = Statement(claim, kind="analysis", premises=tuple(premises), workings=sums)
    return ClaimCheck(statement, DocumentSet({}), SpanIndex())


async def judged(claim, text, checker=None, cite=0, **options):
    """The judgement on a claim that cites one span of `text`."""
    read = document(text)
    statement = Statement(claim, () if cite is None else (read.spans()[cite],), **options)
    checker = checker or Checker(CheckingSettings())
    return (await checker.check([statement], by_id(read), pool=read.spans()))[0]
