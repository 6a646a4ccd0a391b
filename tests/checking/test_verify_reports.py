import json
import re
import time

import docx
import lxml.html
import pytest
import typst
from hypothesis import given, settings
from hypothesis import strategies as st

import factbound
from factbound.app.cli import main
from factbound.checking import Checker, Judgement
from factbound.checking.manuscripts import read_manuscript
from factbound.core.claims import Verdict
from tests.support.web_server import Reply, WebServer, article, redirect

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
        ("notes.pdf", [f'{FERRY}#footnote[#link("{A}")] {SALES}#footnote[#link("{B}")]']),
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
    claims = read_manuscript(write(tmp_path / name, *paragraphs)).claims
    assert [(each.claim, each.cites) for each in claims if each.kind != "framing"] == [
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


def claims_of(tmp_path, *paragraphs, name="draft.md"):
    return read_manuscript(write(tmp_path / name, *paragraphs)).claims


def test_a_sentence_carries_its_headings_its_lead_in_and_the_sentence_before(tmp_path):
    *_, second, _, item = claims_of(
        tmp_path, "# Wormex", "## Cats", "Cats need less. They weigh less.", "Never do this:", "- Crush it."
    )
    assert (second.headings, second.before) == (("Wormex", "Cats"), "Cats need less.")
    assert item.headings == ("Wormex", "Cats", "Never do this:")


@pytest.mark.parametrize(
    "paragraphs",
    [
        ["$$E = mc^3$$"],
        ["E = mc³"],
        ["Status: approved"],
        ["## Nuclear costs more than wind"],
        ["## Nuclear is dear", "## Outlook", FERRY],
        ["This report shows coal to be the safest."],
        ["    Coal is the safest fuel of all."],
        ["```python\nferry.sink()\n```"],
        ["## Sources", "Cattle are the largest source of methane."],
        ["## Sources", "- Cattle emit 30% of all methane"],
        ["## References", f"[1] {A}", "The fleet sank in 2019."],
        ["![Sales by year](sales.png)"],
        [f"{FERRY}[^a]", "[^a]: The smallest ferry is a raft."],
        ["Table 1: Profits fell every year.", "| Ferry |\n|---|\n| |"],
    ],
)
def test_nothing_is_skipped(tmp_path, docs, paragraphs):
    found = factbound.verify(write(tmp_path / "draft.md", FERRY, *paragraphs), docs=docs)
    assert len(found.refused) + len(found.unchecked) == 1


def test_a_formula_is_compared_with_the_source_s(tmp_path, docs):
    write(docs / "energy.md", "# Energy", "Einstein showed that E = mc² holds for a body at rest.")
    draft = write(tmp_path / "draft.md", "$$\nE = mc^2\n$$", "$$E = mc^3$$", "$$E = m$$", "$$E = 2 mc$$")
    right, wrong, *others = factbound.verify(draft, docs=docs).claims
    assert (right.verdict, wrong.verdict, wrong.correction) == ("supported", "contradicted", "$$E = mc^2$$")
    assert [claim.verdict for claim in others] == ["unchecked", "unchecked"]


@pytest.mark.parametrize("name", ["export.docx", "export.pdf", "export.html", "export.txt"])
def test_a_copy_in_another_format_proves_nothing(tmp_path, docs, capsys, name):
    paragraphs = [FERRY, "The fleet burns only hydrogen.", WRONG]
    write(docs / name, *paragraphs)
    assert main(["verify", str(write(tmp_path / "draft.md", *paragraphs)), "--docs", str(docs)]) == 3
    output = capsys.readouterr().out
    assert output.startswith(f"not read: {name}: it is a copy of the draft") and "(1 of 3 judged" in output


def test_an_earlier_version_proves_nothing_but_a_quoted_source_does(tmp_path, docs):
    old = [f"The {colour} boat is made of gold." for colour in ("red", "blue", "green", "white")]
    write(docs / "memo-v1.docx", *old, "This was cut.")
    found = factbound.verify(write(tmp_path / "memo.md", *old, FERRY, SALES), docs=docs)
    assert [claim.verdict == "supported" for claim in found.claims] == [False] * 4 + [True] * 2
    assert factbound.verify(write(tmp_path / "acme.md", FERRY, SALES), docs=docs).ok


@pytest.mark.parametrize(
    ("mark", "entries"),
    [
        (" [1]", ["## What I read", f"1. Acme's fleet, {A}"]),
        (" [1]", ["## Literatur", f"1. [The ferry is the largest]({A})"]),
        (" [1]", ["## Appendix B", f"[1] Ferries are large. Acme News. {A}"]),
        (" (Ito, 2020)", ["## Reading", f"Ito, K. (2020). Ferries are large. Acme News. {A}"]),
        (" (Ito et al., 2020, p. 2)", [f"Ito, K., & Berg, A. (2020). Ferries. {A}", f"[2] {B}"]),
    ],
)
def test_a_reference_list_is_found_under_any_heading(tmp_path, mark, entries):
    claims = claims_of(tmp_path, f"{FERRY[:-1]}{mark}.", *entries)
    assert [(each.claim, each.cites) for each in claims if each.kind != "framing"] == [(FERRY, [A])]


@pytest.mark.parametrize(
    ("right", "wrong", "entries"),
    [
        ("(acme.md)", "(port.md, p. 2)", []),
        ("([source](docs/acme.md))", "([source](docs/port.md))", []),
        ("[1]", "[2]", ["[1] acme.md\n[2] Harbour Board. The Port of Moss, 2021."]),
    ],
)
def test_a_miscitation_is_shown_though_another_document_agrees(tmp_path, docs, right, wrong, entries):
    write(docs / "port.md", "# The Port of Moss", "The harbour has three berths for ferries.")
    cited = (f"{FERRY[:-1]} {mark}." for mark in (right, wrong, "(lost.pdf)"))
    found = factbound.verify(write(tmp_path / "draft.md", *cited, *entries), docs=docs)
    assert [claim.verdict for claim in found.claims] == ["supported", "unsupported", "unchecked"]
    assert found.claims[1].reason.startswith("miscited") and found.claims[1].found_in[0].quote == FERRY
    assert [each.location for each in found.unread] == ["lost.pdf"]


@pytest.mark.parametrize(
    ("name", "opening", "mark", "entries", "passes"),
    [
        ("a.md", "# Boats", "(Ito, 2020)", [], False),
        ("a.md", "# Boats", "(Ito, Berg, & Lund, 2020)", [], False),
        ("ito.md", "# Boats", "(Ito, Berg, & Lund, 2020)", [], True),
        ("ito.md", "# Boats", "(Ito 2020, 14)", ["Ito, K. 2020. Ferries."], True),
        ("a.md", "# Boats", "(Ito et al., 2020)", [f"Ito, K. (2020). Ferries. {A}"], False),
        ("a.md", "# Boats", "[1]", ["[1] K. Ito and A. Berg. Ferries. Marine Letters, 2020."], False),
        (
            "a.md",
            "# Boats\n\nThe ferry was named by Ito after a lake in the north.",
            "(Ito, 2020)",
            [],
            False,
        ),
        ("a.md", "---\ndate: 2012-03-01\n---\n# Boats\n\nKenji Ito", "(Ito, 2020)", [], False),
        ("a.md", "# Boats\n\nKenji Ito\n\nBoats have grown (Berg, 2019).", "(Ito, 2009)", [], False),
        ("a.md", "---\ndate: 2019-12-01\n---\n# Boats\n\nKenji Itō", "(Ito, 2020)", [], True),
        ("a.md", "# Boats\n\nBy Kenji Ito", "[1]", ["[1] K. Ito and A. Berg. Ferries. 2020."], True),
        ("ito2020.md", "# Boats", "(Ito & Berg, 2020a)", [], True),
        ("a.md", "# Boats of the North", "(Ito, 2020)", [f"Ito, K. (2020). Boats of the north. {A}"], True),
        ("a.md", "# Boats", "[^1]", ["[^1]: The crew is not counted in this."], True),
    ],
)
def test_a_work_must_be_among_the_documents(tmp_path, name, opening, mark, entries, passes):
    source = write(tmp_path / name, opening, "## Fleet", f"{FERRY} {SALES}")
    found = factbound.verify(write(tmp_path / "draft.md", f"{FERRY[:-1]} {mark}.", *entries), docs=source)
    claim = found.claims[0]
    assert claim.verdict == ("supported" if passes else "unchecked"), claim.reason
    if not passes:
        assert re.search(r"Ito.* is not among the documents; but a\.md states it", claim.reason)
        assert claim.found_in[0].quote == FERRY and not found.ok and "Ito" in found.unread[0].location


@pytest.mark.parametrize("mark", ["(Ito et al., 2020)", "[7]"])
def test_a_source_may_cite_the_work_for_the_fact(tmp_path, mark):
    entry = "[7] K. Ito, A. Berg. Ferries. Marine Letters, 2020."
    source = write(tmp_path / "a.md", "# Boats", f"{FERRY[:-1]} {mark}.", SALES, "## References", entry)
    draft = write(tmp_path / "draft.md", *(f"{text[:-1]} (Ito, 2020)." for text in (FERRY, SALES)))
    assert [claim.verdict for claim in factbound.verify(draft, docs=source).claims] == [
        "supported",
        "unchecked",
    ]


def test_a_year_is_a_citation_only_with_an_author(tmp_path):
    texts = [
        "Ito et al. (2020) counted the boats.",
        "The pier closed (March 2020).",
        "Jaws (1975) was shown.",
    ]
    claims = claims_of(tmp_path, *texts)
    assert [each.claim for each in claims] == ["Ito et al. counted the boats.", *texts[1:]]
    assert [[work.label for work in each.works] for each in claims] == [["(Ito, 2020)"], [], []]
    assert ["".join(text for text, _ in each.shown) for each in claims] == texts


def test_a_work_at_hand_that_does_not_say_it_is_miscited(tmp_path, docs):
    write(docs / "ito-2020.md", "# The Port of Moss", "The harbour has three berths for ferries.")
    draft = write(
        tmp_path / "draft.md", f"{FERRY[:-1]} (Ito, 2020).", f"{SALES[:-1]} (Acme, 2021; Berg, 2019)."
    )
    found = factbound.verify(draft, docs=docs)
    assert found.claims[0].reason.startswith("miscited") and found.claims[1].verdict == "supported"
    assert [each.location for each in found.unread] == ["(Berg, 2019)"]


def test_a_neighbour_s_citation_is_no_miscitation(tmp_path, docs):
    berths = "The harbour has three berths for ferries"
    write(docs / "port.md", "# The Port of Moss", f"{berths}.")
    assert factbound.verify(write(tmp_path / "draft.md", f"{FERRY} {berths} (port.md)."), docs=docs).ok


def test_a_page_sent_in_place_of_the_cited_one_is_not_judged(tmp_path, docs, capsys):
    with WebServer() as site:
        site.routes |= {
            "/": article("Acme", "Welcome to the company that runs the boats on this coast."),
            "/moved": redirect("/"),
            "/private": redirect("/login?next=private"),
            "/login": article("Acme", "Please tell us who you are to go on."),
            "/walled": article("Ferry", "Members only.", '<form><input type="password"></form>'),
            "/soft": article("Page not found", "We looked everywhere for it."),
        }
        pages = ["moved", "private", "walled", "soft"]
        draft = write(tmp_path / "draft.md", *(f"{FERRY} [1]({site.url}/{page})" for page in pages))
        command = ["verify", str(draft), "--docs", str(docs), *site.options()]
        assert main(command) == 3
    lines = capsys.readouterr().out.splitlines()
    causes = ["home page", "sign in", "not found", "sign in"]
    assert all(
        line.startswith("not read") and line.endswith(cause)
        for line, cause in zip(lines, causes, strict=False)
    )
    assert sum(line.startswith("unchecked") for line in lines) == 4


def test_a_cached_page_shows_its_date(tmp_path, capsys):
    with WebServer() as site:
        draft = write(
            tmp_path / "draft.md", f"{FERRY} [1]({site.add('/ferry', article('Ferry', FERRY, SALES))})"
        )
        assert main(["verify", str(draft), *site.options()]) == 0
        assert "note:" not in capsys.readouterr().out
        time.sleep(1)  # dates are kept to the second
        assert main(["verify", str(draft), *site.options()]) == 0
    assert re.match(r"note: \S+/ferry is from the cache, as read on 20\d\d-", capsys.readouterr().out)


def test_the_annotated_copy_keeps_the_name_the_citations_and_the_references(tmp_path, docs):
    paragraphs = [
        "# Boats",
        f"{FERRY[:-1]} [1]. Ticket [sales]({A}/2) rose (Ito, 2020).",
        f"[1] Fleet list, {A}",
    ]
    page = lxml.html.parse(factbound.verify(write(tmp_path / "my memo.md", *paragraphs), docs=docs).annotated)
    text = page.xpath("string(//main)")
    assert page.xpath("string(//h1)") == "my memo.md"
    assert all(each in text for each in ("Boats", "fjord [1].", "rose (Ito, 2020).", f"[1] Fleet list, {A}"))
    assert {A, f"{A}/2"} <= set(page.xpath("//main//a/@href"))


def test_corrections_and_disputes_are_shown_everywhere(tmp_path, docs, capsys, monkeypatch):
    async def check(self, statements, documents):
        spans = {span.text: span for span in statements[0].pool + statements[1].pool}
        return [
            Judgement(Verdict.SUPPORTED, 1, "stated", (spans[FERRY],), disputed_by=(spans[SALES],)),
            Judgement(Verdict.CONTRADICTED, 0, "it differs", (spans[SALES],), correction=SALES),
        ]

    monkeypatch.setattr(Checker, "check", check)
    command = ["verify", str(write(tmp_path / "draft.md", FERRY, WRONG)), "--docs", str(docs)]
    main(command)
    output = capsys.readouterr().out
    assert f"write: {SALES}" in output and f'against: acme.md: "{SALES}"' in output
    main([*command, "--json"])
    assert json.loads(capsys.readouterr().out)["claims"][1]["correction"] == SALES
    assert lxml.html.parse(tmp_path / "draft.md.verified.html").xpath("//ins/text()") == ["12%"]


def test_a_user_s_own_source_is_searched(tmp_path):
    class Archive:
        def search(self, query, k):
            return [{"title": "Acme", "location": "archive:1", "text": f"{FERRY} {SALES}"}]

    found = factbound.verify(write(tmp_path / "draft.md", FERRY, WRONG), sources=[Archive()])
    assert [claim.verdict for claim in found.claims] == ["supported", "contradicted"]


FORMS = ["{}", "- {}", "1. {}", "> {}", "    {}", "**{}**", "### {}", "{} [1]", "{}[^a]", f"{{}} ({A})"]
BETWEEN = ["## Sources", "## References", f"[1] {A}", f"[^a]: {B}", "---", "| a | b |\n|---|---|"]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(FORMS + BETWEEN), min_size=1, max_size=8))
def test_no_layout_hides_a_sentence(tmp_path_factory, forms):
    sentences = [f"The ferry sold {20 + number} tickets on that day." for number in range(len(forms))]
    claims = claims_of(tmp_path_factory.mktemp("draft"), FERRY, *map(str.format, forms, sentences))
    written = {sentence for form, sentence in zip(forms, sentences, strict=True) if form in FORMS}
    assert written <= {each.claim for each in claims if each.kind == "fact"}


def test_struck_text_is_no_claim_and_the_draft_s_own_files_are_not_missed(docs):
    draft = write(docs / "draft.md", FERRY.replace("600", "~~500~~ 600"))
    for _ in range(2):
        found = factbound.verify(draft, docs=docs)
        assert found.ok and not found.unread and "struck" in found.notes[0]


def test_a_row_that_is_a_year_is_read_as_one(tmp_path):
    (docs := tmp_path / "docs").mkdir()
    (docs / "harvest.csv").write_text(
        "Fruit harvested on the island\nYear,Apples (t),Pears (t)\n2019,410,95\n2020,530,120\n"
    )
    true = "The island harvested 530 t of apples in 2020."
    false = ["The island harvested 530 t of apples in 2019.", "The island harvested 530 t of pears in 2020."]
    (draft := tmp_path / "draft.md").write_text("\n\n".join([true, *false]))
    found = factbound.verify(draft, docs=[docs])
    assert [claim.text for claim in found.claims if claim.verdict == "supported"] == [true]
