"""The stages of training, each a function of a `Workspace`. Only those that train need the train extra."""

from factbound.training.hyper_search import grow_graph, grow_graph_async
from factbound.training.questions.making import make_questions, make_questions_async
from factbound.training.stages import evaluate, export_verl, train_experts, train_grpo, train_sft
from factbound.training.trajectories import make_demonstrations, search_trees
from factbound.training.workspace import Workspace

__all__ = [
    "Workspace",
    "evaluate",
    "export_verl",
    "grow_graph",
    "grow_graph_async",
    "make_demonstrations",
    "make_questions",
    "make_questions_async",
    "search_trees",
    "train_experts",
    "train_grpo",
    "train_sft",
]
