"""A user's own parts. A public function takes them as keywords, and they hold for that call alone."""

import asyncio
import inspect
from collections.abc import Callable, Coroutine, Mapping, Sequence
from contextvars import ContextVar
from functools import wraps
from typing import Any, ParamSpec, Protocol, TypedDict, TypeVar, cast

from factbound.core.errors import FactboundError, OutageError, UsageError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

FIELDS = ("title", "location", "text")


class Searchable(Protocol):
    def search(self, query: str, k: int, /) -> Any:
        """Up to `k` mappings with "title", "location" and "text". Plain or async."""


class PdfReader(Protocol):
    def read(self, data: bytes, /) -> Sequence[str]:
        """The Markdown of each page."""


class ClaimChecker(Protocol):
    def check(self, claim: str, evidence: list[str], /) -> Any:
        """Whether the evidence states the claim, or None to leave it to Factbound. Plain or async."""


class Extensions(TypedDict, total=False):
    sources: Sequence[Searchable]
    search_provider: Searchable
    pdf_reader: PdfReader
    checker: ClaimChecker


_METHODS = {"sources": "search", "search_provider": "search", "pdf_reader": "read", "checker": "check"}
_supplied = ContextVar[Extensions | None]("extensions", default=None)


def supplied() -> Extensions:
    """The parts given to the call that is under way. Its tasks and `asyncio.to_thread` see them too."""
    return _supplied.get() or {}


def extensible(
    function: Callable[Arguments, Coroutine[Any, Any, Result]],
) -> Callable[Arguments, Coroutine[Any, Any, Result]]:
    """Makes a function's `**extensions` what `supplied` gives while it runs."""
    own = inspect.signature(function).parameters

    @wraps(function)
    async def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        token = _supplied.set(_checked({name: part for name, part in keywords.items() if name not in own}))
        try:
            return await function(*arguments, **keywords)
        finally:
            _supplied.reset(token)

    return call


def _checked(parts: dict[str, Any]) -> Extensions:
    if unknown := parts.keys() - _METHODS.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    parts = {name: part for name, part in parts.items() if part is not None}
    if "sources" in parts and not isinstance(parts["sources"], list | tuple):
        parts["sources"] = [parts["sources"]]
    for name, given in parts.items():
        for part in given if name == "sources" else [given]:
            if not callable(getattr(part, _METHODS[name], None)):
                hint = " Files and folders go in docs." if name == "sources" else ""
                raise UsageError(f"The {name_of(part)} in {name} has no method {_METHODS[name]}.{hint}")
    return cast(Extensions, parts)


def name_of(part: object) -> str:
    return getattr(part, "__name__", type(part).__name__)


async def call_part(part: object, method: str, *arguments: Any) -> Any:
    """What a plain or async method returns. Its failure is an outage, and never an empty result."""

    def call() -> Any:
        result = getattr(part, method)(*arguments)
        return list(result) if inspect.isgenerator(result) else result

    try:
        result = await asyncio.to_thread(call)
        return await result if inspect.isawaitable(result) else result
    except FactboundError:
        raise
    except Exception as error:
        raise OutageError(f"{name_of(part)}.{method} failed: {type(error).__name__}: {error}") from error


async def search_part(part: Searchable, query: str, k: int, *, needs: Sequence[str]) -> list[dict[str, str]]:
    """Its first `k` results, each with every one of `FIELDS`. Those in `needs` must be given."""
    results = await call_part(part, "search", query, k)
    if not isinstance(results, list | tuple) or not all(
        isinstance(result, Mapping) and all(result.get(field) is not None for field in needs)
        for result in results
    ):
        raise UsageError(
            f"{name_of(part)}.search must return a list of mappings with {' and '.join(map(repr, needs))}."
        )
    return [
        {field: "" if result.get(field) is None else str(result[field]) for field in FIELDS}
        for result in results[:k]
    ]
