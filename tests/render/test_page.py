import json
import random
import string
import tomllib

import pytest
from lxml import html
from PIL import Image

from factbound.core.claims import Verdict
from factbound.core.errors import UnreadableError
from factbound.core.figures import Figure
from factbound.core.report import Layout, Part, Report, Section
from factbound.render.citations import excerpts, link_to, shown_location, web_address
from factbound.render.page import render_page, shown_claims
from factbound.render.templating import LOCALES, direction, label
from tests.support.reports import BOOK, MARS, VENUS, WEB, cell, mars, source, venus


def parsed(report, folder):
    return html.fromstring(render_page(report, folder))


def card_of(page, claim):
    (address,) = page.xpath(f"//*[@data-claim='{claim}']/parent::a/@href")
    return page.get_element_by_id(address[1:])


@pytest.mark.parametrize(
    ("value", "unit"),
    [("48 g CO₂e/kWh", " g CO₂e/kWh"), ("90 bar", ""), ("4.5 billion", ""), ("4.5 billion years", " years")],
)
def test_a_long_unit_is_set_small(report, tmp_path, value, unit):
    report.key_figures[0].value = value
    tile = parsed(report, tmp_path).xpath("//ul[contains(@class, 'tiles')]//b")[0]
    assert (tile.text_content(), tile.xpath("string(.//small)")) == (value, unit)


def test_a_subscript_is_typeset_and_its_text_unchanged(report, tmp_path):
    claim = report.summary[0]
    claim.text = "The limit is 1.4 M_Sun in X_train."
    (shown,) = parsed(report, tmp_path).xpath(f"//*[@data-claim='{claim.id}']")
    assert shown.text_content() == claim.text
    assert [(each.tag, each.text_content()) for each in shown.iter("sub", "code")] == [
        ("sub", "_Sun"),
        ("code", "X_train"),
    ]


def test_a_run_holds_the_report_three_ways(report, run):
    assert Report.model_validate(json.loads((run / "report.json").read_bytes())) == report
    assert report.summary[0].text in (run / "report.md").read_text("utf-8")
    assert shown_claims((run / "report.html").read_text("utf-8")) == {c.id: c.text for c in report.claims}


def test_an_edit_to_the_page_shows_in_its_claims(report, tmp_path):
    page = render_page(report, tmp_path).replace("now 92 bars", "now <b>29</b> bars")
    assert shown_claims(page)["c4"] == "Its surface pressure is now 29 bars."
    assert shown_claims("") == {}


def test_sentences_from_one_place_share_a_mark_and_each_opens_its_own_passage(report, tmp_path):
    page = parsed(report, tmp_path)
    assert page.xpath("//p[.//*[@data-claim='c1']]//sup/text()") == ["\u20601", "\u20601,3"]
    assert [card_of(page, claim).xpath(".//mark/text()") for claim in ("c1", "c2")] == [VENUS[:1], VENUS[1:2]]
    assert [cell.text_content() for cell in card_of(page, "c4").iter("td")] == [
        "Venus",
        "Pressure (bar)",
        "92",
    ]


def test_a_quotation_shows_where_it_leaves_words_out(report, tmp_path):
    (quotation,) = parsed(report, tmp_path).xpath("//blockquote[@class='quoted']/p[1]")
    assert quotation.text_content() == f"“{VENUS[2]} {VENUS[3]} […] {VENUS[5]}”\u20601"


def test_whatever_is_not_plainly_supported_is_marked(report, tmp_path):
    page = parsed(report, tmp_path)
    marks = {"m1": "Disputed", "m3": "Unchecked"}
    for claim, mark in (marks | {"worlds-caption": "Unchecked"}).items():
        assert page.xpath(f"//*[@data-claim='{claim}']/following-sibling::span/text()") == [mark]
    assert page.xpath("//*[@data-claim='a3']/following-sibling::sup/@aria-label") == ["Analysis"]
    assert page.xpath("//*[@data-claim='m2']/following-sibling::sup/@aria-label") == ["Read from a picture"]
    assert "‡ Read from a picture" in page.xpath("string(//*[@data-figure='photo'])")
    guide = page.xpath("string(//*[@class='guide'])")
    assert "† Analysis: An inference" in guide and "‡ Read from a picture" in guide
    assert len(card_of(page, "a3").xpath(".//ul/li/a")) == 3
    assert all(date in card_of(page, "m1").text_content() for date in ("2024-09-12", "2021-05-01"))
    assert "state this: 2" in card_of(page, "c1").text_content()
    assert "not evidence" in page.xpath("string(//*[@data-figure='art'])")
    assert all(fact in page.xpath("string(//*[@data-figure='photo'])") for fact in ("CC BY 4.0", "Cropped"))


def test_names_from_programs_are_set_as_code_and_keep_their_text(report, tmp_path):
    text = "Call os.getcwd() or PyMem_Free with --dry-run in /etc/apt/sources.list, <b>at 3 km/s/Mpc</b>."
    report.claims[0].text = text
    assert shown_claims(render_page(report, tmp_path))["a1"] == text
    names = ["os.getcwd()", "PyMem_Free", "--dry-run", "/etc/apt/sources.list"]
    assert parsed(report, tmp_path).xpath("//code/text()") == names


def test_sentences_are_spaced_by_their_own_script(report, tmp_path):
    report.language = "zh"
    for claim, text in zip(report.claims[4:7], ["金星很热。", "It is dry.", "It is bright."], strict=True):
        claim.text = text
    assert "金星很热。It is dry. It is bright." in parsed(report, tmp_path).text_content()


def test_a_refused_claim_is_never_shown(report, tmp_path):
    report.claims[4].verdict = Verdict.CONTRADICTED
    assert report.claims[4].text not in render_page(report, tmp_path)


def test_nothing_is_repeated_and_every_anchor_resolves(report, tmp_path):
    again = [Part(kind="paragraph", ids=["c1", "gone"]), Part(kind="figure", ids=["log", "gone"])]
    report.sections += [Section(id="venus", title=report.sections[0].title, parts=again)]
    page = parsed(report, tmp_path)
    ids = page.xpath("//@id")
    assert len(ids) == len(set(ids))
    assert {address[1:] for address in page.xpath("//a/@href") if address.startswith("#")} <= set(ids)
    assert len(page.xpath("//*[@data-claim='c1']")) == 1
    assert sorted(page.xpath("//@data-figure")) == sorted(figure.id for figure in report.figures)
    assert len(page.find_class("chapter")) == 3


def test_uneven_rows_are_filled_up(report, tmp_path):
    report.tables[0].rows[0].append(report.tables[0].rows[0][1])
    assert {len(row) for row in parsed(report, tmp_path).xpath("//*[@data-table]//tr")} == {5}


def test_the_layout_is_honoured(report, tmp_path):
    report.layout = Layout(density="airy", figure_width="wide", sentences_per_paragraph=3)
    page = parsed(report, tmp_path)
    assert page.body.get("class") == "airy figures-wide"
    assert page.xpath("//p[.//*[@data-claim='c0']]//@data-claim") == ["c0", "c1"]


def test_a_brief_says_that_it_is_quoted(report, tmp_path):
    assert "brief of quoted passages" not in render_page(report, tmp_path)
    assert "brief of quoted passages" in render_page(report.model_copy(update={"model": None}), tmp_path)


def test_a_report_without_evidence_says_what_was_searched(tmp_path):
    empty = Report(question="Who won?", title="", status="no_evidence", searched=["winner of the cup"])
    page = parsed(empty, tmp_path)
    assert "do not answer" in page.xpath("string(//*[@class='notice'])")
    assert page.xpath("//*[@id='searched']//li/text()") == ["winner of the cup"]


def test_heavy_pictures_are_scaled_to_keep_the_page_small(report, tmp_path):
    noise = Image.frombytes("RGB", (450, 300), random.Random(0).randbytes(450 * 300 * 3)).resize((900, 600))
    noise.save(tmp_path / "figures/noise.jpg", quality=100)
    assert (tmp_path / "figures/noise.jpg").stat().st_size > 3_000_000 / 10
    report.figures += [
        Figure(id=f"n{n}", section="mars", kind="source", file="figures/noise.jpg", caption="")
        for n in range(10)
    ]
    assert len(render_page(report, tmp_path).encode()) < 3_000_000


def test_a_figure_outside_the_run_folder_is_refused(report, tmp_path):
    (tmp_path / "run").mkdir()
    report.figures[-1].file = "../figures/art.png"
    report.figures = report.figures[-1:]
    with pytest.raises(UnreadableError, match="not a file in the run folder"):
        render_page(report, tmp_path / "run")


def test_a_source_svg_becomes_pixels(report, tmp_path):
    svg = '<svg xmlns="http://www.w3.org/2000/svg" width="400" height="300"><script>alert(1)</script></svg>'
    (tmp_path / "figures/art.png").write_text(svg)
    (address,) = parsed(report, tmp_path).xpath("//*[@data-figure='art']//img/@src")
    assert address.startswith("data:image/jpeg")


def test_links_reach_the_page_or_the_words(report, tmp_path):
    assert link_to(mars(0)[0], WEB, None) == f"{WEB.location}#:~:text={MARS[0].replace(' ', '%20')}"
    assert link_to(mars(1)[0], WEB, None).endswith("early%2C%20and,about%204%20billion%20years%20ago.")
    (tmp_path / "sources").mkdir()
    (tmp_path / "sources" / f"{BOOK.id}.pdf").touch()
    assert f"sources/{BOOK.id}.pdf#page=12" in card_of(parsed(report, tmp_path), "c1").xpath(".//a/@href")


@pytest.mark.parametrize(
    ("location", "shown", "linked"),
    [
        ("/home/ada/notes/a.pdf", "a.pdf", False),
        ("C:\\Users\\ada\\a.pdf", "a.pdf", False),
        ("javascript:alert(1)", "javascript:alert(1)", False),
        ("https://ada:secret@example.org/a (b)", "https://example.org/a (b)", True),
        ("https://example.org/%E7%81%AB%E6%98%9F", "https://example.org/火星", True),
    ],
)
def test_a_location_reveals_no_home_or_password(location, shown, linked):
    assert shown_location(source("A", location)) == shown
    assert bool(web_address(location)) == linked
    assert "secret" not in (web_address(location) or "")


def test_neighbouring_evidence_is_one_excerpt():
    (excerpt,) = excerpts(venus(2, 0))
    assert "".join(text for text, _ in excerpt.pieces) == " ".join(VENUS[:5])
    assert [text for text, marked in excerpt.pieces if marked] == [VENUS[0], VENUS[2]]
    (table,) = excerpts([item for row in range(3000) for item in cell(f"Row {row}", "Sales", "1")])
    assert len(table.cells) < 20


@pytest.mark.parametrize("language", ["zh", "ja", "ar", "vi", "de", "fr", "es", "pt", "ru"])
def test_each_language_has_every_label_with_the_same_blanks(language):
    def blanks(code):
        table = tomllib.loads((LOCALES / f"{code}.toml").read_text("utf-8"))
        return {
            key: {part[1] for part in string.Formatter().parse(text)} - {None} for key, text in table.items()
        }

    assert blanks(language) == blanks("en")


def test_labels_and_direction_follow_the_language(report, tmp_path):
    assert [label(code, "sources") for code in ("zh-CN", "DE_at", "fi", "../en")] == [
        "来源",
        "Quellen",
        "Sources",
        "Sources",
    ]
    assert direction("NASA وكالة فضاء أمريكية", "ar") == "rtl"
    assert direction("An English quotation", "ar") == "ltr"
    page = parsed(report.model_copy(update={"language": "ar"}), tmp_path)
    assert (page.get("lang"), page.get("dir")) == ("ar", "rtl")
    assert page.xpath("string(//*[@id='contents'])") == "المحتويات"
