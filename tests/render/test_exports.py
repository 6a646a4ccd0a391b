import json
import re
import shutil

import docx
import pypdfium2
import pytest
import typst
from hypothesis import given
from hypothesis import strategies as st
from lxml import html
from markdown_it import MarkdownIt

import factbound
from factbound.app.cli import main
from factbound.core.claims import Claim
from factbound.core.errors import UsageError
from factbound.core.report import SUMMARY, Part, Report, Section
from factbound.reading import find_files, read_file
from factbound.render import export, fonts
from factbound.render.markdown import render_markdown
from factbound.render.text import one_line
from tests.support.filings import annual_report
from tests.support.hostile import HOSTILE, rewritten
from tests.support.reading import picture_bytes

MARKDOWN = MarkdownIt("commonmark", {"html": True}).enable(["table", "strikethrough"])


def from_markdown(text):
    return html.fromstring(f"<div>{MARKDOWN.render(text)}</div>")


def text_of(path):
    if path.suffix == ".pdf":
        with pypdfium2.PdfDocument(path) as pdf:
            text = " ".join(page.get_textpage().get_text_range() for page in pdf)
    elif path.suffix == ".docx":
        text = " ".join(paragraph.text for paragraph in docx.Document(path).element.xpath("//w:p"))
    else:
        text = from_markdown(path.read_text("utf-8")).text_content()
    return " ".join(text.split())


@pytest.mark.parametrize("to", ["pdf", "docx", "md"])
def test_an_export_has_the_text_figures_tables_and_citations(report, run, to, capsys):
    assert main(["export", str(run), "--to", to]) == 0
    assert capsys.readouterr().out.strip() == str(run / f"report.{to}")
    text = text_of(run / f"report.{to}")
    assert all(claim.text in text for claim in report.claims if claim.id != "link")
    expected = [
        "[1, p. 12]",
        "apart.†",
        "disc.‡",
        "‡ Read from a picture",
        "† Analysis: An inference",
        "(Unchecked)",
        "Figure 13",
        "Table 1",
        "0.006",
        "CC BY 4.0",
        "books/planets.pdf",
    ]
    assert [words for words in expected if words not in text] == []


def test_word_holds_every_picture_and_links_citations_to_sources(report, tmp_path):
    document = docx.Document(export(report, tmp_path, "Word"))
    assert len(document.inline_shapes) == len(report.figures)
    anchors = set(document.element.xpath("//w:hyperlink/@w:anchor"))
    assert anchors and anchors <= set(document.element.xpath("//w:bookmarkStart/@w:name"))


def test_markdown_elsewhere_takes_its_figures_along(report, tmp_path):
    path = export(report, tmp_path, "md", tmp_path / "elsewhere" / "planets.md")
    pictures = from_markdown(path.read_text("utf-8")).xpath("//img/@src")
    assert len(pictures) == len(report.figures)
    assert all((path.parent / picture).is_file() for picture in pictures)


@pytest.mark.parametrize("to", ["pdf", "docx", "md"])
def test_hostile_text_stays_text(essay, tmp_path, to):
    essay.figures = essay.figures[:1] + essay.figures[-3:]
    path = export(rewritten(essay, lambda text: f"{HOSTILE} {text}"), tmp_path, to)
    assert one_line(HOSTILE) in text_of(path)
    if to == "md":
        page = from_markdown(path.read_text("utf-8"))
        assert not page.xpath("//script | //a | //@onerror")
        assert all(address.startswith("figures/") for address in page.xpath("//img/@src"))


@given(
    st.lists(st.sampled_from([*"#>-+=*_`~[]()<>&|\\!:. \n\ta1", "&amp;", "1. ", "```", "---"])).map("".join)
)
def test_any_text_survives_markdown(text):
    text += "z"
    claim = Claim(id="a", section=SUMMARY, text=text, verdict="framing")
    report = Report(question="", title=text, status="complete", model="m", claims=[claim])
    page = from_markdown(render_markdown(report))
    assert [element.tag for element in page.iterdescendants()] == ["h1", "p", "h2", "p"]
    assert page[0].text == page[-1].text == one_line(text)


def test_chinese_and_arabic_are_set_in_fonts_that_have_them(report, tmp_path):
    report.title, report.language = "火星的大气", "zh"
    report.figures[0].chart.points[0].label = "水星 عطارد"
    try:
        text = text_of(export(report, tmp_path, "pdf"))
    except fonts.MissingFontError as error:
        pytest.skip(str(error))
    assert "火星的大气" in text and "水星" in text


@pytest.mark.parametrize("to", ["pdf", "docx"])
def test_a_missing_font_is_an_error_not_boxes(report, tmp_path, to, monkeypatch):
    monkeypatch.setattr(fonts, "installed_fonts", lambda: typst.Fonts(include_system_fonts=False))
    report.figures = report.figures[:2]
    export(report, tmp_path, to).unlink()
    report.figures[0].chart.points[0].label = "水星"
    with pytest.raises(fonts.MissingFontError, match="No installed font has 星"):
        export(report, tmp_path, to)
    assert not (tmp_path / f"report.{to}").exists()


def test_the_built_in_font_has_what_we_count_on():
    listed = "".join(sorted(fonts.built_in_characters()))
    sheet = b"#set text(fallback: false)\n#sys.inputs.text"
    # This standard forbids a missing glyph, which Typst otherwise passes over in silence.
    options = {"pdf_standards": "a-2b", "ignore_system_fonts": True, "timestamp": 0}
    assert typst.compile(sheet, sys_inputs={"text": listed}, **options)
    with pytest.raises(typst.TypstError):
        typst.compile(sheet, sys_inputs={"text": "星"}, **options)


def test_wrong_requests_are_refused_and_overwrite_nothing(report, run, capsys):
    with pytest.raises(UsageError, match="choose pdf, docx, md"):
        export(report, run, "odt")
    with pytest.raises(UsageError, match=r"does not end in \.pdf"):
        export(report, run, "pdf", run / "report.json")
    assert main(["export", str(run / "absent"), "--to", "pdf"]) == 2
    assert "does not exist" in capsys.readouterr().err


@pytest.mark.parametrize("filler", [6, 14, 22, 30])
def test_in_a_pdf_figures_stay_in_their_sections_and_no_heading_ends_a_page(report, tmp_path, filler):
    drawn, claims, sections = [figure for figure in report.figures if figure.chart][:6], [], []
    for number, figure in enumerate(drawn):
        text = f"Words of part {number} that fill the page. " * (filler + 7 * number)
        names = [f"p{number}", f"q{number}"]
        claims += [Claim(id=name, section=f"s{number}", text=text, verdict="framing") for name in names]
        figure.section, parts = f"s{number}", [Part(kind="figure", ids=[figure.id])]
        parts[:0] = [Part(kind="paragraph", ids=names[:1])] * (number % 3 > 0)
        parts += [Part(kind="paragraph", ids=names[1:])] * (number % 3 > 1)
        sections.append(Section(id=f"s{number}", title=f"Heading {number + 1}", parts=parts))
    report = report.model_copy(
        update={"claims": claims, "sections": sections, "figures": drawn, "tables": []}
    )
    pages = []
    with pypdfium2.PdfDocument(export(report, tmp_path, "pdf")) as pdf:
        for text in (page.get_textpage() for page in pdf):
            boxes = sorted((text.get_rect(n) for n in range(text.count_rects())), key=lambda box: -box[3])
            pages.append([text.get_text_bounded(*box).strip() for box in boxes][:-1])  # without its number
    assert not any(lines[-1].startswith("Heading") for lines in pages)
    found = re.findall(r"Heading \d|Figure \d|How this was checked", " ".join(map(" ".join, pages)))
    assert found[:-1] == [f"{kind} {number}" for number in range(1, 7) for kind in ("Heading", "Figure")]


KINDS = ["md", "pdf", "docx", "xlsx", "html"]


def read_from(paths, capsys):
    """The files that `factbound read` shows, and those that it names as Factbound's own."""
    main(["read", str(paths), "--json"])
    printed = capsys.readouterr()
    shown = [json.loads(line)["source"]["location"] for line in printed.out.splitlines()]
    return shown, re.findall(r"(\S+): Factbound wrote it", printed.err)


@pytest.fixture
def shelf(report, tmp_path, monkeypatch):
    """A user's notes among exports that were made on another machine."""
    for kind in KINDS:
        export(report, tmp_path, kind, tmp_path / "shelf" / f"planets.{kind}")
    (tmp_path / "shelf" / "notes.md").write_text("Factbound says that Mars is cold.")
    monkeypatch.setenv("FACTBOUND_HOME", str(tmp_path / "another home"))
    return tmp_path / "shelf"


def test_exports_in_a_folder_are_named_and_not_read_even_if_edited_or_zipped(shelf, tmp_path, capsys):
    with (shelf / "planets.md").open("a") as file:
        file.write("\nA word of my own.\n")
    (edited := docx.Document(shelf / "planets.docx")).add_paragraph("A word of my own.")
    edited.save(shelf / "planets.docx")
    own = ["planets-figures", *sorted(f"planets.{kind}" for kind in KINDS)]
    assert read_from(shelf, capsys) == (["notes.md"], own)
    archive = shutil.make_archive(tmp_path / "a", "zip", shelf)
    assert read_from(archive, capsys) == (["a.zip/notes.md"], [f"a.zip/{name}" for name in own])


@pytest.mark.parametrize("kind", KINDS)
def test_an_export_that_is_named_itself_is_read(shelf, kind):
    files, _ = find_files([shelf, file := shelf / f"planets.{kind}"])
    [named] = [each for each in files if each.path == file]
    assert "0.006" in read_file(named).model_dump_json()
    assert not re.search("Written by|comments", read_file(named).model_dump_json())


def test_a_copy_of_a_runs_markdown_and_an_evidence_table_are_not_read(run, capsys):
    (shelf := run / "shelf").mkdir()
    (shelf / "alder.html").write_text(annual_report("Alder Foods"))
    factbound.extract("Revenue", docs=shelf, out=shelf)
    shutil.copy(run / "report.md", shelf)
    assert read_from(shelf, capsys) == (
        ["alder.html"],
        ["report.md", "table.csv", "table.html", "table.xlsx"],
    )


def test_a_users_own_figures_folder_is_read(tmp_path, capsys):
    (tmp_path / "paper-figures").mkdir()
    (tmp_path / "paper-figures" / "1.png").write_bytes(picture_bytes())
    (tmp_path / "paper.md").write_text("Mars is cold.")
    assert read_from(tmp_path, capsys) == (["paper.md", "paper-figures/1.png"], [])
