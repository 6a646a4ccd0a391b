"""Subheadings, lists, emphasis, the writer's tables and the opening, in every format."""

import docx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from factbound.api.verifying.folders import missing_from
from factbound.core.claims import Claim, Evidence, Verdict
from factbound.core.figures import KeyFigure
from factbound.core.report import SUMMARY, Part, Report, Section
from factbound.render import export
from factbound.render.article import Article
from factbound.render.blocks import paragraphs
from factbound.render.citations import number_ranges
from factbound.render.markdown import render_markdown
from factbound.render.page import render_page, shown_claims
from factbound.render.text import one_line
from tests.render.test_exports import from_markdown, text_of
from tests.render.test_page import card_of, parsed


def framing(*texts, **more):
    return [
        Claim(id=f"c{number}", section=SUMMARY, text=text, verdict="framing", **more)
        for number, text in enumerate(texts)
    ]


def claims_of(blocks):
    return [(block.kind, *(claim.id for claim in block.claims)) for block in blocks]


def test_the_page_shows_each_placed_claim_and_no_cells_claim(essay, tmp_path):
    cells = {cell.claim for table in essay.tables for row in table.rows for cell in row}
    expected = {claim.id: claim.text for claim in essay.claims if claim.id not in cells}
    assert shown_claims(render_page(essay, tmp_path)) == expected


def test_subheadings_lists_and_bold_are_real_markup(essay, tmp_path):
    for page in (parsed(essay, tmp_path).find(".//article"), from_markdown(render_markdown(essay))):
        assert [one.text_content() for one in page.iter("h3")] == ["Mars cooled fast", "What is left"]
        first, second = page.xpath(".//h3/following-sibling::*[1][self::ol]")
        assert (len(first), len(second), second.get("start")) == (2, 1, None)
        assert first[0].text_content().startswith("First: the core cooled. It was small.")
        assert first[1].text_content().replace("\u2060", "") == "So it froze. It dried.†"
        assert page.xpath(".//ol//strong/text()") == ["First:", "air"]


def test_word_and_pdf_number_each_list_from_one(essay, tmp_path):
    essay.figures = []
    text = text_of(export(essay, tmp_path, "pdf"))
    assert "2. So it froze. It dried.†" in text and "1. Little air" in text
    document = docx.Document(export(essay, tmp_path, "docx"))
    steps = [paragraph for paragraph in document.paragraphs if paragraph.style.name == "List Number"]
    first, second, third = (step._p.pPr.numPr.numId.val for step in steps)
    assert first == second != third
    assert [run.text for run in steps[0].runs if run.bold] == ["First:"]
    assert set(document.element.xpath("//w:pStyle/@w:val")) <= {style.style_id for style in document.styles}
    assert sum(paragraph.style.name == "Heading 2" for paragraph in document.paragraphs) == 2


def test_a_picture_waits_for_the_end_of_its_list(essay):
    essay.sections[1].parts = [Part(kind="step", ids=[name]) for name in ("m2", "m4")]
    assert [block.kind for block in Article(essay).chapters[1].blocks[:3]] == ["step", "step", "figure"]


def test_a_run_of_disputed_sentences_has_one_mark_and_all_its_citations(essay):
    claims = {claim.id: claim for claim in essay.claims}
    claims["c3"].disputed_by = claims["c4"].disputed_by = claims["m4"].evidence
    (line,) = [line for line in render_markdown(essay).splitlines() if "92 bars.\xa0" in line]
    assert line.count("Disputed") == 1
    assert "more vapour. Its surface pressure is now 92 bars.\xa0[1,\xa0p.\xa012][3]\xa0*(Disputed)*" in line


@pytest.mark.parametrize(
    ("stated", "marked"),
    [([], ["Fate"]), (["glance-Fate-Venus"], ["Froze"]), (["glance-Fate-Mars"], ["Venus"])],
)
def test_analysis_in_a_table_is_marked_once_for_a_row_or_column(essay, tmp_path, stated, marked):
    for claim in essay.claims:
        claim.verdict = Verdict.SUPPORTED if claim.id in stated else claim.verdict
    for page in (parsed(essay, tmp_path), from_markdown(render_markdown(essay))):
        cells = [
            cell.text_content().strip()
            for cell in page.xpath("//table[.//th='Measure']//*[self::th or self::td]")
        ]
        assert [text.strip("\u2060†") for text in cells if "†" in text] == marked


def test_a_table_of_analysis_has_one_note_and_no_number_without_a_caption(essay, tmp_path):
    page = parsed(essay, tmp_path)
    (table,) = page.xpath("//*[@data-table='sure']")
    assert table.text_content().count("†") == 1 and "An inference" in table.text_content()
    assert page.xpath("//*[@data-table]/figcaption/b/text()") == ["Overview", "Table 1"]
    assert "| Mars froze | Fair |\n\n† Analysis: An inference" in render_markdown(essay)


@pytest.mark.parametrize(
    ("caption", "bold"),
    [
        ("Air at the surface. Venus has most.", ["Air at the surface."]),
        ("Air measured by the U.S. Navy.", []),
    ],
)
def test_a_long_caption_opens_with_its_headline(report, tmp_path, caption, bold):
    report.tables[0].caption = report.claims[-2].text = caption
    assert parsed(report, tmp_path).xpath("//figcaption//strong/text()") == bold


def test_an_export_cites_a_rows_shared_sources_once_and_keeps_tiles_out_of_the_answer(essay):
    rows = essay.tables[0].rows
    rows[0][0].evidence = rows[0][1].evidence = essay.claims[0].evidence
    page = from_markdown(render_markdown(essay))
    venus, earth, _ = page.xpath("//table[.//th='Planet']/tbody/tr")
    assert ["[" in cell.text_content() for cell in venus] == [True] * 4
    assert ["[" in cell.text_content() for cell in earth] == [True, False, False, False]
    assert page.xpath("string(//h2[1]/following-sibling::p[1]/strong)") == essay.claims[0].text
    assert page.xpath("string((//table)[1]//th)") == "92 bars"


def test_an_analysis_shows_its_sums(report, tmp_path):
    report.claims[2].workings = ["92 / 0.006"]
    assert card_of(parsed(report, tmp_path), "a3").xpath(".//code/text()") == ["92 / 0.006"]


def test_numbers_are_set_right_only_where_no_column_mixes_them_with_words(report):
    assert Article(report).chapters[2].blocks[1].numeric_columns == [1, 2]
    for row in report.tables[0].rows:
        row[1].text += " (at the surface)"
    assert Article(report).chapters[2].blocks[1].numeric_columns == []


def test_a_premise_leads_to_its_cell(essay, tmp_path):
    page = parsed(essay, tmp_path)
    address = card_of(page, "s3").xpath(".//ul//a/@href")[-1]
    assert page.xpath(f"string(//td/a[@href='{address}'])") == "0.1"


def test_the_opening_runs_answer_tiles_table_figure(essay, tmp_path):
    essay.figures[0].section = SUMMARY
    (opening,) = parsed(essay, tmp_path).find_class("opening")
    kinds = [child.get("class").split()[0] for child in opening]
    assert kinds == ["notice", "answer", "guide", "tiles", "tabular", "drawn"]
    assert claims_of(Article(essay).answer) == [("paragraph", "a1"), ("paragraph", "a2", "a3")]


@pytest.mark.parametrize(
    ("values", "shown"), [(["0.1", "0.1 Earths"], 0), (["92 bars"], 0), (["0.1", "92 bars"], 2)]
)
def test_tiles_that_add_nothing_to_the_overview_are_left_out(essay, values, shown):
    essay.key_figures = [KeyFigure(value=value, label="", evidence=[]) for value in values]
    assert len(Article(essay).key_figures) == shown
    essay.tables = []
    assert len(Article(essay).key_figures) == len(values)


@pytest.mark.parametrize(("span", "shown"), [("a.1.0", 2), ("a.2.0", 3)])
def test_a_tile_that_the_opening_chart_draws_is_left_out(essay, span, shown):
    figure = next(figure for figure in essay.figures if figure.chart)
    figure.section, point = SUMMARY, figure.chart.points[0]
    point.shown, point.evidence = "$32", [Evidence(source="a", quote="32", span="a.1.0")]
    evidence = [Evidence(source="a", quote="32", span=span)]
    essay.key_figures = [KeyFigure(value=one, label="", evidence=evidence) for one in ("≈ $32", "771", "772")]
    assert len(Article(essay).key_figures) == shown


def test_the_answer_follows_its_parts_or_else_its_lead_ins():
    claims = framing("Yes.", "Cost: low.", "It fell.", "Risk: high.")
    claims[1].emphasis, claims[3].emphasis = "Cost:", "Risk:"
    report = Report(question="Q", title="", status="complete", claims=claims)
    assert claims_of(Article(report).answer) == [("paragraph", "c0"), ("item", "c1", "c2"), ("item", "c3")]
    parts = [Part(kind="paragraph", ids=["c0", "c1"]), Part(kind="step", ids=["c2", "c3"])]
    report.sections = [Section(id=SUMMARY, title="", parts=parts)]
    assert claims_of(Article(report).answer) == [("paragraph", "c0", "c1"), ("step", "c2", "c3")]
    assert Article(report).chapters == []


@given(st.lists(st.integers(1, 400), min_size=1, max_size=20), st.integers(1, 8))
def test_breaking_a_paragraph_keeps_every_sentence_in_order(lengths, most):
    claims = framing(*("x" * length for length in lengths))
    broken = paragraphs(claims, most, 460)
    assert [claim for paragraph in broken for claim in paragraph.claims] == claims
    assert all(0 < len(paragraph.claims) <= most for paragraph in broken)


PIECES = st.lists(st.sampled_from([*"#>-*_`[]<&\\!:.$% a1成：", "1. ", "&amp;"]), max_size=4).map("".join)


@given(PIECES, PIECES, PIECES)
def test_any_emphasis_survives_markdown(before, bold, after):
    claims = framing(f"{before}{bold}{after}z", emphasis=bold)
    page = from_markdown(render_markdown(Report(question="Q", title="", status="complete", claims=claims)))
    assert page[-1].tag == "p" and page[-1].text_content() == one_line(claims[0].text)
    assert any(map(str.isalnum, bold)) <= (len(page[-1]) == 1)


def test_listed_names_are_code_in_every_format(essay, tmp_path):
    text = "Use os.run(): the cost of os is in <b> and a|b."
    essay.figures, claims = [], {claim.id: claim for claim in essay.claims}
    claims["m2"].text, claims["m2"].emphasis = text, "Use os.run():"
    claims["m2"].code = ["os", "os.run()", "<b>", "a|b"]
    cell = next(cell for table in essay.tables for row in table.rows for cell in row if cell.claim)
    cell.text, claims[cell.claim].code = "by join", ["join"]
    markdown = from_markdown(render_markdown(essay))
    for page in (parsed(essay, tmp_path), markdown):
        assert set(page.xpath(".//code/text()")) >= {"os.run()", "os", "<b>", "join"}
        assert page.xpath(".//strong/code/text()") == ["os.run()"] and text in page.text_content()
        assert page.xpath("count(.//code[. = 'os'])") == 1
    assert shown_claims(render_page(essay, tmp_path))["m2"] == text
    assert not [*missing_from("report.md", render_markdown(essay), essay)]
    document = docx.Document(export(essay, tmp_path, "docx"))
    coded = document.element.xpath("//w:r[w:rPr/w:rFonts/@w:ascii='Consolas']/w:t/text()")
    assert sorted(coded) == ["<b>", "a|b", "join", "os", "os.run()"]
    pdf = export(essay, tmp_path, "pdf")
    assert b"DejaVuSansMono" in pdf.read_bytes() and "os.run()" in text_of(pdf)


def test_three_source_numbers_in_a_row_make_a_range():
    assert number_ranges([1, 2, 3, 5, 7, 8]) == [[1, 2, 3], [5], [7], [8]]
