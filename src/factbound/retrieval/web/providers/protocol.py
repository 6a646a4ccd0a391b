"""What a search provider is asked, and what it answers."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

from pydantic import BaseModel, field_validator

from factbound.core.errors import OutageError

Kind = Literal["pages", "pictures", "similar"]


class RefusedError(OutageError):
    """The provider will not serve this user: a wrong key, no credit. Asking again is useless."""


@dataclass(frozen=True, slots=True)
class Query:
    kind: Kind
    count: int
    text: str = ""
    language: str = "en"
    picture: bytes = b""  # a small JPEG without metadata
    picture_url: str = ""  # where the picture is already public


class Result(BaseModel, frozen=True, coerce_numbers_to_str=True):
    """A lead. Its title and snippet are the provider's words, and never evidence."""

    url: str = ""
    title: str = ""
    published: str = ""
    image: str = ""
    # Only from an archive that answers with its own record: an abstract, or a picture's description.
    record: str = ""
    full_text: str = ""  # the address of the PDF that the record describes
    publisher: str = ""
    credit: str = ""
    licence: str = ""

    @field_validator("*", mode="before")
    @classmethod
    def _text(cls, value: Any) -> Any:
        """Providers leave out any field, or give null; JSON can also carry half a surrogate pair."""
        return value.encode(errors="replace").decode() if isinstance(value, str) else value or ""


class Results(NamedTuple):
    found: list[Result]
    more: bool = False


class Provider(Protocol):
    name: str
    # Engines cover the whole web and stand in for each other; an archive is asked beside them.
    archive: bool
    parallel: int
    interval: float  # seconds between requests

    def answers(self, query: Query) -> bool: ...

    async def search(self, query: Query, page: int) -> Results:
        """One page of results, counted from 0. Raises `TransientError`, `RefusedError` or `OutageError`."""
