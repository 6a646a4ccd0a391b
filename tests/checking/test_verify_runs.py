import json
import shutil
from base64 import b64encode

import pytest

import factbound
from factbound.app.cli import main
from factbound.checking import Judgement, runs
from factbound.checking.runs import seal_run
from factbound.core.claims import Claim, Verdict, cite
from factbound.core.figures import Cell, Chart, ChartPoint, Figure, KeyFigure, ReportTable
from factbound.core.report import Part, Report, Section
from factbound.models.local import entailment
from factbound.reading import read_bytes
from factbound.render import write_report
from factbound.render.pictures import drawing
from factbound.runtime.run_folder import store_source

SOURCE = (
    b"# Acme\n\nSales rose by 12% in 2020. Acme makes ferries.\n\n"
    b"| Port | Boats |\n|---|---|\n| Oslo | 31 |\n| Moss | 17 |\n| Bergen | 44 |"
)


def inferred(name, text, premise, **more):
    return Claim(id=name, section="s1", text=text, verdict="analysis", premises=[premise], **more)


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setattr(entailment, "entail", lambda pairs: pytest.fail("a run is verified without a model"))
    folder, document = tmp_path / "run", read_bytes(SOURCE, "acme.md")
    sales, ferries, *cells = (cite(span, document) for span in document.spans())
    points = [
        ChartPoint(label=cell.row_label, value=int(cell.quote), shown=cell.quote, evidence=[cell])
        for cell in cells[1::2]
    ]
    chart = Chart(form="bar", x_label="Port", y_label="Boats", points=points)
    report = Report(
        question="What is Acme?",
        title="Acme",
        status="complete",
        sections=[
            Section(
                id="s1",
                title="Trade",
                parts=[
                    Part(kind="paragraph", ids=["c1", "c2", "c3"]),
                    Part(kind="figure", ids=["f1"]),
                    Part(kind="heading", ids=["c4"]),
                    Part(kind="item", ids=["c5"]),
                    Part(kind="step", ids=["c6"]),
                    Part(kind="table", ids=["t1"]),
                    Part(kind="table", ids=["t2"]),
                ],
            )
        ],
        claims=[
            Claim(
                id="c1", section="s1", text=sales.quote, verdict="supported", evidence=[sales], quoted=True
            ),
            Claim(
                id="c2", section="s1", text="Acme is a boat builder.", verdict="supported", evidence=[ferries]
            ),
            Claim(id="c3", section="s1", text="Boats sell well.", verdict="analysis", premises=["c1", "c2"]),
            Claim(id="c4", section="s1", text="Ways ahead", verdict="framing"),
            inferred("c5", "Outlook: trade is brisk.", "c3", emphasis="Outlook:"),
            inferred("c6", "Widen the slipway.", "c1"),
            inferred("t1-r1c1", "Prospects (Ferries): Bright.", "c2"),
            inferred("c7", "At that rate sales gain 24% by the next count.", "c1", workings=["12% * 2"]),
            Claim(id="t1-caption", section="s1", text="Lines of business", verdict="framing"),
        ],
        tables=[
            ReportTable(
                id="t1",
                section="s1",
                caption="Lines of business",
                columns=["Product", "Prospects", "Risks"],
                rows=[[Cell(text="Ferries"), Cell(text="Bright", claim="t1-r1c1"), Cell(text="")]],
            ),
            ReportTable(
                id="t2",
                section="s1",
                caption="",
                columns=["Port", "Boats"],
                rows=[
                    [Cell(text=each.quote, evidence=[each]) for each in cells[at : at + 2]]
                    for at in (0, 2, 4)
                ],
            ),
        ],
        figures=[
            Figure(
                id="f1",
                section="s1",
                kind="chart",
                file="figures/f1.svg",
                caption="Boats",
                chart=chart,
                evidence=cells[1::2],
            )
        ],
        key_figures=[
            KeyFigure(value="12%", label="Rise in sales", evidence=[sales]),
            KeyFigure(value="44", label="Boats Bergen", evidence=[cells[5]]),
        ],
        sources=[document.source],
    )
    store_source(folder, document, SOURCE)
    (folder / "figures").mkdir()
    (folder / "figures/f1.svg").write_text(drawing(report.figures[0], "en"))
    write_report(report, folder)
    seal_run(folder)
    return folder


def edit(folder, pattern, old, new):
    [path] = folder.glob(pattern)
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new), "utf-8")


def reseal(folder):
    """As someone would who knows how the seal is made."""
    seal_run(folder)
    (folder / "seal.json").write_text(
        json.dumps(json.loads((folder / "seal.json").read_text()) | {"overruled": []})
    )


def test_a_run_verifies_after_a_move_reformatting_and_new_line_ends(run, tmp_path, capsys):
    moved = shutil.move(run, tmp_path / "elsewhere")
    (moved / "report.json").write_text(json.dumps(json.loads((moved / "report.json").read_bytes()), indent=4))
    (moved / "report.md").write_bytes((moved / "report.md").read_bytes().replace(b"\n", b"\r\n"))
    assert main(["verify", str(moved)]) == 0
    assert "precision 100.0%" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("file", "old", "new", "told"),
    [
        ("report.json", '"text": "Sales rose by 12%', '"text": "Sales rose by 21%', "says 12%, not 21%"),
        ("report.json", "boat builder", "bank", "claim c2: was changed"),
        ("report.json", '"title": "Trade"', '"title": "Fraud"', "section s1: was changed"),
        ("report.json", '"value": 31.0', '"value": 13.0', "figure f1: was changed"),
        ("report.md", "boat builder", "bank", 'report.md: no longer says "Acme is a boat builder."'),
        ("report.md", "## ", "Acme is a fraud.\n\n## ", "report.md: was changed"),
        ("report.html", "boat builder", "bank", 'report.html: no longer says "Acme is a boat builder."'),
        ("report.json", '"emphasis": "Outlook:"', '"emphasis": "brisk"', "claim c5: was changed"),
        ("report.json", '"kind": "step"', '"kind": "item"', "section s1: was changed"),
        (
            "report.json",
            '"text": "Bright"',
            '"text": "Dim"',
            "No checked claim says “Prospects (Ferries): Dim.”",
        ),
        ("report.json", '"caption": "Lines of', '"caption": "Lies of', "No checked claim says “Lies of"),
        *(
            (page, old, "Other", f'{page}: no longer says "{whole}"')
            for page in ("report.md", "report.html")
            for old, whole in [
                ("Ways ahead", "Ways ahead"),
                ("Outlook", "Outlook: trade is brisk."),
                ("slipway", "Widen the slipway."),
                ("Bright", "Bright"),
            ]
        ),
        ("figures/*", ">31<", ">13<", "figures/f1.svg: was changed"),
        ("sources/*.original", "12%", "21%", "stored copy was changed"),
        ("sources/*.json", "12%", "21%", ".json: was changed"),
    ],
)
def test_an_edit_is_noticed(run, capsys, file, old, new, told):
    edit(run, file, old, new)
    assert main(["verify", str(run)]) == 3
    assert told in capsys.readouterr().out


@pytest.mark.parametrize("page", ["report.md", "report.html"])
def test_only_the_edited_sentence_is_named(run, page):
    edit(run, page, "slipway", "canteen")
    assert [problem.reason for problem in factbound.verify(run).problems][1:] == [
        'no longer says "Widen the slipway." (claim c6)'
    ]


def test_a_worked_value_is_recomputed_under_a_new_seal_too(run):
    edit(run, "report.json", "gain 24%", "gain 42%")
    reseal(run)
    assert [claim.id for claim in factbound.verify(run).refused] == ["c7"]


def test_wrong_numbers_are_noticed_under_a_new_seal_too(run):
    edit(run, "report.json", '"text": "Sales rose by 12%', '"text": "Sales rose by 21%')
    edit(run, "report.json", '"value": 31.0', '"value": 13.0')
    reseal(run)
    found = factbound.verify(run)
    assert [claim.id for claim in found.refused] == ["c1"]
    assert [claim.id for claim in found.unchecked] == ["c3", "c5", "c6", "c7"]  # c5 rests on c1 by way of c3
    assert [problem.where for problem in found.problems] == ["f1"]


@pytest.mark.parametrize(
    "file", ["seal.json", "report.html", "sources/*.original", "sources/*.json", "figures/*"]
)
def test_a_missing_file_is_a_problem(run, file):
    next(run.glob(file)).unlink()
    assert factbound.verify(run).problems


@pytest.mark.parametrize(
    ("file", "old", "new", "told"),
    [
        ("report.md", "| 17", "| 170", 'no longer says "17" (table t2: Moss, Boats)'),
        ("report.html", "<bdi>17</bdi>", "<bdi>31</bdi>", 'no longer says "17" (table t2: Moss, Boats)'),
        ("report.json", '"text": "17"', '"text": "71"', 'now says "71" (table t2: Moss, Boats)'),
        ("report.md", "**12%**", "**21%**", 'no longer says "12%" (key figure 1, Rise in sales)'),
        ("report.html", "<b><bdi>44", "<b><bdi>-44", 'no longer says "44" (key figure 2, Boats Bergen)'),
        ("report.json", "Rise in sales", "Fall", 'now says "Fall" (key figure 1, Fall)'),
        ("report.html", "<bdi>17</bdi>", "<bdi>71</bdi>", 'no longer says "17" (chart f1: Moss)'),
        ("figures/f1.svg", ">17<", ">71<", 'no longer says "17" (chart f1: Moss)'),
        ("report.json", '"shown": "17"', '"shown": "71"', 'now says "71" (chart f1: Moss)'),
    ],
)
def test_an_edited_value_is_named_and_no_other(run, file, old, new, told):
    edit(run, file, old, new)
    named = [
        each.reason
        for each in factbound.verify(run).problems
        if " says " in each.reason and each.where == file
    ]
    assert told in named and len({reason.split('"')[1] for reason in named}) == 1


def test_a_value_edited_in_the_page_s_own_drawing_is_named(run):
    svg = (run / "figures/f1.svg").read_bytes()
    edit(run, "report.html", b64encode(svg).decode(), b64encode(svg.replace(b">17<", b">71<")).decode())
    assert factbound.verify(run).problems[-1].reason == 'no longer says "17" (chart f1: Moss)'


@pytest.mark.parametrize("sealed_by", ["these rules", "other rules"])
def test_an_untouched_run_verifies_whatever_the_rules_now_say(run, monkeypatch, sealed_by):
    monkeypatch.setattr(runs, "rule_refusal", lambda *_: Judgement(Verdict.CONTRADICTED, 0, "a new rule"))
    monkeypatch.setattr(runs, "check_visuals", lambda *_: [("f1", "a new rule"), ("key-1", "a new rule")])
    if sealed_by == "these rules":
        seal_run(run)
    else:
        monkeypatch.setattr(runs, "_rules", lambda: "newer")
    assert factbound.verify(run).ok
    edit(run, "report.json", "boat builder", "bank")
    assert [claim.reason for claim in factbound.verify(run).refused] == ["a new rule"]
