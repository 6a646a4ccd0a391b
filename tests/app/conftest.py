import pytest

from factbound.harness.plan import Plan
from tests.support.running import quoted_report, volcano_folder
from tests.support.serving import serving

# A report on eruptions leaves this unsaid.
MORE = """

## Farming

Farmers on the slopes of Kessa grow coffee and bananas. The volcanic soil yields 3 tonnes of coffee a hectare.
Coffee farming employs half of the adults on the island. Most farms are smaller than 2 hectares.

## Tourism

About 9,000 tourists climb Kessa each year. Guides for tourists must hold a licence from the town of Orlin.
"""


@pytest.fixture
def docs(tmp_path):
    return volcano_folder(tmp_path)


@pytest.fixture
def wider_docs(docs):
    with (docs / "kessa.md").open("a") as file:
        file.write(MORE)
    return docs


@pytest.fixture
def client(tmp_path, docs):
    with serving(tmp_path / "runs", docs=[docs]) as started:
        yield started


@pytest.fixture
def plan():
    return Plan(title="Kessa", sections=[{"title": "Warnings", "queries": ["seismometers and satellites"]}])


@pytest.fixture
def quoted(tmp_path, wider_docs, plan):
    return quoted_report(
        "Why does the Kessa volcano erupt?", wider_docs, tmp_path / "runs" / "mine", plan=plan
    )
