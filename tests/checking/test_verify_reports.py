import json

import docx
import lxml.html
import pytest
import typst

import factbound
from factbound.app.cli import main
from factbound.checking.manuscripts import read_manuscript
from tests.support.web_server import Reply, WebServer, article

FERRY = "The largest ferry carries 600 passengers across the fjord."
SALES = "Ticket sales rose by 12% in 2020."
WRONG = SALES.replace("12", "21")
A, B = "https://a.example/ferry", "https://b.example/sales_(2020)"


def write(path, *paragraphs):
    if path.suffix == ".docx":
        word = docx.Document()
        for paragraph in paragraphs:
            word.add_paragraph(paragraph)
        word.save(path)
    elif path.suffix == ".pdf":
        path.write_bytes(typst.compile("\n\n".join(paragraphs).encode()))
    else:
        path.write_text(
            "\n\n".join(f"<p>{text}</p>" if path.suffix == ".html" else text for text in paragraphs)
        )
    return path


@pytest.fixture
def docs(tmp_path):
    (tmp_path / "docs").mkdir()
    write(tmp_path / "docs" / "acme.md", "# Acme", f"{FERRY} {SALES}")
    return tmp_path / "docs"


@pytest.mark.parametrize("suffix", [".md", ".html", ".docx", ".pdf", ".txt"])
def test_a_report_against_documents(tmp_path, docs, capsys, suffix):
    report = write(tmp_path / f"report{suffix}", FERRY, WRONG)
    assert main(["verify", str(report), "--docs", str(docs)]) == 3
    output = capsys.readouterr().out
    assert (
        "the source says 12%, not 21%" in output
        and "precision 50.0%" in output
        and "coverage 100.0%" in output
    )
    page = lxml.html.parse(tmp_path / f"report{suffix}.verified.html")
    assert page.xpath("//span[@class='contradicted']/text()") == [WRONG]
    assert SALES in page.xpath("string(//details[@class='contradicted'])")


def test_a_report_among_its_sources_is_no_evidence_for_itself(docs):
    report = write(docs / "report.md", FERRY, WRONG)
    for _ in range(2):  # the second time, its annotated copy lies there too
        assert [claim.verdict for claim in factbound.verify(report, docs=docs).claims] == [
            "supported",
            "contradicted",
        ]


def test_headings_and_tables_are_checked_and_text_stays_text(tmp_path, docs):
    table = "| Item | Rise in 2020 |\n|---|---|\n| Ticket sales | 31% |"
    report = write(
        tmp_path / "report.md",
        "# Acme",
        "## Ticket sales rose by 50%",
        table,
        "&lt;script&gt;x()&lt;/script&gt; sank.",
    )
    found = factbound.verify(report, docs=docs)
    assert [claim.verdict for claim in found.claims[:3]] == ["framing", "contradicted", "contradicted"]
    assert "<script>" not in found.annotated.read_text()


def test_the_annotated_copy_replaces_no_other_file(tmp_path, docs, capsys):
    report = write(tmp_path / "report.html", FERRY)
    assert main(["verify", str(report), "--docs", str(docs), "--out", str(report)]) == 2
    assert report.read_text() == f"<p>{FERRY}</p>"
    assert (
        main(["verify", str(report), "--docs", str(docs), "--out", str(tmp_path / "new" / "copy.html")]) == 0
    )


@pytest.mark.parametrize(
    ("name", "paragraphs"),
    [
        ("inline.md", [f"{FERRY[:-1]} ([Acme, 2021]({A})). Ticket [sales](<{B}>) rose by 12% in 2020."]),
        ("numbered.md", [f"{FERRY}[1] {SALES[:-1]} [2].", f"[1] {A} - Acme\n[2] Sales. {B}"]),
        ("listed.md", [f"{FERRY} [1] {SALES} [2]", "## References", f"1. [Acme]({A})\n2. {B}"]),
        ("footnotes.md", [f"{FERRY}[^a] {SALES}[^b]", f"[^a]: {A}\n[^b]: See {B}."]),
        ("bare.docx", [f"{FERRY[:-1]} ({A}). {SALES[:-1]} (source: {B})."]),
        (
            "notes.html",
            [
                f'{FERRY}<sup><a href="#n1">1</a></sup> {SALES}<sup>[2]</sup>',
                f'<h2>Sources</h2><ol><li id="n1"><a href="{A}">Acme</a><li>{B}</ol>',
            ],
        ),
        (
            "links.pdf",
            [
                f'The largest #link("{A}")[ferry] carries 600 passengers across the fjord. '
                f'Ticket #link("{B}")[sales] rose by 12% in 2020.'
            ],
        ),
    ],
)
def test_each_sentence_keeps_its_citation(tmp_path, name, paragraphs):
    pieces = read_manuscript(write(tmp_path / name, *paragraphs)).pieces
    assert [(each.claim, each.links) for piece in pieces for each in piece.sentences] == [
        (FERRY, [A]),
        (SALES, [B]),
    ]


def test_cited_links_are_fetched_and_a_dead_one_accuses_no_one(tmp_path, capsys):
    filler = (
        "The company has run boats on this coast for many years, in all seasons and all kinds of weather."
    )
    with WebServer() as site:
        site.add("/ferry", article("Ferry", FERRY, *[f"{filler} Note {n}." for n in range(4)]))
        site.add("/sales", article("Sales", SALES, *[f"{filler} Note {n}." for n in range(4)]))
        site.routes["/gone"] = Reply(status=404)
        cited = [(FERRY, "ferry"), (SALES, "ferry"), (WRONG, "sales"), (SALES, "gone")]
        report = write(tmp_path / "report.md", *(f"{text} [1]({site.url}/{page})" for text, page in cited))
        assert main(["verify", str(report), "--web", "--json", *site.options()]) == 3
    found = json.loads(capsys.readouterr().out)
    assert [claim["verdict"] for claim in found["claims"]] == [
        "supported",
        "unsupported",
        "contradicted",
        "unchecked",
    ]
    assert found["coverage"] == 0.75 and found["unread"][0]["location"].endswith("/gone")


def test_a_report_without_links_needs_documents(tmp_path, capsys):
    assert main(["verify", str(write(tmp_path / "report.md", FERRY))]) == 2
    assert "--docs" in capsys.readouterr().err
