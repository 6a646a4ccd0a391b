"""More visuals for a report that has too few, once it is known which sections have text."""

from collections.abc import Mapping, Sequence

from factbound.harness.figures import references, selection, source_tables
from factbound.harness.figures.bench import Bench
from factbound.harness.figures.finding import load
from factbound.harness.figures.memory import SectionMemory
from factbound.harness.figures.offers import charted, listed
from factbound.harness.figures.scoring import is_weak
from factbound.harness.figures.visual import Visual

LEAST_FIGURES = 3
NEARLY = 0.46  # the score that will do for a picture while a report has fewer figures than that

Shown = dict[str, list[Visual]]  # by section


async def top_up(
    bench: Bench,
    sections: Mapping[str, SectionMemory],
    shown: Mapping[str, Sequence[Visual]],
    per_section: int,
    paragraphs: Mapping[str, int],
) -> list[Visual]:
    visuals = {name: list(each) for name, each in shown.items() if name in sections}
    most = {name: min(per_section + 1, paragraphs[name]) for name in visuals}  # never back to back
    await _add_tables(bench, sections, visuals, most)
    await _add_pictures(bench, sections, visuals, most, per_section)
    return [added for name, each in visuals.items() for added in each[len(shown[name]) :]]


def _all(visuals: Shown) -> list[Visual]:
    return [each for section in visuals.values() for each in section]


async def _add_tables(
    bench: Bench, sections: Mapping[str, SectionMemory], visuals: Shown, most: Mapping[str, int]
) -> None:
    """No central table is left out, and a report with no chart or no table gets one if it can."""
    offers = [(sections[name], each) for name in visuals for each in sections[name].weighed_tables]
    for memory, table in sorted(offers, key=lambda offer: -offer[1].score):
        own, central = visuals[memory.id], table.score >= source_tables.CENTRAL
        for as_chart in (table.plot_bears, not table.plot_bears):
            charts = [each for each in _all(visuals) if each.figure and each.figure.chart]
            tables = [each for each in _all(visuals) if each.table]
            drawn = any(table.key in each.blocks for each in [*charts, *tables])
            wanted = (central and not drawn) or not (charts if as_chart else tables)
            if not wanted or len(own) >= most[memory.id] or table.score < source_tables.WORTH_A_PLACE:
                continue
            if not as_chart:
                own += listed(memory, table, drawn)
            elif table.plot_bears or central:
                own += await charted(bench, memory, table)


async def _add_pictures(
    bench: Bench,
    sections: Mapping[str, SectionMemory],
    visuals: Shown,
    most: Mapping[str, int],
    per_section: int,
) -> None:
    """Those that went to a section with no room or no text, and then those that nearly made it."""
    tried = [each for name in visuals for each in sections[name].placed.values() if each.fingerprint]
    offers = [(sections[name], each) for name in visuals for each in sections[name].weighed]
    declined = {each.key for _, each in offers if each.approved is False}
    for memory, candidate in sorted(offers, key=lambda offer: (not offer[1].given, -offer[1].claim)):
        own = visuals[memory.id]
        if sum(each.figure is not None for each in _all(visuals)) < LEAST_FIGURES:
            wanted = candidate.score >= NEARLY
        else:
            room = len(own) < per_section and len(_all(visuals)) < LEAST_FIGURES * per_section
            wanted = candidate.score >= selection.WORTH_A_PLACE and room
        wanted = wanted and len(own) < most[memory.id]
        wanted = candidate.given or (wanted and candidate.key not in declined and not is_weak(candidate))
        wanted = wanted and not any(candidate.charts in each.blocks for each in _all(visuals))
        if wanted and await load(bench, memory, candidate) and not any(map(candidate.repeats, tried)):
            tried.append(candidate)
            own.append(await references.place(bench, memory, memory.id_for(), candidate))
