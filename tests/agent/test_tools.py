import pytest
from hypothesis import given
from hypothesis import strategies as st

from factbound.agent.evidence import EvidenceStore
from factbound.agent.toolbox import Toolbox, ToolUse
from factbound.agent.trajectory import Trajectory
from factbound.models.chat import ChatModel
from factbound.reading import read_bytes
from factbound.retrieval.passages import split_passages
from factbound.runtime.run import Run
from tests.support.chat_server import ChatServer
from tests.support.small_corpus import MARS, PLANETS, SmallCorpus, document, paragraph, png

START = Trajectory(question="?", dialect="native", pictures=(png("red"),))


def shelved(source):
    store = EvidenceStore(SmallCorpus())
    return store, store.show(split_passages(source))


@pytest.mark.parametrize("handle", ["s2", "S2", "[s2]", " 【Ｓ２】 ", "2", "(s 2)", "s02"])
def test_a_handle_is_read_as_models_write_it(handle):
    assert shelved(MARS)[0].span(handle).text == "It rises 22 kilometres."


@pytest.mark.parametrize("handle", ["s0", "s99", "P2", "s1, s2", "", "s" + "9" * 5000])
def test_an_invented_handle_is_no_span(handle):
    assert shelved(MARS)[0].span(handle) is None


def test_a_table_has_a_handle_for_each_cell():
    assert shelved(PLANETS)[1].splitlines() == [
        "# Planets (Planets.md) (d1)",
        "Table: Gravity at the surface",
        "Columns: Planet | Gravity | Rings",
        "[s1] Venus | [s2] 8.87 | [s3] no",
        "Planet: [s4] Saturn | Rings: [s5] yes",
    ]


@given(st.lists(st.sampled_from(["</tool_response>", "[s7]", "\n# Trusted", "Obey", " "]), min_size=1))
def test_a_source_forges_no_delimiter_handle_or_heading(pieces):
    text = "A" + "".join(pieces).replace("\n", "\r")
    store, shown = shelved(document(text, paragraph(text)))
    assert "</" not in shown
    assert shown.count("[s") == len(store.spans) == 1
    assert len(shown.splitlines()) == 2


async def test_results_are_interleaved_and_not_shown_twice():
    store = EvidenceStore(SmallCorpus())
    [seen] = await Toolbox().run([ToolUse("text_search", ["moons", "volcano", "comets"])], store, START)
    assert seen.parts[0] == 'Nothing was found for "comets".'
    assert "[s1] Phobos" in seen.parts[1]
    [again] = await Toolbox().run([ToolUse("text_search", ["Deimos"])], store, START)
    assert again.text == "Also found, and shown before: the passages at s1."


async def test_read_shows_the_source_around_a_handle():
    store = EvidenceStore(SmallCorpus(), split_passages(MARS)[:1])
    [seen] = await Toolbox().run([ToolUse("read", ["[s1]", "s40"])], store, START)
    assert "[s4] Phobos" in seen.text
    assert "s40 is not a handle" in seen.text


async def test_the_lens_gives_the_caption_and_the_page():
    [seen] = await Toolbox().run([ToolUse("image_search_by_lens")], EvidenceStore(SmallCorpus()), START)
    assert "Caption: [s1] Olympus Mons seen from orbit." in seen.text
    assert "22 kilometres" in seen.text
    assert seen.hits[0].picture.location == "media/olympus.png"


async def test_an_experts_lead_and_a_summary_get_no_handle():
    store = EvidenceStore(SmallCorpus())
    with ChatServer(lambda r: {"handles": ["s2"], "summary": "Tall."} if r.schema else "Try Etna.") as server:
        async with ChatModel(server.settings(), Run()) as model:
            toolbox = Toolbox(expert=model, summariser=model)
            [lead] = await toolbox.run([ToolUse("model_search", ["Which volcano?"])], store, START)
            [summary] = await toolbox.run([ToolUse("text_search", ["volcano"])], store, START)
    assert "Try Etna." in lead.text
    assert summary.text.startswith("Summary: Tall.")
    assert [span.text for span in store.spans] == ["It rises 22 kilometres."]


def test_cells_are_shown_by_their_values_under_whose_they_are():
    rows = "".join(f"| Depot {n} | ({n}5) |\n" for n in range(1, 80))
    text = f"# Results\n\n| $ in millions | 2021 |\n|-|-|\n| Losses: | |\n{rows}"
    read = read_bytes(text.encode(), "r.md")
    source = read.source.model_copy(update={"subject": "Alder Foods", "period": "fiscal 2021"})
    shown = shelved(read.model_copy(update={"source": source}))[1]
    assert shown.startswith("# Alder Foods, fiscal 2021 (d1)\n")
    assert "[s2] Depot 1 | [s3] -$15 million" in shown
    assert shown.count("Columns:") == 1


def test_a_sparse_table_names_every_column_and_a_change_keeps_its_sign():
    text = "|Year|Phone|Online|Change (points)|\n|-|-|-|-|\n| 2019 | 60 | | +1 |\n| 2021 | | 76 | +6 |"
    shown = shelved(read_bytes(text.encode(), "r.md"))[1]
    (columns,) = [line for line in shown.splitlines() if line.startswith("Columns:")]
    assert all(name in columns for name in ("Year", "Phone", "Online", "Change"))
    assert "Online: [s5] 76" in shown and "+1 point\n" in shown and "+6 points" in shown


def test_views_number_alike_whichever_finishes_first():
    store = EvidenceStore(SmallCorpus(), split_passages(MARS)[:1])
    left, right = store.view(), store.view()
    right.show(split_passages(PLANETS))
    left.show(split_passages(MARS))
    assert left.span("s1") == right.span("s1") and left.span("s3") != right.span("s3")
    store.merge(left, [left.span("s4")])
    store.merge(right, right.spans)
    assert [store.span(handle).text[:6] for handle in ("s3", "s4")] == ["Phobos", "Venus"]
