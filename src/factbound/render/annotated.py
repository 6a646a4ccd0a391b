"""Someone's report with a verdict beside each sentence: one HTML file, with no script and no network."""

from difflib import SequenceMatcher
from itertools import groupby
from pathlib import Path

from factbound.checking.manuscripts import Manuscript
from factbound.checking.results import Verification
from factbound.core.claims import Evidence
from factbound.render import citations
from factbound.render.templating import direction, environment
from factbound.render.text import printable

TITLE_PREFIX = "Checked by Factbound: "
_TOGETHER = {"header": "table", "row": "table", "reference": "references"}


def render_annotated(manuscript: Manuscript, verification: Verification) -> str:
    claims = {
        id(sentence): claim for sentence, claim in zip(manuscript.claims, verification.claims, strict=True)
    }
    # The rows of a table, and the entries of a reference list, are set together.
    groups = groupby(manuscript.blocks, lambda block: _TOGETHER.get(block.kind, id(block)))
    template = environment().get_template("annotated.html")
    page = template.render(
        prefix=TITLE_PREFIX,
        draft=manuscript.document.source,
        direction=direction("", manuscript.document.source.language),
        groups=[list(blocks) for _, blocks in groups],
        claim_of=lambda sentence: claims.get(id(sentence)),
        found=verification,
        sources={source.id: source for source in verification.sources},
        web_address=citations.web_address,
        labels_of=labels_of,
        changes=_changes,
    )
    return printable(page)


def labels_of(evidence: Evidence) -> str:
    """What goes before a quotation: a cell's row, column and scaled value, or a list item's lead-in."""
    labels = ", ".join(filter(None, (evidence.row_group, evidence.row_label, evidence.column_label)))
    if labels and evidence.value and evidence.value.scale != 1:
        return f"{labels}: {evidence.value.text}, printed as "
    return f"{labels}: " if labels else f"{evidence.lead_in} ".lstrip()


def _changes(text: str, correction: str) -> list[tuple[str, bool]]:
    """The correction in stretches, each with whether it is new."""
    old, new = text.split(), correction.split()
    steps = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return [(" ".join(new[start:end]), step != "equal") for step, _, _, start, end in steps if start < end]


def is_annotated_copy(path: Path) -> bool:
    with path.open("rb") as file:
        return f"<title>{TITLE_PREFIX}".encode() in file.read(1000)
