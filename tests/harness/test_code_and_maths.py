"""Code and formulas: checked against the source's, and set in the page and every export."""

import zipfile

import pypdfium2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

import factbound
from factbound.core.documents import Span
from factbound.harness.excerpts import check_code
from factbound.render.maths import as_mathml, as_word_maths
from tests.harness.test_gates import notes, with_roles
from tests.support.running import scripted_report, volcano_folder
from tests.support.scripted_roles import marked, sentences_in

CODE = "def alert(level):\n    log(level)\n\n    if level > 10:\n        return '<siren>'"
FORMULA = r"P = \frac{n R T}{V} + \sqrt{x_i^2}"
SPAN = Span("source", 0, 0, "sentence", CODE)


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        (CODE, CODE),
        (">>> def alert(level):\n...  log( level )", "def alert(level):\n    log(level)"),
        ("def alert(level):\n  ...\n  if level > 10:", "def alert(level):\n…\n    if level > 10:"),
    ],
)
def test_code_is_shown_as_its_source_writes_it(written, shown):
    text, judgement = check_code(written, [], [SPAN])
    assert (text, judgement.verdict, judgement.spans) == (shown, "supported", (SPAN,))


@pytest.mark.parametrize("written", ["if level > 1:", "log(level)\ndef alert(level):", "alert(3)", "..."])
def test_changed_moved_or_invented_code_is_refused(written):
    assert check_code(written, [SPAN], [SPAN])[1].verdict == "unsupported"


def test_a_command_may_come_from_a_sentence():
    span = SPAN._replace(text="Run pip install kessa==1.25 first.")
    assert check_code("$ pip install kessa==1.25", [span], [])[1].verdict == "supported"
    assert check_code("pip install kessa==1.2", [span], [])[1].verdict == "unsupported"


PIECES = [
    r"\frac",
    r"\sqrt",
    r"\href{javascript:x}",
    r"\text",
    "{",
    "}",
    "^",
    "_",
    "x",
    "<b>",
    "&",
    r"\left(",
]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join))
def test_any_formula_stays_text(latex):
    for written in (as_mathml(latex), as_word_maths(latex)):
        elements = list(etree.fromstring(str(written)).iter())
        assert not any("href" in each.attrib or etree.QName(each).localname == "b" for each in elements)


def test_both_reach_the_page_and_every_export(tmp_path):
    (volcano_folder(tmp_path) / "model.md").write_text(
        "# Kessa model\n\nGas pressure P in the Kessa volcano makes it erupt, and sets off an alarm."
        f"\n\n```python\n{CODE}\n```\n\nThe pressure in the volcano follows this law.\n\n$${FORMULA}$$\n"
    )

    def write(request):
        if "def alert" not in request.text or "Write the section “Kessa model”" not in request.text:
            return None
        name = next(name for name, text in sentences_in(request) if text.startswith("Gas pressure P"))
        prose = " ".join(marked(sentences_in(request)[1:]))
        inline = rf"The gas pressure \(P\) makes the Kessa volcano erupt. [{name}]"
        code = f"```python\n{CODE}\n```\n\n```python\nos.remove(path)\n```"
        return f"{inline} {prose}\n\n{code}\n\n$${FORMULA}$$"

    report, _ = scripted_report(with_roles(write=write), tmp_path)
    claims = {claim.id: claim for claim in report.claims}
    parts = [part for section in report.sections for part in section.parts if part.kind in ("code", "maths")]
    assert [claims[part.ids[0]].text for part in parts] == [CODE, FORMULA]
    assert "os.remove(path)" in [note.text for note in notes(report, "removed")]
    assert factbound.verify(report.folder).ok
    page = report.html.read_text("utf-8")
    assert page.count("<math") >= 2 and "<mfrac>" in page and "<siren>" not in page
    assert f"```\n{CODE}\n```" in report.markdown and f"$${FORMULA}$$" in report.markdown
    word = zipfile.ZipFile(factbound.export(report.folder, "docx")).read("word/document.xml").decode()
    assert "<m:f>" in word and "def alert(level):" in word
    pdf = pypdfium2.PdfDocument(factbound.export(report.folder, "pdf"))
    printed = "".join(page.get_textpage().get_text_range() for page in pdf)
    assert "def alert(level):" in printed and "√" in printed and "frac" not in printed
