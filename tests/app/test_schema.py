"""Schemathesis sends what the OpenAPI description allows, and what it doesn't, to a real server."""

import gc
import os

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from factbound import Library
from tests.support.running import VOLCANO
from tests.support.serving import serving, settled, start, upload

schemathesis = pytest.importorskip("schemathesis")

EXAMPLES = int(os.environ.get("SCHEMATHESIS_EXAMPLES", 8))  # for each operation


@pytest.fixture
def _no_collection():
    """In Python 3.11, a finaliser that logs a traceback breaks an `ast.parse`, which Hypothesis calls."""
    gc.disable()
    yield
    gc.enable()


@pytest.mark.usefixtures("_no_collection")
def test_no_request_gets_a_500(tmp_path, docs):
    Library(tmp_path / "library").index(docs)
    # The server has no web and no model, so no request can reach anything else.
    with serving(
        tmp_path / "runs", docs=[docs], library=tmp_path / "library", at_once=1, waiting=0
    ) as client:
        run = settled(client, start(client))["id"]
        uploaded = upload(client, **{"kessa.md": VOLCANO.encode()})
        schema = schemathesis.openapi.from_url(str(client.base_url.join("/openapi.json")))
        operations = [result.ok() for result in schema.get_all_operations()]
        statuses = set()

        @settings(max_examples=EXAMPLES, suppress_health_check=list(HealthCheck))
        @given(data=st.data())
        def fuzz(strategy, data):
            case = data.draw(strategy)
            # Random names would never get past "there is no such run".
            if "run" in case.path_parameters and data.draw(st.integers(0, 3)) < 3:
                case.path_parameters["run"] = run
            if isinstance(case.body, dict) and data.draw(st.booleans()):
                real = {
                    "docs": ["docs"],
                    "uploads": [uploaded],
                    "file": uploaded,
                    "image": uploaded,
                    "run": run,
                }
                case.body |= {name: value for name, value in real.items() if name in case.body}
            response = case.call(timeout=300)
            assert response.status_code < 500, case.as_curl_command()
            statuses.add(response.status_code)

        for operation in sorted(operations, key=lambda each: each.method.lower() == "delete"):
            fuzz(st.one_of([operation.as_strategy(mode) for mode in schemathesis.GenerationMode]))
    assert len(operations) >= 17 and {200, 404, 422} <= statuses
