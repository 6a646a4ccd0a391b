"""Standard reports by a capable model: ICQ, MPQ, own words, and a comparison with an unchecked rival."""

import argparse
import asyncio
import re
import sys
from itertools import takewhile
from pathlib import Path
from statistics import fmean

import factbound
from benchmarks import DATA, relayed, workspace
from benchmarks._written import is_quotation, progress, prose, stated, written
from factbound.agent.evidence import EvidenceStore
from factbound.agent.loop import Agent
from factbound.agent.toolbox import Toolbox
from factbound.api.evaluating import Trial, rate_reports_async
from factbound.api.reporting import FinishedReport
from factbound.core.claims import Verdict
from factbound.core.errors import OutageError
from factbound.core.settings import AgentSettings, ModelSettings, ReportSettings, Settings
from factbound.evals.reference import DIMENSIONS, Standing, compare_reports
from factbound.evals.results import load_evaluation
from factbound.models.chat import ChatModel
from factbound.render.article import Article
from factbound.render.markdown import render_markdown
from factbound.retrieval.opening import open_sources
from factbound.runtime.journal import digest
from factbound.runtime.run import Run
from factbound.runtime.run_folder import write_whole

FILINGS, LONG = DATA / "real" / "filings", DATA / "real" / "long"
QUESTIONS = {
    "filings": (
        "How did Boeing and Lockheed Martin differ in 2022 in profitability, backlog, cash generation and "
        "reliance on the US government, and why?",
        [FILINGS / "BOEING_2022_10K.pdf", FILINGS / "LOCKHEEDMARTIN_2022_10K.pdf"],
    ),
    "surveys": (
        "How did Americans' views of China change from 2020 to 2021, and how do they differ by party "
        "and age?",
        [LONG / "PG_20.07.30_U.S.-Views-China_final.pdf", LONG / "PG_2021.03.04_US-Views-on-China_FINAL.pdf"],
    ),
    "papers": (
        "How do RAPTOR and step-back prompting improve on plain retrieval-augmented generation, how large "
        "are their gains, and where do they fail?",
        [LONG / "2401.18059v1.pdf", LONG / "STEPBACK.pdf", LONG / "2312.10997v5.pdf"],
    ),
    "software": (
        "How do I train an MMDetection model on my own dataset, and change its data pipeline, losses and "
        "training schedule?",
        [LONG / "mmdetection-readthedocs-io-en-v2.18.0.pdf"],
    ),
}
MARKED = (Verdict.ANALYSIS, Verdict.READ_FROM_IMAGE)
RIVAL = """Research the user's question with the tools, as thoroughly as it needs. Then write an expert
report in Markdown: give the answer first, argue it in sections under headings, and use tables, code and
formulas wherever they help. Aim at about {words} words, cite nothing, and reply with the report alone."""
_CITATIONS = re.compile(r"\s(?:\[\d+(?:,\sp\.[\d,\s]+)?\])+")
RIVAL_TOOLS = Toolbox(("text_search", "read"), AgentSettings(turns=12, reply_tokens=12_000, passages=8))


def main(argv: list[str]) -> dict:
    parser = argparse.ArgumentParser(prog="python -m benchmarks essays", description=__doc__)
    parser.add_argument("--base-url", required=True, help="the writing model's server")
    parser.add_argument("--judge-url", help="the judge's server; without it the reports are only written")
    parser.add_argument("--model", default="relay")
    parser.add_argument("--judge", default="relay")
    parser.add_argument("--context-tokens", type=int, default=64_000, help="of the writing model")
    parser.add_argument("--question", action="append", choices=QUESTIONS, help="only these")
    parser.add_argument(
        "--work", type=Path, help="where finished stages are kept; a new folder starts afresh"
    )
    parser.add_argument("--only", choices=["write"], help="write our reports, and not yet the rival's")
    options = parser.parse_args(argv)
    work = options.work or workspace("essays")
    model = relayed(options.model, options.base_url, options.context_tokens)
    settings = Settings(model=model, report=ReportSettings(depth="standard"))
    names = options.question or list(QUESTIONS)
    for name in names:
        written(*QUESTIONS[name], work / name, settings)
    reports = [factbound.open_report(work / name) for name in names]
    if empty := [report for report in reports if not prose(report)]:
        raise SystemExit(f"The report in {empty[0].folder} has no sentences.")
    if options.only:
        return {"written": len(reports)}
    judge = options.judge_url and relayed(options.judge, options.judge_url)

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
        whole["against_rival"] = {
            name: _tally([row["against_rival"][name] for row in rows]) for name in DIMENSIONS
        }
    return whole | {"reports": rows}


async def _scored(
    report: FinishedReport, work: Path, settings: Settings, judge: ModelSettings | None
) -> dict:
    """Each report has its own folder, so that several can be scored by separate processes."""
    home = work / "scores" / f"{report.folder.resolve().name}-{digest(report.markdown)[:8]}"
    sentences = prose(report)
    own = sum(not c.quoted and not is_quotation(c.text, list(map(stated, c.evidence))) for c in sentences)
    ours = _essay(report)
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
        if not (home / "rival.md").exists():
            write_whole(home / "rival.md", (await _rival(report, settings, run)).encode())
        theirs = (home / "rival.md").read_text("utf-8")
        row |= {"words": len(ours.split()), "rival_words": len(theirs.split())}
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
        "against_rival": {name: each.model_dump(exclude={"reasons"}) for name, each in found.items()}
    }


async def _rival(report: FinishedReport, settings: Settings, run: Run) -> str:
    """The same model on the same documents, with plain search and read tools and no checks."""
    question, docs = QUESTIONS[report.folder.name]
    instructions = RIVAL.format(words=round(len(_essay(report).split()), -2))
    async with open_sources(settings, run, docs=docs) as corpus, ChatModel(settings.model, run) as model:
        trajectory = await Agent(model, RIVAL_TOOLS, instructions, stage="rival").run(
            EvidenceStore(corpus), question
        )
    if not trajectory.answer:
        raise SystemExit(f"The rival wrote nothing: {trajectory.error}")
    return trajectory.answer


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
    """In the rival's form: with no pictures, byline, marks, credits or record."""
    claims = [
        claim.model_copy(update={"verdict": Verdict.FRAMING}) if claim.verdict in MARKED else claim
        for claim in report.claims
    ]
    pictures = {figure.id for figure in report.figures}
    sections = [
        section.model_copy(update={"parts": [part for part in section.parts if part.ids[0] not in pictures]})
        for section in report.sections
    ]
    article = Article(report.model_copy(update={"claims": claims, "sections": sections, "figures": []}))
    telling = {*(f"## {article.label(key)}" for key in ("checks", "sources"))}
    blocks = render_markdown(article.report).split("\n\n")
    body = takewhile(lambda block: block not in telling, blocks)
    notes = (f"{article.label('report')} ·", f"{article.label('source')}: ")
    text = "\n\n".join(block for block in body if not block.startswith(notes))
    return _CITATIONS.sub("", text).replace("\\$", "$")


def _tally(standings: list[dict]) -> dict:
    counts = {name: sum(each["outcome"] == name for each in standings) for name in ("win", "tie", "loss")}
    return counts | {"score": round(fmean(each["score"] for each in standings), 2)}
