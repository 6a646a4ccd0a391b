"""Everything that decides what a training pipeline makes. The defaults are the paper's where it has one."""

import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import Field, JsonValue, NonNegativeFloat, PositiveFloat, PositiveInt, ValidationError

from factbound.core.errors import UsageError
from factbound.core.settings import AgentSettings, SettingsGroup, ToolName
from factbound.runtime.configuration import first_mistake

RECIPES = Path(__file__).with_name("recipes")
Template = Literal["definition", "table", "title", "described", "blank", "bridge"]
Precision = Literal["auto", "float32", "bfloat16"]


class GraphRecipe(SettingsGroup):
    topics: list[str] = Field(["arts", "sports", "education", "history", "movies", "places", "technology"])
    children: PositiveInt = 5  # of a node, by each kind of expansion
    depth: PositiveInt = 3
    nodes: PositiveInt = 5000


class QuestionRecipe(SettingsGroup):
    templates: list[Template] = Field(list(get_args(Template)))
    a_page: PositiveInt = 12  # of each template
    without_picture: bool = False  # whether to keep questions that have none
    test_share: Annotated[float, Field(ge=0, lt=1)] = 0.2  # of the sources


class TreeRecipe(SettingsGroup):
    nodes: PositiveInt = 32  # model calls for one question
    width: PositiveInt = 3  # nodes expanded at one level
    solutions: PositiveInt = 2  # correct leaves at which the search stops
    temperature: NonNegativeFloat = 1
    use_evidence: bool = False  # beyond the paper: expand first the nodes that show the question's evidence


class LoraRecipe(SettingsGroup):
    rank: PositiveInt = 16
    alpha: PositiveInt = 32


class Schedule(SettingsGroup):
    learning_rate: PositiveFloat
    epochs: PositiveFloat
    steps: PositiveInt | None = None  # in place of epochs
    micro_batch: PositiveInt = 1  # conversations in one pass, on one process
    save_steps: PositiveInt = 50
    gradient_checkpointing: bool = True


class SftRecipe(Schedule):
    learning_rate: PositiveFloat = 5e-6
    epochs: PositiveFloat = 3
    batch: PositiveInt = 64


class GrpoRecipe(Schedule):
    learning_rate: PositiveFloat = 1e-6
    epochs: PositiveFloat = 1
    questions: PositiveInt = 64  # in one step
    rollouts: Annotated[int, Field(ge=2)] = 5
    temperature: PositiveFloat = 1
    kl: NonNegativeFloat = 0.001
    clip_low: PositiveFloat = 0.2
    clip_high: PositiveFloat = 0.28
    iterations: PositiveInt = 1  # updates from one batch of rollouts; clipping acts from the second
    vllm_share: Annotated[float, Field(ge=0, lt=1)] = 0.5  # of each GPU, where vLLM is installed; 0 is none


class ExpertRecipe(SettingsGroup):
    """Experts follow `sft` and `grpo`, with these changes."""

    learning_rate_factor: PositiveFloat = 1
    sft_steps: PositiveInt | None = None
    grpo_steps: PositiveInt | None = None


class Recipe(SettingsGroup):
    model: str = Field(min_length=1)  # a name on the Hugging Face hub, or a folder
    processor: dict[str, JsonValue] = Field({})  # options of its tokenizer or processor
    precision: Precision = "auto"
    full: bool = False  # train every weight, not a LoRA adapter; experts are always adapters
    freeze_vision: bool = False  # train only the language model, not what turns pictures into its tokens
    seed: int = 0
    generation_batch: PositiveInt = 32
    instructions: str = ""
    tools: list[ToolName] = Field(
        ["text_search", "image_search_by_text_query", "image_search_by_lens", "model_search"], min_length=1
    )
    agent: AgentSettings = AgentSettings()
    graph: GraphRecipe = GraphRecipe()
    questions: QuestionRecipe = QuestionRecipe()
    tree: TreeRecipe = TreeRecipe()
    lora: LoraRecipe = LoraRecipe()
    sft: SftRecipe = SftRecipe()
    grpo: GrpoRecipe = GrpoRecipe()
    experts: ExpertRecipe = ExpertRecipe()

    def for_expert(self, tool: ToolName, questions: int) -> "Recipe":
        sft, grpo, factor = self.sft.model_copy(), self.grpo.model_copy(), self.experts.learning_rate_factor
        sft.steps, sft.learning_rate = self.experts.sft_steps or sft.steps, sft.learning_rate * factor
        grpo.steps, grpo.learning_rate = self.experts.grpo_steps or grpo.steps, grpo.learning_rate * factor
        grpo.questions = min(grpo.questions, questions)
        return self.model_copy(update={"tools": [tool], "full": False, "sft": sft, "grpo": grpo})


def load_recipe(name: str | Path = "cpu", changes: Iterable[str] = ()) -> Recipe:
    """A packaged recipe or a TOML file, with changes such as "sft.steps=20"."""
    packaged = dict(sorted((path.stem, path) for path in RECIPES.glob("*.toml")))
    path = packaged.get(str(name), Path(name).expanduser())
    if not path.is_file():
        raise UsageError(f"The recipe must be {', '.join(packaged)} or a TOML file, not {name}.")
    try:
        tables = tomllib.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise UsageError(f"Cannot read the recipe {path}: {error}") from None
    for change in changes:
        _apply(change, tables)
    if isinstance(agent := tables.setdefault("agent", {}), dict):
        if agent.get("dialect", "tags") != "tags":
            raise UsageError("Models are trained in the tags dialect only.")
        tables["agent"] = {"dialect": "tags", "turns": 4, "retries": 0, "passages": 3, "pictures": 1} | agent
    try:
        return Recipe.model_validate(tables)
    except ValidationError as error:
        raise UsageError(f"Wrong recipe setting {first_mistake(error)}.") from None


def _apply(change: str, tables: dict[str, Any]) -> None:
    name, equals, text = (part.strip() for part in change.partition("="))
    *groups, key = name.split(".")
    for group in groups:
        tables = tables.setdefault(group, {}) if isinstance(tables, dict) else tables
    if not equals or not key or not isinstance(tables, dict):
        raise UsageError(f"A change to the recipe looks like sft.steps=20, not {change}.")
    try:
        tables[key] = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        tables[key] = text  # a name without quotes
