"""Tree search against independent rollouts of the same experts, and a kinder test of the base model."""

import asyncio
import random
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import cycle, repeat
from pathlib import Path

from benchmarks._stages import kept
from benchmarks.training.intervals import gain, mean
from factbound.models.messages import Message, Model, Prompt, Reply
from factbound.runtime.concurrency import each
from factbound.runtime.journal import digest
from factbound.runtime.run import Run
from factbound.training.environment import Environment
from factbound.training.policy.card import card_of, require_extra
from factbound.training.questions.filters import holds
from factbound.training.questions.question import Question
from factbound.training.recipe import TreeRecipe, load_recipe
from factbound.training.stages import train_experts, train_sft
from factbound.training.trajectories import experts_in
from factbound.training.tree import Expert, Tree, hops_shown, is_solution
from factbound.training.workspace import Workspace

TEST_QUESTIONS = 100
TREE_QUESTIONS, KEPT_TOGETHER = 200, 25
BUDGETS = (4, 8)  # model calls for one question
# Experts that are right at once would leave no search anything to find.
BRIEF_TRAINING = ["sft.steps=12", "experts.sft_steps=4", "experts.grpo_steps=1"]
BRIEF_TRAINING += ["grpo.questions=2", "grpo.rollouts=4"]

Outcome = tuple[bool, int]  # whether it was solved, and the model calls that were spent
Search = Callable[[Environment, Sequence[Expert], Question, TreeRecipe], Awaitable[Outcome]]


async def tree(
    environment: Environment, experts: Sequence[Expert], question: Question, recipe: TreeRecipe
) -> Outcome:
    grown = Tree(environment, experts, question, recipe)
    return bool(await grown.search()), grown.model_calls


async def rollouts(
    environment: Environment,
    experts: Sequence[Expert],
    question: Question,
    recipe: TreeRecipe,
    *,
    mixed: bool = False,
) -> Outcome:
    """Rollouts from the question, until one is right or the calls are spent.

    The experts take turns at whole rollouts or, if `mixed`, one is drawn for each step. A rollout ends at a
    turn that the tree would prune and, with `use_evidence`, at a call that shows no new evidence.
    """
    experts, calls = [expert for expert in experts if expert.suits(environment, question)], 0
    drawn = iter(partial(random.Random(question.id).choice, experts), None)
    for leader in cycle(experts):
        trajectory, shown = environment.start(question), 0
        players: Iterator[Expert] = drawn if mixed else repeat(leader)
        while trajectory and not trajectory.ending:
            if calls == recipe.nodes:
                return False, calls
            trajectory, calls = await next(players).propose(environment, trajectory), calls + 1
            if trajectory and not trajectory.ending and recipe.use_evidence:
                before, shown = shown, hops_shown(question, trajectory)
                trajectory = trajectory if shown > before else None
        if trajectory and await is_solution(environment, question, trajectory):
            return True, calls
    return False, calls


# Each search, and whether it is told the question's evidence.
SEARCHES: dict[str, tuple[Search, bool]] = {
    "tree": (tree, False),
    "rollouts": (rollouts, False),
    "mixed_rollouts": (partial(rollouts, mixed=True), False),
    "tree_with_evidence": (tree, True),
    "rollouts_with_evidence": (rollouts, True),
}
PAIRS = [("tree", "rollouts"), ("tree", "mixed_rollouts"), ("tree_with_evidence", "rollouts_with_evidence")]


def compare_searches(work: Workspace, folder: Path, seconds_left: Callable[[], float | None]) -> dict:
    """Each search's share of test questions solved within each budget, and the tree's gains.

    `seconds_left` raises when the time is up. What is finished by then is kept in `folder`.
    """
    folder.mkdir(exist_ok=True)
    named = kept(folder, "trained", lambda: _train_experts(work, folder, seconds_left))
    questions, rows = work.questions("test", TREE_QUESTIONS), []

    def search(start: int) -> list[dict]:
        seconds_left()
        return asyncio.run(_search_all(work, named, questions[start : start + KEPT_TOGETHER], start))

    for start in range(0, len(questions), KEPT_TOGETHER):
        rows += kept(folder, f"searches-{start}", partial(search, start))
    return {"tree_questions": len(rows), **{f"at_{n}_calls": _figures(rows, n) for n in BUDGETS}}


def _figures(rows: Sequence[dict], budget: int) -> dict:
    solved, calls = (
        {name: [row[f"{name} {budget}"][n] for row in rows] for name in SEARCHES} for n in (0, 1)
    )
    return {
        "solved": {name: mean(values) for name, values in solved.items()},
        "calls_spent": {name: mean(values) for name, values in calls.items()},
        "gains": {f"{ours} over {rival}": gain(solved[rival], solved[ours]) for ours, rival in PAIRS},
    }


def _train_experts(work: Workspace, folder: Path, seconds_left: Callable[[], float | None]) -> dict[str, str]:
    """They start from one short SFT on all the tools, which teaches the protocol."""
    work = replace(work, recipe=load_recipe("cpu", BRIEF_TRAINING))
    start, out = folder / "start", folder / "experts"
    while not card_of(start):
        train_sft(work, start, seconds=seconds_left())
    finished = False
    while not finished:
        trained = train_experts(work, out, start=start, seconds=seconds_left())
        finished = all(one.finished for one in trained.values())
    return experts_in(out)


@dataclass(frozen=True)
class _SharedSamples:
    """An expert's model, as one search of one question sees it.

    Every search gets the same n-th sample for the same prompt. Each still draws independent samples, but
    they are generated once, and the searches differ by their method more than by their luck.
    """

    model: Model
    samples: dict[tuple[str, int], asyncio.Future[Reply]]
    drawn: Counter[str] = field(default_factory=Counter)

    async def sees_pictures(self) -> bool:
        return False

    async def complete(self, messages: Prompt, **options: object) -> Reply:
        prompt = digest([message.text for message in messages(2**31)])
        self.drawn[prompt] += 1
        if (key := (prompt, self.drawn[prompt])) not in self.samples:
            self.samples[key] = asyncio.ensure_future(self.model.complete(messages, **options))
        return await self.samples[key]


async def _search_all(
    work: Workspace, named: Mapping[str, str], questions: Sequence[Question], seed: int
) -> list[dict]:
    """For each question, the outcome of each search at each budget."""
    models = _local(list(named.values()), work, seed)
    experts = [
        Expert(
            tool, replace(model, temperature=work.recipe.tree.temperature), card_of(name).instructions, True
        )
        for (tool, name), model in zip(named.items(), models, strict=True)
    ]

    async def search(question: Question) -> dict:
        samples, searches = {tool: {} for tool in named}, {}
        for name, (method, use_evidence) in SEARCHES.items():
            for budget in BUDGETS:
                recipe = work.recipe.tree.model_copy(update={"nodes": budget, "use_evidence": use_evidence})
                own = [one._replace(model=_SharedSamples(one.model, samples[one.tool])) for one in experts]
                searches[f"{name} {budget}"] = method(environment, own, question, recipe)
        outcomes = dict(zip(searches, await asyncio.gather(*searches.values()), strict=True))
        return {"template": question.template, "generated": sum(map(len, samples.values())), **outcomes}

    async with work.environment(work.engine("test"), Run()) as (environment, _):
        return await each(search, questions, at_once=len(questions))


async def read_by_base(work: Workspace) -> list[bool]:
    """A kinder test of the base model: it is handed the evidence, and need only mention the answer."""
    (model,) = _local([work.recipe.model], work)

    async def mentions(question: Question) -> bool:
        spans = [span for hop in question.hops for span in hop.evidence]
        blocks = (work.folder.document(span.source).blocks[span.block] for span in spans)
        evidence = "\n".join(f"{' > '.join(block.headings[-1:])}\n{block.text[:400]}" for block in blocks)
        asked = [Message("user", f"{evidence}\n\nAnswer from the text above. {question.text}")]
        reply = await model.complete(asked, stage="test", max_tokens=32)
        return any(holds(reply.text, answer) for answer in question.answers)

    return await each(mentions, work.questions("test", TEST_QUESTIONS), at_once=TEST_QUESTIONS)


def _local(names: Sequence[str], work: Workspace, seed: int = 0) -> list:
    require_extra("This benchmark")
    from transformers import set_seed

    from factbound.training.policy.local_model import open_local

    models = open_local(names, work.recipe.precision, work.recipe.generation_batch)
    set_seed(work.recipe.seed + seed)
    return models
