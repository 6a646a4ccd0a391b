"""A model in this process: loaded from the hub or a folder, and sampled in batches."""

import asyncio
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import groupby, takewhile
from pathlib import Path
from typing import Any

import torch
import transformers
from accelerate import init_empty_weights
from peft import PeftModel
from torch.nn.attention import sdpa_kernel
from transformers import DynamicCache, GenerationConfig

from factbound.core.errors import ContextOverflowError, ReplyError, UsageError
from factbound.models.calls import with_note
from factbound.models.messages import Message, Prompt, Reply, Schema, ToolSpec
from factbound.models.replies import outline, read_structured, strict_schema
from factbound.runtime.budget import Charge, Prices
from factbound.runtime.run import Run
from factbound.training.policy.attention import GENERATING_KERNELS, speed_attention_on_cpu
from factbound.training.policy.card import card_of, require_finished
from factbound.training.policy.encoding import Encoded, Encoder
from factbound.training.policy.vision import remember_pictures
from factbound.training.recipe import Precision


def uses_bfloat16(precision: Precision) -> bool:
    """By default only where the hardware has it: emulated, it is many times slower."""
    if precision != "auto":
        return precision == "bfloat16"
    if torch.cuda.is_available():
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(getattr(torch.cpu, "_is_avx512_bf16_supported", bool)())


def located(name: str | Path) -> str:
    """A folder's whole path, or else the name on the hub."""
    folder = Path(name).expanduser()
    return str(folder.resolve()) if folder.is_dir() else str(name)


def base_of(name: str | Path) -> str:
    card = card_of(name)
    return card.base if card and card.base else located(name)


def load_encoder(name: str | Path, options: Mapping[str, Any] | None = None) -> Encoder:
    require_finished(name)
    with _explained(name):
        return Encoder(
            transformers.AutoProcessor.from_pretrained(
                located(name), trust_remote_code=False, **options or {}
            )
        )


def load_model(name: str | Path, *, sees: bool, bfloat16: bool, trainable: bool = False) -> Any:
    """With its adapter on, if the name is an adapter's."""
    base = base_of(name)
    if not torch.cuda.is_available():
        speed_attention_on_cpu()
    with _explained(base):
        model = _kind(sees).from_pretrained(
            base, dtype=torch.bfloat16 if bfloat16 else torch.float32, trust_remote_code=False
        )
    model.requires_grad_(trainable)
    if sees and not torch.cuda.is_available():
        remember_pictures(model)  # there, a picture costs more than all the text around it
    return (
        model
        if base == located(name)
        else PeftModel.from_pretrained(model, located(name), is_trainable=trainable)
    )


def load_config(name: str | Path) -> Any:
    with _explained(base := base_of(name)):
        return transformers.AutoConfig.from_pretrained(base, trust_remote_code=False)


def empty_model(config: Any, *, sees: bool) -> Any:
    """Its weights have shapes, and take no memory."""
    with _explained(config.name_or_path), init_empty_weights(include_buffers=False):
        model = _kind(sees).from_config(config, trust_remote_code=False)
    model.tie_weights()
    return model


def context_of(model: Any) -> int:
    return int(getattr(model.config.get_text_config(), "max_position_embeddings", 8192))


def _kind(sees: bool) -> Any:
    return transformers.AutoModelForImageTextToText if sees else transformers.AutoModelForCausalLM


@contextmanager
def _explained(name: str | Path) -> Iterator[None]:
    transformers.logging.disable_progress_bar()
    try:
        yield
    except (OSError, ValueError, ImportError) as error:
        cause = " ".join(str(error).split()).partition(". ")[0].rstrip(".")
        if str(name).startswith((".", "/", "~")) and not Path(name).expanduser().is_dir():
            cause = "there is no such folder"
        raise UsageError(f"Cannot load the model {name}: {cause}.") from error


LINGER_SECONDS = 0.01


@dataclass(frozen=True)
class GenerationRequest:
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
        self.context_tokens = context_of(model)
        self._waiting: list[tuple[GenerationRequest, asyncio.Future[list[int]]]] = []
        self._serving: asyncio.Task[None] | None = None

    async def sample(self, request: GenerationRequest) -> list[int]:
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
                    work = asyncio.ensure_future(asyncio.to_thread(self._on_own_gpu, requests))
                    await asyncio.wait([work])
                    for number, reply in enumerate(replies):
                        if reply.done():
                            continue
                        if error := work.exception():
                            reply.set_exception(error)
                        else:
                            reply.set_result(work.result()[number])

    def _on_own_gpu(self, requests: Sequence[GenerationRequest]) -> list[list[int]]:
        """A new thread starts on the first GPU, whichever its process has."""
        with torch.cuda.device(self.model.device.index if self.model.device.type == "cuda" else -1):
            return self.generate(requests)

    def generate(self, requests: Sequence[GenerationRequest]) -> list[list[int]]:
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
            suppress_tokens=encoder.unwritten,
            use_cache=True,
            **chance,
        )
        rounding = torch.autocast(device.type, torch.bfloat16, enabled=self._bfloat16)
        with torch.no_grad(), rounding, sdpa_kernel(GENERATING_KERNELS):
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


_THOUGHT = re.compile(r"\s*<think>\s*(\S.*?)\s*</think>(.*)", re.DOTALL)


@dataclass(frozen=True)
class LocalPolicy:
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
            ids = await self._sampled(GenerationRequest(prompt, max_tokens, self.temperature, self.adapter))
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

    async def _sampled(self, request: GenerationRequest) -> list[int]:
        return await self.sampler.sample(request)


@dataclass(frozen=True)
class Rollout(LocalPolicy):
    """For one conversation, which it keeps token for token: text that is tokenised again may differ."""

    _turns: list[list[int]] = field(default_factory=list)
    _prompts: list[Encoded] = field(default_factory=list)

    def transcript(self) -> Encoded:
        """Up to the model's last token."""
        if not self._turns:
            raise ContextOverflowError("A question and its picture alone overflow the model's context.")
        last = self._prompts[-1]
        whole = Encoded(list(last.ids), list(last.written), last.pictures, list(last.marked))
        whole.add(self._turns[-1], written=True)
        return whole

    def _encoded(self, prompt: Prompt, max_tokens: int) -> Encoded:
        # Nothing is cut to fit: each turn must be trained on what it really followed.
        return self.sampler.encoder.encode(prompt(2**31) if callable(prompt) else prompt, self._turns)

    async def _sampled(self, request: GenerationRequest) -> list[int]:
        self._turns.append(await self.sampler.sample(request))
        self._prompts[:] = [request.prompt]
        return self._turns[-1]


def open_local(
    names: Sequence[str | Path],
    precision: Precision = "auto",
    batch: int = 32,
    processor: Mapping[str, Any] | None = None,
) -> list[LocalPolicy]:
    """Adapters of one base model share its weights."""
    bfloat16, adapted, models = uses_bfloat16(precision), dict[str, Sampler](), []
    for number, name in enumerate(names):
        base, adapter = base_of(name), "default" if base_of(name) != located(name) else ""
        if adapter and (sampler := adapted.get(base)):
            sampler.model.load_adapter(located(name), adapter := f"expert{number}")
        else:
            encoder = load_encoder(name, processor)
            model = load_model(name, sees=encoder.sees, bfloat16=bfloat16)
            sampler = Sampler(
                model.to("cuda") if torch.cuda.is_available() else model, encoder, batch, bfloat16=bfloat16
            )
            adapted |= {base: sampler} if adapter else {}
        sampler.model.eval()
        models.append(LocalPolicy(sampler, Path(name).name, adapter=adapter))
    return models
