"""What the stages that search have in common: the data, the library, the recipe and the models."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

from factbound.agent.toolbox import Toolbox
from factbound.core.errors import UsageError
from factbound.core.settings import Role, Settings
from factbound.models.chat import RoleModels
from factbound.models.messages import Model
from factbound.retrieval.corpus import Corpus
from factbound.retrieval.library import Library
from factbound.retrieval.opening import Place
from factbound.runtime.configuration import load_settings
from factbound.runtime.run import Run
from factbound.training.environment import Environment, TrainingCorpus
from factbound.training.folder import DataFolder
from factbound.training.questions.question import Question, Split
from factbound.training.recipe import Recipe, load_recipe


@dataclass(frozen=True)
class Workspace:
    """`library` may be left out for a graph that was grown from the web, which keeps its own."""

    data: Place
    library: Place | None = None
    recipe: Recipe = field(default_factory=load_recipe)
    settings: Settings = field(default_factory=load_settings)

    @property
    def folder(self) -> DataFolder:
        return DataFolder(Path(self.data))

    def open_library(self) -> Library:
        if self.library is None and not self.folder.library.exists():
            raise UsageError("Name the library to search with --library.")
        return Library(Path(self.library or self.folder.library), self.settings.library)

    def engine(self, split: Split) -> TrainingCorpus:
        hidden = self.folder.summary().test_sources if split == "train" else ()
        return TrainingCorpus(self.open_library(), hidden)

    def questions(self, split: Split, most: int | None = None) -> list[Question]:
        """By id, which mixes kinds and sources."""
        if most is not None and most < 1:
            raise UsageError(f"The number of questions must be at least 1, not {most}.")
        if not (questions := sorted(self.folder.questions(split), key=lambda question: question.id)):
            raise UsageError(f"{self.folder.path} has no {split} questions. Grow a larger graph.")
        return questions[:most]

    def toolbox(self, models: RoleModels) -> Toolbox:
        return Toolbox(self.recipe.tools, self.recipe.agent, expert=self._named(models, "expert"))

    @asynccontextmanager
    async def environment(self, corpus: Corpus, run: Run) -> AsyncIterator[tuple[Environment, RoleModels]]:
        async with RoleModels(self.settings, run) as models:
            toolbox = self.toolbox(models)
            yield (
                Environment(self.folder, corpus, toolbox, self.recipe.instructions, models.get("judge")),
                models,
            )

    def _named(self, models: RoleModels, role: Role) -> Model | None:
        return models.get(role) if role in self.settings.roles else None
