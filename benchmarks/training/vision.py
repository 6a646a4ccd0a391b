"""Whether SmolVLM-256M learns questions that need its picture, the lens and then a table."""

import asyncio
import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from benchmarks import BOOK
from benchmarks.training.intervals import gain, mean
from benchmarks.training.resuming import Resumable
from factbound.models.messages import Message
from factbound.runtime.concurrency import each
from factbound.training.hyper_search import grow_graph
from factbound.training.policy.card import require_extra
from factbound.training.questions.filters import holds
from factbound.training.questions.making import make_questions
from factbound.training.questions.question import Question
from factbound.training.recipe import load_recipe
from factbound.training.stages import train_grpo, train_sft
from factbound.training.trajectories import make_demonstrations
from factbound.training.workspace import Workspace

TEST_QUESTIONS = 100
SPELT_OUT = ["agent.brief=false", "instructions=''"]  # the base model has not been taught the protocol


class VisionStudy(Resumable):
    def __init__(self, folder: Path, seconds: float | None, text: Workspace) -> None:
        super().__init__(folder, seconds)
        self._work = replace(text, data=folder / "data", recipe=load_recipe("cpu-vision"))

    def figures(self) -> dict:
        work, data = self._work, self._data()
        questions = work.questions("test", TEST_QUESTIONS)
        sft = self._trained(train_sft, work, "sft")
        grpo = self._trained(train_grpo, work, "grpo", sft)
        untrained = replace(work, recipe=load_recipe("cpu-vision", SPELT_OUT))
        scores = {
            "grpo": self._scored("grpo", work, grpo, questions=questions),
            "wrong_picture": self._scored("wrong", work, grpo, questions=with_wrong_pictures(questions)),
            "base": self._scored("base", untrained, work.recipe.model, questions=questions),
            "sft": self._scored("sft", work, sft, questions=questions),
        }
        right = {name: columns["accuracy"] for name, columns in scores.items()}
        right["base_given_evidence"] = self._kept(
            "reading", lambda: asyncio.run(_read_by_base(work, questions))
        )
        tables = [question.hops[-1].evidence[0][:2] for question in questions]
        pairs = {
            "gain": ("base", "grpo"),
            "gain_over_given_evidence": ("base_given_evidence", "grpo"),
            "sft_gain": ("base", "sft"),
            "grpo_gain": ("sft", "grpo"),
            "wrong_picture_gain": ("grpo", "wrong_picture"),
        }
        return {
            **data,
            "test_questions": len(questions),
            "test_pictures": len({question.picture for question in questions}),
            "test_tables": len(set(tables)),
            "accuracy": {name: mean(values) for name, values in right.items()},
            "format": {name: mean(columns["format"]) for name, columns in scores.items()},
            "used_both_tools": {
                name: mean(
                    [{call[0] for call in calls} >= set(work.recipe.tools) for calls in columns["calls"]]
                )
                for name, columns in scores.items()
            },
            **{name: gain(right[before], right[after], tables) for name, (before, after) in pairs.items()},
        }

    def _data(self) -> dict:
        work = self._work

        def graph() -> dict:
            grown = grow_graph(work, sorted((BOOK / "media").glob("*.jpg")))
            return {**Counter(node.kind for node in grown.nodes.values()), "hyperedges": len(grown.edges)}

        return {
            "graph": self._kept("graph", graph),
            "questions": self._kept(
                "questions", lambda: make_questions(work).model_dump(exclude={"test_sources"})
            ),
            "demonstrations": self._kept("demonstrations", lambda: make_demonstrations(work).solved),
        }


async def _read_by_base(work: Workspace, questions: Sequence[Question]) -> list[bool]:
    """A kinder test of the base model: handed the title and the row, it need only mention the answer."""
    require_extra("This benchmark")
    from factbound.training.policy.local_model import open_local

    recipe = work.recipe
    (model,) = open_local([recipe.model], recipe.precision, recipe.generation_batch, recipe.processor)

    async def mentions(question: Question) -> bool:
        (title,), (cell,) = (hop.evidence for hop in question.hops)
        cells = work.folder.document(cell.source).spans_of(cell.block)
        row = " | ".join(
            f"{one.column_label}: {one.text}" for one in cells if one.row_label == cell.row_label
        )
        text = f"The picture's title: {title.text}\nThe row: {row}\n\n{question.text}"
        asked = [Message("user", text, tuple(work.folder.pictures_of(question)))]
        reply = await model.complete(asked, stage="test", max_tokens=32)
        return any(holds(reply.text, answer) for answer in question.answers)

    return await each(mentions, questions, at_once=len(questions))


def with_wrong_pictures(questions: Sequence[Question]) -> list[Question]:
    """Each with another question's picture, of another subject."""
    chance = random.Random(0)
    others = (chance.choice([q for q in questions if q.subject != one.subject]) for one in questions)
    return [
        one.model_copy(update={"picture": other.picture})
        for one, other in zip(questions, others, strict=True)
    ]
