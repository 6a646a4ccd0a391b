"""What research finds: the evidence of each section, and what the synthesis makes of it all."""

from dataclasses import dataclass, field

from factbound.core.documents import Span
from factbound.harness.figures import PictureFact
from factbound.harness.plan import PlannedSection
from factbound.retrieval.corpus import Passage


@dataclass(frozen=True)
class Finding:
    """Spans that belong together."""

    spans: tuple[Span, ...]
    score: float = 0

    @property
    def quotation(self) -> str:
        """A cell means nothing without its labels."""
        return " ".join(
            f"{span.row_label}, {span.column_label}: {span.text};" if span.kind == "cell" else span.text
            for span in self.spans
        )


@dataclass
class SectionEvidence:
    """One section's evidence, with its researcher's word to the writer."""

    id: str
    plan: PlannedSection
    findings: list[Finding] = field(default_factory=list)
    passages: list[Passage] = field(default_factory=list)  # all that was retrieved
    picture_facts: list[PictureFact] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    advice: str = ""
    arguments: list[str] = field(default_factory=list)  # that the synthesis wants made here

    @property
    def spans(self) -> list[Span]:
        return list(dict.fromkeys(span for finding in self.findings for span in finding.spans))

    @property
    def retrieved(self) -> list[Span]:
        return list(dict.fromkeys([*self.spans, *(span for found in self.passages for span in found.spans)]))


@dataclass
class Synthesis:
    thesis: str = ""
    owns: dict[str, str] = field(default_factory=dict)  # by section id
    conflicts: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    follow_ups: dict[str, list[str]] = field(default_factory=dict)  # queries, by section id
    arguments: list[str] = field(default_factory=list)  # that are left to the conclusion
    lead: list[Finding] = field(default_factory=list)  # kept out of the sections, for a quoted summary
