"""The entailment models: whether a premise implies a claim, and their state at each token of the claim."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from factbound.models.local.catalogue import (
    BASE_ENTAILMENT,
    LARGE_ENTAILMENT,
    MULTILINGUAL_ENTAILMENT,
    ModelSpec,
)
from factbound.models.local.sessions import LocalModel, shared
from factbound.models.local.texts import readable
from factbound.models.local.vocabulary import Vocabulary

BASE = ModelSpec(BASE_ENTAILMENT, "classifier", "int8")
LARGE = ModelSpec(LARGE_ENTAILMENT, "classifier", "int8")
MULTILINGUAL = ModelSpec(MULTILINGUAL_ENTAILMENT, "classifier", "int8")
CLAIM_TOKENS = 96  # of a longer claim, only the last have states
# The last layers keep the verdict, but forget which words it was about.
STATES_LAYERS = {BASE: 10, LARGE: 18, MULTILINGUAL: 10}


class Entailment(NamedTuple):
    entailed: float  # log odds
    contradicted: float
    states: np.ndarray  # one row for each token of the claim
    offsets: np.ndarray  # each token's start and end in the claim


def entail(pairs: Sequence[tuple[str, str]], spec: ModelSpec = BASE) -> list[Entailment]:
    """One result for each (premise, claim)."""
    model = shared(LocalModel, spec)
    labels, limit, results = model.details["labels"], model.details["max_tokens"], []
    # The base and large models have the same one.
    key = (Vocabulary, spec == MULTILINGUAL)
    vocabulary = shared(Vocabulary, model.folder / "tokenizer.json", limit, key=key)
    pairs = [(readable(premise, limit), readable(claim, limit)) for premise, claim in pairs]
    rows = model.rows(lambda pair: model.run({"input_ids": np.array([vocabulary.encode(*pair).ids])}), pairs)
    for (_, claim), row in zip(pairs, rows, strict=True):
        logits, states = row[: len(labels)], row[len(labels) :].reshape(CLAIM_TOKENS, -1)
        tokens = vocabulary.encode(claim, add_special_tokens=False)
        offsets = np.array(tokens.offsets[-CLAIM_TOKENS:] or [(0, 0)])
        odds = (_odds(logits, labels.index(label)) for label in ("entailment", "contradiction"))
        results.append(
            Entailment(next(odds), next(odds), states[-len(offsets) :].astype(np.float16), offsets)
        )
    return results


def _odds(logits: np.ndarray, label: int) -> float:
    return float(logits[label] - np.logaddexp.reduce(np.delete(logits, label)))
