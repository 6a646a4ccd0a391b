"""`factbound eval`: the benchmarks of `evals`, given Factbound itself as the system under test."""

from functools import partial
from pathlib import Path

from factbound.api.asking import ask_async
from factbound.api.reporting import report_async, resume_async
from factbound.core.errors import UsageError
from factbound.core.report import Report
from factbound.evals.answers import score_answers
from factbound.evals.comparison import Comparison, compare
from factbound.evals.page import comparison_page
from factbound.evals.ptah import rate_reports, rate_reports_async
from factbound.evals.reports import score_reports
from factbound.evals.trial import Trial
from factbound.retrieval.opening import Place
from factbound.runtime.concurrency import blocking
from factbound.runtime.run_folder import REQUEST, write_whole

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


async def _write_report(trial: Trial, question: str, run: Path) -> Report:
    if (run / REQUEST).exists():
        moved = {"model": {"base_url": trial.settings.model.base_url}}
        return await resume_async(run, settings=trial.settings, changes=moved, **trial.sources)
    return await report_async(question, out=run, settings=trial.settings, **trial.sources)


evaluate_answers_async = partial(score_answers, ask_async)
evaluate_answers = blocking(evaluate_answers_async)
evaluate_reports_async = partial(score_reports, _write_report)
evaluate_reports = blocking(evaluate_reports_async)


def compare_evaluations(first: Place, second: Place, *, out: Place | None = None) -> Comparison:
    """Second minus first, on the tasks that both had. `out` is an HTML file to write."""
    comparison = compare(Path(first).expanduser(), Path(second).expanduser())
    if out:
        page = Path(out).expanduser()
        if page.is_dir() or (page.exists() and b"<title>Comparison: " not in page.read_bytes()):
            raise UsageError(f"{page} exists, and is not a comparison. Name another file.")
        write_whole(page, comparison_page(comparison, page.parent).encode())
    return comparison
