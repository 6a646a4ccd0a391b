"""`factbound eval`: the benchmarks of `evals`, given Factbound itself as the system under test."""

from pathlib import Path

from factbound.api.evaluating.answers import evaluate_answers, evaluate_answers_async
from factbound.api.evaluating.rating import rate_reports, rate_reports_async
from factbound.api.evaluating.reports import evaluate_reports, evaluate_reports_async
from factbound.api.evaluating.trial import Trial
from factbound.core.errors import UsageError
from factbound.evals.comparison import Comparison, compare
from factbound.evals.page import comparison_page
from factbound.retrieval.opening import Place
from factbound.runtime.run_folder import write_whole

__all__ = [
    "Trial",
    "compare_evaluations",
    "evaluate_answers",
    "evaluate_answers_async",
    "evaluate_reports",
    "evaluate_reports_async",
    "rate_reports",
    "rate_reports_async",
]


def compare_evaluations(first: Place, second: Place, *, out: Place | None = None) -> Comparison:
    """Second minus first, on the tasks that both had. `out` is an HTML file to write."""
    comparison = compare(Path(first).expanduser(), Path(second).expanduser())
    if out:
        page = Path(out).expanduser()
        if page.is_dir() or (page.exists() and b"<title>Comparison: " not in page.read_bytes()):
            raise UsageError(f"{page} exists, and is not a comparison. Name another file.")
        write_whole(page, comparison_page(comparison, page.parent).encode())
    return comparison
