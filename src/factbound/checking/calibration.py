"""The numbers that turn measurements into a score. `python -m benchmarks verifier --fit` writes them."""

import math
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel

from factbound.checking.features import Look

if TYPE_CHECKING:
    from factbound.models.local.entailment import Entailment

FILE = Path(__file__).with_name("calibration.json")
ENTAILED = 4  # log odds; more adds no confidence
ENTAILMENT_WEIGHT = 2


class Logistic(BaseModel):
    bias: float
    weights: dict[str, float]

    def __call__(self, features: Mapping[str, float]) -> float:
        logit = self.bias + sum(weight * features[name] for name, weight in self.weights.items())
        return (1 + math.tanh(logit / 2)) / 2


class Calibration(BaseModel):
    score: Logistic
    sure: float = math.inf  # the `confidence` from which the verdict is `supported`
    probe_bias: float
    probe: list[float]  # reads from a token's state whether the premise bears the token out

    def is_sure(self, score: float, features: Mapping[str, float]) -> bool:
        return confidence(score, features) >= self.sure

    def look(self, reading: "Entailment") -> Look:
        support = reading.states.astype(float) @ self.probe + self.probe_bias
        odds = (round(value, 3) for value in (reading.entailed, reading.contradicted))
        return Look(next(odds), next(odds), support.round(3).tolist(), reading.offsets.tolist())


def confidence(score: float, features: Mapping[str, float]) -> float:
    """The score forgives one wrong word in a close copy. The model's verdict doesn't, so both count."""
    odds = math.log(max(score, 1e-9) / max(1 - score, 1e-9))
    return odds + ENTAILMENT_WEIGHT * min(features["entailed"], ENTAILED)


@cache
def shipped() -> Calibration:
    return Calibration.model_validate_json(FILE.read_bytes())
