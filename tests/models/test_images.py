import base64

import pytest

from factbound.core.errors import BudgetSpentError, ReplyError
from factbound.core.settings import BudgetSettings
from factbound.models.images import ImageModel
from factbound.runtime.run import Run
from tests.support.chat_server import ChatServer, Fail
from tests.support.small_corpus import png

RED = png("red")
PAINTED = Fail(200, {"data": [{"b64_json": base64.b64encode(RED).decode()}]})


async def test_pictures_are_made_edited_capped_and_replayed(tmp_path):
    with ChatServer([PAINTED]) as server:
        for _ in range(2):
            with Run(tmp_path, BudgetSettings(cost=0.25)) as run:
                async with ImageModel(server.settings(picture_price=0.1), run) as model:
                    assert await model.generate("A volcano", stage="visuals") == RED
                    assert await model.edit(png("blue"), "Make it red", stage="visuals") == RED
                    with pytest.raises(BudgetSpentError):
                        await model.generate("A third", stage="visuals")
    made, edited = server.requests
    assert made.body == {"model": "scripted", "prompt": "A volcano", "size": "1536x1024"}
    assert edited.path == "/v1/images/edits"
    assert all(part in edited.body["form"] for part in (b'name="image"', b"JFIF", b"Make it red"))


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Fail(400, "Rejected by the safety system"), "safety"),
        (Fail(200, {"data": [{"url": "/a.png"}]}), "a link"),
    ],
)
async def test_no_picture_is_an_error_with_its_cause(reply, cause):
    with ChatServer([reply]) as server:
        async with ImageModel(server.settings(), Run()) as model:
            with pytest.raises(ReplyError, match=cause):
                await model.generate("A volcano", stage="visuals")
