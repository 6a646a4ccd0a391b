"""Diagrams, in which every edge is a checked claim."""

import asyncio

from factbound.agent.shelf import Shelf
from factbound.checking import Statement
from factbound.checking.figures.diagrams import spelt_out
from factbound.checking.wording import folded
from factbound.core.claims import Verdict
from factbound.core.figures import Diagram, DiagramEdge, Figure
from factbound.harness.figures.bench import Bench
from factbound.harness.figures.captions import Caption
from factbound.harness.figures.directives import Sketch
from factbound.harness.figures.judging import judge, removal
from factbound.harness.figures.visual import RefusedError, Visual
from factbound.render.diagrams import draw_diagram

MOST_EDGES = 14
LINKS = {"flow": "is followed by", "cause": "leads to", "hierarchy": "includes"}


async def sketch(bench: Bench, section: str, figure_id: str, directive: Sketch, shelf: Shelf) -> Visual:
    if len(directive.edges) > MOST_EDGES:
        raise RefusedError(f"A diagram has at most {MOST_EDGES} edges.")
    edges, statements = _read(directive, figure_id, shelf, bench.language)
    cited = [span for each in statements.values() for span in each.cited]
    drawn = {name: each.text for name, each in statements.items()}
    caption = Caption.of(figure_id, directive.caption, cited, shelf, drawn=drawn)
    judged = await judge(bench, section, statements | caption.statements, shelf.spans)
    doubted = [judged[name] for name in statements if judged[name].verdict != Verdict.SUPPORTED]
    if not (kept := _joined([edge for edge in edges if judged[edge.claim] not in doubted])):
        reasons = (f"“{claim.text}”: {claim.reason}" for claim in doubted[:3])
        raise RefusedError(" ".join(["A diagram needs two supported edges that meet.", *reasons]))

    diagram, claims = Diagram(form=directive.form, edges=kept), [judged[edge.claim] for edge in kept]
    drawing = await asyncio.to_thread(draw_diagram, diagram)
    figure = Figure(
        id=figure_id,
        section=section,
        kind="diagram",
        file=bench.store(f"{figure_id}.svg", drawing.encode()),
        caption=_ends(kept),
        alt=" ".join(claim.text for claim in claims),
        evidence=list(dict.fromkeys(each for claim in claims for each in claim.evidence)),
        diagram=diagram,
    )
    visual = Visual(figure=figure, claims=claims, text=figure.alt)
    visual.notes = [removal(section, claim.text, claim.reason) for claim in doubted]
    visual.notes += filter(None, [caption.put_on(visual, judged)])
    return visual


def _read(
    directive: Sketch, figure_id: str, shelf: Shelf, language: str
) -> tuple[list[DiagramEdge], dict[str, Statement]]:
    """The reader sees an edge's own words, so it is they that are checked."""
    spellings: dict[str, str] = {}
    edges: dict[tuple[str, str], DiagramEdge] = {}
    statements = {}
    for number, link in enumerate(directive.edges, 1):
        start, end = (spellings.setdefault(folded(name), name.strip()) for name in (link.start, link.end))
        if not (start and end) or start == end or (start, end) in edges:
            continue
        verb = link.label.strip() or (LINKS[directive.form] if language == "en" else "")
        edge = edges[start, end] = DiagramEdge(
            start=start, end=end, label=verb, claim=f"{figure_id}-e{number}"
        )
        cited = tuple(filter(None, map(shelf.span, link.handles)))
        # Within a sentence, a capital would make a name of a common word.
        first = end.partition(" ")[0]
        is_name = not first[1:].islower() or any(f" {first}" in span.text for span in shelf.spans)
        worded = edge.model_copy(update={"end": end if is_name else end[0].lower() + end[1:]})
        statements[edge.claim] = Statement(spelt_out(worded), cited)
    return list(edges.values()), statements


def _joined(edges: list[DiagramEdge]) -> list[DiagramEdge]:
    """Without the edges that touch no other: a lone arrow says less than its sentence."""
    return [
        edge
        for edge in edges
        if any(other is not edge and {edge.start, edge.end} & {other.start, other.end} for other in edges)
    ]


def _ends(edges: list[DiagramEdge]) -> str:
    """Where the diagram starts and ends or, for a loop, all its nodes."""
    starts, ends = dict.fromkeys(edge.start for edge in edges), dict.fromkeys(edge.end for edge in edges)
    first, last = [n for n in starts if n not in ends], [n for n in ends if n not in starts]
    return f"{', '.join(first)} → {', '.join(last)}" if first and last else " · ".join(starts | ends)
