"""A conversation as tokens, with a record of which of them the model wrote.

Calls and responses are plain text in ordinary turns, so a chat template need know nothing of tools. Each turn
is tokenised alone, so SFT, GRPO and generation see the same tokens and a mask cannot slip.
"""

import io
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import torch
from PIL import Image

from factbound.core.errors import UsageError
from factbound.models.messages import Message

IGNORED = -100  # the label of a token that is not in the loss
_REPLY = "FACTBOUND_REPLY"
_EXCHANGE = (Message("user", "?"), Message("assistant", _REPLY))
_OPEN_THOUGHT = re.compile(r"<think>\s*(?:</think>\s*)?$")


@dataclass
class Encoded:
    ids: list[int] = field(default_factory=list)
    written: list[int] = field(default_factory=list)  # 1 for each token that is in the loss
    pictures: list[Image.Image] = field(default_factory=list)
    marked: list[int] = field(default_factory=list)  # the ids, with one mark in place of a picture's tokens

    def add(self, ids: Sequence[int], *, written: bool = False, marked: Sequence[int] = ()) -> None:
        self.ids += ids
        self.marked += marked or ids
        self.written += [int(written)] * len(ids)


class Encoder:
    def __init__(self, processor: Any) -> None:
        self.processor, self.tokenizer = processor, getattr(processor, "tokenizer", processor)
        self.sees = hasattr(processor, "image_processor")
        if not processor.chat_template:
            raise UsageError(
                f"{self.tokenizer.name_or_path} has no chat template. Use an instruction-tuned model."
            )
        self.special = {
            token.content: number
            for number, token in self.tokenizer.added_tokens_decoder.items()
            if token.special
        }
        self._special = re.compile("|".join(map(re.escape, sorted(self.special, key=len, reverse=True))))
        before, _, after = self._rendered([*_EXCHANGE, _EXCHANGE[0]]).partition(_REPLY)
        if not (closing := self._special.search(after)):
            raise UsageError(f"The chat template of {self.tokenizer.name_or_path} ends a turn with no token.")
        self._closing, self.end = closing[0], self.special[closing[0]]
        self.unwritten = [token for token in self.special.values() if token != self.end]  # never sampled
        self._lead = before.removeprefix(self._rendered(_EXCHANGE[:1]))
        self._lead = self._lead if self._lead.isspace() else ""
        self.pad = self.end if self.tokenizer.pad_token_id is None else self.tokenizer.pad_token_id

    def encode(
        self,
        messages: Sequence[Message],
        sampled: Sequence[Sequence[int]] = (),
        unlearned: Collection[int] = (),
    ) -> Encoded:
        """`sampled` are the model's turns as it wrote them. The `unlearned` turns stay out of the loss."""
        encoded, turn = Encoded(), 0
        for by_model, group in groupby(messages, lambda message: message.role == "assistant"):
            if not by_model:
                self._add_input(encoded, list(group))
                continue
            for message in group:
                ids = (
                    sampled[turn]
                    if sampled
                    else [*self._ids(self._lead + self._inert(message.text)), self.end]
                )
                encoded.add(ids, written=turn not in unlearned)
                turn += 1
        return encoded

    def picture_inputs(self, pictures: Sequence[Sequence[Image.Image]], ids: torch.Tensor) -> dict[str, Any]:
        """What the model needs beside `ids`, whose rows hold the tokens of these pictures."""
        if not (rows := [list(row) for row in pictures if row]):
            return {}
        marks = [self.processor.image_token * len(row) for row in rows]
        inputs = self.processor(text=marks, images=rows, padding=True, return_tensors="pt")
        return {
            name: (ids == self.processor.image_token_id).long() if name.endswith("token_type_ids") else value
            for name, value in inputs.items()
            if name not in ("input_ids", "attention_mask")
        }

    def _add_input(self, encoded: Encoded, messages: list[Message]) -> None:
        """Everything up to where the model next writes."""
        if encoded.ids:
            text = self._rendered([*_EXCHANGE, *messages]).partition(_REPLY)[2].partition(self._closing)[2]
            encoded.add([] if encoded.ids[-1] == self.end else [self.end])
        else:
            text = self._rendered(messages)
        pictures = [Image.open(io.BytesIO(data)).convert("RGB") for one in messages for data in one.pictures]
        if pictures:
            inputs = self.processor(text=[text], images=[pictures], add_special_tokens=False)
            encoded.add([int(token) for token in inputs["input_ids"][0]], marked=self._ids(text))
            encoded.pictures += pictures
        else:
            encoded.add(self._ids(text))

    def _rendered(self, messages: Sequence[Message]) -> str:
        chat = [{"role": message.role, "content": self._content(message)} for message in messages]
        text = self.processor.apply_chat_template(chat, tokenize=False, add_generation_prompt=True)
        return _OPEN_THOUGHT.sub("", text)  # the model opens its own

    def _content(self, message: Message) -> object:
        text = self._inert(message.text)
        return (
            [*({"type": "image"} for _ in message.pictures), {"type": "text", "text": text}]
            if self.sees
            else text
        )

    def _inert(self, text: str) -> str:
        """A source that says <image> or <end_of_utterance> is text all the same."""
        return self._special.sub(lambda token: f"‹{token[0][1:]}", text)

    def _ids(self, text: str) -> list[int]:
        return list(self.tokenizer(text, add_special_tokens=False)["input_ids"])


def padded(rows: Sequence[Sequence[int]], filler: int) -> torch.Tensor:
    tensors = [torch.tensor(row) for row in rows]
    return torch.nn.utils.rnn.pad_sequence(tensors, batch_first=True, padding_value=filler)
