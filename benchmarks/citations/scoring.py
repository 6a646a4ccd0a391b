"""Two opinions that owe nothing to the gate: an entailment model, and a model's reading of a sample."""

import json
import random
import sys
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from factbound.evals.comparison import wilson
from factbound.runtime.journal import digest
from factbound.runtime.run_folder import write_whole

SCORER = "facebook/bart-large-mnli"
ENTAILED = 0.5  # its probability; set beforehand, and not tuned
SAMPLE = {False: 30, True: 10}  # from each side of the gate: in the model's own words, and quoted


class Cited(NamedTuple):
    text: str
    spans: list[dict[str, str]]
    quoted: bool

    @property
    def premise(self) -> str:
        groups = groupby(self.spans, lambda span: span["heading"])
        return "\n".join(
            f"{heading}: {' '.join(s['text'] for s in spans)}".lstrip(": ") for heading, spans in groups
        )

    @property
    def id(self) -> str:
        return digest([self.text, self.premise])[:12]


def entailed(claims: list[Cited], cache: Path) -> dict[str, bool]:
    """By id. A sentence that cites nothing is not supported."""
    known = json.loads(cache.read_text("utf-8")) if cache.exists() else {}
    if waiting := {claim.id: claim for claim in claims if claim.spans and claim.id not in known}:
        import torch
        from transformers import AutoModelForSequenceClassification, AutoTokenizer

        print(f"Scoring {len(waiting)} sentences with {SCORER}", file=sys.stderr)
        torch.set_num_threads(1)  # more threads only wait for one another beside other work
        tokenizer = AutoTokenizer.from_pretrained(SCORER)
        model = AutoModelForSequenceClassification.from_pretrained(SCORER).eval()
        for name, claim in waiting.items():
            pair = tokenizer(claim.premise, claim.text, truncation="only_first", return_tensors="pt")
            with torch.inference_mode():
                known[name] = model(**pair).logits[0].softmax(0)[model.config.label2id["entailment"]].item()
            write_whole(cache, json.dumps(known).encode())
    return {claim.id: known.get(claim.id, 0) > ENTAILED for claim in claims}


def figures(side: str, claims: list[Cited], supported: dict[str, bool], reports: int) -> dict:
    right = sum(supported[claim.id] for claim in claims)
    found = {
        f"{side}_claims": len(claims),
        f"{side}_accuracy": _share(right, len(claims)),
        f"{side}_accuracy_interval": [round(end, 3) for end in wilson(right, len(claims))]
        if claims
        else None,
        f"{side}_supported": round(right / reports, 1),
    }
    for name, quoted in (("own_words", False), ("quotations", True)):
        part = [supported[claim.id] for claim in claims if claim.quoted == quoted]
        found[f"{side}_{name}"] = {
            "claims": len(part),
            "share": _share(len(part), len(claims)),
            "accuracy": _share(sum(part), len(part)),
        }
    return found


def write_sample(before: list[Cited], after: list[Cited], path: Path) -> dict[str, list[Cited]]:
    """The file tells neither which side of the gate a sentence is from, nor what any model made of it."""
    chance, sample = random.Random(0), {}
    for side, claims in (("ungated", before), ("gated", after)):
        for name, quoted in (("own_words", False), ("quotations", True)):
            part = [claim for claim in claims if claim.quoted == quoted]
            sample[f"{side}_{name}"] = chance.sample(part, min(SAMPLE[quoted], len(part)))
    rows = {
        c.id: {"id": c.id, "sentence": c.text, "cited": c.premise} for part in sample.values() for c in part
    }
    write_whole(
        path, "".join(f"{json.dumps(rows[name], ensure_ascii=False)}\n" for name in sorted(rows)).encode()
    )
    return sample


def read_labels(path: Path, sample: dict[str, list[Cited]], supported: dict[str, bool]) -> dict:
    rows = [json.loads(line) for line in path.read_text("utf-8").splitlines() if line.strip()]
    labels = {row["id"]: row["supported"] for row in rows if isinstance(row.get("supported"), bool)}
    sampled = {claim.id for part in sample.values() for claim in part}
    if missing := sorted(sampled - set(labels)):
        raise SystemExit(
            f"{path} has no true or false label for {len(missing)} of the sample, such as {missing[0]}."
        )
    found: dict = {
        name: {"read": len(part), "accuracy": _share(sum(labels[claim.id] for claim in part), len(part))}
        for name, part in sample.items()
    }
    agreeing = sum(labels[name] == supported[name] for name in sampled)
    return found | {"agreement_with_scorer": _share(agreeing, len(sampled))}


def _share(part: int, whole: int) -> float | None:
    return round(part / whole, 3) if whole else None
