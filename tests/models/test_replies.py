import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel, Field

from factbound.core.errors import ReplyError
from factbound.models.messages import Reply
from factbound.models.replies import is_strict, outline, read_structured, split_thought, strict_schema


class Finding(BaseModel):
    title: str
    cites: list[str] = []


class Findings(BaseModel):
    findings: list[Finding] = Field(max_length=3)


GOOD = '{"findings": [{"title": "a"}]}'


def read(content, cut_off=False):
    thought, text = split_thought(content)
    return read_structured(Reply(text=text, thought=thought, cut_off=cut_off), Findings)


@pytest.mark.parametrize(
    "content",
    [
        '<think>Perhaps {"findings": []} or {</think>' + GOOD,
        'Perhaps {"findings": []}</think>\n' + GOOD,
        "<think>I will write " + GOOD,
        GOOD + '<think>or {"findings": []}',
        f"Here it is {{as asked}}:\n```json\n{GOOD}\n```\nAnything else?",
        GOOD + ' and {"other": 1}',
        '[{"title": "a"}]',
        '{"findings": [{"title": "a"}, {"title": "b", "cites": ["s1", "s',
    ],
)
def test_an_object_is_found_in_what_models_write(content):
    assert read(content) == Findings(findings=[Finding(title="a")])


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ('{"findings": [{}]}', "findings.0.title: Field required"),
        ('{"results": []}', "none of the keys findings"),
        (f"<think>Maybe {GOOD}, but then again", "no valid JSON"),
        ('{"findings": [{"title": "a', "no valid JSON"),
        pytest.param('{"findings": ' + "[" * 20_000, "no valid JSON", id="deep"),
    ],
)
def test_what_cannot_be_read_is_named(content, problem):
    with pytest.raises(ReplyError, match=problem):
        read(content)


def test_a_list_that_is_too_long_is_trimmed():
    assert len(read(json.dumps({"findings": [{"title": "a"}] * 5})).findings) == 3


TRICKY = st.lists(st.sampled_from([*'{}[]",\\: a火', "</think>", '"findings"', "\ud83d"])).map("".join)
TEXT = TRICKY.map(lambda text: text.replace("\ud83d", ""))
FINDINGS = st.lists(st.builds(Finding, title=TEXT, cites=st.lists(TEXT, max_size=3)), min_size=1, max_size=3)


@given(FINDINGS, st.floats(0, 1))
def test_a_cut_off_list_gives_exactly_its_finished_items(findings, fraction):
    whole = Findings(findings=findings).model_dump_json()
    assert read(whole).findings == findings
    cut = whole[: int(len(whole) * fraction)]
    ends = [len(Findings(findings=findings[: n + 1]).model_dump_json()) - 2 for n in range(len(findings))]
    if finished := sum(end <= len(cut) for end in ends):
        assert read_structured(Reply(text=cut, cut_off=True), Findings).findings == findings[:finished]
    else:
        with pytest.raises(ReplyError):
            read_structured(Reply(text=cut, cut_off=True), Findings)


@given(TRICKY)
def test_babble_is_read_or_refused_and_never_crashes(text):
    with suppress(ReplyError):
        assert isinstance(read(text), Findings)


def test_a_schema_is_strict_and_keeps_its_bounds():
    schema = strict_schema(Findings)
    listed = schema["properties"]["findings"]
    assert (listed["maxItems"], listed["items"]["required"]) == (3, ["title", "cites"])
    assert listed["items"]["additionalProperties"] is False
    assert "default" not in json.dumps(schema)
    assert is_strict(schema)
    assert outline(schema) == '{"findings": [{"title": string, "cites": [string, ...]}, ... at most 3]}'


def test_recursive_types_and_mappings_are_sent_but_not_as_strict():
    class Node(BaseModel):
        children: list["Node"]
        labels: dict[str, str]

    schema = strict_schema(Node)
    assert schema["properties"]["children"]["items"] == {"$ref": "#/$defs/Node"}
    assert "Node" in schema["$defs"]
    assert not is_strict(schema)
