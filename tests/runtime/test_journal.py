import asyncio
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from factbound.core.errors import OutageError, UsageError
from factbound.runtime.run import Run


async def squares(folder, numbers):
    produced = []

    async def square(number):
        produced.append(number)
        await asyncio.sleep(0)
        return number * number

    with Run(folder) as run:
        steps = (run.journal.remember("square", n, lambda n=n: square(n), int) for n in numbers)
        assert await asyncio.gather(*steps) == [n * n for n in numbers]
    return produced


async def test_a_step_is_done_once_within_a_run_and_across_runs(tmp_path):
    assert await squares(tmp_path, [2, 3, 2]) == [2, 3]
    assert await squares(tmp_path, [3, 4]) == [4]


@given(st.floats(0, 1))
def test_a_journal_cut_anywhere_loses_only_what_was_cut(fraction):
    with tempfile.TemporaryDirectory() as name:
        path = Path(name, "journal.jsonl")
        asyncio.run(squares(path.parent, range(5)))
        kept = path.read_bytes()[: int(path.stat().st_size * fraction)]
        path.write_bytes(kept)
        finished = max(kept.count(b"}") - 1, 0)
        assert asyncio.run(squares(path.parent, range(5))) == list(range(finished, 5))
        assert asyncio.run(squares(path.parent, range(5))) == []


async def test_a_failure_is_not_remembered(tmp_path):
    async def fail():
        raise OutageError("down")

    with Run(tmp_path) as run, pytest.raises(OutageError):
        await run.journal.remember("square", 2, fail, int)
    assert await squares(tmp_path, [2]) == [2]


def test_a_second_process_is_kept_out(tmp_path):
    code = "import sys, pathlib, factbound.runtime.run as r; r.Run(pathlib.Path(sys.argv[1]))"
    with Run(tmp_path):
        second = subprocess.run([sys.executable, "-c", code, tmp_path], capture_output=True, text=True)
    assert "Another run is using" in second.stderr
    Run(tmp_path).close()


def test_a_later_format_is_refused(tmp_path):
    (tmp_path / "journal.jsonl").write_text('{"format": 2}\n')
    with pytest.raises(UsageError, match="later Factbound"):
        Run(tmp_path)
