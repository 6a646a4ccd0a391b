import asyncio
import json
import time
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks import BOOK
from benchmarks.training.gpu import TRIALS, measure
from benchmarks.training.intervals import gain, mean
from benchmarks.training.processes import compare_processes
from benchmarks.training.resuming import PausedError, Resumable, show
from benchmarks.training.rivals import TEST_QUESTIONS, compare_searches, read_by_base
from benchmarks.training.vision import VisionStudy
from factbound.agent.evidence import EvidenceStore
from factbound.agent.trajectory import Trajectory
from factbound.core.settings import LibrarySettings, Settings
from factbound.models.messages import ToolCall
from factbound.runtime.events import Event
from factbound.runtime.run import Run
from factbound.training.environment import NoSources
from factbound.training.hyper_search import grow_graph
from factbound.training.policy.card import card_of
from factbound.training.questions.making import make_questions
from factbound.training.recipe import load_recipe
from factbound.training.stages import train_grpo, train_sft
from factbound.training.trajectories import make_demonstrations
from factbound.training.workspace import Workspace

STAGES = ["data", "sft", "search_off", "search_cost", "grpo", "tree", "processes", "vision"]
SEED_EVERY = 12  # of the book's picture files
SFT_STEPS = 30  # half of the recipe's
EARLY, LATE = "sft/checkpoint-10", f"sft/checkpoint-{SFT_STEPS}"
DEMONSTRATIONS = 560


class Study(Resumable):
    def __init__(self, folder: Path, seconds: float | None) -> None:
        super().__init__(folder, seconds)
        settings = Settings(library=LibrarySettings(look_at_pictures=False))
        self._work = Workspace(folder / "data", folder / "library", load_recipe("cpu"), settings)

    def data(self) -> dict:
        work = self._work

        def graph() -> dict:
            grown = grow_graph(work, sorted((BOOK / "media").glob("*.jpg"))[::SEED_EVERY])
            return {**Counter(node.kind for node in grown.nodes.values()), "hyperedges": len(grown.edges)}

        self._index()
        return {
            "graph": self._kept("graph", graph),
            "questions": self._kept(
                "questions", lambda: make_questions(work).model_dump(exclude={"test_sources"})
            ),
            "demonstrations": self._kept(
                "demonstrations", lambda: make_demonstrations(work, most=DEMONSTRATIONS).solved
            ),
        }

    def sft(self) -> dict:
        def stop_half_way(event: Event) -> None:
            show(event)
            if (event.done or 0) > SFT_STEPS:
                raise PausedError

        if not card_of(self._folder / LATE):
            with suppress(PausedError):
                train_sft(self._work, self._folder / "sft", seconds=self._left(), listener=stop_half_way)
        if not card_of(self._folder / LATE):
            raise PausedError
        # The base model gets the whole protocol spelt out.
        spelt_out = replace(self._work, recipe=load_recipe("cpu", ["agent.brief=false", "instructions=''"]))
        after, base = self._scores("sft"), self._scores("base", self._work.recipe.model, spelt_out)
        reading = self._kept("base-reading", lambda: asyncio.run(read_by_base(self._work)))
        by_template = defaultdict(list)
        for template, accuracy in zip(after["template"], after["accuracy"], strict=True):
            by_template[template].append(accuracy)
        return {
            "test_questions": len(after["accuracy"]),
            "base_accuracy": mean(base["accuracy"]),
            "base_format": mean(base["format"]),
            "base_given_evidence": mean(reading),
            "sft_accuracy": mean(after["accuracy"]),
            "sft_format": mean(after["format"]),
            "sft_gain": gain(base["accuracy"], after["accuracy"]),
            "sft_gain_over_given_evidence": gain(reading, after["accuracy"]),
            "sft_by_template": {name: [mean(scores), len(scores)] for name, scores in by_template.items()},
        }

    def search_off(self) -> dict:
        off = self._scores("search-off", corpus=NoSources())["accuracy"]
        return {
            "search_off_accuracy": mean(off),
            "search_off_gain": gain(self._scores("sft")["accuracy"], off),
        }

    def search_cost(self) -> dict:
        """Timed on every run: the trained model's calls, one by one, none of them cached."""
        self._left()
        return asyncio.run(self._search_cost(self._scores("sft")["calls"]))

    def grpo(self) -> dict:
        out = self._trained(train_grpo, self._work, "grpo", self._folder / EARLY)
        before = self._scores("early-reward", self._folder / EARLY)["reward"]
        after = self._scores("grpo-reward", out)["reward"]
        figures = {"sft_reward": mean(before), "grpo_reward": mean(after), "grpo_gain": gain(before, after)}
        state = self._folder / f"grpo/checkpoint-{self._work.recipe.grpo.steps}/trainer_state.json"
        logs = json.loads(state.read_bytes())["log_history"]
        return figures | {"grpo_search_ms": mean([log["search_ms"] for log in logs if "search_ms" in log])}

    def tree(self) -> dict:
        return compare_searches(self._work, self._folder / "tree", self._left)

    def vision(self) -> dict:
        self._index()
        return {"vision": VisionStudy(self._folder / "vision", self._left(), self._work).figures()}

    def gpu(self) -> dict:
        """Needs an 80 GB GPU and torchvision, and neither the book nor the model hub."""
        folder = self._folder / "gpu"
        return {"gpu": {name: self._kept(f"gpu-{name}", partial(measure, name, folder)) for name in TRIALS}}

    def _index(self) -> None:
        self._kept("library", lambda: self._work.open_library().index(BOOK).passages)

    def processes(self) -> dict:
        return self._kept("processes", lambda: compare_processes(self._work, self._folder / "processes"))

    async def _search_cost(self, calls: list[list[list[str]]]) -> dict:
        work, spent = self._work, defaultdict(list)
        rollouts = list(zip(work.questions("test", TEST_QUESTIONS), calls, strict=True))
        async with work.environment(work.engine("test"), Run()) as (environment, _):
            for warming in (True, False):
                spent.clear()
                for question, made in rollouts:
                    start = Trajectory(
                        question="", dialect="tags", pictures=environment.start(question).pictures
                    )
                    for name, arguments in made:
                        if warming and name in spent:
                            continue
                        # The first call of each tool loads its encoders.
                        call = ToolCall(
                            name=name, arguments='{"query_list": ["Mars"]}' if warming else arguments
                        )
                        began, cpu = time.perf_counter(), time.process_time()
                        await environment.toolbox.call([call], EvidenceStore(environment.corpus), start)
                        spent[name].append([time.perf_counter() - began, time.process_time() - cpu])
        wall, cpu = (sum(one[n] for times in spent.values() for one in times) for n in (0, 1))
        return {
            "search_ms": round(1000 * wall / len(rollouts), 1),
            "search_cpu_ms": round(1000 * cpu / len(rollouts), 1),
            "search_ms_a_call": {
                name: round(mean([1000 * t for t, _ in times]), 1) for name, times in spent.items()
            },
        }

    def _scores(
        self, name: str, model: str | Path = "", work: Workspace | None = None, **options: object
    ) -> dict:
        work, model = work or self._work, model or self._folder / LATE
        return self._scored(name, work, model, most=TEST_QUESTIONS, **options)
