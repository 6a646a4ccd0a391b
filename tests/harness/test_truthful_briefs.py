"""What a brief and `ask` with no model quote, and what their status says."""

import pytest

import factbound
from factbound.core.documents import Document, Paragraph
from factbound.harness.strategies.extractive.overview import chapter_points, covers, own_summary
from factbound.reading import read_bytes
from factbound.reading.sentences import split_sentences
from tests.support.running import EXAMPLES, quoted_report
from tests.support.shelves import write

MYTHS = "# Orchids\n\n## Common myths\n\n- Ice cubes are the best way to water orchids.\n\n## Watering\n\n"
DOSES = "# Wormex\n\n## Dogs\n\nThe dose is 40 mg a day.\n\n## Cats\n\nThe dose is 5 mg a day."
NEVER = "# Cleaner\n\nNever do any of the following:\n\n- Mix the cleaner with bleach.\n- Drink it."
LEAVE = "# Leave policy ({})\n\n{}\n\n## Annual leave\n\nEmployees get {} days of annual leave."
RESULTS = "# {} annual report 2023\n\n## Results\n\nRevenue was ${} million in 2023."
STATEMENT = """# Cedar Mills annual report 2023

## Income statement

Amounts in millions of dollars.

| | 2023 | 2022 | 2021 |
|---|---|---|---|
| Revenue | $840 | $790 | $700 |
| Net income | $35 | $30 | $22 |

## Staff

The company employs 310 people in its two mills."""


@pytest.mark.parametrize(
    ("files", "question", "said", "unsaid"),
    [
        (
            {"a.md": MYTHS + "The best way to water orchids is to soak the pot weekly."},
            "What is the best way to water orchids?",
            "soak the pot",
            "Ice cubes",
        ),
        ({"a.md": DOSES}, "What is the dose of Wormex for cats?", "5 mg", "40 mg"),
        (
            {
                "a.md": LEAVE.format(2019, "This policy no longer applies.", 20),
                "b.md": LEAVE.format(2024, "", 28),
            },
            "How many days of annual leave do employees get?",
            "28 days",
            "20 days",
        ),
        (
            {"a.md": RESULTS.format("Alder Foods", 42), "b.md": RESULTS.format("Birch Tools", 97)},
            "What was the revenue of Alder Foods in 2023?",
            "Alder Foods: Revenue was $42 million",
            "$97",
        ),
        (
            {"a.md": NEVER},
            "Should I mix the cleaner with bleach?",
            "Never do any of the following: Mix the cleaner with bleach.",
            "|Mix the cleaner",
        ),
        (
            {"a.md": STATEMENT},
            "What was the net income of Cedar Mills in 2022?",
            "$30 million",
            "|The company",
        ),
    ],
)
def test_words_are_quoted_only_with_their_meaning(tmp_path, files, question, said, unsaid):
    docs = write(tmp_path / "docs", files)
    for result in (factbound.ask(question, docs=docs), quoted_report(question, docs, tmp_path / "run")):
        text = "".join(f"|{claim.text}" for claim in result.claims)
        assert said in text and unsaid not in text


def test_a_brief_opens_with_the_measures_that_are_named(tmp_path):
    question = "How did Cedar Mills's revenue and net income change from 2021 to 2023?"
    report = quoted_report(question, write(tmp_path / "docs", {"a.md": STATEMENT}), tmp_path / "run")
    assert not report.gaps
    assert [claim.text for claim in report.summary] == [
        "Cedar Mills: Revenue: $700 million (2021), $840 million (2023).",
        "Net income: $22 million (2021), $35 million (2023).",
    ]


DISCUSSION = """

## Results

### Revenue

Amounts in millions of dollars.

| Sales | 2023 | 2022 | 2021 |
|---|---|---|---|
| Revenue | $840 | $790 | $700 |

Sales of flour rose 8% in the year. A new mill opened in spring and ran at full capacity.

### Northern mill

Revenue rose 31% to $120 million after the new mill had opened.

### Outlook

Net income of $35 million was the highest in the company's history."""


def test_a_measure_s_section_has_what_is_said_of_the_whole_and_its_chart(tmp_path):
    docs = write(tmp_path / "docs", {"a.md": STATEMENT + DISCUSSION})
    report = quoted_report("How did Cedar Mills's revenue and net income change?", docs, tmp_path / "run")
    titles = {section.id: section.title for section in report.sections}
    assert [(titles[claim.section], claim.text[:11]) for claim in report.claims if claim.quoted] == [
        ("Revenue", "Sales of fl"),
        ("Revenue", "A new mill "),
        ("Net income", "Net income "),
    ]
    assert [titles.get(figure.section) for figure in report.figures] == [None, "Net income"]
    assert not report.searched


def test_a_planned_section_on_a_measure_is_kept_though_no_sentence_tells_of_it(tmp_path):
    docs = write(tmp_path / "docs", {"a.md": STATEMENT})
    question = "How did Cedar Mills's revenue and net income change?"
    (tmp_path / "plan.json").write_text(factbound.plan(question, docs=docs).model_dump_json())
    report = quoted_report(question, docs, tmp_path / "run", plan=tmp_path / "plan.json")
    assert [section.title for section in report.sections] == ["Revenue", "Net income"] and not report.gaps


def test_a_chapter_is_told_by_its_main_points():
    filler = "The company watches this closely. It reports on it to the board every month."
    risks = "".join(
        f"### Risk {n}\n\nHarvest number {n} may fail in a dry year. {filler}\n\n{filler}\n\n"
        for n in range(9)
    )
    text = f"# Report\n\n## Risk factors\n\n{filler}\n\n{risks}## Other matters\n\n" + f"{filler}\n\n" * 30
    document = read_bytes(text.encode(), "a.md")
    points = [span.text for (span,) in chapter_points(document, "Main risks")]
    assert points == [f"Harvest number {n} may fail in a dry year." for n in range(5)]
    assert not chapter_points(document, "Currency risks")


def test_a_question_as_broad_as_a_survey_is_led_by_its_opening():
    def paragraph(text, page, *headings):
        return Paragraph(text=text, sentences=tuple(split_sentences(text)), page=page, headings=headings)

    source = read_bytes(b"# Most Danes favour cycling", "a.md").source
    blocks = [
        paragraph(
            "We asked Danes about cycling by telephone. Most Danes answered our questions on cycling.",
            1,
            "Method",
        ),
        paragraph(
            "Eight in ten Danes favour cycling to work. Half of all Danes cycle every day.", 2, source.title
        ),
        *(
            paragraph(f"Danes in town {n} own many bicycles of their own.", n, source.title)
            for n in range(3, 8)
        ),
        paragraph("Few Danes think that helmets should be required by law.", 8, source.title),
    ]
    document = Document(source=source, blocks=tuple(blocks))
    assert covers("How do Danes view cycling?", document)
    assert not covers("How do Danes view helmets?", document)
    lead = own_summary(document, "en")
    assert lead[0].quotation.startswith("Eight in ten") and all(each.spans[0].block for each in lead)


def test_a_comparison_tells_of_each_subject_or_names_the_gap(tmp_path):
    risk = "\n\n## Risks\n\nOur main risk is a poor harvest, which would raise the price of wheat."
    staff = "\n\n## Staff\n\nOur staff numbered {} people at the end of the year."
    files = {
        "a.md": RESULTS.format("Alder Foods Co., Inc.", 42) + risk + staff.format(310),
        "b.md": RESULTS.format("Birch Tools", 97) + staff.format(880),
    }
    question = "Compare Alder Foods and Birch Tools: staff and main risks"
    report = quoted_report(question, write(tmp_path / "docs", files), tmp_path / "run")
    assert [section.title for section in report.sections] == ["Staff", "Main risks"]
    assert [claim.text[:5] for claim in report.claims if claim.quoted] == ["Alder", "Birch", "Alder"]
    assert report.status == "partial"
    assert [gap.partition("for: ")[2] for gap in report.gaps] == ["Birch Tools: main risks"]


def test_a_near_miss_is_not_complete(tmp_path):
    question, docs = "How much does tidal power cost?", [EXAMPLES / "costs.md", EXAMPLES / "wind-power.html"]
    report, answer = quoted_report(question, docs, tmp_path), factbound.ask(question, docs=docs)
    assert (report.status, report.summary, answer.status, answer.answer) == ("partial", [], "partial", "")
    assert report.gaps[0].endswith(": tidal") and "tidal" in answer.notes[0]


@pytest.mark.parametrize("question", ["What are these documents about?", "Compare these papers"])
def test_documents_are_summed_up_one_by_one(tmp_path, question):
    report = quoted_report(question, [EXAMPLES / "grids.md", EXAMPLES / "solar-power.md"], tmp_path)
    assert report.status == "complete"
    assert [section.title for section in report.sections] == [source.title for source in report.sources]


def test_a_sheet_is_summed_up_by_its_first_rows(tmp_path):
    rows = "".join(f"Well {n},dry\n" for n in range(30))
    docs = write(tmp_path / "docs", {"wells.csv": f"Well,State\n{rows}"})
    (table,) = quoted_report("What does this table show?", docs, tmp_path / "run").tables
    assert table.rows[0][0].text == "Well 0" and table.caption.endswith("(12/30)")


def test_an_annual_report_is_summed_up_by_its_measures_and_a_quarter_is_not_called_a_year(tmp_path):
    quarters = STATEMENT.replace("annual report 2023", "quarterly report, Q1 2023")
    quarters = quarters.replace("| 2023 | 2022 | 2021 |", "| Q1 2023 | Q1 2022 | Q1 2021 |")
    for name, text, last in (("year", STATEMENT, "2023"), ("quarter", quarters, "Q1 2023")):
        docs = write(tmp_path / name, {"a.md": text})
        report = quoted_report("Summarise this report", docs, tmp_path / f"{name}-run")
        assert report.summary[0].text.endswith(f"$840 million ({last}).")
        assert report.tables[0].columns[-1] == report.figures[0].chart.points[-1].label == last


def test_one_document_is_summed_up_by_its_headings(tmp_path):
    report = quoted_report("Summarise this paper", EXAMPLES / "solar-power.md", tmp_path)
    assert report.summary and len(report.sections) > 1
