"""Three standard reports by a capable model: ICQ, MPQ, own words, and a comparison with one-shot ones."""

import argparse
import asyncio
import sys
from itertools import takewhile
from pathlib import Path
from statistics import fmean

import factbound
from benchmarks import DATA, workspace
from benchmarks._written import drafts_of, is_quotation, progress, prose, stated, words_in, written
from factbound.api.evaluating import Trial, rate_reports_async
from factbound.api.results import FinishedReport
from factbound.core.claims import Verdict
from factbound.core.documents import Table
from factbound.core.errors import OutageError
from factbound.core.settings import ModelSettings, Settings
from factbound.evals.reference import DIMENSIONS, Standing, compare_reports
from factbound.evals.results import load_evaluation
from factbound.models.chat import ChatModel
from factbound.models.messages import Message
from factbound.models.prompts import data
from factbound.render.article import Article
from factbound.render.markdown import render_markdown
from factbound.runtime.journal import digest
from factbound.runtime.run import Run
from factbound.runtime.run_folder import load_document, write_whole

BOOK, EXAMPLES = DATA / "astronomy" / "docs", Path(__file__).parents[1] / "examples" / "library"
QUESTIONS = {
    "electricity": (
        "How do solar, wind and nuclear power compare in cost, emissions and reliability?",
        EXAMPLES,
    ),
    "atmospheres": ("Why did Venus, Earth and Mars end up with such different atmospheres?", BOOK),
    "dark-matter": ("What is dark matter, and how do we know that it exists?", BOOK),
}
PATIENT = {"timeout": 3600, "concurrency": 16}  # a relay answers slowly, and many requests at once
MARKED = (Verdict.ANALYSIS, Verdict.READ_FROM_IMAGE)
ONE_SHOT = """Write an expert research report in Markdown that answers the question from the passages below.
Give the answer first, argue it in sections under headings, and use a table wherever one helps. Cite passages
by their numbers, as in [3]. Aim at about {words} words, and reply with the report alone.

Question: {question}

<sources>
{passages}
</sources>"""


def main(argv: list[str]) -> dict:
    parser = argparse.ArgumentParser(prog="python -m benchmarks essays", description=__doc__)
    parser.add_argument("--base-url", required=True, help="the writing model's server")
    parser.add_argument("--judge-url", help="the judge's server; without it the reports are only written")
    parser.add_argument("--model", default="relay")
    parser.add_argument("--judge", default="relay")
    parser.add_argument("--context-tokens", type=int, default=64_000, help="of the writing model")
    parser.add_argument("--question", action="append", choices=QUESTIONS, help="only these")
    parser.add_argument(
        "--run", action="append", type=Path, default=[], help="a finished run, in place of a question"
    )
    parser.add_argument(
        "--work", type=Path, help="where finished stages are kept; a new folder starts afresh"
    )
    parser.add_argument("--only", choices=["write"], help="write our reports, and no one-shot ones yet")
    options = parser.parse_args(argv)
    work = options.work or workspace("essays")
    model = {"name": options.model, "base_url": options.base_url, "context_tokens": options.context_tokens}
    settings = factbound.load_settings(model=model | PATIENT, report={"depth": "standard"})
    names = options.question or ([] if options.run else list(QUESTIONS))
    for name in names:
        written(*QUESTIONS[name], work / name, settings)
    reports = [factbound.open_report(run) for run in (*(work / name for name in names), *options.run)]
    if empty := [report for report in reports if not prose(report)]:
        raise SystemExit(f"The report in {empty[0].folder} has no sentences.")
    if options.only:
        return {"written": len(reports)}
    judge = options.judge_url and ModelSettings(name=options.judge, base_url=options.judge_url, **PATIENT)

    async def score_all() -> list[dict]:
        return await asyncio.gather(*(_scored(report, work, settings, judge) for report in reports))

    rows = asyncio.run(score_all())
    whole = {
        "model": options.model,
        "own_words": round(
            sum(row["own_sentences"] for row in rows) / sum(row["sentences"] for row in rows), 3
        ),
    }
    if judge:
        whole["model_judged_by"] = options.judge
        whole |= {name: round(fmean(row["ptah"][name] for row in rows), 2) for name in rows[0]["ptah"]}
        whole["against_one_shot"] = {
            name: _tally([row["against_one_shot"][name] for row in rows]) for name in DIMENSIONS
        }
    return whole | {"reports": rows}


async def _scored(
    report: FinishedReport, work: Path, settings: Settings, judge: ModelSettings | None
) -> dict:
    """Each report has its own folder, so that several can be scored by separate processes."""
    home = work / "scores" / f"{report.folder.resolve().name}-{digest(report.markdown)[:8]}"
    sentences = prose(report)
    own = sum(not c.quoted and not is_quotation(c.text, list(map(stated, c.evidence))) for c in sentences)
    ours, (passages, origin) = _essay(report), _passages(report)
    row = {
        "question": report.question,
        "status": report.status,
        "sentences": len(sentences),
        "own_sentences": own,
    }
    row |= {
        "own_words": round(own / len(sentences), 3),
        "figures": len(report.figures),
        "tables": len(report.tables),
    }
    with Run(home) as run:
        if not (home / "one-shot.md").exists():
            numbered = "\n\n".join(f"[{number}] {data(text)}" for number, text in enumerate(passages, 1))
            words = round(words_in(report), -2)
            text = ONE_SHOT.format(words=words, question=data(report.question), passages=numbered)
            async with ChatModel(settings.model, run) as model:
                reply = await model.complete([Message("user", text)], stage="one_shot", max_tokens=12_000)
            write_whole(home / "one-shot.md", reply.text.encode())
        theirs = (home / "one-shot.md").read_text("utf-8")
        row |= {
            "words": len(ours.split()),
            "one_shot_words": len(theirs.split()),
            "one_shot_passages": origin,
        }
        if not judge:
            return row
        async with ChatModel(judge, run) as judging:
            found, row["ptah"] = await asyncio.gather(
                run.journal.remember(
                    "comparison",
                    [judge.name, ours, theirs],
                    lambda: compare_reports(judging, report.question, ours, theirs, DIMENSIONS, trials=1),
                    dict[str, Standing],
                ),
                _rated(report, home / "ptah", settings, judge),
            )
    reasons = (f"## {name}: {each.outcome}\n\n" + "\n\n".join(each.reasons) for name, each in found.items())
    write_whole(home / "comparison.md", "\n\n".join(reasons).encode())
    print(f"The judge's reasons are in {home}: comparison.md and ptah/results.jsonl", file=sys.stderr)
    return row | {
        "against_one_shot": {name: each.model_dump(exclude={"reasons"}) for name, each in found.items()}
    }


async def _rated(
    report: FinishedReport, out: Path, settings: Settings, judge: ModelSettings
) -> dict[str, float]:
    trial = Trial(
        out=out, settings=settings.model_copy(update={"roles": {"judge": judge}}), listener=progress
    )
    summary = await rate_reports_async(report.folder, trial)
    if summary.unjudged:
        raise OutageError(f"Not judged: {load_evaluation(out)[1][0].judge_errors}. Run the benchmark again.")
    return {each.name: each.value for each in summary.measures}


def _essay(report: FinishedReport) -> str:
    """Without what would tell the judge whose it is: the byline, marks, credits and the record."""
    claims = [
        claim.model_copy(update={"verdict": Verdict.FRAMING}) if claim.verdict in MARKED else claim
        for claim in report.claims
    ]
    article = Article(report.model_copy(update={"claims": claims}))
    telling = {*(f"## {article.label(key)}" for key in ("checks", "sources"))}
    blocks = render_markdown(article.report).split("\n\n")
    body = takewhile(lambda block: block not in telling, blocks)
    notes = (f"{article.label('report')} ·", f"{article.label('source')}: ")
    return "\n\n".join(block for block in body if not block.startswith(notes))


def _passages(report: FinishedReport) -> tuple[list[str], str]:
    """What the writer was shown or, for a run made elsewhere, each paragraph and table that it cites."""
    cells = [cell for table in report.tables for row in table.rows for cell in row]
    points = [point for figure in report.figures if figure.chart for point in figure.chart.points]
    shown = [
        f"{p['title']}\n{p['text']}" for draft in drafts_of(report.folder).values() for p in draft["passages"]
    ]
    # The data of its tables and charts is offered to the writer apart from its passages.
    citing = [*cells, *points, *report.key_figures, *(() if shown else (*report.claims, *report.figures))]
    documents = {source.id: load_document(report.folder, source.id) for source in report.sources}
    texts = []
    for source, number in dict.fromkeys(
        (e.source, int(e.span.split(".")[1])) for item in citing for e in item.evidence
    ):
        block, title = documents[source].blocks[number], documents[source].source.title
        rows = [block.columns, *block.rows[:100]] if isinstance(block, Table) else []
        text = "\n".join([block.caption, *map(" | ".join, rows)]) if rows else block.text
        texts.append(f"{' > '.join([title, *block.headings[-1:]])}\n{text}")
    return list(dict.fromkeys([*shown, *texts])), "shown to the writer" if shown else "cited by the report"


def _tally(standings: list[dict]) -> dict:
    counts = {name: sum(each["outcome"] == name for each in standings) for name in ("win", "tie", "loss")}
    return counts | {"score": round(fmean(each["score"] for each in standings), 2)}
