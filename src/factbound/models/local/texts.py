"""Models that read text: encoders, classifiers of pairs, and the marker of answers."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from factbound.models.local.catalogue import SAME_VOCABULARY, ModelSpec
from factbound.models.local.sessions import LocalModel, shared

if TYPE_CHECKING:
    from tokenizers import Encoding, Tokenizer

# Text past this many characters a token is cut before it is tokenised, so a huge text costs no more.
CHARACTERS_A_TOKEN = 16
ANSWER_TOKENS = 40
REMEMBERED = 20_000  # outputs of one model

Texts = tuple[str, ...]  # one text or one pair


class TextEncoder(Protocol):
    """Both methods return one float32 unit vector a text, whatever else is in the call."""

    @property
    def name(self) -> str: ...

    @property
    def dimensions(self) -> int: ...

    def encode_queries(self, texts: Sequence[str]) -> np.ndarray: ...

    def encode_passages(self, texts: Sequence[str]) -> np.ndarray: ...


class TextModel:
    def __init__(self, spec: ModelSpec) -> None:
        self.name = spec.name
        self.model = LocalModel(spec)
        self.max_tokens: int = self.model.details["max_tokens"]
        self.tokenizer = _tokenizer(spec.name, self.model.folder)
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(self.max_tokens)
        # Asked only as a text's turn comes, so that searches which run side by side share their work.
        self.remembered_output = lru_cache(REMEMBERED)(self.output)

    def unload(self) -> None:
        self.model.unload()

    def tokens_of(self, texts: Texts) -> "Encoding":
        first, *second = (readable(text, self.max_tokens) for text in texts)
        return self.tokenizer.encode(first, second[0] if second else None)

    def output(self, texts: Texts) -> np.ndarray:
        tokens = self.tokens_of(texts)
        values = {"input_ids": tokens.ids, "token_type_ids": tokens.type_ids}
        return self.model.run({name: np.array([values[name]], np.int64) for name in self.model.input_names})


def readable(text: str, max_tokens: int) -> str:
    """As much as a model could read, without the lone surrogates that JSON and file names can hold."""
    return text[: max_tokens * CHARACTERS_A_TOKEN].encode(errors="replace").decode()


def _tokenizer(name: str, folder: Path) -> "Tokenizer":
    """The multilingual vocabulary takes most of a second and 280 MB, so its models share one copy."""
    from tokenizers import Tokenizer

    def load() -> Tokenizer:
        return Tokenizer.from_file(str(folder / "tokenizer.json"))

    if name not in SAME_VOCABULARY:
        return load()
    first = shared(load, key=SAME_VOCABULARY)
    own = Tokenizer(first.model)
    own.normalizer, own.pre_tokenizer = first.normalizer, first.pre_tokenizer
    own.post_processor = first.post_processor
    return own


class LocalTextEncoder(TextModel):
    @property
    def dimensions(self) -> int:
        return self.model.width

    def encode_queries(self, texts: Sequence[str]) -> np.ndarray:
        return self.model.rows(self.output, self._prefixed("query", texts), urgent=True)

    def encode_passages(self, texts: Sequence[str]) -> np.ndarray:
        return self.model.rows(self.output, self._prefixed("passage", texts))

    def encode_recurring(self, texts: Sequence[str]) -> np.ndarray:
        """As `encode_passages`, but a text that this process has lately given costs nothing."""
        return self.model.rows(self.remembered_output, self._prefixed("passage", texts))

    def _prefixed(self, kind: str, texts: Sequence[str]) -> list[Texts]:
        return [(self.model.details[f"{kind}_prefix"] + text,) for text in texts]


class PairClassifier(TextModel):
    @property
    def labels(self) -> list[str]:
        """The model's own names for its outputs, in lower case."""
        return list(self.model.details["labels"])

    def logits(self, pairs: Sequence[tuple[str, str]]) -> np.ndarray:
        """One row a pair and one column a label. A pair that is too long loses the end of its longer text."""
        return self.model.rows(self.output, pairs)

    def score(self, query: str, texts: Sequence[str]) -> np.ndarray:
        """A reranker's logit for each text. A pair that this process has lately given costs nothing."""
        return self.model.rows(self.remembered_output, [(query, text) for text in texts])[:, 0]


class MarkedAnswer(NamedTuple):
    start: int  # in characters
    end: int
    odds: float  # log odds against the text's having no answer


class AnswerMarker(TextModel):
    """An extractive question-answering model, trained on SQuAD 2.0."""

    def mark(self, question: str, texts: Sequence[str]) -> list[MarkedAnswer]:
        """The likeliest answer in each text."""
        rows = self.model.rows(self.output, [(question, text) for text in texts])
        return [self._best(question, text, row) for text, row in zip(texts, rows, strict=True)]

    def _best(self, question: str, text: str, row: np.ndarray) -> MarkedAnswer:
        tokens = self.tokens_of((question, text))
        inside = np.flatnonzero(np.array(tokens.sequence_ids) == 1)
        if not len(inside):
            return MarkedAnswer(0, 0, -np.inf)
        starts, ends = row.reshape(2, -1)
        length = inside[None] - inside[:, None]
        odds = starts[inside, None] + ends[None, inside] - starts[0] - ends[0]
        odds[(length < 0) | (length >= ANSWER_TOKENS)] = -np.inf
        first, last = np.unravel_index(odds.argmax(), odds.shape)
        return MarkedAnswer(
            tokens.offsets[inside[first]][0], tokens.offsets[inside[last]][1], float(odds.max())
        )
