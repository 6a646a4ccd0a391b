"""What research finds: the evidence of each section, and what the synthesis makes of it all."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from factbound.agent.evidence import EvidenceStore, Note
from factbound.agent.tools import with_rows
from factbound.checking.anaphora import leans_on_previous
from factbound.core.documents import Span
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
        return " ".join(f"{span.meaning};" if span.kind == "cell" else span.text for span in self.spans)


@dataclass(eq=False)
class SectionEvidence:
    id: str
    plan: PlannedSection
    approved: bool = False  # the user planned it, so it keeps its title and its place
    findings: list[Finding] = field(default_factory=list)
    passages: list[Passage] = field(default_factory=list)  # all that was retrieved
    gaps: list[str] = field(default_factory=list)
    arguments: list[Note] = field(default_factory=list)  # that the synthesis wants made here
    pictures: dict[str, str] = field(default_factory=dict)  # the handle of a picture, by its transcript's id

    @property
    def spans(self) -> list[Span]:
        return list(dict.fromkeys(span for finding in self.findings for span in finding.spans))

    @property
    def retrieved(self) -> list[Span]:
        return list(dict.fromkeys([*self.spans, *(span for found in self.passages for span in found.spans)]))

    def copy(self) -> "SectionEvidence":
        return replace(self, findings=[*self.findings], passages=[*self.passages])

    def cited_passages(self, store: EvidenceStore, *, whole: bool) -> list[Passage]:
        """The passages that the findings lie in, the best first. Of a table, only the cited rows.

        Unless `whole`, prose is cut to the cited sentences and those that they lean on.
        """
        chosen, cited = set(self.spans), []
        holders = {
            span: passage for passage in reversed([*self.passages, *store.passages]) for span in passage.spans
        }
        for passage in dict.fromkeys(holders[span] for span in self.spans if span in holders):
            spans = passage.spans
            leant_on = {a for a, b in pairwise(spans) if b in chosen and leans_on_previous(b.text)}
            if spans[0].kind == "cell":
                cited.append(with_rows(passage, chosen))
            else:
                cited.append(
                    replace(passage, spans=tuple(s for s in spans if whole or s in chosen or s in leant_on))
                )
        return cited


def in_reading_order(passages: Sequence[Passage]) -> list[Passage]:
    """Each document's passages together and in its order, so that they share their headings."""
    first = {source: n for n, source in enumerate(dict.fromkeys(each.source.id for each in passages))}
    return sorted(passages, key=lambda passage: (first[passage.source.id], passage.spans[0][1:3]))


@dataclass
class Synthesis:
    thesis: str = ""
    owns: dict[str, str] = field(default_factory=dict)  # by section id
    conflicts: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    not_found: list[str] = field(default_factory=list)  # that researchers looked for in vain
    arguments: list[str] = field(default_factory=list)  # that are left to the conclusion
    lead: list[Finding] = field(default_factory=list)  # kept out of the sections, for a quoted summary
