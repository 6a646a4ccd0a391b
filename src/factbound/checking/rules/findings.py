"""What a rule can hold against a claim."""

from dataclasses import dataclass
from typing import Literal

from factbound.core.claims import Verdict
from factbound.core.documents import Span

Rule = Literal["number", "date", "quotation", "name", "negation", "hedge", "attribution", "scope", "cause"]


@dataclass(frozen=True, slots=True)
class Objection:
    rule: Rule
    reason: str
    contradicts: bool = False  # the source says otherwise, rather than nothing
    binding: bool = False  # no judge can overrule it
    span: Span | None = None  # where the source says otherwise
    faint: bool = False  # enough to withhold `supported`, but not to accuse someone else's claim
    misplaced: bool = False  # the source has the number, but seems to say it of something else

    @property
    def verdict(self) -> Verdict:
        return Verdict.CONTRADICTED if self.contradicts else Verdict.UNSUPPORTED
