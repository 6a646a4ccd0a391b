"""The three searches as a verl tool, answered by `factbound serve --library`."""

import asyncio
import os
import re
from typing import Any
from uuid import uuid4

import httpx2
from verl.tools.base_tool import BaseTool
from verl.tools.schemas import ToolResponse

from factbound.agent.tools import FOUND_PICTURE_PIXELS, LENS, for_model
from factbound.core.errors import UnreadableError
from factbound.models.prompts import data
from factbound.reading.pictures import open_picture
from factbound.training.environment import DEEPER
from factbound.training.verl.reward import OUTAGE

TRIES, TIMEOUT_SECONDS = 3, 60


class RetrieveTool(BaseTool):
    def __init__(self, config: dict[str, Any], tool_schema: Any) -> None:
        super().__init__(config, tool_schema)
        self._samples: dict[str, dict[str, str]] = {}
        self._hidden = frozenset(config["hidden"])

    async def create(self, instance_id: str | None = None, **given: Any) -> tuple[str, Any]:
        instance_id = instance_id or uuid4().hex
        self._samples[instance_id] = given["create_kwargs"]
        return instance_id, ToolResponse()

    async def release(self, instance_id: str, **_: Any) -> None:
        self._samples.pop(instance_id, None)

    async def execute(
        self, instance_id: str, parameters: dict[str, Any], **given: Any
    ) -> tuple[Any, float, dict[str, Any]]:
        try:
            return await self._search(self._samples[instance_id], parameters.get("query_list")), 0.0, {}
        except httpx2.HTTPError as error:
            # verl turns any exception into text for the model. This reaches the reward, which raises.
            given["agent_data"].extra_fields[OUTAGE] = f"{self.config['url']}: {error!r}"
            raise

    async def _search(self, sample: dict[str, str], queries: object) -> Any:
        texts = self.name == "text_search"
        if self.name == LENS:
            asked = {"images": [sample["picture"]]}
        elif isinstance(queries, list) and queries:
            asked = {"queries": list(map(str, queries[: self.config["queries"]]))}
        else:
            return ToolResponse(
                text='The arguments must be {"query_list": ["..."]}, with at least one query.'
            )
        k, hidden = (
            self.config["passages" if texts else "pictures"],
            self._hidden if sample["split"] == "train" else (),
        )
        headers = {"Authorization": f"Bearer {token}"} if (token := os.environ.get("FACTBOUND_TOKEN")) else {}
        transport = httpx2.AsyncHTTPTransport(retries=TRIES)
        async with httpx2.AsyncClient(
            base_url=self.config["url"], headers=headers, timeout=TIMEOUT_SECONDS, transport=transport
        ) as client:
            body = {**asked, "topk": k + DEEPER, "return_scores": True}
            reply = await client.post("/retrieve" if texts else "/retrieve/images", json=body)
            documents = []
            for hits in reply.raise_for_status().json()["result"]:
                found = [hit["document"] for hit in hits]
                documents += [one for one in found if re.split(r"[-.]", str(one["id"]))[0] not in hidden][:k]
            shown = [one["img_url"] for one in documents if "img_url" in one and self.config["sees"]]
            pictures = [picture for url in shown if (picture := await _picture(client, url))]
        text = "\n\n".join(data(one["contents"]) for one in documents) or "Nothing was found."
        return ToolResponse(text=text, **{"image": pictures} if pictures else {})


async def _picture(client: httpx2.AsyncClient, url: str) -> Any:
    """None for one that is missing or unreadable: its caption still tells of it."""
    if (reply := await client.get(url)).status_code == httpx2.codes.NOT_FOUND:
        return None
    try:
        return open_picture(
            await asyncio.to_thread(for_model, reply.raise_for_status().content, FOUND_PICTURE_PIXELS)
        )
    except UnreadableError:
        return None
