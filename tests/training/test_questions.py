import json
import re
from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from factbound.checking import Checker
from factbound.runtime.configuration import changed
from factbound.training.hypergraph import Hypergraph, Node
from factbound.training.questions.filters import Filters, holds
from factbound.training.questions.making import make_questions
from factbound.training.questions.question import Question, held_out, placed, split
from factbound.training.questions.templates import Templates
from factbound.training.questions.writing import assignments
from tests.support.chat_server import ChatServer
from tests.support.judge import is_judging, rule


def every_template(work):
    graph = work.folder.graph()
    return placed(Templates(graph, work.folder).questions(work.recipe.questions), graph)


def test_templates(work):
    made = {(one.template, one.answers[0]): one for one in every_template(work)}
    assert made["definition", "lahar"].text == "Which term means: a flow of volcanic mud and rubble?"
    assert made["table", "317"].text == "In the table “Census”, what is the Population of Orlin?"
    assert "volcano rises ___ metres" in made["blank", "840"].text
    assert made["described", "Melos"].tools == ["image_search_by_text_query"]
    assert made["title", "Melos"].picture and made["title", "Melos"].scope == "within"
    bridge = made["bridge", "310"]
    assert bridge.tools == ["image_search_by_lens", "text_search"] and "Kessa" not in bridge.text
    assert bridge.scope == "across" and len(bridge.sources) == 2
    assert {one.made_by for one in made.values()} == {"template"}


async def test_each_filter_drops_its_own(work):
    made = {(one.template, one.answers[0]): one for one in every_template(work)}
    good, cell = made["bridge", "310"], made["table", "317"]
    false = cell.hops[0].model_copy(update={"fact": "The Population of Orlin is 713."})
    bad = {
        "poor": made["bridge", "324"].model_copy(update={"text": "What?"}),
        "duplicate": good.model_copy(update={"text": f"Now: {good.text}"}),
        "image_irrelevant": made["bridge", "331"].model_copy(update={"text": "How many live on Brandt?"}),
        "search_free": made["bridge", "338"].model_copy(update={"text": "How many live here, 338 or 9?"}),
        "unverifiable": cell.model_copy(update={"hops": (false,)}),
    }
    filters = Filters(work.folder, Checker(work.settings.checking), without_picture=True)
    assert await filters.apply([good, *bad.values()]) == [good]
    assert filters.dropped == {name: [question] for name, question in bad.items()}
    assert await replace(filters, without_picture=False).apply([cell]) == []


def test_the_summary_accounts_for_every_question(work):
    summary = work.folder.summary()
    assert summary.train and summary.test and not summary.asked_without_tools
    assert summary.made == summary.train + summary.test + sum(summary.dropped.values())
    assert len((work.folder.path / "dropped.jsonl").read_bytes().splitlines()) == sum(
        summary.dropped.values()
    )
    test = {source for question in work.questions("test") for source in question.sources}
    read = {p.source.id for one in work.folder.solutions("demonstrations") for p in one.trajectory.passages}
    assert read and test.isdisjoint(read)


def test_a_model_writes_questions_and_those_it_knows_are_dropped(work):
    def script(request):
        if is_judging(request):
            return rule(request)
        if "steps" in request.keys:
            subject = re.search(r"picture shows: (\w+)", request.text)[1]
            row = re.search(rf"\] {subject} \| \[(s\d+)\] (\d+)", request.text)
            handle, count = row.groups() if row else ("s999", "1")
            counts.update([count] if row else [])
            step = {
                "fact": f"The population of {subject} is {count}.",
                "handles": [handle],
                "query": "census",
            }
            question = f"How many people live on the island in this picture{'' if row else ', roughly'}?"
            return {
                "subject": subject,
                "question": question,
                "answer": count,
                "also_accepted": [],
                "steps": [step],
            }
        if request.keys:
            return {"clear": True, "needs_picture": True} if "clear" in request.keys else {"correct": False}
        assert not request.tools and request.pictures
        return f"It is {min(counts)}."

    counts, work.recipe.questions.test_share = set(), 0
    with ChatServer(script) as server:
        asked = replace(
            work, settings=changed(work.settings, model={"name": "scripted", "base_url": server.url})
        )
        summary, calls = make_questions(asked), len(server.requests)
        assert make_questions(asked) == summary and len(server.requests) == calls
    assert summary.made_by == "model" and summary.asked_without_tools
    dropped = list(map(json.loads, (work.folder.path / "dropped.jsonl").read_bytes().splitlines()))
    assert [one["question"]["answers"] for one in dropped if one["dropped_as"] == "search_free"] == [
        [min(counts)]
    ]
    kept = work.questions("train")
    assert {tuple(one.tools) for one in kept} == {("image_search_by_lens", "text_search")}
    assert all(one.answers[0] == one.hops[-1].evidence[0].text for one in kept)


async def test_a_written_question_needs_a_second_search_and_a_fact_of_its_own(work):
    made = {(one.template, one.answers[0]): one for one in every_template(work)}
    first, caption = (
        made[key].model_copy(update={"made_by": "model"}) for key in [("bridge", "310"), ("blank", "840")]
    )
    reworded = first.model_copy(update={"text": "How many people call this place home?"})
    filters = Filters(work.folder, Checker(work.settings.checking), without_picture=False)
    assert await filters.apply([first, reworded, caption]) == [first]
    assert (filters.dropped["duplicate"], filters.dropped["poor"]) == ([reworded], [caption])


def test_a_writer_is_given_one_side_of_the_split(work):
    graph, test = work.folder.graph(), set(work.folder.summary().test_sources)
    wanted = list(assignments(graph, test))
    assert {test.isdisjoint(one.picture.sources) for one in wanted} == {True, False}
    for picture, own, neighbours in wanted:
        assert len({test.isdisjoint(node.sources) for node in (picture, *own, *neighbours)}) == 1


SOURCES = st.lists(st.sampled_from("abcdefgh"), min_size=1, max_size=3, unique=True)


@given(st.lists(st.tuples(SOURCES, SOURCES), max_size=10), st.integers(0, 99))
def test_no_page_or_picture_is_on_both_sides(shown, seed):
    graph, questions = Hypergraph(), []
    for number, (pages, evidence) in enumerate(shown):
        name = f"p{number}"
        graph.nodes[name] = Node(id=name, kind="picture", route="seed", places=[(page, 0) for page in pages])
        sources = tuple({*pages, *evidence})
        questions.append(
            Question(text="?", picture=name, answers=("",), hops=(), made_by="model", sources=sources)
        )
    kept, both = split(questions, held_out(graph, 0.3, seed))
    train, test = (
        {s for one in kept if one.split == side for s in one.sources} for side in ("train", "test")
    )
    assert train.isdisjoint(test) and len(kept) + len(both) == len(questions)


def test_holds_whole_words():
    assert holds("The Moon's pull", "moon") and holds("这是火星的照片", "火星")
    assert not holds("a quasar", "sar") and not holds("3170", "317") and not holds("anything", "")
