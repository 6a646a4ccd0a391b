"""A deck of slides, which has few sentences to quote: a section shows one slide, or gives its lines."""

from collections import Counter
from collections.abc import Sequence
from statistics import median

from factbound.core.documents import Document, Paragraph, Picture
from factbound.harness.context import RunContext
from factbound.harness.evidence import SectionEvidence
from factbound.harness.figures import Visual
from factbound.harness.figures.placement import first_table
from factbound.harness.plan import PlannedSection
from factbound.harness.strategies.extractive.quotable import in_turns, quotable_runs
from factbound.harness.strategies.extractive.topics import nearness, topic_of
from factbound.retrieval.corpus import Passage
from factbound.retrieval.passages import word_count
from factbound.retrieval.relevance import BEARS_ON, best_first

FEWEST_PAGES, WORDS_A_SLIDE = 5, 90
PROSE = 0.25  # the share of a deck's words that may stand in sentences
SPARE_SLIDES = 2  # a slide says less than a section does
MOST_LINES, FEWEST_WORDS = 12, 3  # of a line; a shorter one is a label


def is_deck(document: Document) -> bool:
    words = Counter[int]()
    for block in document.blocks:
        if isinstance(block, Paragraph) and block.page and not block.furniture:
            words[block.page] += word_count(block.text)
    if len(words) < FEWEST_PAGES or median(words.values()) > WORDS_A_SLIDE:
        return False
    runs = (run for number in range(len(document.blocks)) for run in quotable_runs(document, number, 1))
    return sum(word_count(span.text) for run in runs for span in run) < PROSE * words.total()


def slide_sections(question: str, found: Sequence[Passage], count: int) -> list[PlannedSection]:
    """The slides that answer best, in the deck's order. The first only names the talk."""
    # A search reads each slide under the talk's title, which would pass for its own few words.
    own = nearness(question, [f"{topic_of(each)}. {each.text}" for each in found])
    best: dict[str, Passage] = {}
    for number in best_first(own + [each.score for each in found]):
        passage = found[number]
        titled = topic_of(passage).casefold() != passage.source.title.casefold()
        if own[number] and passage.score >= BEARS_ON and titled and passage.spans[0].page != 1:
            best.setdefault(topic_of(passage), passage)
    titles = sorted(list(best)[: count + SPARE_SLIDES], key=lambda title: best[title].spans[0].block)
    return [PlannedSection(title=title, goal=title, queries=[title]) for title in titles]


async def show_slide(
    context: RunContext, section: SectionEvidence, document: Document, found: Sequence[Passage]
) -> list[Visual]:
    """The picture of the slide that a section is named after. Failing that, its table, and lines to quote."""
    section.passages += [each for each in found if topic_of(each) == section.plan.title]
    page = max(section.passages, key=lambda each: each.score).spans[0].page
    blocks = {n: each for n, each in enumerate(document.blocks) if each.page == page and not each.furniture}
    visuals: list[Visual | None] = []
    for number, block in blocks.items() if context.settings.pictures else ():
        if isinstance(block, Picture) and (block.alt or block.text) and not any(visuals):
            visuals.append(await context.figures.show(section.id, document, number))
            if visuals[-1] and block.locator == f"page:{page}":
                return [visuals[-1]]  # the whole slide, whose labels mean little without their places
    lines = [
        tuple(document.spans_of(number))
        for number, block in blocks.items()
        if isinstance(block, Paragraph) and word_count(block.text) >= FEWEST_WORDS
    ]
    section.findings += in_turns([lines[:MOST_LINES]])
    if context.settings.pictures:
        visuals.append(first_table(document, section.id, page))
    return list(filter(None, visuals))
