import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from factbound.core.settings import LibrarySettings
from factbound.reading import read_text
from factbound.retrieval.library import open_folders
from factbound.retrieval.web import QueryGuard, WebCorpus
from factbound.runtime.events import ignore
from factbound.runtime.run import Run
from tests.support.web_server import article

QUESTION = "How do tidal power plants work?"
MEMO = "Our tidal power plant Kestrel will close in March after a loss of 4.2 million."
PAGE = "Tidal power plants drive turbines in a barrage. One will close in March for repairs to its sluices."


@pytest.mark.parametrize("allowed", [False, True])
async def test_local_text_goes_into_a_query_only_when_allowed(site, tmp_path, allowed):
    (tmp_path / "memo.txt").write_text(MEMO)
    site.add("/a", article("Tidal power", PAGE))
    guard = QueryGuard(QUESTION)
    local = guard.watch(await open_folders([tmp_path], LibrarySettings(), ignore))
    async with WebCorpus(site.settings(send_document_text=allowed), Run(), guard) as web:
        assert await local.search(QUESTION, 3) and await web.search(QUESTION, 3)
        assert await web.search(MEMO, 3)
        await web.search_pictures("tidal barrage turbines close March Kestrel", 3)
    _, memo, pictures = (request.query["q"] for request in site.asked("/search"))
    if allowed:
        assert memo == MEMO
    else:
        # "close" and "March" are on the web too, but here they would tell the memo's secret.
        assert (memo, pictures) == (QUESTION, "tidal barrage turbines")


def test_a_word_that_nobody_has_shown_to_be_public_stays_here():
    assert QueryGuard(QUESTION).outgoing("tidal power plants shutdown") == "tidal power plants"


def test_text_without_spaces_is_guarded():
    guard = QueryGuard("潮汐发电站如何工作？")
    guard.saw_private("红隼项目三月关闭")
    guard.saw_public(read_text("涡轮机在三月检修。"))
    assert guard.outgoing("潮汐发电站红隼三月涡轮机") == "潮汐发电站 涡轮机"


WORDS = st.lists(st.sampled_from(["tide", "Tide", "loss", "4.2", "Übel", "x_y", "plant", "2031"]), min_size=1)


@given(WORDS, WORDS, WORDS)
def test_no_private_word_leaves_unless_the_question_has_it(private, public, query):
    guard = QueryGuard("Why a plant?")
    guard.saw_private(" ".join(private))
    guard.saw_public(read_text(" ".join(public)))
    sent = set(re.findall(r"[\w.]+", guard.outgoing(" ".join(query)).lower()))
    assert sent & {word.lower() for word in private} <= {"plant"}
