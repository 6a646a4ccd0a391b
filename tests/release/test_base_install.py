"""The wheel with no extra, in the environment that BASE_INSTALL names. `.ci/run` makes one."""

import ast
import json
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from factbound.core.settings import LibrarySettings, Settings
from factbound.retrieval.library import Library
from factbound.training.hyper_search import grow_graph
from factbound.training.policy.card import ModelCard
from factbound.training.questions.making import make_questions
from factbound.training.recipe import load_recipe
from factbound.training.trajectories import make_demonstrations
from factbound.training.workspace import Workspace
from tests.support import lessons
from tests.support.chat_server import ChatServer
from tests.support.running import EXAMPLES, QUESTION, ROOT, VOLCANO_QUESTION, volcano_folder
from tests.support.scripted_roles import play
from tests.support.shelves import write

pytestmark = pytest.mark.skipif(not os.environ.get("BASE_INSTALL"), reason="needs BASE_INSTALL")

BASE = Path(os.environ.get("BASE_INSTALL", "")).resolve()
SOURCE = ROOT / "src" / "factbound"
EXTRAS = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["optional-dependencies"]
OF_EXTRAS = {
    "faiss",
    *("accelerate", "datasets", "ddgs", "mcp", "peft", "playwright", "pyarrow", "ray"),
    *("torch", "transformers", "trl", "verl"),
}
MOST_MEGABYTES = 680  # Bytecode and whole blocks add 112, which makes just under 800 on disk.


def run(folder, program, *arguments):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    command = [BASE / "bin" / program, *arguments]
    return subprocess.run(
        command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )


def succeed(folder, *arguments):
    done = run(folder, "factbound", *arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


def files_in(folder):
    return {p.relative_to(folder) for p in folder.rglob("*") if p.is_file() and "__pycache__" not in p.parts}


def test_it_holds_the_whole_package_and_stays_small():
    packages = next(BASE.glob("lib/*/site-packages"))
    assert files_in(packages / "factbound") == files_in(SOURCE)
    assert sum((packages / name).stat().st_size for name in files_in(packages)) < MOST_MEGABYTES * 2**20
    assert not OF_EXTRAS & {path.name for path in packages.iterdir()}


def test_whatever_is_imported_lazily_is_there(tmp_path):
    statements = {
        ast.unparse(node)
        for path in SOURCE.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Import | ast.ImportFrom)
        and (getattr(node, "module", None) or node.names[0].name).partition(".")[0]
        not in {"factbound", *OF_EXTRAS, *sys.stdlib_module_names}
    }
    assert "import onnxruntime" in statements
    done = run(
        tmp_path,
        "python",
        "-c",
        "\n".join(["import os; os.environ['ORT_DISABLE_TELEMETRY'] = '1'", *sorted(statements)]),
    )
    assert done.returncode == 0, done.stderr


def test_the_main_job_from_a_first_start(tmp_path, monkeypatch):
    monkeypatch.setenv("FACTBOUND_HOME", str(tmp_path / "home"))  # It prepares its own encoders.
    page = Path(succeed(tmp_path, "report", QUESTION, "--docs", EXAMPLES).strip())
    folder = (tmp_path / page).parent
    report = json.loads((folder / "report.json").read_text("utf-8"))
    assert report["figures"] and not report["unread"]
    assert len(report["claims"]) > 20
    assert install_command("browser") in json.dumps(report["checks"]).replace('\\"', '"')
    succeed(tmp_path, "verify", folder)
    for form in ("pdf", "docx"):
        succeed(tmp_path, "export", folder, "--to", form)
        assert (folder / f"report.{form}").stat().st_size > 10_000


def test_a_report_by_a_model_from_a_library(tmp_path):
    succeed(tmp_path, "index", volcano_folder(tmp_path), "--library", "shelf")
    with ChatServer(play) as server:
        model = ["--model", "scripted", "--base-url", server.url]
        succeed(tmp_path, "report", VOLCANO_QUESTION, "--library", "shelf", "--out", "run", *model)
    assert "Kessa volcano" in (tmp_path / "run" / "report.md").read_text("utf-8")


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """What each command needs, so that only its extra is missing."""
    folder = tmp_path_factory.mktemp("inputs")
    library = Library(folder / "lib", LibrarySettings(look_at_pictures=False, workers=1))
    library.index(write(folder / "docs", lessons.island_files()))
    work = Workspace(folder / "work", library.folder, load_recipe("cpu", lessons.SMALL), Settings())
    for stage in (grow_graph, make_questions, make_demonstrations):
        stage(work)
    (folder / "agent").mkdir()
    ModelCard(base=None, instructions="", tools=["text_search"], agent=work.recipe.agent).save(
        folder / "agent"
    )
    return write(folder, {"quiz.parquet": b"PAR1", "notes.md": "# Tides"})


def install_command(extra):
    return "pip install " + " ".join(f'"{Requirement(package)}"' for package in sorted(EXTRAS[extra]))


@pytest.mark.parametrize(
    ("extra", "command"),
    [
        ("browser", "eval ptah notes.md --out out --judge J --judge-url SERVER"),
        ("ddgs", "report Why? --provider ddgs"),
        ("eval", "eval answers mmsearch --library lib --out out --model M --base-url SERVER"),
        (
            "eval",
            "eval answers custom --data quiz.parquet --library lib --out out --model M --base-url SERVER",
        ),
        ("eval", "data verl --data work --out out --url SERVER"),
        ("export", "index docs --library other --encoder intfloat/e5-small-v2"),
        ("mcp", "mcp --docs docs"),
        ("ray", "index docs --library other --ray HOST"),
        ("ray", "data demonstrations --data work --library lib --ray HOST"),
        ("train", "train sft --data work --out out"),
        ("train", "train grpo --data work --library lib --out out"),
        ("train", "train experts --data work --library lib --out out"),
        ("train", "train score agent --data work --library lib"),
        ("train", "data trajectories --data work --library lib --expert text_search=agent"),
        ("train", "ask Why? --library lib --model agent"),
    ],
)
def test_a_missing_extra_names_its_packages(extra, command, inputs, tmp_path):
    folder = shutil.copytree(inputs, tmp_path / "inputs")
    with ChatServer(play) as server:
        addressed = command.replace("SERVER", server.url).replace("HOST", server.url.split("/")[2])
        done = run(folder, "factbound", *addressed.split())
    assert install_command(extra) in done.stdout + done.stderr
    assert "Traceback" not in done.stderr
