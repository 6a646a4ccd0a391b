"""What the editor and the writer of the ending are asked, and what they may cite."""

from factbound.checking import Statement
from factbound.core.figures import Figure
from factbound.harness.blocks import Sentence
from factbound.harness.ending import distinct_gaps
from factbound.harness.figures import Visual
from factbound.harness.figures.refining import actions_for
from factbound.harness.figures.vision import PROMPTS
from factbound.harness.markup import CitationReader
from factbound.harness.writing import revision_schema
from factbound.models.prompts import prompt
from factbound.models.replies import strict_schema


def test_the_schema_has_only_what_the_prompt_explains():
    assert list(strict_schema(revision_schema(False, ()))["properties"]) == ["weaknesses", "score", "edits"]
    for kind, action in (("chart", "restyle"), ("source", "crop")):
        actions = actions_for([Visual(figure=Figure.model_construct(kind=kind))])
        guide = prompt(PROMPTS, "edits", actions=actions)
        assert [each for each in ("crop", "restyle") if f"- {each}" in guide] == [action]
        fields = strict_schema(revision_schema(True, actions))["properties"]
        edit = fields["figures"]["items"]["properties"]
        assert set(edit["action"]["enum"]) == {"keep", "delete", "recaption", action}
        assert "visuals" in fields and ("box" in edit) == (action == "crop")


def test_a_cited_subheading_stands_for_the_facts_under_it():
    heading = Sentence("Ash", kind="framing", checked=Statement("Ash", premises=("Ash fell.",)))
    names = {"c1": heading, "c2": Sentence("Ash fell."), "c3": Sentence("Crops died.")}
    [sentence] = CitationReader("en", sentences=names).read("So it was dark. [infer c1]")
    assert sentence.rests_on == (names["c2"],)


def test_a_restated_gap_is_listed_once():
    gaps = ["No trend by age in 2021 was found.", "Trend by age in 2020", "Trend by party in 2021"]
    assert distinct_gaps(["Trend by age in 2021", *gaps]) == gaps
