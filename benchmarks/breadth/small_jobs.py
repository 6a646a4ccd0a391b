"""`doctor`, `data`, `train` and `eval`, by the command line, on six invented pages."""

import json

from benchmarks.breadth.jobs import Case
from tests.support import lessons
from tests.support.chat_server import ChatServer
from tests.support.shelves import write

QUESTIONS = 10
# Two steps of the recipe's own model.
RECIPE = [
    *("graph.topics=['volcano']", "graph.depth=4", "questions.test_share=0.4", "sft.steps=2", "sft.batch=2"),
    *("grpo.steps=1", "grpo.questions=1", "grpo.rollouts=2", "agent.reply_tokens=16"),
]


def doctor(case: Case) -> None:
    with case.timed("doctor"):
        findings = json.loads(case.through.run("doctor", *case.through.model_options, "--json"))
    case.require(
        all(each["state"] == "ok" for each in findings if each["part"] == "model"), "no model answers"
    )


def data_and_train(case: Case) -> None:
    scratch, library = case.through.scratch, ("--library", case.through.library)
    case.through.run("index", write(scratch / "islands", lessons.island_files()), *library, "--captions-only")
    shared = ["--data", "data", *(f"--set={change}" for change in RECIPE)]
    for stage, options, made in [
        ("data graph", library, "data/graph.json"),
        ("data questions", (), "data/questions.jsonl"),
        ("data demonstrations", library, "data/demonstrations.jsonl"),
        ("train sft", ("--out", "sft"), "sft/adapter_model.safetensors"),
        ("train grpo", (*library, "--from", "sft", "--out", "grpo"), "grpo/adapter_model.safetensors"),
    ]:
        with case.timed(stage.replace(" ", "_")):
            case.through.run(*stage.split(), *shared, *options)
        case.require((scratch / made).exists() and (scratch / made).stat().st_size, f"{made} is missing")


def evaluate(case: Case) -> None:
    """10 or 100 questions. The model searches once, and answers with the first term that it is shown."""
    terms = {meaning: term for *_, term, meaning in lessons.ISLANDS}

    def reply(request) -> str:
        if len(request.messages) < 3:
            return lessons.calling("text_search", request.last)
        return lessons.answering(min(terms.values(), key=lambda term: (request.last + term).index(term)))

    rows = [
        {"question": f"{number}. Which term means: {meaning}?", "answer": term}
        for number, (meaning, term) in enumerate((list(terms.items()) * 20)[: QUESTIONS * case.scale])
    ]
    (data := case.through.scratch / "quiz.json").write_text(json.dumps(rows))
    docs = write(case.through.scratch / "quizzed", lessons.island_files())
    with ChatServer(reply, context=8192) as model, case.timed("eval_answers"):
        options = ["--model", "scripted", "--base-url", model.url, "--dialect", "tags", "--out", "eval"]
        summary = case.through.run(
            "eval", "answers", "custom", "--data", data, "--docs", docs, *options, "--json"
        )
    scores = {each["name"]: each["value"] for each in json.loads(summary)["measures"]}
    case.require(scores["exact match"] == 100, f"the scores are {scores}")
