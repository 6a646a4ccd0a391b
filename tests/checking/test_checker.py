import pytest

from factbound.checking import Checker, Statement
from factbound.core.settings import CheckingSettings
from factbound.models.local import entailment
from tests.support.claims import by_id, document, judged

NOTES = (
    "Acme was founded in Oslo in 1990. It makes electric ferries. Sales rose by 12% in 2020.\n\n"
    "Critics claim that the shipyard pollutes the fjord. The largest ferry carries 600 passengers."
)
GERMAN = "Die Firma wurde in Oslo gegründet und baut dort seit vielen Jahren elektrische Fähren."


@pytest.fixture
def no_model(monkeypatch):
    monkeypatch.setattr(entailment, "entail", lambda pairs, spec: pytest.fail(f"the model was asked {pairs}"))


@pytest.mark.parametrize(
    ("claim", "cite", "places"),
    [
        ("Sales rose by 12% in 2020 [3].", 2, [2]),
        ("“Acme was founded in Oslo in 1990. It makes electric ferries.”", 0, [0, 1]),
        ("The largest ferry carries 600 passengers.", 0, [1]),
    ],
)
async def test_a_quotation_needs_no_model_even_under_a_wrong_id(no_model, claim, cite, places):
    judgement = await judged(claim, NOTES, cite=cite)
    assert (judgement.verdict, judgement.quoted) == ("supported", True)
    assert [span.place for span in judgement.spans] == places


async def test_a_fragment_that_drops_its_attribution_is_no_quotation():
    judgement = await judged("The shipyard pollutes the fjord.", NOTES, cite=3)
    assert judgement.verdict.refused and "Critics claim" in judgement.reason


async def test_a_quotation_that_the_source_takes_back_is_refused():
    assert (
        await judged("Bats are blind.", "Bats are blind. That belief is false.")
    ).verdict == "contradicted"


@pytest.mark.parametrize(
    ("claim", "cite", "place"),
    [
        ("In 2020, sales went up 12 percent.", 2, "0.2"),
        ("Acme builds ferries that run on electricity.", 1, "0.1"),
        ("The biggest ferry takes 600 passengers.", 0, "1.1"),
    ],
)
async def test_a_paraphrase_passes_with_the_right_span(claim, cite, place):
    judgement = await judged(claim, NOTES, cite=cite)
    assert judgement.verdict == "supported" and not judgement.quoted
    assert judgement.spans[0].id.endswith(place)


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        ("Sales rose by 21% in 2020.", "contradicted"),
        ("Sales rose by 12% in 1990.", "contradicted"),
        ("Sales fell by 12% in 2020.", "contradicted"),
        ("Sales rose by 12% in 2020, and the staff were given a bonus.", "unsupported"),
    ],
)
async def test_a_false_claim_is_refused(claim, verdict):
    judgement = await judged(claim, NOTES, cite=2)
    assert (judgement.verdict, judgement.score < 0.5) == (verdict, True)


async def test_a_long_claim_needs_all_its_parts():
    source = (
        "The ferry leaves the harbour every morning and returns before dark. Its batteries are charged at "
        "night from a hydroelectric plant in the hills. Tickets are sold in a kiosk on the quay and on the "
        "internet. Bicycles travel free of charge on the lower deck. A small café on board serves coffee, "
        "soup and waffles."
    )
    true = source.replace("leaves", "departs from")
    assert (await judged(true, source, cite=None)).verdict == "supported"
    refusal = await judged(f"The crew are poorly paid. {true}", source, cite=None)
    assert refusal.verdict.refused and "crew" in refusal.reason


async def test_a_cell_is_read_with_its_row_and_column():
    table = "| Planet | Diameter (km) |\n|---|---|\n| Mars | 6,787 |\n| Venus | 12,104 |"
    assert (await judged("Mars has a diameter of 6,787 km.", table, cite=1)).verdict == "supported"
    assert (await judged("Mars has a diameter of 12,104 km.", table, cite=3)).verdict == "contradicted"


async def test_a_derived_value_is_recomputed():
    source = "Revenue was $5 million in 2019 and $7 million in 2020."
    judgement = await judged("Revenue grew by $2 million from 2019 to 2020.", source)
    assert judgement.verdict == "supported" and "recomputed" in judgement.reason


async def test_framing_is_no_loophole():
    assert (await judged("Acme and its ferries", NOTES, cite=None, kind="framing")).verdict == "framing"
    assert (await judged("Acme is going bankrupt", NOTES, cite=None, kind="framing")).verdict.refused


@pytest.mark.parametrize(
    ("claim", "named"),
    [
        ("Tariffs therefore caused the crash.", "caused"),
        ("The crash therefore cost 40% of savings.", "40%"),
        ("This suggests that Hoover was wrong.", "Hoover"),
    ],
)
async def test_analysis_is_no_loophole(claim, named):
    premises = ("Tariffs rose in the spring.", "The market crashed in the autumn.")
    judgement = await judged(claim, NOTES, cite=None, kind="analysis", premises=premises)
    assert judgement.verdict.refused and named in judgement.reason


async def test_an_analysis_that_follows_is_analysis():
    premises = ("Tariffs rose in the spring.", "The market crashed after the tariffs rose.")
    claim = "So the crash followed a rise in tariffs."
    assert (await judged(claim, NOTES, cite=None, kind="analysis", premises=premises)).verdict == "analysis"


@pytest.mark.parametrize(
    ("claim", "passes"),
    [
        ("Die Firma baut in Oslo seit vielen Jahren Fähren mit Elektroantrieb.", True),
        ("The firm was founded in Oslo.", True),
        ("Die Firma wurde in Oslo gegründet und baut dort nur Flugzeuge.", False),
        ("Die Firma baut seit 40 Jahren elektrische Fähren.", False),
    ],
)
async def test_another_language_is_read_by_the_multilingual_model(claim, passes):
    assert ((await judged(claim, GERMAN)).verdict == "supported") == passes


async def test_nothing_to_check_against(no_model):
    checker = Checker(CheckingSettings())
    judgements = await checker.check([Statement("Acme makes ferries."), Statement(" [1] ")], {})
    assert [each.verdict for each in judgements] == ["unsupported", "unsupported"]
    assert await checker.check([], {}) == []


async def test_sources_confirm_and_dispute_each_other(no_model):
    fact = "The Halden bridge is 420 metres long."
    documents = [
        document(f"{fact} It is painted red.", "a.md"),
        document(f"Tolls ended. {fact}", "https://b.example/bridge.md"),
        document(f"Ferries stopped. {fact}", "https://www.b.example/again.md"),
        document(f"{fact} It is painted red.\n", "reprint.md"),
        document("The Halden bridge is 450 metres long.", "c.md"),
        document("The Moss bridge is 300 metres long.", "d.md"),
    ]
    spans = [span for each in documents for span in each.spans()]
    checker = Checker(CheckingSettings())
    [judgement] = await checker.check([Statement(fact, (spans[0],))], by_id(*documents), pool=spans)
    assert judgement.confirmations == 2
    assert [span.text for span in judgement.disputed_by] == ["The Halden bridge is 450 metres long."]


async def test_another_year_is_no_disagreement_and_a_denial_is():
    texts = [
        "Sales were $5 million in 2019.",
        "Sales were $7 million in 2020.",
        "The dam is safe to use.",
        "The dam is not safe to use.",
    ]
    documents = [document(text, f"{number}.md") for number, text in enumerate(texts)]
    found = await Checker(CheckingSettings()).compare(
        [each.spans()[0] for each in documents], by_id(*documents)
    )
    assert [(each.span.text, each.disputed_by[0].text) for each in found] == [
        tuple(texts[2:]),
        tuple(texts[:1:-1]),
    ]


async def test_differently_worded_sources_that_disagree():
    texts = [
        "The reservoir, finished after long delays, supplies the city with about 40% of its drinking water.",
        "About 25% of the city's drinking water is supplied by the reservoir.",
        "About 60% of the city's electricity is supplied by the dam.",
    ]
    documents = [document(text, f"{number}.md") for number, text in enumerate(texts)]
    found = await Checker(CheckingSettings()).compare(
        [each.spans()[0] for each in documents], by_id(*documents)
    )
    assert {(each.span.text, *(span.text for span in each.disputed_by)) for each in found} == {
        (texts[0], texts[1]),
        (texts[1], texts[0]),
    }


async def test_in_someone_elses_text_a_close_call_is_no_accusation():
    auditor = Checker(CheckingSettings(), auditing=True)
    source, claim = "The ferry is 14 fathoms long.", "The ferry is 25.6 metres long."
    assert (await judged(claim, source)).verdict == "unsupported"
    assert (await judged(claim, source, auditor)).verdict == "unchecked"
    assert (await judged("The ferry sank in a storm.", source, auditor)).verdict.refused
