"""Diagrams, in which every edge is a checked claim."""

import asyncio

from factbound.agent.shelf import Shelf
from factbound.checking import Statement
from factbound.checking.figures.diagrams import check_edge, names_ends, spelt_out
from factbound.checking.figures.stored import MismatchError
from factbound.checking.wording import term_set
from factbound.core.claims import Verdict
from factbound.core.figures import Diagram, DiagramEdge, Figure
from factbound.harness.visuals.bench import Bench
from factbound.harness.visuals.directives import Sketch
from factbound.harness.visuals.judging import judge, removal
from factbound.harness.visuals.visual import RefusedError, Visual
from factbound.render.diagrams import draw_diagram

MOST_EDGES = 14
LINKS = {"flow": "is followed by", "cause": "leads to", "hierarchy": "includes"}


async def sketch(bench: Bench, section: str, figure_id: str, directive: Sketch, shelf: Shelf) -> Visual:
    if len(directive.edges) > MOST_EDGES:
        raise RefusedError(f"A diagram has at most {MOST_EDGES} edges.")
    spellings: dict[frozenset[str], str] = {}
    edges: dict[tuple[str, str], DiagramEdge] = {}
    statements, notes = {}, []
    for number, link in enumerate(directive.edges, 1):
        start, end = (spellings.setdefault(term_set(name), name.strip()) for name in (link.start, link.end))
        edge = DiagramEdge(start=start, end=end, label=link.label.strip(), claim=f"{figure_id}-e{number}")
        sentence = link.sentence
        unsaid = not term_set(edge.label) <= term_set(sentence)
        if not names_ends(edge, sentence) or (unsaid and not bench.checker.weak_judge):
            # The reader sees the nodes' words, so it is they that are checked.
            edge.label = edge.label or (LINKS[directive.form] if bench.language == "en" else "")
            is_name = end.partition(" ")[0] in link.sentence
            sentence = spelt_out(
                edge.model_copy(update={"end": end if is_name else end[:1].lower() + end[1:]})
            )
        elif unsaid:
            edge.label = ""
        try:
            check_edge(edge, sentence)
        except MismatchError as mismatch:
            notes.append(removal(section, f"{start} → {end}", str(mismatch)))
            continue
        if edges.setdefault((start, end), edge) is edge:
            statements[edge.claim] = Statement(sentence, tuple(filter(None, map(shelf.span, link.handles))))
    judged = await judge(bench, section, statements, list(shelf.spans))
    notes += [removal(section, c.text, c.reason) for c in judged.values() if c.verdict != Verdict.SUPPORTED]
    kept = _joined([edge for edge in edges.values() if judged[edge.claim].verdict == Verdict.SUPPORTED])
    if not kept:
        raise RefusedError(
            " ".join(["A diagram needs two supported edges that meet.", *(n.reason for n in notes[:2])])
        )

    diagram, claims = Diagram(form=directive.form, edges=kept), [judged[edge.claim] for edge in kept]
    drawing = await asyncio.to_thread(draw_diagram, diagram)
    starts, ends = (
        dict.fromkeys(names) for names in zip(*((edge.start, edge.end) for edge in kept), strict=True)
    )
    first, last = [n for n in starts if n not in ends], [n for n in ends if n not in starts]
    figure = Figure(
        id=figure_id,
        section=section,
        kind="diagram",
        file=bench.store(f"{figure_id}.svg", drawing.encode()),
        caption=f"{', '.join(first)} → {', '.join(last)}" if first and last else " · ".join(starts | ends),
        alt=" ".join(claim.text for claim in claims),
        evidence=list(dict.fromkeys(each for claim in claims for each in claim.evidence)),
        diagram=diagram,
    )
    return Visual(figure=figure, claims=claims, text=figure.alt, notes=notes)


def _joined(edges: list[DiagramEdge]) -> list[DiagramEdge]:
    """Without the edges that touch no other: a lone arrow says less than its sentence."""
    return [
        edge
        for edge in edges
        if any(other is not edge and {edge.start, edge.end} & {other.start, other.end} for other in edges)
    ]
