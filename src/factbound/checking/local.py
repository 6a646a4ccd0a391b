"""The local model's reading of cases: the entailment model and word overlap, calibrated together."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from factbound.checking.calibration import Calibration, shipped
from factbound.checking.cases import Case, Reading
from factbound.checking.features import Look, Pair, features_of, pairs_of, weakest_stretch, word_features
from factbound.checking.memory import Memory, key_of
from factbound.checking.quotation import plain
from factbound.checking.wording import without_connective, words

if TYPE_CHECKING:
    from factbound.models.local.entailment import Entailment

PAIRS_AT_ONCE = 64
REFUTED = 3  # log odds of contradiction
SAME_SUBJECT = 0.6  # the share of the claim's words that one span has


class LocalModel:
    """Only the benchmark, which fits calibrations and keeps the model's states, passes the last two."""

    def __init__(
        self,
        memory: Memory,
        calibration: Calibration | None = None,
        entail: "Callable[[Sequence[Pair]], list[Entailment]] | None" = None,
    ) -> None:
        self._memory, self._calibration, self._entail = memory, calibration or shipped(), entail

    def read(self, cases: Sequence[Case]) -> None:
        parts = [
            (case, pairs_of(case))
            for case in cases
            if case.english and case.excerpt.spans and not case.contradicted
        ]
        every = iter(self.look([pair for _, pairs in parts for pair in pairs]))
        for case, pairs in parts:
            looks = [next(every) for _ in pairs]
            features = features_of(looks, word_features(case))
            score = self._calibration.score(features)
            # Among loosely related sentences the model sees contradictions that aren't there.
            refuted = (
                max(look.contradicted for look in looks) > REFUTED and features["best_span"] >= SAME_SUBJECT
            )
            # But for a word such as "However", it may be the source's own sentence.
            own = {plain(span.text) for span in case.excerpt.spans}
            evident = case.inspection.computed or all(plain(part) in own for _, part in pairs)
            sure = not refuted and (self._calibration.is_sure(score, features) or (evident and score > 0.5))
            case.reading = Reading(score, sure, refuted, _weakest_words(pairs, looks))

    def look(self, pairs: Sequence[Pair]) -> list[Look]:
        if not pairs:
            return []
        from factbound.models.local import entailment

        keys = [key_of(entailment.SPEC, self._version, *pair) for pair in pairs]
        known = self._memory.recall(keys)
        new = [(key, pair) for key, pair in dict(zip(keys, pairs, strict=True)).items() if key not in known]
        for start in range(0, len(new), PAIRS_AT_ONCE):
            batch = dict(new[start : start + PAIRS_AT_ONCE])
            readings = (self._entail or entailment.entail)(list(batch.values()))
            found = dict(zip(batch, map(self._calibration.look, readings), strict=True))
            self._memory.keep(found)
            known |= found
        return [Look(*known[key]) for key in keys]

    @cached_property
    def _version(self) -> str:
        return key_of(self._calibration.probe)


def may_refute(case: Case) -> bool:
    """Whether a reading could overturn a judge's yes: the claim is a near copy that changes something."""
    if case.reading or not case.english or not case.near_copy:
        return False
    # What only leaves words out cannot say the opposite, unless it leaves out those that the rules watch.
    theirs = iter([word.lower for word in words(case.excerpt.text)])
    abridged = all(word.lower in theirs for word in words(without_connective(case.inspection.restated)))
    changed = bool(case.inspection.findings) or not abridged
    return changed and word_features(case)["best_span"] >= SAME_SUBJECT


def _weakest_words(pairs: Sequence[Pair], looks: Sequence[Look]) -> str:
    (_, start, end), part = min(
        (weakest_stretch(look), part) for look, (_, part) in zip(looks, pairs, strict=True)
    )
    return " ".join(
        word[0] for word in re.finditer(r"\S+", part) if word.start() < end and start < word.end()
    ).strip(",.;")
