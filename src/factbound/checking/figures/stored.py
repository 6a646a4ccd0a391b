"""Evidence looked up again in the stored documents."""

from collections.abc import Mapping, Sequence

from factbound.checking.figures.sheets import Sheet
from factbound.core.claims import Evidence
from factbound.core.documents import Document, Span


class MismatchError(Exception):
    """A visual says something that its evidence does not."""


class Stored:
    def __init__(self, documents: Mapping[str, Document]) -> None:
        self.documents = documents
        self._sheets: dict[tuple[str, int], Sheet] = {}

    def spans(self, evidence: Sequence[Evidence]) -> list[Span]:
        return [self._span(each) for each in evidence]

    def sheet(self, cell: Span) -> Sheet:
        if cell[:2] not in self._sheets:
            self._sheets[cell[:2]] = Sheet(self.documents[cell.source], cell.block)
        return self._sheets[cell[:2]]

    def _span(self, evidence: Evidence) -> Span:
        try:
            span = self.documents[evidence.source].span(evidence.span)
        except (LookupError, ValueError) as error:
            raise MismatchError(f"“{evidence.quote}” is in no stored source.") from error
        if span.text != evidence.quote:
            raise MismatchError(f"The source says “{span.text}”, not “{evidence.quote}”.")
        return span
