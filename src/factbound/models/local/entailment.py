"""The entailment model: whether an English premise implies, or contradicts, a hypothesis."""

from collections.abc import Sequence

import numpy as np

from factbound.models.local import Precision, pair_classifier

ENTAILMENT_MODEL = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
PRECISION: Precision = "int8_blocks"
LABELS = ("entailment", "neutral", "contradiction")


def entailment_logits(pairs: Sequence[tuple[str, str]]) -> np.ndarray:
    """One row for each (premise, hypothesis), with a column for each of `LABELS`."""
    model = pair_classifier(ENTAILMENT_MODEL, PRECISION)
    return model.logits(pairs)[:, [model.labels.index(label) for label in LABELS]]
