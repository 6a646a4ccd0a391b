import pytest

from factbound.render import write_report
from tests.support.reports import essay_report, sample_report


@pytest.fixture
def report(tmp_path):
    return sample_report(tmp_path)


@pytest.fixture
def essay(tmp_path):
    return essay_report(tmp_path)


@pytest.fixture
def run(report, tmp_path):
    write_report(report, tmp_path)
    return tmp_path
