"""What a writer's Markdown becomes."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from factbound.agent.citations import plain
from factbound.core.documents import Span
from factbound.harness.blocks import Sentence
from factbound.harness.markup import CitationReader, read_markdown

CHECKED = {f"c{number}": Sentence(f"Fact {number}.") for number in range(1, 10)}
NAMES = {sentence: name for name, sentence in CHECKED.items()}


def read(text, language="en"):
    return read_markdown(text, CitationReader(language, sentences=CHECKED))


def said(text, language="en"):
    sentences = [each for paragraph in read(text, language).blocks for each in paragraph.sentences]
    return [(each.claim, each.kind, " ".join(NAMES[base] for base in each.rests_on)) for each in sentences]


@pytest.mark.parametrize(
    "text",
    [
        "Ash fell. [c1 c2] Crops died. [c3]",
        "Ash fell [c1, c2]. Crops died [C3].",
        "Ash [c1] fell.[c2] Crops died (c3)",
        "Ash fell. [c1][c2]\nCrops died. 【c3】",
        "Ash fell. [c1-c2] Crops *died*. [c3]",
        "Ash fell[c1 and c2]. Crops died. [c3 copied]",
        "Ash fell. [c1 c2]\n\n# Title\n\nCrops died. [c3]",
        "[c1 c2] Ash fell. [c3] Crops died.",
        "Sure! Here it is:\n\n# Title\n\n> Ash fell. [c1 c2] [Crops](https://example.org) died. [c3]",
        "```markdown\nAsh fell. [c1 c2] Crops died. [c3]\n```",
    ],
)
def test_marks_are_read_as_models_write_them(text):
    assert said(text) == [("Ash fell.", "fact", "c1 c2"), ("Crops died.", "fact", "c3")]


def test_a_sum_goes_with_its_inference():
    [paragraph] = read(
        "It is 3 bars, or half. [infer c1 c2 = 3.5% * 90; (4 + 2) / 12 = 0.5] So it is."
    ).blocks
    worked = paragraph.sentences[0]
    assert (worked.text, worked.kind) == ("It is 3 bars, or half.", "analysis")
    assert worked.workings == ("3.5% * 90", "(4 + 2) / 12")


def test_chinese_needs_no_spaces():
    assert said("火山灰落下。[c1]庄稼死了[infer c2]。", "zh") == [
        ("火山灰落下。", "fact", "c1"),
        ("庄稼死了。", "analysis", "c2"),
    ]


def test_a_sentence_with_no_mark_is_never_taken_as_a_cited_fact():
    assert [kind for _, kind, _ in said("Why did it matter? Farms were ruined.")] == ["framing", "analysis"]


@pytest.mark.parametrize("text", ["__init__ takes *args and **kwargs", "2*3*4 is row[s1] < 25", "A (v2) B"])
def test_names_and_sums_keep_their_signs(text):
    assert plain(text) == text


def test_names_in_backticks_are_code():
    first, second = read("Call `run()` first. [c1] Then wait. [c2]").blocks[0].sentences
    assert (first.text, first.code, second.code) == ("Call run() first.", ("run()",), ())


def test_forms():
    lists = "1. **Crops.** They died. [c2]\n2. Roofs fell. [c3]\n\n- Dust. [c4]"
    written = read(f"# Ash\n\nIt fell. [c1]\n\n## Effects\n\n{lists}")
    assert written.title == "Ash"
    assert [each.form for each in written.blocks] == ["paragraph", "heading", "step", "step", "item"]
    [led] = written.blocks[2].sentences
    assert (led.text, led.emphasis) == ("Crops. They died.", "Crops.")


@pytest.mark.parametrize("layout", ["{0}\n\n{1}", "{0}\n{1}", "{1}\n{0}", "{1}\n\n{0}"])
def test_a_table_s_cells_say_their_labels_and_inherit_their_marks(layout):
    table = "| Town | Ash (cm) [c1] | Risk |\n|-|-|-|\n| Ana | 4 | High [infer c2] |\n| Bo | 9 [c3] | — |"
    assert said(layout.format("Table: Ash by town", table)) == [
        ("Ash by town", "framing", ""),
        ("Ash (cm) (Ana): 4.", "fact", "c1"),
        ("Risk (Ana): High.", "analysis", "c2"),
        ("Ash (cm) (Bo): 9.", "fact", "c3 c1"),
    ]


def test_a_unit_in_the_corner_is_kept_unless_it_is_the_rows_own():
    table = "| {} | Alder [c1] |\n|-|-|\n| {} | 5.2 |"
    assert said(table.format("Measure ($ billion)", "Debt"))[0][0] == "Alder ($ billion) (Debt): 5.2."
    assert said(table.format("Height (m)", "200"))[0][0] == "Alder (200): 5.2."


def test_what_stands_around_a_table_is_kept_apart_from_it():
    table = "| {} | Cold |\n|-|-|\n| Ana | - 5 °C [c1] |"
    text = f"{table.format('The 2021 blast')}\nIt froze. [c2]\n\n{table.format('Town')}\n\nTable: Last\n\n"
    first, prose, second, third = read(text + table.format("Town")).blocks
    assert (first.labels.columns, first.text, prose.text) == (
        ["", "Cold"],
        "Cold (Ana): - 5 °C.",
        "It froze.",
    )
    assert (second.labels.columns[0], second.caption, third.caption.text) == ("Town", None, "Last")


def test_a_directive_follows_its_paragraph_and_a_broken_one_is_named():
    fence = "```visual\n{}\n```"
    good, broken = fence.format('{"kind": "reference", "handle": "P1"}'), fence.format("import os")
    written = read(f"It fell. [c1]\n{good}\nIt lay. [c2]\n\n{broken}")
    assert [[each.handle for each in paragraph.directives] for paragraph in written.blocks] == [
        ["P1"],
        [],
    ]
    assert [text for text, _ in written.faults] == ["import os"]


PIECES = ["Ash fell.", " ", "\n", "\n\n", "[c1]", "[infer c2]", "**", "*", "|", "|-|-|", "# ", "- ", "1. "]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from([*PIECES, "```", "Table: ", "[", "]", "4", "é"]), max_size=30))
def test_any_text_gives_whole_sentences(pieces):
    for paragraph in read("".join(pieces)).blocks:
        assert paragraph.sentences
        for sentence in paragraph.sentences:
            assert sentence.text == sentence.text.strip() != ""
            assert sentence.emphasis in sentence.text
            assert bool(sentence.place) <= (paragraph.form == "table")


def test_a_unit_in_a_caption_reaches_the_claims_of_bare_numbers():
    table = "| Firm | 2019 | Growth |\n|-|-|-|\n| Ana | 1,200 [c1] | 4% [c2] |"
    claims = [claim for claim, *_ in said(f"Table: Revenue, $ million\n\n{table}")]
    assert claims[1:] == ["2019 ($ million) (Ana): 1,200.", "Growth (Ana): 4%."]
    assert said(f"Table: Revenue, by firm\n\n{table}")[1][0] == "2019 (Ana): 1,200."


def test_a_unit_in_a_caption_stays_off_years_and_counts():
    span = Span("a", 0, 0, "sentence", "Founded in 1983, Ana has 815 shops and revenue of $1,200 million.")
    handles = CitationReader("en", sentences={"c1": Sentence(span.text, (span,))})
    table = "| Firm | Founded | Shops | Revenue |\n|-|-|-|-|\n| Ana [c1] | 1983 | 815 | 1,200 |"
    [block] = read_markdown(f"Table: Size, $ million\n\n{table}", handles).blocks
    assert block.labels.columns[1:] == ["Founded", "Shops", "Revenue ($ million)"]
