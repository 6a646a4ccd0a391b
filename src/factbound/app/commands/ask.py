"""Answer a short question, also about pictures, with checked citations."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from factbound.app.options import DONE, INCOMPLETE, add_research_options, settings_from, sources_from
from factbound.app.terminal import printable, terminal_progress

if TYPE_CHECKING:
    from factbound.agent.answers import Answer


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("question", nargs="+", metavar="QUESTION")
    parser.add_argument(
        "--image", type=Path, action="append", default=[], metavar="FILE", help="a picture that it is about"
    )
    parser.add_argument("--run", type=Path, metavar="RUN", help="answer from a finished run's sources")
    parser.add_argument("--stored-only", action="store_true", help="with --run, not its folders too")
    parser.add_argument("--json", action="store_true", help="print the answer and its evidence as JSON")
    parser.add_argument("--dialect", choices=("native", "tags", "json"), help="how the model calls tools")
    parser.add_argument(
        "--summarise", action="store_true", default=None, help="have each source checked and summarised first"
    )
    add_research_options(parser)


def run(arguments: Namespace) -> int:
    agent = {"dialect": arguments.dialect, "summarise": arguments.summarise}
    settings = settings_from(arguments, agent=agent)
    with terminal_progress() as listener:
        from factbound.api.asking import ask

        answer = ask(
            " ".join(arguments.question),
            images=arguments.image,
            run=arguments.run,
            stored_only=arguments.stored_only,
            settings=settings,
            listener=listener,
            **sources_from(arguments),
        )
    if arguments.json:
        print(answer.model_dump_json(indent=2))
    else:
        print("\n\n".join("\n".join(map(printable, lines)) for lines in _paragraphs(answer) if lines))
    return DONE if answer.status == "complete" else INCOMPLETE


def _paragraphs(answer: "Answer") -> Iterator[list[str]]:
    locations = {source.id: source.location for source in answer.sources}
    cited = list(
        dict.fromkeys(one for claim in answer.claims for one in (*claim.evidence, *claim.disputed_by))
    )
    sentences = []
    for claim in answer.claims:
        marks = "".join(f"[{cited.index(one) + 1}]" for one in claim.evidence)
        disputes = "".join(f"[{cited.index(one) + 1}]" for one in claim.disputed_by)
        if claim.verdict == "unchecked":  # a bare mark would read as support
            doubts = filter(None, (claim.reason.rstrip("."), marks and f"compare {marks}"))
            marks = f"(unchecked: {'; '.join(doubts)})"
        sentences += [
            _emphasised(claim.text, claim.emphasis),
            marks,
            disputes and f"(disputed by {disputes})",
        ]
    yield [" ".join(filter(None, sentences))] if sentences else []
    yield answer.notes
    yield [
        f"[{number}] {_place(locations[one.source], one.page)}: "
        + ", ".join(filter(None, (one.row_group, one.row_label, one.column_label, f"“{one.quote}”")))
        + (f" = {one.value.text}" if one.value and one.value.scale != 1 else "")
        for number, one in enumerate(cited, 1)
    ]
    yield [f"Removed: {claim.text} ({claim.reason})" for claim in answer.removed]
    for picture in answer.pictures:
        yield [f"Picture {picture.image or ''} in {_place(picture.location, picture.page)}", picture.text]
    for passage in answer.passages:
        yield [
            ": ".join(filter(None, (_place(passage.location, passage.page), passage.context))),
            *passage.text.splitlines(),
        ]
    yield [f"Searched: {'; '.join(answer.searched)}"] if answer.status == "no_evidence" else []
    yield [f"Not read: {unread.location} ({unread.cause})" for unread in answer.unread[:5]]
    yield [f"--json lists all {len(answer.unread)} that were not read."] if answer.unread[5:] else []


def _emphasised(text: str, words: str) -> str:
    return f"**{words}**".join(text.rsplit(words, 1)) if words else text


def _place(location: str, page: int | None) -> str:
    return f"{location}, page {page}" if page else location
