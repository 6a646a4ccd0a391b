"""What the calibration is fitted on: labelled claims, and the development half of the astronomy sentences."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from benchmarks.verifier import labelled, planting, textbook
from factbound.checking import Statement
from factbound.checking.cache import key_of
from factbound.checking.cases import Candidate
from factbound.checking.claim_rows import claim_row
from factbound.checking.entailment import Pair, pairs_of, word_features
from factbound.checking.evidence import DocumentSet, SpanIndex
from factbound.checking.verdicts import ClaimCheck
from factbound.checking.wording import words
from factbound.core.documents import Document
from factbound.models.local.entailment import Entailment

DEVELOPMENT_SEED = 0
# Errors that no rule is written for, so that the model must see them.
UNRULED = ("opposite", "fact added", "name")


@dataclass
class Example:
    set: str
    subset: str
    supported: bool
    group: int  # claims on one piece of evidence share a fold
    case: Candidate
    pairs: list[Pair]
    readings: list[Entailment]
    words: dict[str, float]
    absent: np.ndarray  # for each token of the claim, whether the premise lacks its word


def examples() -> list[Example]:
    opened = []
    for name, subset, supported, statement, document in _claims():
        check = ClaimCheck(statement, DocumentSet({document.source.id: document}), SpanIndex(()))
        for case in check.open():
            if case.english and case.excerpt.spans:
                origin = statement.cited[0].text if statement.cited else document.source.id
                opened.append((name, subset, supported, int(key_of(origin), 16), case, pairs_of(case)))
    readings = iter(labelled.kept_entail([pair for *_, pairs in opened for pair in pairs]))
    found = []
    for *labels, case, pairs in opened:
        read = [next(readings) for _ in pairs]
        absent = np.concatenate([_absent(*each) for each in zip(pairs, read, strict=True)])
        found.append(Example(*labels, case, pairs, read, word_features(case), absent))
    return found


def _claims() -> Iterator[tuple[str, str, bool, Statement, Document]]:
    for row in labelled.rows():
        yield row["set"], row["subset"], row["supported"], *claim_row(row, 0).to_check()
    rewordings = textbook.rewordings("development")
    for span, text in rewordings.items():
        yield "astronomy", "astronomy", True, Statement(text, (span,)), textbook.pages()[span.source]
    changes = {kind: planting.OTHER_ERRORS[kind] for kind in UNRULED}
    for planted in (
        *planting.plant(changes, 30, DEVELOPMENT_SEED),
        *planting.plant_in_rewordings(changes, rewordings, DEVELOPMENT_SEED),
    ):
        yield "astronomy", "astronomy", False, planted.statement, planted.document


def _absent(pair: Pair, reading: Entailment) -> np.ndarray:
    premise, claim = pair
    given = {word.term or word.lower for word in words(premise)}
    lacking = [word for word in words(claim) if (word.term or word.lower) not in given]
    return np.array(
        [any(word.start < end and start < word.end for word in lacking) for start, end in reading.offsets]
    )
