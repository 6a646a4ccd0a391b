"""Briefs on one long document: a filing's segments, a survey, a judgment, a deck."""

import pptx
import pytest
import typst

from factbound.core.documents import Document, Paragraph, Table
from factbound.harness.strategies.extractive.breakdowns import find_breakdowns
from factbound.harness.strategies.extractive.overview import in_own_words
from factbound.harness.strategies.extractive.quotable import quotable_runs
from factbound.reading import read_bytes
from factbound.reading.sentences import split_sentences
from tests.support.filings import annual_report
from tests.support.running import quoted_report
from tests.support.shelves import write

SEGMENTS = {
    "Revenue by segment": {
        "Bakeries": (700, 580, 520),
        "Mills": (410, 350, 320),
        "Total food": (1110, 930, 840),
        "Haulage": (90, 70, 60),
        "Total revenue": (1200, 1000, 900),
    }
}
FILING = annual_report("Alder Foods", more=SEGMENTS) + (
    "<h2>Results</h2><p>Bakeries sales increased 21% in 2023, as nine shops opened.</p>"
    "<p>Mills revenue rose 17% in 2023 on higher prices for flour.</p>"
    "<p>Our revenue growth may not be sustainable, and our growth rates may decrease.</p>"
)


def told(report):
    titles = {section.id: section.title for section in report.sections}
    return [(titles.get(claim.section), claim.text) for claim in report.claims if claim.quoted]


def test_segments_get_their_table_and_each_its_own_sentences(tmp_path):
    docs = write(tmp_path / "docs", {"a.html": FILING})
    report = quoted_report("How did Alder Foods's segments perform?", docs, tmp_path / "run")
    assert [row[0].text for row in report.tables[0].rows] == ["Bakeries", "Mills", "Haulage", "Total revenue"]
    assert [(title, text[:13]) for title, text in told(report)] == [
        ("Bakeries", "Bakeries sale"),
        ("Mills", "Mills revenue"),
    ]
    assert report.status == "complete"


@pytest.mark.parametrize("question", ["How did Alder Foods perform?", "Who runs the segments?"])
def test_other_questions_ask_for_no_breakdown(question):
    assert not find_breakdowns(question, read_bytes(FILING.encode(), "a.html"))


def paragraph(text, page):
    return Paragraph(text=text, sentences=tuple(split_sentences(text)), page=page)


def paged(*blocks):
    return Document(source=read_bytes(b"# Alder against Birch", "a.md").source, blocks=blocks)


@pytest.mark.parametrize(
    ("question", "query"),
    [
        ("What did the court decide, and why?", "We conclude and decide"),
        ("What did the court decide about costs?", "We conclude and decide costs"),
        ("What did the inspectors find wrong?", "We found failures"),
        ("What did Galileo conclude?", None),
        ("What did the appellant claim?", None),
    ],
)
def test_an_outcome_is_sought_in_the_authors_own_words(question, query):
    document = paged(*(paragraph("The court heard both of the parties.", page) for page in range(1, 7)))
    assert in_own_words(question, document) == query


def test_a_numbered_note_is_left_out_only_under_a_table():
    note = paragraph("(1) Includes flour. Goods are counted when they leave the mill.", 3)
    table, prose = Table(columns=("a",), rows=(("b",),), page=3), paragraph("The terms follow.", 3)
    assert not list(quotable_runs(paged(table, note, note), 2, 3))
    assert list(quotable_runs(paged(prose, note, note), 2, 3))


def test_a_short_step_does_not_part_a_procedure():
    steps = "Press the upper button to open the list of apps. Touch Pulse. The watch measures your pulse."
    assert [len(run) for run in quotable_runs(paged(paragraph(steps, 1)), 0, 4)] == [3]


def test_a_deck_is_told_by_the_slides_that_answer(tmp_path):
    slides = {
        "The ferry in 2030": "A talk for the harbour board",
        "Our history": "Founded by three fishermen\nFirst steam boat in 1902",
        "More ferry capacity": "A second ferry from 2027\nRoom for 400 more passengers an hour",
        "Staff party": "Friday at the boathouse\nBring a warm coat",
        "Longer piers": "Piers that take larger ferries\nFerry capacity rises by a third",
        "Thanks": "Questions are welcome now",
    }
    deck = pptx.Presentation()
    for title, lines in slides.items():
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text, slide.placeholders[1].text = title, lines
    deck.save(tmp_path / "talk.pptx")
    report = quoted_report(
        "How will the ferry increase its capacity?", tmp_path / "talk.pptx", tmp_path / "run"
    )
    assert [section.title for section in report.sections] == ["More ferry capacity", "Longer piers"]
    assert "A second ferry from 2027" in report.markdown and "warm coat" not in report.markdown


SURVEY = {
    "Views of cycling": "Eight in ten Danes favour cycling to work. Half of all Danes cycle every day. "
    "Support for cycling has grown among Danes since 2018.",
    "How we did this": "We asked Danes how they view cycling by telephone. The Danes were drawn at random. "
    "Each of the Danes gave their views on cycling in ten minutes.",
    **{
        topic: f"Women and men differ on {topic.lower()} for cycling. Of Danish women, {60 + n}% favour "
        f"{topic.lower()}, against {40 + n}% of men. Danes over sixty favour {topic.lower()} most."
        for n, topic in enumerate(["Helmets", "Wider lanes", "Speed limits", "Lights", "Parking", "Tolls"])
    },
}


def test_each_clause_is_answered_and_groups_that_are_told_together_stay_so(tmp_path):
    pages = "\n#pagebreak()\n".join(f"== {heading}\n{text}" for heading, text in SURVEY.items())
    (file := tmp_path / "survey.pdf").write_bytes(typst.compile(f"= Danes and cycling\n{pages}".encode()))
    report = quoted_report(
        "How do Danes view cycling, and how do women and men differ?", file, tmp_path / "run"
    )
    lead, titles = " ".join(claim.text for claim in report.summary), {s.title for s in report.sections}
    assert "Eight in ten" in lead and "omen" in lead
    assert "How do women and men differ?" in titles and not {"Women", "Men", "How we did this"} & titles
