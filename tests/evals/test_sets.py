"""Small files in each benchmark's documented shape."""

import base64
import json

import pytest

from factbound.core.errors import UsageError
from factbound.evals.answers import matches
from factbound.evals.reference import DIMENSIONS, load_rubrics
from factbound.evals.results import Task
from factbound.evals.sets import (
    DEEP_CONSULT,
    DEEP_RESEARCH_BENCH,
    QUESTION_SETS,
    hub_rows,
    load_tasks,
    with_articles,
)

PICTURE = bytes(range(200))
ENCODED = base64.b64encode(PICTURE).decode()
STORED = {"bytes": PICTURE, "path": "absent.png"}
ROWS = {
    "simplevqa": {"data_id": 7, "image": ENCODED, "question": "Where?", "answer": "Oslo"},
    "livevqa": {
        "id": 7,
        "question": "Where?",
        "options": ["A. Bergen", "B. Oslo"],
        "Ground_Truth": "B",
        "Ground_Truth_List": ["Oslo"],
        "img_path": "/their/home/pictures/p1.jpg",
    },
    "infoseek": {
        "data_id": "7",
        "image_id": "p1",
        "question": "Where?",
        "answer": ["Oslo"],
        "answer_eval": ["Oslo"],
    },
    "browsecomp-vl": {"question": "Where?", "image_path": "set/pictures/p1.jpg", "answers": ["Oslo"]},
    "generated": {"id": "7", "text": "Where?", "picture": "p1", "answers": ["Oslo"], "split": "test"},
    "custom": {"Question": "Where?", "ANSWER": "Oslo", "image": "pictures\\p1.jpg"},
}
PARQUET_ROWS = {
    "mmsearch": {"query": "Where?", "query_image": STORED, "gt_answer": "Oslo", "alternative_gt_answers": []},
    "fvqa": {
        "data_id": "7",
        "images": [STORED],
        "prompt": [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "<image>Where?"}],
        "reward_model": {"ground_truth": "Oslo", "candidate_answers": '["Oslo"]'},
    },
    "packed": {
        "id": 7,
        "question": "Where?",
        "answer": "Oslo",
        "images": ["a.jpg"],
        "image_packed": f'["{ENCODED}"]',
    },
}


def lines(path, *rows):
    path.write_text("\n\n".join(map(json.dumps, rows)), "utf-8-sig")
    return path


@pytest.mark.parametrize("name", ROWS)
def test_json_lines(name, tmp_path):
    (picture := tmp_path / "pictures" / "p1.jpg").parent.mkdir()
    picture.write_bytes(PICTURE)
    images = picture.parent if name == "infoseek" else None
    [task] = load_tasks(QUESTION_SETS[name], lines(tmp_path / "set.jsonl", ROWS[name]), images=images)
    assert (task.question, task.answers) == ("Where?", ("Oslo",))
    assert task.pictures == (PICTURE if name == "simplevqa" else picture,)


@pytest.mark.parametrize("name", PARQUET_ROWS)
def test_parquet(name, tmp_path):
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    without_picture = [PARQUET_ROWS[name] | {"query_image": None}] * (name == "mmsearch")
    parquet.write_table(
        arrow.Table.from_pylist([PARQUET_ROWS[name], *without_picture]), tmp_path / "0.parquet"
    )
    [task] = load_tasks(QUESTION_SETS[name], tmp_path)
    assert (task.question, task.answers, task.pictures) == ("Where?", ("Oslo",), (PICTURE,))


def test_the_hub_needs_the_extra(monkeypatch):
    monkeypatch.setattr("factbound.evals.sets.find_spec", lambda name: None)
    with pytest.raises(Exception, match="needs the eval extra"):
        next(hub_rows("a/set", None, None))


def test_ranges_zero_and_repeated_ids(tmp_path):
    ranged = {
        "data_id": "a",
        "question": "?",
        "answer": 0,
        "answer_eval": [{"wikidata": 0.5, "range": [0, 1]}],
    }
    first, second = load_tasks(QUESTION_SETS["infoseek"], lines(tmp_path / "set.jsonl", ranged, ranged))
    assert (first.answers, first.ranges) == (("0", "0.5"), ((0, 1),))
    assert first.key != second.key


def test_generated_questions_are_the_held_out_ones(tmp_path):
    rows = ({"id": split, "text": "?", "answers": ["a"], "split": split} for split in ("train", "test"))
    lines(tmp_path / "questions.jsonl", *rows)
    assert [task.id for task in load_tasks(QUESTION_SETS["generated"], tmp_path)] == ["test"]
    assert [task.id for task in load_tasks(QUESTION_SETS["generated"], tmp_path, split="train")] == ["train"]


@pytest.mark.parametrize("separator", ",;\t")
def test_a_csv_as_a_spreadsheet_saves_it(separator, tmp_path):
    text = (
        'My answers\r\n\r\nQuestion|Baseline Answer|candidate_answer\r\n||\r\nWhy?|"a,;\nb"|' + "c" * 200_000
    )
    (path := tmp_path / "set.csv").write_text(text.replace("|", separator), "utf-8-sig")
    [task] = load_tasks(DEEP_CONSULT, path)
    assert (task.question, task.reference, len(task.article)) == ("Why?", "a,;\nb", 200_000)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.jsonl", '{"question": "?", "answer": "a"}\n{broken', "row 2 is not a JSON object"),
        ("a.jsonl", '{"question": "?", "reply": "a"}', "no answer or answers. It has: question, reply"),
        ("a.jsonl", "", "has no questions"),
        ("a.csv", "id,question,answer\n1, ,a", r"no question. It has: id, answer\."),
        ("a.xlsx", "PK", "Save the sheet as CSV"),
        ("a.csv", "text,answer\n1,2", "no column named question"),
        ("a.csv", "question,answer\nOne, or two?,2", "line 2 has more cells"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(name, content, cause, tmp_path):
    (tmp_path / name).write_text(content)
    with pytest.raises(UsageError, match=cause):
        load_tasks(QUESTION_SETS["custom"], tmp_path / name)


def test_references_go_by_question_before_id_and_none_may_be_missing(tmp_path):
    queries = lines(tmp_path / "q.jsonl", {"id": 1, "prompt": "A?"}, {"id": 2, "prompt": "B?"})
    tasks = load_tasks(DEEP_RESEARCH_BENCH, queries)
    one, two = {"id": 1, "prompt": "B?", "article": "b"}, {"id": 2, "prompt": " A?", "article": "a"}
    found = with_articles(tasks, lines(tmp_path / "r.jsonl", one, two), as_reference=True)
    assert [task.reference for task in found] == ["a", "b"]
    with pytest.raises(UsageError, match="no report for task 1"):
        with_articles(tasks, lines(tmp_path / "r.jsonl", one), as_reference=True)


@pytest.mark.parametrize(
    "saved", ["['Oslo', \"Ola's town\"]", "['Oslo' \"Ola's town\"]", '["Oslo", "Ola\'s town"]']
)
def test_a_list_of_answers_as_pandas_saves_it(saved, tmp_path):
    row = {"question": "Where?", "answers": saved, "image": float("nan")}
    [task] = load_tasks(QUESTION_SETS["custom"], lines(tmp_path / "set.jsonl", row))
    assert (task.answers, task.pictures) == (("Oslo", "Ola's town"), ())


@pytest.mark.parametrize(
    ("given", "saved", "right"),
    [("1987", "1987.0", True), ("12.0", "12", True), ("3.1", "3.10", False), ("1", "1.05", False)],
)
def test_a_whole_number_that_was_saved_with_a_point(given, saved, right):
    assert matches(Task("1", "?", answers=(saved,)), given) is right


def test_files_match_though_one_decomposed_its_accents_and_one_gave_its_ids_a_point(tmp_path):
    tasks = load_tasks(DEEP_RESEARCH_BENCH, lines(tmp_path / "q.jsonl", {"id": 1, "prompt": "Caf\xe9?"}))
    (references := tmp_path / "r.csv").write_text('question, baseline_answer\nCafe\u0301?, "a, b"', "utf-8")
    assert with_articles(tasks, references, as_reference=True)[0].reference == "a, b"
    criteria = dict.fromkeys(DIMENSIONS, ({"criterion": "Good", "weight": 1},))
    rubric = {"id": 1.0, "dimension_weight": dict.fromkeys(DIMENSIONS, 0.25), "criterions": criteria}
    assert list(load_rubrics(lines(tmp_path / "c.jsonl", rubric), tasks)) == ["1"]
    rubric["dimension_weight"]["insight"] = float("nan")
    with pytest.raises(UsageError, match=r"task 1 of .*dimension_weight\.insight"):
        load_rubrics(lines(tmp_path / "c.jsonl", rubric), tasks)


def test_the_packed_sets_are_loaded_one_at_a_time(tmp_path, monkeypatch):
    datasets = pytest.importorskip("datasets")
    datasets.Dataset.from_list([PARQUET_ROWS["packed"]]).to_parquet(file := str(tmp_path / "fvqa.parquet"))
    load = datasets.load_dataset
    monkeypatch.setattr(
        "huggingface_hub.list_repo_files", lambda *_, **__: [file, "data/vdr.parquet", "README.md"]
    )
    monkeypatch.setattr(
        datasets,
        "load_dataset",
        lambda *_, data_files: load("parquet", data_files=data_files, cache_dir=tmp_path),
    )
    with pytest.raises(UsageError, match=r"--split: fvqa, vdr\."):
        load_tasks(QUESTION_SETS["packed"], None)
    assert [task.answers for task in load_tasks(QUESTION_SETS["packed"], None, split="fvqa")] == [("Oslo",)]
