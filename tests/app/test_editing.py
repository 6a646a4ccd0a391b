"""A user's edits are checked, marked if they don't pass, sealed, and can be undone."""

import zipfile

import pytest

import factbound
from factbound import RefusedEditError
from factbound.checking.runs import seal_run
from factbound.core.claims import Claim
from factbound.core.errors import UsageError
from factbound.core.figures import Diagram, DiagramEdge, Figure
from factbound.core.report import GateNote, Part
from factbound.render import write_report
from factbound.render.article import Article
from tests.support.reports import sample_report
from tests.support.serving import serving


def saying(report, words):
    return next(claim for claim in report.claims if words in claim.text)


def files(folder):
    found = (path for path in folder.rglob("[!.]*") if path.is_file())
    return {path: path.read_bytes() for path in found if path.suffix not in (".json", ".html", ".jsonl")}


def sealed(report):
    write_report(report, report.folder)
    seal_run(report.folder)


def test_a_true_edit_is_stored_and_a_false_one_only_as_the_users_own(quoted):
    run, name = quoted.folder, saying(quoted, "14 seismometers").id
    edited = factbound.edit(run, name, "The eruption of the volcano lasted for 41 days.")
    claim = saying(edited, "lasted for")
    assert (claim.id, claim.verdict, claim.quoted) == (name, "supported", False)
    assert "lasted 41 days" in claim.evidence[0].quote and factbound.verify(run).ok
    assert "each sentence is a source’s own" not in edited.markdown

    mixed = "The Kessa volcano last erupted in 1987. The observatory runs 17 seismometers on the slopes."
    with pytest.raises(RefusedEditError) as refusal:
        factbound.edit(run, name, mixed)
    assert refusal.value.correction == mixed.replace("17", "14")
    assert factbound.open_report(run).claims == edited.claims

    kept = factbound.edit(run, name, mixed, keep=True)
    assert "slopes.\xa0*(The author’s own)*\xa0*(Unchecked)*" in kept.markdown
    found = factbound.verify(run)
    assert not found.problems and [claim.id for claim in found.unchecked] == [name]
    assert factbound.extend(run, "Coffee farming").status == "complete"
    assert "17 seismometers" not in factbound.edit(run, name, "").markdown


def test_what_rested_on_an_edited_sentence_is_judged_again(quoted):
    premise = saying(quoted, "14 seismometers")
    inferred = {"section": premise.section, "verdict": "analysis", "workings": ["14 * 2"]}
    text = "Twice as many would be 28 seismometers on the slopes of the volcano."
    quoted.claims.append(Claim(id="a1", text=text, premises=[premise.id], **inferred))
    quoted.claims.append(Claim(id="a2", text=text.replace("Twice", "So twice"), premises=["a1"], **inferred))
    quoted.sections[0].parts.append(Part(kind="paragraph", ids=["a1", "a2"]))
    sealed(quoted)
    edited = factbound.edit(quoted.folder, premise.id, "The Kessa volcano last erupted in 1987.")
    assert [(claim.verdict, claim.edited) for claim in edited.claims[-2:]] == [("unchecked", "premise")] * 2
    assert "author’s own" not in edited.markdown and not factbound.verify(quoted.folder).problems
    assert factbound.undo(quoted.folder).claims == quoted.claims


def test_a_diagram_goes_with_the_sentence_that_it_drew_and_comes_back(quoted):
    claim = saying(quoted, "14 seismometers")
    edge = DiagramEdge(start="observatory", end="seismometers", label="runs", claim=claim.id)
    drawn = {"kind": "diagram", "file": "figures/f9.svg", "diagram": Diagram(form="flow", edges=[edge])}
    quoted.figures.append(Figure(id="f9", section=claim.section, caption="Monitoring", **drawn))
    (quoted.folder / "figures").mkdir(exist_ok=True)
    (quoted.folder / drawn["file"]).write_text("<svg/>")
    sealed(quoted)
    before = files(quoted.folder)
    assert not factbound.edit(quoted.folder, claim.id, "The Kessa volcano last erupted in 1987.").figures
    assert factbound.verify(quoted.folder).ok and not (quoted.folder / drawn["file"]).exists()
    assert factbound.undo(quoted.folder).figures and files(quoted.folder) == before


def test_restore_rename_and_undo_through_the_api(quoted, wider_docs):
    removed = "The eruption of the volcano lasted 14 days."
    quoted.checks.append(GateNote(stage="writing", action="removed", section="s1", text=removed))
    sealed(quoted)
    before, run = files(quoted.folder), "/api/runs/mine"
    (wider_docs / "ferry.md").write_text(
        "# The ferry\n\nThe ferry to Orlin takes 35 minutes. It sails daily."
    )
    factbound.extend(quoted.folder, "The ferry to Orlin")
    with serving(quoted.folder.parent, docs=[wider_docs]) as client:
        assert f'data-target="{removed}"' in client.get(f"{run}/page").text
        refused = client.post(f"{run}/restore", json={"target": removed}).json()
        assert refused["refused"]["verdict"] == "contradicted"
        body = {"target": removed, "text": refused["correction"]}
        assert client.post(f"{run}/restore", json=body).json()["refused"] is None
        assert client.post(f"{run}/restore", json=body).status_code == 422
        assert client.post(f"{run}/edit", json={"target": "nothing", "text": "Words."}).status_code == 422
        assert client.post(f"{run}/rename", json={"target": "kessa.md", "text": "Field notes"}).is_success
        markdown = factbound.open_report(quoted.folder).markdown
        assert (
            markdown.index("lasted 41 days") < markdown.index("## The ferry") < markdown.index("Field notes")
        )
        assert client.post(f"{run}/verify").json()["ok"]
        steps = [client.post(f"{run}/undo").json()["undo"] for _ in range(3)]
        assert steps[1:] == ["adding the section “The ferry to Orlin”", None]
        assert client.post(f"{run}/undo").status_code == 422
    assert files(quoted.folder) == before and factbound.verify(quoted.folder).ok


def test_no_edit_or_undo_seals_what_was_changed_by_hand(quoted):
    factbound.rename_source(quoted.folder, "kessa.md", "Field notes")
    [step] = quoted.folder.glob("history/*.zip")
    with zipfile.ZipFile(step) as kept:
        contents = {name: kept.read(name).replace(b"14 seis", b"99 seis") for name in kept.namelist()}
    with zipfile.ZipFile(step, "w") as kept:
        kept.comment = b"it"
        for name, data in contents.items():
            kept.writestr(name, data)
    with pytest.raises(UsageError, match="not brought back"):
        factbound.undo(quoted.folder)
    (file := quoted.folder / "report.json").write_bytes(file.read_bytes().replace(b"14 seis", b"99 seis"))
    with pytest.raises(UsageError, match="was changed"):
        factbound.edit(quoted.folder, quoted.claims[0].id, "Words.", keep=True)


def test_findings_name_figures_and_sentences_as_a_reader_knows_them(tmp_path):
    article = Article(sample_report(tmp_path))
    figure, claim = next(iter(article.figures.values())).figure, article.report.claims[0]
    assert article.in_plain_words(f"figure {figure.id}") == article.in_plain_words(figure.file) == "Figure 1"
    assert article.in_plain_words(f"claim {claim.id}").startswith(f"“{claim.text[:20]}")
    assert article.in_plain_words("a well-known table of tides") == "a well-known table of tides"
