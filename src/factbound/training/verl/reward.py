"""The paper's reward, as verl calls it. FACTBOUND_JUDGE_MODEL names a judge, served at OPENAI_BASE_URL."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from typing import Any

from factbound.agent.dialects import read_tags
from factbound.agent.scoring import is_correct, well_formed
from factbound.core.errors import OutageError
from factbound.core.settings import ModelSettings
from factbound.models.chat import ChatModel
from factbound.runtime.run import Run
from factbound.training.environment import ACCURACY_WEIGHT, FORMAT_WEIGHT

OUTAGE = "search_outage"
_RESPONSE = re.compile(r"(?<=<tool_response>).*?(?=</tool_response>)", re.DOTALL)


async def compute_score(
    data_source: str,
    solution_str: str,
    ground_truth: Mapping[str, Sequence[str]],
    extra_info: Mapping[str, Any],
    **_: Any,
) -> dict[str, float]:
    if outage := extra_info.get(OUTAGE):
        raise OutageError(f"A search failed, so this rollout cannot be scored: {outage}")
    transcript = _RESPONSE.sub("", solution_str)
    answer = read_tags(transcript.rpartition("</tool_response>")[2].rpartition("</think>")[2]).answer
    async with AsyncExitStack() as stack:
        judge = None
        if name := os.environ.get("FACTBOUND_JUDGE_MODEL"):
            served = {
                "base_url": os.environ.get("OPENAI_BASE_URL"),
                "api_key": os.environ.get("OPENAI_API_KEY"),
            }
            judge = await stack.enter_async_context(
                ChatModel(ModelSettings.model_validate({"name": name, **served}), Run())
            )
        accuracy = float(
            await is_correct(extra_info["question"], answer, list(ground_truth["target"]), judge)
        )
    form = float(well_formed(transcript))
    return {"score": ACCURACY_WEIGHT * accuracy + FORMAT_WEIGHT * form, "accuracy": accuracy, "format": form}
