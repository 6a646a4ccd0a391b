"""What each depth may spend."""

from dataclasses import dataclass

from factbound.core.settings import Depth


@dataclass(frozen=True)
class Effort:
    sections: int
    words: int  # in a section that a model writes
    quotations: int  # sentences in a quoted section
    passages: int  # returned by one search
    evidence_tokens: int  # of source text in one prompt, where the model's context allows
    turns: int  # of a tool loop
    rounds: int  # tries at a gate
    visuals: int  # in a section
    follow_ups: int  # sections that the synthesis may send out again
    deliberates: bool  # rubrics, a model's synthesis and the hooks that edit text
    tokens: int | None = None

    def words_among(self, sections: int) -> int:
        """A plan with fewer sections has longer ones, within reason."""
        return int(round(self.words * min(self.sections / max(sections, 1), 1.3), -1))


EFFORTS: dict[Depth, Effort] = {
    "quick": Effort(
        sections=4,
        words=130,
        quotations=7,
        passages=6,
        evidence_tokens=650,
        turns=1,
        rounds=2,
        visuals=1,
        follow_ups=0,
        deliberates=False,
        tokens=15_000,
    ),
    "standard": Effort(
        sections=6,
        words=420,
        quotations=13,
        passages=8,
        evidence_tokens=4_500,
        turns=3,
        rounds=2,
        visuals=2,
        follow_ups=2,
        deliberates=True,
    ),
    "deep": Effort(
        sections=9,
        words=650,
        quotations=20,
        passages=12,
        evidence_tokens=10_000,
        turns=8,
        rounds=4,
        visuals=3,
        follow_ups=5,
        deliberates=True,
    ),
}
