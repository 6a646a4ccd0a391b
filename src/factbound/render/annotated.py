"""Someone's report with a verdict beside each sentence: one HTML file, with no script and no network."""

from itertools import groupby
from pathlib import Path

from factbound.checking.manuscripts import Manuscript
from factbound.checking.results import Verification
from factbound.render import citations
from factbound.render.templating import direction, environment
from factbound.render.text import printable

TITLE_PREFIX = "Checked by Factbound: "


def render_annotated(manuscript: Manuscript, verification: Verification) -> str:
    claims = iter(verification.claims)
    pieces = [
        (
            piece.kind,
            [(sentence.text, next(claims) if sentence.claim else None) for sentence in piece.sentences],
        )
        for piece in manuscript.pieces
    ]
    blocks: list[tuple[str, object]] = []
    for tabular, run in groupby(pieces, lambda piece: piece[0] in ("header", "row")):
        together = list(run)
        blocks += [("table", together)] if tabular else [(piece[0], [piece]) for piece in together]
    template = environment().get_template("annotated.html")
    page = template.render(
        prefix=TITLE_PREFIX,
        report=manuscript.source,
        direction=direction("", manuscript.source.language),
        blocks=blocks,
        found=verification,
        sources={source.id: source for source in verification.sources},
        web_address=citations.web_address,
    )
    return printable(page)


def is_annotated_copy(path: Path) -> bool:
    with path.open("rb") as file:
        return f"<title>{TITLE_PREFIX}".encode() in file.read(1000)
