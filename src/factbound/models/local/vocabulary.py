"""A large SentencePiece vocabulary, for models that read few texts."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tokenizers import Tokenizer
from tokenizers.models import Unigram


class Tokens(NamedTuple):
    ids: list[int]
    offsets: list[tuple[int, int]]


class Vocabulary:
    """Gives the tokens of a `tokenizer.json`, from a tokenizer of only the pieces that occur in the texts.

    That costs a millisecond a call. A tokenizer of all pieces would take 100 to 280 MB.
    """

    def __init__(self, file: Path, max_tokens: int) -> None:
        settings = json.loads(file.read_bytes())
        pieces, self._unknown = settings["model"].pop("vocab"), settings["model"]["unk_id"]
        self._ids = {piece: number for number, (piece, _) in enumerate(pieces)}
        self._scores = np.array([score for _, score in pieces])
        self._longest, self._max_tokens = max(map(len, self._ids)), max_tokens
        # An unknown character costs a little more than the rarest piece.
        self._first = pieces[self._unknown][0], float(self._scores.min())
        settings["model"] |= {"vocab": [self._first], "unk_id": 0}
        self._steps = Tokenizer.from_str(json.dumps(settings | {"added_tokens": []}))

    def encode(self, text: str, pair: str | None = None, *, add_special_tokens: bool = True) -> Tokens:
        steps = self._steps
        cleaned = map(steps.normalizer.normalize_str, (text, pair or ""))
        words = {word for each in cleaned for word, _ in steps.pre_tokenizer.pre_tokenize_str(each)}
        parts = {
            word[start : start + length]
            for word in words
            for length in range(1, min(len(word), self._longest) + 1)
            for start in range(len(word) - length + 1)
        }
        pieces = [(part, self._scores[self._ids[part]]) for part in parts if part in self._ids]
        tokenizer = Tokenizer(Unigram([self._first, *pieces], 0, False))
        tokenizer.normalizer, tokenizer.pre_tokenizer = steps.normalizer, steps.pre_tokenizer
        tokenizer.post_processor = steps.post_processor
        tokenizer.enable_truncation(self._max_tokens)
        encoded = tokenizer.encode(text, pair, add_special_tokens=add_special_tokens)
        return Tokens([self._ids.get(token, self._unknown) for token in encoded.tokens], encoded.offsets)
