import shutil
from dataclasses import replace
from importlib.util import find_spec

import pytest
from lxml import etree

from factbound.app.cli import main
from factbound.core.settings import LibrarySettings, Settings
from factbound.runtime.configuration import changed
from factbound.training.environment import TrainingCorpus
from factbound.training.hyper_search import grow_graph
from factbound.training.workspace import Workspace
from tests.support.chat_server import ChatServer
from tests.support.drawings import saved, scene, worn
from tests.support.lessons import island_files
from tests.support.web_server import Reply, WebServer


def test_each_hyperedge_joins_a_parent_to_its_new_children(work):
    graph = work.folder.graph()
    assert (len(graph.of_kind("picture")), len(graph.of_kind("page"))) == (6, 7)
    children = [child for edge in graph.edges for child in edge.children]
    assert sorted(children) == sorted(node.id for node in graph.nodes.values() if node.route != "seed")
    for edge in graph.edges:
        assert {graph.nodes[child].depth for child in edge.children} == {graph.nodes[edge.parent].depth + 1}
    drawing = etree.parse(work.folder.path / "graph.svg")
    assert len(drawing.findall(".//{*}g")) == sum(len(edge.members) for edge in graph.edges)


def test_a_worn_seed_finds_its_page_and_limits_hold(work, tmp_path):
    (seed := tmp_path / "seed.jpg").write_bytes(saved(worn(scene(1)), "JPEG"))
    work.recipe.graph.children, work.recipe.graph.depth = 1, 3
    graph = grow_graph(replace(work, data=tmp_path / "new"), seed)
    first, page = list(graph.nodes.values())[:2]
    assert first.text.startswith("Orlin.") and first.sources == [page.id]
    assert {node.route for node in graph.nodes.values()} >= {
        "reverse_search",
        "visual_search",
        "related_page",
    }
    assert max(node.depth for node in graph.nodes.values()) == 3
    for edge in graph.edges:
        assert len({graph.nodes[child].route for child in edge.children}) == len(edge.children)
    work.recipe.graph.nodes = 2
    assert len(grow_graph(replace(work, data=tmp_path / "new"), seed).nodes) == 2


def test_growing_again_repeats_no_expansion(work, monkeypatch):
    before = work.folder.graph()
    for search in ("search", "search_by_picture"):
        monkeypatch.setattr(TrainingCorpus, search, lambda *_: pytest.fail("searched again"))
    assert grow_graph(work) == before


def test_a_model_captions_and_summarises(work, tmp_path):
    work.recipe.graph.depth = 1
    with ChatServer(lambda request: "A view." if request.pictures else "A page.") as server:
        settings = changed(work.settings, model={"name": "scripted", "base_url": server.url})
        graph = grow_graph(replace(work, data=tmp_path / "new", settings=settings))
    assert {(node.kind, node.text, node.model_written) for node in graph.nodes.values()} == {
        ("picture", "A view.", True),
        ("page", "A page.", True),
    }


def test_a_graph_of_the_web_keeps_its_pages_as_a_library(work, tmp_path):
    with WebServer() as site:
        for name, content in island_files().items():
            if name.endswith(".html"):
                site.add(
                    f"/{name}", content.replace("every week.", "every week. " + "The crossing is long. " * 20)
                )
            else:
                site.routes[f"/{name}"] = Reply(content, headers={"Content-Type": "image/png"})
        work.recipe.graph.depth = 3
        settings = Settings(web=site.settings(), library=LibrarySettings(look_at_pictures=False))
        web = Workspace(tmp_path / "web", None, work.recipe, settings)
        graph = grow_graph(web, web=True)
        shutil.rmtree(web.folder.library)
        assert grow_graph(web, web=True) == graph
    assert {"reverse_search", "related_page"} <= {node.route for node in graph.nodes.values()}
    assert web.open_library().search(image=saved(scene(0)))[0].location == f"{site.url}/Kessa.html"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["data", "graph"], "--library or --web"),
        (["data", "graph", "--library", "LIBRARY", "--seed", __file__], "as a seed"),
        (["data", "graph", "--library", "LIBRARY", "--set", "graph.depth=0"], "graph.depth"),
        (["data", "questions", "--recipe", "tpu"], "cpu, cpu-vision, gpu, paper or a TOML file"),
        (["data", "questions", "--set", "model.name.first=x"], "looks like"),
        (["data", "questions"], "factbound data graph"),
        (["data", "trajectories", "--expert", "text_search"], "TOOL=MODEL"),
        (["data", "trajectories", "--expert", "browse=x"], "not among"),
        pytest.param(
            ["train", "sft", "--out", "unused"],
            "factbound data questions",
            marks=pytest.mark.skipif(not find_spec("trl"), reason="needs the train extra"),
        ),
    ],
)
def test_wrong_usage_is_one_line(work, tmp_path, capsys, arguments, cause):
    arguments = [str(work.library) if part == "LIBRARY" else part for part in arguments]
    assert main([*arguments, "--data", str(tmp_path / "empty")]) == 2
    (line,) = capsys.readouterr().err.strip().splitlines()
    assert cause in line
