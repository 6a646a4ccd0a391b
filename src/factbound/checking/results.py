"""What `verify` found."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, computed_field

from factbound.core.claims import Evidence, Verdict
from factbound.core.documents import Source, Unread


class CheckedClaim(BaseModel):
    id: Any
    text: str
    verdict: Verdict
    score: float | None = None  # none for a run folder, whose verdicts are not judged anew
    reason: str = ""
    correction: str = ""  # the sentence as the source would have it
    evidence: list[Evidence] = []
    found_in: list[Evidence] = []  # where it is stated, if not in what it cites
    confirmations: int = 1
    disputed_by: list[Evidence] = []


class RunProblem(BaseModel):
    """Something in a run folder that is not as the run left it."""

    where: str
    reason: str


class Verification(BaseModel):
    claims: list[CheckedClaim]
    problems: list[RunProblem] = []
    sources: list[Source] = []
    unread: list[Unread] = []
    notes: list[str] = []
    annotated: Path | None = None

    @property
    def refused(self) -> list[CheckedClaim]:
        return [claim for claim in self.claims if claim.verdict.refused]

    @property
    def unchecked(self) -> list[CheckedClaim]:
        return [claim for claim in self.claims if claim.verdict == Verdict.UNCHECKED]

    @property
    def disputed(self) -> list[CheckedClaim]:
        return [claim for claim in self.claims if claim.disputed_by]

    @property
    def asserted(self) -> int:
        return sum(claim.verdict != Verdict.FRAMING for claim in self.claims)

    @property
    def judged(self) -> int:
        return self.asserted - len(self.unchecked)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def precision(self) -> float | None:
        """The share of the judged claims that passed."""
        return 1 - len(self.refused) / self.judged if self.judged else None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def coverage(self) -> float | None:
        """The share of all claims that could be judged."""
        return self.judged / self.asserted if self.asserted else None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def ok(self) -> bool:
        return not (self.problems or self.refused or self.unchecked)

    @property
    def summary(self) -> str:
        precision, coverage = (
            "n/a" if share is None else f"{share:.1%}" for share in (self.precision, self.coverage)
        )
        return (
            f"precision {precision} ({self.judged - len(self.refused)} of {self.judged} judged claims pass), "
            f"coverage {coverage} ({self.judged} of {self.asserted} claims judged)"
        )
