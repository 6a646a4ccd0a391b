"""Steps that share a call to a model: a text and its captions, and a review and the image hook."""

import pytest

import factbound
from factbound.harness.plan import Plan, PlannedSection
from tests.figures.library import FILES, QUESTION
from tests.harness.test_gates import with_roles
from tests.support.chat_server import ChatServer
from tests.support.judge import claims_of
from tests.support.running import NO_BROWSER
from tests.support.scripted_roles import role_of, sentences_in

CAPTION = "Below the clouds of Venus, the pressure climbs steeply."
DELETE = {"picture": 1, "reason": "It is beside the point.", "action": "delete"}


def write(request):
    prose = " ".join(f"Notably, {text} [{name}]" for name, text in sentences_in(request)[:5])
    return f'{prose}\n\n```visual\n{{"kind": "picture", "handle": "P1", "caption": "{CAPTION}"}}\n```'


def one_section(tmp_path, own_vision_model=False, **roles):
    (docs := tmp_path / "docs").mkdir()
    for name, content in FILES.items():
        (docs / name).write_bytes(content.encode() if isinstance(content, str) else content)
    script = with_roles(
        write=write,
        eyesight=lambda _: {"logo": 2, "highest": 3, "driest_month": "July"},
        other=lambda _: {"edits": []},
        **roles,
    )
    with ChatServer(script, context=32_000) as server:
        models = {"vision": {"name": "eyes"}} if own_vision_model else {}
        model = {"name": "scripted", "base_url": server.url, "sees_pictures": True}
        report = factbound.report(
            QUESTION,
            docs=docs,
            out=tmp_path / "run",
            plan=Plan(title="Air", sections=[PlannedSection(title="Atmospheric pressure on Venus")]),
            settings=factbound.load_settings(model=model, roles=models, report=NO_BROWSER),
        )
    return report, server


@pytest.mark.parametrize("own_vision_model", [False, True])
def test_a_figure_is_checked_with_its_text_and_edited_by_the_vision_model(tmp_path, own_vision_model):
    report, server = one_section(
        tmp_path, own_vision_model, revise=lambda _: {"score": 5, "figures": [DELETE]}
    )
    batches = [[text for _, text, _ in claims_of(r)] for r in server.requests if role_of(r) == "judge"]
    [batch] = [texts for texts in batches if CAPTION in texts]
    assert any(text.startswith("Notably") for text in batch)
    assert len(next(r for r in server.requests if role_of(r) == "revise").pictures) == 1
    # The writer's review edits figures only if the writer is the vision model.
    assert sum(request.keys == {"edits"} for request in server.requests) == own_vision_model
    assert (CAPTION in [figure.caption for figure in report.figures]) == own_vision_model


def test_a_picture_that_was_read_is_reviewed_and_cropped_by_that_reading(tmp_path):
    reading = {"shows": "A red line that rises.", "box": [0, 0, 60, 100]}
    report, server = one_section(tmp_path, read_picture=lambda _: reading)
    review = next(r for r in server.requests if role_of(r) == "revise")
    assert not review.pictures and "Seen in it: A red line that rises." in review.text
    assert [figure.cropped for figure in report.figures if figure.caption == CAPTION] == [True]
