"""The local model's reading of cases."""

import math
from collections.abc import Sequence

from factbound.checking.cases import Case, Reading
from factbound.checking.memory import Memory, key_of
from factbound.checking.wording import term_set

Pair = tuple[str, str]
Odds = tuple[float, float]  # log odds of entailment, and of contradiction
PAIRS_AT_ONCE = 64


class LocalModel:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory

    def read(self, cases: Sequence[Case]) -> None:
        cases = [case for case in cases if case.english and case.excerpt.spans]
        pairs = [(" ".join([case.excerpt.text, *case.inspection.workings]), case.claim) for case in cases]
        for case, (entailed, denied) in zip(cases, self.odds(pairs), strict=True):
            wanted = term_set(case.claim)
            coverage = len(wanted & term_set(case.excerpt.text)) / max(len(wanted), 1)
            logit = 0.35 * entailed + 4 * coverage - 2.8 - 2 * len(case.inspection.findings)
            case.reading = Reading(1 / (1 + math.exp(-logit)), entailed > 2 and coverage > 0.4, denied > 3)

    def odds(self, pairs: Sequence[Pair]) -> list[Odds]:
        from factbound.models.local.entailment import SPEC, entail

        keys = [key_of(SPEC, *pair) for pair in pairs]
        known = self._memory.recall(keys)
        new = [(key, pair) for key, pair in dict(zip(keys, pairs, strict=True)).items() if key not in known]
        for start in range(0, len(new), PAIRS_AT_ONCE):
            batch = dict(new[start : start + PAIRS_AT_ONCE])
            found = {key: each[:2] for key, each in zip(batch, entail(list(batch.values())), strict=True)}
            self._memory.keep(found)
            known |= found
        return [(known[key][0], known[key][1]) for key in keys]
