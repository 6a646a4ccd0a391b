"""verl cannot share an environment with TRL, so its two base classes are stood in for."""

import importlib
import json
import subprocess
import sys
from types import SimpleNamespace

import httpx2
import pytest

from factbound.core.errors import OutageError
from factbound.training.stages import export_verl
from factbound.training.verl.reward import compute_score
from tests.support.chat_server import ChatServer
from tests.support.lessons import answering, calling
from tests.support.serving import serving

parquet = pytest.importorskip("pyarrow.parquet")
TOOL = "factbound.training.verl.tool"


class BaseTool:
    def __init__(self, config, tool_schema):
        self.config, self.name = config, tool_schema["function"]["name"]


@pytest.fixture
def call(monkeypatch):
    """Calls a tool of an export as verl's agent loop does."""
    monkeypatch.setitem(sys.modules, "verl.tools.base_tool", SimpleNamespace(BaseTool=BaseTool))
    monkeypatch.setitem(sys.modules, "verl.tools.schemas", SimpleNamespace(ToolResponse=dict))
    monkeypatch.delitem(sys.modules, TOOL, raising=False)

    async def called(out, row, name, query):
        tools = json.loads((out / "tools.yaml").read_bytes())["tools"]
        (entry,) = [one for one in tools if one["tool_schema"]["function"]["name"] == name]
        module, _, kind = entry["class_name"].rpartition(".")
        tool = getattr(importlib.import_module(module), kind)(entry["config"], entry["tool_schema"])
        instance, _ = await tool.create(
            create_kwargs=row["extra_info"]["tools_kwargs"][name]["create_kwargs"]
        )
        agent_data = SimpleNamespace(extra_fields=row["extra_info"])
        return (await tool.execute(instance, {"query_list": [query]}, agent_data=agent_data))[0]

    return called


def rows(out, split):
    return parquet.read_table(out / f"{split}.parquet").to_pylist()


async def test_the_tools_call_retrieve(work, tmp_path, call, monkeypatch):
    monkeypatch.setenv("FACTBOUND_TOKEN", token := "a-token-for-this-test")
    hidden = next(one for one in work.questions("test") if one.template == "definition")
    with serving(tmp_path / "runs", library=work.library, token=token) as client:
        export_verl(work, out := tmp_path / "verl", url=f"{client.base_url}/retrieve")
        train, test = rows(out, "train"), rows(out, "test")
        assert all(row["prompt"][1]["content"].count("<image>") == len(row["images"]) for row in train + test)
        row = next(row for row in train if "title of this picture" in row["extra_info"]["question"])
        found = await call(out, row, "image_search_by_lens", "")
        assert row["reward_model"]["ground_truth"]["target"][0] in found["text"] and len(found["image"]) == 1
        query = hidden.hops[0].query
        assert query in (await call(out, test[0], "text_search", query))["text"]
        assert query not in (await call(out, row, "text_search", query))["text"]
    assert subprocess.call(["sh", "-n", out / "train.sh"]) == 0


async def test_an_outage_reaches_the_reward(work, tmp_path, call):
    with ChatServer([503]) as server:
        export_verl(work, out := tmp_path / "verl", url=server.url)
        row = rows(out, "train")[0]
        with pytest.raises(httpx2.HTTPError):
            await call(out, row, "text_search", "mud")
    with pytest.raises(OutageError):
        await compute_score(
            "factbound", answering("x"), row["reward_model"]["ground_truth"], row["extra_info"]
        )


@pytest.mark.parametrize(
    ("last_turn", "score"),
    [(answering("Lahar."), 1), (answering("mud"), 0.1), ("<answer>lahar</answer>", 0.9), ("", 0)],
)
async def test_the_reward(last_turn, score):
    response = "<tool_response>\n<answer>lahar</answer>\n</tool_response>"
    searched = f"{calling('text_search', 'mud')}user\n{response}\nassistant\n"
    scored = await compute_score("factbound", searched + last_turn, {"target": ["lahar"]}, {"question": "?"})
    assert scored["score"] == pytest.approx(score)


def test_the_script_inherits_neither_verls_epochs_nor_its_gpus_and_saves(work, tmp_path):
    export_verl(work, out := tmp_path / "verl", url="http://search.invalid")
    for name, text in {"python": 'printf "%s\\n" "$@"', "nvidia-smi": "echo GPU 0; echo GPU 1"}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / name).chmod(0o755)
    printed = subprocess.check_output(
        ["sh", out / "train.sh"], env={"PATH": f"{tmp_path}:/usr/bin:/bin"}, text=True
    )
    given = dict(line.split("=", 1) for line in printed.splitlines() if "=" in line)
    assert int(given["trainer.total_training_steps"]) == work.recipe.grpo.steps
    assert int(given["trainer.save_freq"]) > 0 and given["trainer.default_local_dir"] == f"{out}/checkpoints"
    assert (
        given["trainer.n_gpus_per_node"].strip(),
        given["actor_rollout_ref.rollout.tensor_model_parallel_size"],
    ) == ("2", "1")
