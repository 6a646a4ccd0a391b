"""Tree search, and what it and training are compared with."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from itertools import cycle

from factbound.models.messages import Message
from factbound.runtime.concurrency import each
from factbound.runtime.run import Run
from factbound.training.environment import Environment
from factbound.training.policy.card import card_of, require_extra
from factbound.training.questions.filters import holds
from factbound.training.questions.question import Question
from factbound.training.tree import Expert, Tree, suited
from factbound.training.workspace import Workspace

TEST_QUESTIONS = 100

Search = Callable[[Environment, Sequence[Expert], Question], Awaitable[tuple[bool, int]]]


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


async def tree(work: Workspace, experts: Mapping[str, str], questions: Sequence[Question]) -> list:
    async def search(
        environment: Environment, experts: Sequence[Expert], question: Question
    ) -> tuple[bool, int]:
        grown = Tree(environment, experts, question, work.recipe.tree)
        return bool(await grown.search()), grown.model_calls

    return await _each_question(search, work, experts, questions)


async def independent(work: Workspace, experts: Mapping[str, str], questions: Sequence[Question]) -> list:
    """The same experts take turns at whole rollouts, until one is right or the same budget is spent."""

    async def search(
        environment: Environment, experts: Sequence[Expert], question: Question
    ) -> tuple[bool, int]:
        calls = 0
        for expert in cycle(suited(experts, environment, question)):
            trajectory = environment.start(question)
            while not trajectory.ending:
                if calls == work.recipe.tree.nodes:
                    return False, calls
                trajectory, calls = await expert.own(environment).step(expert.model, trajectory), calls + 1
            if trajectory.observations and (await environment.score(question, trajectory)).solved:
                return True, calls
        return False, calls

    return await _each_question(search, work, experts, questions)


async def _each_question(
    search: Search, work: Workspace, named: Mapping[str, str], questions: Sequence[Question]
) -> list:
    experts = [
        Expert(
            tool, replace(model, temperature=work.recipe.tree.temperature), card_of(name).instructions, True
        )
        for (tool, name), model in zip(named.items(), _local(list(named.values()), work), strict=True)
    ]
    async with work.environment(work.engine("test"), Run()) as (environment, _):
        return await each(
            lambda question: search(environment, experts, question), questions, at_once=len(questions)
        )


def _local(names: Sequence[str], work: Workspace) -> list:
    require_extra("This benchmark")
    from transformers import set_seed

    from factbound.training.policy.local_model import open_local

    models = open_local(names, work.recipe.precision, work.recipe.generation_batch)
    set_seed(work.recipe.seed)
    return models
