import os
import socket
from pathlib import Path

import pytest
from hypothesis import settings

from factbound.core.settings import home

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

settings.register_profile("quick", max_examples=50, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

# Encoders are prepared once a machine; every other cache is new for each test.
ENCODERS = home() / "models"


@pytest.fixture(scope="session", autouse=True)
def _session_home(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # No test may reach an Ollama that runs on this machine.
        patch.setenv("OLLAMA_HOST", f"127.0.0.1:{closed.getsockname()[1]}")
        for name in list(os.environ):
            if name.startswith(("FACTBOUND_", "OPENAI_")) or name.endswith("_API_KEY"):
                patch.delenv(name)
        patch.setenv("FACTBOUND_HOME", str(_new_home(tmp_path_factory)))
        # What a test hears must not depend on the machine's load.
        patch.setattr("factbound.runtime.heartbeat.BEAT_SECONDS", 86_400)
        patch.setattr("factbound.app.terminal.QUIET_SECONDS", 86_400)
        yield


@pytest.fixture(autouse=True)
def _test_home(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("FACTBOUND_HOME", str(_new_home(tmp_path_factory)))


def _new_home(tmp_path_factory) -> Path:
    folder = tmp_path_factory.mktemp("home")
    ENCODERS.mkdir(parents=True, exist_ok=True)
    (folder / "models").symlink_to(ENCODERS, target_is_directory=True)
    return folder
