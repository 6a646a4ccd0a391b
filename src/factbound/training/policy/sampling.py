"""Generation for many conversations at once: requests that are waiting together become one batch."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, takewhile
from typing import Any

import torch
from transformers import DynamicCache, GenerationConfig

from factbound.training.policy.encoding import Encoded, Encoder

LINGER_SECONDS = 0.01


@dataclass(frozen=True)
class Request:
    prompt: Encoded
    max_tokens: int
    temperature: float  # 0 takes the likeliest token
    adapter: str = ""

    @property
    def kind(self) -> tuple[str, float, int]:
        return self.adapter, self.temperature, self.max_tokens


class Sampler:
    def __init__(self, model: Any, encoder: Encoder, batch: int, *, bfloat16: bool) -> None:
        self.model, self.encoder, self._batch, self._bfloat16 = model, encoder, batch, bfloat16
        self.context_tokens = int(getattr(model.config.get_text_config(), "max_position_embeddings", 8192))
        self._waiting: list[tuple[Request, asyncio.Future[list[int]]]] = []
        self._serving: asyncio.Task[None] | None = None

    async def sample(self, request: Request) -> list[int]:
        """The tokens of one turn, ending with the end of the turn unless it was cut off."""
        reply: asyncio.Future[list[int]] = asyncio.get_running_loop().create_future()
        self._waiting.append((request, reply))
        if not self._serving or self._serving.done():
            self._serving = asyncio.create_task(self._serve())
        return await reply

    async def _serve(self) -> None:
        while self._waiting:
            await asyncio.sleep(LINGER_SECONDS)
            waiting = sorted(self._waiting, key=lambda item: (item[0].kind, len(item[0].prompt.ids)))
            self._waiting = []
            for _, alike in groupby(waiting, lambda item: item[0].kind):
                group = [(request, reply) for request, reply in alike if not reply.done()]
                for start in range(0, len(group), self._batch):
                    requests, replies = zip(*group[start : start + self._batch], strict=True)
                    work = asyncio.ensure_future(asyncio.to_thread(self.generate, requests))
                    await asyncio.wait([work])
                    for number, reply in enumerate(replies):
                        if reply.done():
                            continue
                        if error := work.exception():
                            reply.set_exception(error)
                        else:
                            reply.set_result(work.result()[number])

    def generate(self, requests: Sequence[Request]) -> list[list[int]]:
        first, encoder, device = requests[0], self.encoder, self.model.device
        if first.adapter:
            self.model.set_adapter(first.adapter)
        prompts = [request.prompt.ids for request in requests]
        sharing = not encoder.sees and len(prompts) > 1
        # Padding goes after what all prompts start with, where it would count towards a sliding window.
        common = (
            _common_start(prompts)
            if sharing and not getattr(self.model.config, "sliding_window", None)
            else 0
        )
        ids = _aligned(prompts, common, encoder.pad)
        mask = _aligned([[1] * len(row) for row in prompts], common, 0)
        inputs = {"input_ids": ids, "attention_mask": mask}
        inputs |= encoder.picture_inputs([request.prompt.pictures for request in requests], ids)
        inputs = {name: value.to(device) for name, value in inputs.items()}
        # The model's own defaults, such as top_k, would sample from another policy than the one trained.
        chance = {"temperature": first.temperature, "top_k": 0, "top_p": 1.0} if first.temperature else {}
        settings = GenerationConfig(
            do_sample=bool(chance),
            max_new_tokens=first.max_tokens,
            eos_token_id=encoder.end,
            pad_token_id=encoder.pad,
            repetition_penalty=1.0,
            suppress_tokens=[token for token in encoder.special.values() if token != encoder.end],
            use_cache=True,
            **chance,
        )
        with torch.no_grad(), torch.autocast(device.type, torch.bfloat16, enabled=self._bfloat16):
            shared = {"cache": self._read(ids.to(device), mask.to(device), common)} if sharing else {}
            rows = self.model.generate(**inputs, **shared, generation_config=settings)[
                :, ids.shape[1] :
            ].tolist()
        return [row[: row.index(encoder.end) + 1] if encoder.end in row else row for row in rows]

    def _read(self, ids: torch.Tensor, mask: torch.Tensor, common: int) -> Any:
        """The cache of all but the last token. The common start is read once, as is each distinct prompt."""
        distinct, copies = torch.stack([ids, mask], dim=1).unique(dim=0, return_inverse=True)
        cache, (ids, mask) = DynamicCache(config=self.model.config), distinct.unbind(dim=1)
        positions = (mask.cumsum(dim=1) - 1).clamp(min=0)
        for rows, start, end, spread in (
            (1, 0, common, copies.new_zeros(len(ids))),
            (len(ids), common, ids.shape[1] - 1, copies),
        ):
            if start < end:
                self.model.get_decoder()(
                    input_ids=ids[:rows, start:end],
                    attention_mask=mask[:rows, :end],
                    position_ids=positions[:rows, start:end],
                    cache=cache,
                    use_cache=True,
                )
                cache.reorder_cache(spread)
        return cache


def _common_start(prompts: Sequence[list[int]]) -> int:
    """It leaves each prompt two tokens: one to read, and one to start generating from."""
    same = takewhile(lambda tokens: len(set(tokens)) == 1, zip(*prompts, strict=False))
    return min(len(list(same)), min(map(len, prompts)) - 2)


def _aligned(rows: Sequence[list[int]], common: int, filler: int) -> torch.Tensor:
    length = max(map(len, rows))
    return torch.tensor([[*row[:common], *[filler] * (length - len(row)), *row[common:]] for row in rows])
