"""A model in this process, which the agent uses as it would a served one."""

import re
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from pathlib import Path

import torch

from factbound.core.errors import ContextOverflowError, ReplyError
from factbound.models.calls import with_note
from factbound.models.messages import Message, Prompt, Reply, Schema, ToolSpec
from factbound.models.replies import outline, read_structured, strict_schema
from factbound.runtime.budget import Charge, Prices
from factbound.runtime.run import Run
from factbound.training.policy.encoding import Encoded
from factbound.training.policy.loading import base_of, load_encoder, load_model, located, uses_bfloat16
from factbound.training.policy.sampling import Request, Sampler
from factbound.training.recipe import Precision

_THOUGHT = re.compile(r"\s*<think>\s*(\S.*?)\s*</think>(.*)", re.DOTALL)


@dataclass(frozen=True)
class LocalModel:
    sampler: Sampler
    name: str = ""
    temperature: float = 0
    adapter: str = ""
    run: Run | None = None

    async def sees_pictures(self) -> bool:
        return self.sampler.encoder.sees

    async def complete(
        self, messages: Prompt, *, stage: str, max_tokens: int, tools: Sequence[ToolSpec] = ()
    ) -> Reply:
        if tools:
            raise ReplyError("A model in this process calls tools in the tags dialect only.")
        prompt = self._encoded(messages, max_tokens)
        if len(prompt.ids) + max_tokens > self.sampler.context_tokens:
            raise ContextOverflowError(
                f"A prompt does not fit the model's {self.sampler.context_tokens:,} tokens."
            )
        async with AsyncExitStack() as caps:
            if self.run:
                await caps.enter_async_context(self.run.budget.in_time())
                await caps.enter_async_context(
                    self.run.budget.reserve(len(prompt.ids), max_tokens, max_tokens, Prices())
                )
            ids = await self._sampled(Request(prompt, max_tokens, self.temperature, self.adapter))
            if self.run:
                self.run.budget.charge(
                    Charge(stage=stage, prompt_tokens=len(prompt.ids), completion_tokens=len(ids))
                )
        text = self.sampler.encoder.tokenizer.decode(ids, skip_special_tokens=True).strip()
        # Only a whole thought is set apart: a broken one stays in the text, where the format reward sees it.
        thought, text = found.groups() if (found := _THOUGHT.fullmatch(text)) else ("", text)
        return Reply(text=text.strip(), thought=thought, cut_off=ids[-1] != self.sampler.encoder.end)

    async def structured(
        self, messages: Prompt, schema: type[Schema], *, stage: str, max_tokens: int
    ) -> Schema:
        note = f"Reply with a JSON object: {outline(strict_schema(schema))}"
        asked = with_note(tuple(self._messages(messages, max_tokens)), note)
        return read_structured(await self.complete(asked, stage=stage, max_tokens=max_tokens), schema)

    def _messages(self, prompt: Prompt, max_tokens: int) -> Sequence[Message]:
        return prompt(self.sampler.context_tokens - max_tokens) if callable(prompt) else prompt

    def _encoded(self, prompt: Prompt, max_tokens: int) -> Encoded:
        return self.sampler.encoder.encode(self._messages(prompt, max_tokens))

    async def _sampled(self, request: Request) -> list[int]:
        return await self.sampler.sample(request)


@dataclass(frozen=True)
class Rollout(LocalModel):
    """For one conversation, which it keeps token for token: text that is tokenised again may differ."""

    _turns: list[list[int]] = field(default_factory=list)
    _prompts: list[Encoded] = field(default_factory=list)

    def transcript(self) -> Encoded:
        """Up to the model's last token."""
        if not self._turns:
            raise ContextOverflowError("A question and its picture alone overflow the model's context.")
        last = self._prompts[-1]
        whole = Encoded(list(last.ids), list(last.written), last.pictures)
        whole.add(self._turns[-1], written=True)
        return whole

    def _encoded(self, prompt: Prompt, max_tokens: int) -> Encoded:
        # Nothing is cut to fit: each turn must be trained on what it really followed.
        return self.sampler.encoder.encode(prompt(2**31) if callable(prompt) else prompt, self._turns)

    async def _sampled(self, request: Request) -> list[int]:
        self._turns.append(await self.sampler.sample(request))
        self._prompts[:] = [request.prompt]
        return self._turns[-1]


def open_local(
    names: Sequence[str | Path], precision: Precision = "auto", batch: int = 32
) -> list[LocalModel]:
    """Adapters of one base model share its weights."""
    bfloat16, adapted, models = uses_bfloat16(precision), dict[str, Sampler](), []
    for number, name in enumerate(names):
        base, adapter = base_of(name), "default" if base_of(name) != located(name) else ""
        if adapter and (sampler := adapted.get(base)):
            sampler.model.load_adapter(located(name), adapter := f"expert{number}")
        else:
            encoder = load_encoder(name)
            model = load_model(name, sees=encoder.sees, bfloat16=bfloat16)
            sampler = Sampler(
                model.to("cuda") if torch.cuda.is_available() else model, encoder, batch, bfloat16=bfloat16
            )
            adapted |= {base: sampler} if adapter else {}
        sampler.model.eval()
        models.append(LocalModel(sampler, Path(name).name, adapter=adapter))
    return models
