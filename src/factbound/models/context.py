"""How much a model can read, learned from what its server says and does."""

import math
import re
from collections.abc import Sequence

from factbound.models.messages import Message, Prompt
from factbound.models.servers import SMALLEST_CONTEXT
from factbound.models.wire import message_tokens

DEFAULT_CONTEXT = 8192
MARGIN = 0.95
SHRINK = 0.75
REBUILDS = 4
WORST_RATIO = 2  # of an English vocabulary's count to ours, on other languages
_UNSPACED = re.compile(r"[\u2e80-\ud7af]{2}")


class Context:
    def __init__(self, *stated: int | None) -> None:
        sizes = [size for size in stated if size]
        self.known = bool(sizes)
        self.tokens = min(sizes, default=DEFAULT_CONTEXT)
        self._stated = self.tokens
        self._longest_read = 0
        self._ratios: set[float] = set()  # the server's counts of prompts, over ours

    def fit(self, prompt: Prompt, reserved: int) -> Sequence[Message]:
        """Builds the messages, asking for less while their frame takes them over the room."""
        if not callable(prompt):
            return prompt
        offered = room = int(self.tokens * MARGIN) - reserved
        for _ in range(REBUILDS):
            messages = prompt(max(offered, 0))
            excess = message_tokens(messages) - room
            if excess <= 0 or offered <= 0:
                break
            offered -= excess + room // 50
        return messages

    def cannot_hold(self, messages: Sequence[Message]) -> bool:
        return self.known and _fewest_tokens(messages) > self.tokens

    def surely_fits(self, needed: int, stated: int | None) -> bool:
        """If so, an overflow was not this prompt's fault, and must not shrink every later one."""
        return needed * WORST_RATIO < stated if stated else needed < self._longest_read

    def overflowed(self, needed: int, stated: int | None) -> int:
        """The size to work within, after a request that we counted as `needed` didn't fit."""
        if stated and needed > stated:
            return stated
        return int(needed * SHRINK)  # the server gave no size, or counts more tokens than we do

    def shrink_to(self, tokens: int) -> None:
        self.tokens, self.known = min(self.tokens, tokens), True

    def most_tokens(self, estimate: int) -> int:
        """What the server could count for a prompt, at worst."""
        ratio = 1.1 * max(1, *self._ratios) if self._ratios else WORST_RATIO
        return math.ceil(estimate * ratio) + 32

    def after_cut(self, estimate: int, counted: int, written: int) -> int:
        """The size to work within if the end of the context cut a reply short, and otherwise 0."""
        if counted > estimate and 0 <= self._stated - counted - written < 16:
            return self._stated * estimate // counted // 256 * 256
        return 0

    def was_truncated(self, messages: Sequence[Message], estimate: int, counted: int) -> bool:
        """Whether the server's count of the prompt shows that it read only a part."""
        if counted >= SMALLEST_CONTEXT and counted < _fewest_tokens(messages):
            return True
        if any(message.pictures for message in messages) or min(counted, estimate) < SMALLEST_CONTEXT:
            return False
        # A slight cut hides within the error of our estimate, but it ends on a round number.
        round_number = -counted % 1024 <= 2 or counted % 1000 == 0
        # Before any count is known, a power of two is telling enough: one prompt in a thousand has one.
        unknown = 1 if any((counted + spare).bit_count() == 1 for spare in range(3)) else 0.8
        if round_number and counted < 0.9 * estimate * min(self._ratios, default=unknown):
            return True
        self._longest_read = max(self._longest_read, min(estimate, counted))
        self._ratios.add(round(counted / estimate, 2))
        return False


def _fewest_tokens(messages: Sequence[Message]) -> int:
    """Fewer than any tokenizer makes of this text."""
    texts = (message.text for message in messages)
    return int(
        0.9 * sum(min(len(text.split()) + len(_UNSPACED.findall(text)), len(text) / 4) for text in texts)
    )
