import shutil
from dataclasses import replace

import pytest

from factbound.core.errors import MissingExtraError
from factbound.core.settings import LibrarySettings, Settings
from factbound.retrieval.library import Library
from factbound.training.hyper_search import grow_graph
from factbound.training.policy.card import require_extra
from factbound.training.questions.making import make_questions
from factbound.training.recipe import load_recipe
from factbound.training.trajectories import make_demonstrations
from factbound.training.workspace import Workspace
from tests.support import lessons
from tests.support.shelves import write


@pytest.fixture(scope="session")
def _made(tmp_path_factory):
    root = tmp_path_factory.mktemp("lessons")
    library = Library(root / "library", LibrarySettings(look_at_pictures=False, workers=1))
    library.index(write(root / "docs", lessons.island_files()))
    work = Workspace(root / "data", library.folder, load_recipe("cpu", lessons.SMALL), Settings())
    grow_graph(work)
    make_questions(work)
    make_demonstrations(work)
    return work


@pytest.fixture
def work(_made, tmp_path):
    """A copy of a folder with a graph, template-made questions and scripted demonstrations."""
    return replace(
        _made, data=shutil.copytree(_made.data, tmp_path / "data"), recipe=_made.recipe.model_copy(deep=True)
    )


@pytest.fixture(scope="session")
def _train_extra():
    try:
        require_extra("This test")
    except MissingExtraError as error:
        pytest.skip(str(error))
    import torch

    torch.set_num_threads(1)


@pytest.fixture(scope="session")
def text_model(_train_extra, tmp_path_factory):
    return lessons.tiny_text_model(tmp_path_factory.mktemp("text-model"))


@pytest.fixture(scope="session")
def vision_model(_train_extra, tmp_path_factory):
    return lessons.tiny_vision_model(tmp_path_factory.mktemp("vision-model"))
