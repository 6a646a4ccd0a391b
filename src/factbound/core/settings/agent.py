from typing import Literal

from pydantic import Field

from factbound.core.settings.base import SettingsGroup

DialectName = Literal["native", "tags", "json"]
ToolName = Literal[
    "text_search", "image_search_by_text_query", "image_search_by_lens", "model_search", "read"
]


class AgentSettings(SettingsGroup):
    # By default: JSON steps for a typed answer; else native calls, where the server and model have them.
    dialect: DialectName | None = None
    turns: int = Field(default=7, gt=0)  # the last one must answer
    retries: int = Field(default=1, ge=0)  # of an answer that its check refused
    reply_tokens: int = Field(default=1024, gt=0)
    prompt_tokens: int | None = Field(default=None, gt=0)  # the model's context, when not given
    response_tokens: int | None = Field(default=None, gt=0)  # of what one call of a tool shows
    brief: bool = False  # for a model trained on the protocol: the system message only names the tools
    queries: int = Field(default=3, gt=0)  # in one call of a tool
    passages: int = Field(default=5, gt=0)  # for one query
    pictures: int = Field(default=3, gt=0)  # likewise
    summarise: bool = False  # an auxiliary model checks and summarises what each source gave
