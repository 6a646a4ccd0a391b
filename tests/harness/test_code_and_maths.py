"""Code and formulas: checked against the source's, and set in the page and every export."""

import zipfile

import pypdfium2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

import factbound
from factbound.core.documents import Span
from factbound.harness.blocks import Draft, DraftBlock, Sentence
from factbound.harness.excerpts import check_code
from factbound.harness.markup import CitationReader
from factbound.harness.writing import Change, read_edits
from factbound.reading import read_bytes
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
    text, judgement = check_code(written, [], [SPAN], {})
    assert (text, judgement.verdict, judgement.spans) == (shown, "supported", (SPAN,))


@pytest.mark.parametrize("written", ["if level > 1:", "log(level)\ndef alert(level):", "alert(3)", "..."])
def test_changed_moved_or_invented_code_is_refused(written):
    assert check_code(written, [SPAN], [SPAN], {})[1].verdict == "unsupported"


def test_a_command_may_come_from_a_sentence():
    span = SPAN._replace(text="Run pip install kessa==1.25 first.")
    assert check_code("$ pip install kessa==1.25", [span], [], {})[1].verdict == "supported"
    assert check_code("pip install kessa==1.2", [span], [], {})[1].verdict == "unsupported"


FLAT = "# set up steps = [ load(size=10), flip(0.5), pad(32), # more follows"


@pytest.mark.parametrize(
    ("source", "written", "shown"),
    [
        (FLAT, "steps = [\n  load(size = 10),\n  pad(32),\n]", "steps = [\n  load(size=10),\n…\n  pad(32),"),
        (FLAT, "steps = [\n  load(size=1),", None),
        (FLAT, "pad(32),\nflip(0.5),", None),
        (FLAT, "steps = [\n  load(size=10)]", None),
        ("run a.py \\\n  --fast", "run a.py --fast", "run a.py \\\n  --fast"),
        ("cd a\nrun a.py --fast", "run a.py \\\n  --fast", "run a.py --fast"),
        ("if a:\n  b()\n  c()\n  d()", "b()\nd()", "b()\n…\nd()"),
        ("x = 10\ny = 2\nx = 1", "x = 1", "x = 1"),
        ("x = 1 + 2\ny = 2", "x = 1\ny = 2", None),
        ("# x = 1\ny = 2", "x = 1\ny = 2", None),
        ("Then run rm -r /tmp/a.", "rm -r / tmp/a", None),
    ],
)
def test_flattened_and_rewrapped_code_is_found_but_never_changed(source, written, shown):
    text, judgement = check_code(written, [SPAN._replace(text=source)], [], {})
    assert (text if judgement.verdict == "supported" else None) == shown


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(st.sampled_from(["a = 1", "a = 11", "f(", "b,", ")"]), st.booleans()), min_size=2))
def test_any_choice_of_lines_is_shown_as_chosen(lines):
    span = SPAN._replace(text="\n".join(line for line, _ in lines))
    chosen = [line for line, kept in lines if kept] or [lines[0][0]]
    text, judgement = check_code("\n".join(chosen), [span], [], {})
    assert judgement.verdict == "supported"
    assert [line for line in text.splitlines() if line != "…"] == chosen


def test_the_first_line_of_a_span_keeps_its_indentation():
    code = "    def a(self):\n        pass\n    def b(self):"
    document = read_bytes(f"<p>Add these.</p><pre>{code}</pre>".encode(), "a.html")
    text, _ = check_code(code, document.spans(), [], {document.source.id: document})
    assert text == "def a(self):\n    pass\ndef b(self):"


@pytest.mark.parametrize("form", ["{}", "{} [s1 s2]", "```python s1\n{}\n```", "Code: ```\n{}\n``` [s1]"])
def test_an_edit_gives_code_bare_or_fenced(form):
    draft = Draft("a", "", [DraftBlock([Sentence("x", (SPAN,), notation="code")], "code")])
    change = Change(sentence="c1", action="replace", text=form.format("y = x[s1]\nz = [1]"))
    [edit] = read_edits([change], [draft], CitationReader("en"))
    assert (edit.sentence.text, edit.sentence.notation) == ("y = x[s1]\nz = [1]", "code")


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
