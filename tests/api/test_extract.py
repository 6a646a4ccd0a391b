"""Evidence tables, from documents to files."""

import csv
import json
import re
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

import factbound
from factbound.app.cli import main
from factbound.checking.figures.formulas import FormulaError, computed_value, worked, written
from factbound.core.errors import UsageError
from factbound.core.settings import Settings
from factbound.harness import extraction
from factbound.harness.columns import read_columns
from tests.support.chat_server import ChatServer
from tests.support.filings import annual_report, cells_of
from tests.support.judge import claims_of, rule

MARGIN = "Margin = [Operating income] / [Revenue] * 100"


@pytest.fixture
def docs(tmp_path):
    (folder := tmp_path / "docs").mkdir()
    (folder / "alder.html").write_text(annual_report("Alder Foods") + f"<!--{tmp_path}-->", "utf-8")
    birch = annual_report("Birch Mills", factor=3, revenue="Net sales", currency="€")
    (folder / "=birch.html").write_text(birch + f"<!--{tmp_path}-->", "utf-8")
    return folder


def values(table):
    return [[cell.value for cell in row.cells] for row in table.rows]


def test_cells_are_the_wholes_own_with_sign_scale_and_period(docs):
    columns = ["Revenue", "Net income", "Operating income in 2021", "Total assets", "Revenue in 2015"]
    table = factbound.extract(columns, docs=docs)
    assert values(table) == [[3.6e9, -405e6, 330e6, None, None], [1.2e9, -135e6, 110e6, None, None]]
    revenue, *_, assets, old = table.rows[1].cells
    assert (revenue.text, revenue.period, revenue.verdict) == ("$1,200 million", "2023", "supported")
    assert (assets.text, assets.verdict, assets.evidence) == ("not found", "not_found", [])
    assert "other periods" in old.reason and table.columns[0].note == "Mixes units: $, €."


def test_a_sentence_answers_a_question_for_a_named_row(docs):
    table = factbound.extract(["Who is the auditor?", "Revenue"], rows=["Alder Foods", "Cedar"], docs=docs)
    auditor, revenue = table.rows[0].cells
    assert "Quill & Ledger" in auditor.text and "auditor" in auditor.evidence[0].quote
    assert revenue.value == 1.2e9 and [cell.verdict for cell in table.rows[1].cells] == ["not_found"] * 2


def test_worked_columns_are_live_in_excel_and_text_stays_text(docs, tmp_path, capsys):
    columns = ["Revenue", MARGIN, "Growth = (Revenue / previous(Revenue) - 1) * 100", "Gap = Revenue - Tax"]
    options = [word for column in columns for word in ("--column", column)]
    assert main(["extract", *options, "--docs", str(docs), "--out", str(tmp_path / "out"), "--json"]) == 0
    row = json.loads(capsys.readouterr().out)["rows"][1]
    margin, growth, gap = row["cells"][1:4]
    assert (row["location"], margin["text"], growth["text"]) == ("alder.html", "12.5%", "20.0%")
    assert [each["quote"] for each in margin["evidence"]] == ["150", "1,200"]
    assert (gap["value"], gap["reason"]) == (None, "“Tax” was not found.")

    workbook = tmp_path / "out" / "table.xlsx"
    assert cells_of(workbook, "Table")[1][1:4] == ["=birch.html", 3.6e9, 12.5]
    sheet = zipfile.ZipFile(workbook).read("xl/worksheets/sheet1.xml").decode()
    assert "<f>(G2 / C2) * 100</f>" in sheet and "<f>birch" not in sheet
    lines = list(csv.reader((tmp_path / "out" / "table.csv").read_text("utf-8-sig").splitlines()))
    assert lines[1][1:3] == ["'=birch.html", "3600000000"] and lines[1][5] == "not found"
    assert "<mark>1,200</mark>" in (tmp_path / "out" / "table.html").read_text("utf-8")


def test_a_workbook_that_was_edited_is_not_replaced(docs, tmp_path):
    for _ in range(2):
        factbound.extract("Cost of sales", docs=docs, out=(grid := tmp_path / "grid.xlsx"))
    grid.write_bytes(b"my own work")
    with pytest.raises(UsageError, match="overwrite"):
        factbound.extract("Cost of sales", docs=docs, out=grid)


def test_a_cap_leaves_cells_open_and_no_finished_cell_is_repeated(docs, monkeypatch):
    capped = factbound.extract("Revenue", docs=docs, settings=Settings(budget={"seconds": 1e-6}))
    assert capped.status == "partial" and capped.rows[0].cells[0].text == "not finished"
    assert factbound.extract("Revenue", docs=docs).status == "complete"
    asked, find = [], extraction.best_cell
    monkeypatch.setattr(extraction, "best_cell", lambda q, *a, **k: asked.append(q) or find(q, *a, **k))
    assert values(factbound.extract(["Revenue", "Cost of sales"], docs=docs))[1] == [1.2e9, 700e6]
    assert asked == ["Cost of sales"] * 2


def test_a_models_answer_takes_its_cells_value_and_an_invented_one_is_refused(docs):
    def reply(request):
        if list(claims_of(request)):
            return rule(request, lambda claim: "no" if "Grant" in claim else "yes")
        task = request.text.rpartition("Column: ")[2]
        wanted, answer = ("1,200", "1,200") if task.startswith("Revenue") else ("The auditor", "Grant & Co")
        handle = request.text.partition(f"] {wanted}")[0].partition(f"] ${wanted}")[0].rpartition("[")[2]
        return {"step": {"answer": {"answer": answer, "cites": [handle]}}}

    with ChatServer(reply) as server:
        settings = Settings(model=server.settings())
        table = factbound.extract(
            ["Revenue", "Who is the auditor?"], docs=docs / "alder.html", settings=settings
        )
    revenue, auditor = table.rows[0].cells
    assert (revenue.value, revenue.verdict, auditor.verdict) == (1.2e9, "supported", "not_found"), (
        revenue.reason
    )
    assert "refused" in auditor.reason


def test_a_model_that_takes_last_years_cell_is_refused(docs):
    def reply(request):
        if list(claims_of(request)):
            return rule(request, lambda claim: "yes")
        handle, value = re.search(r"1,200 million \| \[(s\d+)\] \$([\d,]+)", request.text).groups()
        return {"step": {"answer": {"answer": value, "cites": [handle]}}}

    with ChatServer(reply) as server:
        settings = Settings(model=server.settings())
        [[cell]] = (
            row.cells
            for row in factbound.extract(["Revenue"], docs=docs / "alder.html", settings=settings).rows
        )
    assert cell.verdict == "not_found" and "not the cell for 2023" in cell.reason


@pytest.mark.parametrize(
    ("columns", "more", "cause"),
    [
        ([" "], {}, "Name each column"),
        (["Revenue", "revenue"], {}, "same name"),
        (["X = [Revenue] / "], {}, "not arithmetic"),
        (["X = [Y] * 2", "Y = [X] * 2"], {}, "earlier column"),
        (["Revenue"], {"out": "grid.pdf"}, "Cannot write"),
        (["Revenue"], {"docs": ()}, "Name documents"),
    ],
)
def test_a_mistake_is_named_before_anything_is_read(columns, more, cause):
    with pytest.raises(UsageError, match=cause):
        factbound.extract(columns, **{"docs": "."} | more)


@pytest.mark.parametrize("text", ["What is the accuracy at k = 5?", "Loss with lr = 1e-3", "R&D"])
def test_a_question_with_an_equals_sign_is_no_formula(text):
    assert [column.question for column in read_columns([text])] == [text]


@given(
    st.recursive(
        st.sampled_from(["a", "b", "2", "100"]),
        lambda inner: st.tuples(inner, st.sampled_from([" + ", " - ", " * ", " / "]), inner).map("".join),
        max_leaves=6,
    )
)
def test_a_formula_as_written_for_a_spreadsheet_has_the_same_value(formula):
    operands = [computed_value(7, 1), computed_value(-3, 1)]
    assert worked(written(formula, "ab"), operands).amount == worked(formula, operands).amount


@pytest.mark.parametrize(
    "formula", ["a / (b - b)", "a + b", "a.real", "c * 2", "9 ^ 9 ^ 9 ^ 9", "(0 - a) ^ 0.5"]
)
def test_a_formula_that_has_no_value_says_so(formula):
    with pytest.raises(FormulaError):
        worked(formula, [computed_value(7, 1, unit="$"), computed_value(3, 1, unit="€")])


def test_a_quarter_or_a_like_name_does_not_stand_for_the_years_measure(tmp_path):
    extra = """<table><caption>Quarters (in $ millions)</caption>
    <tr><th></th><th>Q1 2023</th><th>Q2 2023</th></tr>
    <tr><td>Royalties</td><td>311</td><td>122</td></tr></table>"""
    (page := tmp_path / "alder.html").write_text(annual_report("Alder Foods", revenue="Net revenue") + extra)
    assert values(factbound.extract(["Royalties", "Net income"], docs=page)) == [[None, -135e6]]


@pytest.mark.parametrize(("formula", "text"), [("-a", "$64 million"), ("b - a", "$76 million")])
def test_a_sum_is_as_exact_as_its_terms(formula, text):
    operands = [computed_value(amount, 1e6, 1e6, "$") for amount in (-64e6, 12e6)]
    assert worked(formula, operands).text == text


def test_words_about_an_amount_are_not_its_value(tmp_path):
    (notes := tmp_path / "notes.md").write_text(
        "# Alder Foods\n\nInterest expense is the cost of our bank loans.\n\n"
        "Capital expenditures were $48 million.\n\nOur auditor is Quill LLP.\n",
        "utf-8",
    )
    (row,) = factbound.extract(["Interest expense", "Capital expenditures", "Auditor"], docs=notes).rows
    assert [cell.text for cell in row.cells] == ["not found", "$48 million", "Quill LLP"]
