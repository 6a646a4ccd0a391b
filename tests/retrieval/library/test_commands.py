import json
import shutil
import subprocess
import sys
from importlib.util import find_spec

import pytest

from factbound.app.cli import main
from tests.support.shelves import illustrated, jsonl, numbered, write

ISOLATED = ["unshare", "--map-root-user", "--net"]


def test_index_then_search(docs, library, capsys):
    write(docs, illustrated() | {"broken.pdf": b"%PDF-1.4 cut"})
    where = ["--library", str(library.folder)]
    assert main(["index", str(docs), *where, "--captions-only"]) == 0
    assert "Not read: broken.pdf: " in capsys.readouterr().err

    def search(*arguments):
        assert main(["search", *arguments, *where, "--json", "-k", "1"]) == 0
        return json.loads(capsys.readouterr().out)[0]

    assert set(hit := search("waggle dance", "--rerank")) == {"text", "location", "score"}
    assert hit["location"] == "bees.md"
    assert search("cathedral", "--images")["image"] == "media/glass.png"
    assert search("--image", str(docs / "media/kites.png"))["location"] == "kites.html"
    for wrong in ([], ["bees", "-k", "0"], ["--image", "absent.png"], ["--image", str(docs / "bees.md")]):
        assert main(["search", *wrong, *where]) == 2
        assert len(capsys.readouterr().err.splitlines()) == 1


@pytest.mark.skipif(not find_spec("ray"), reason="needs the ray extra")
def test_ray_builds_the_same_library(docs, library, tmp_path):
    if not shutil.which("unshare") or subprocess.call([*ISOLATED, "true"]):
        pytest.skip("Ray is started only in a network namespace of its own")
    library.index(write(docs, illustrated() | {"corpus.jsonl": jsonl(numbered(20))}))
    other = type(library)(tmp_path / "on-ray")
    index = ["factbound", "index", docs, "--library", other.folder, "--captions-only", "--ray", "{address}"]
    beside_ray = [*ISOLATED, sys.executable, "-m", "tests.support.local_ray"]
    subprocess.run([*beside_ray, sys.executable, "-m", *index], check=True, timeout=240)
    assert other.search("the Moon") == library.search("the Moon")
    assert other.search(image=docs / "media/kites.png")[0].location == "kites.html"
