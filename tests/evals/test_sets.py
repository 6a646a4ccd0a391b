"""Small files in each benchmark's shape."""

import base64
import json

import pytest

from factbound.core.errors import UsageError
from factbound.evals.answers import matches
from factbound.evals.reference import DIMENSIONS, load_rubrics
from factbound.evals.results import Task
from factbound.evals.rows import hub_rows
from factbound.evals.sets import DEEP_CONSULT, DEEP_RESEARCH_BENCH, QUESTION_SETS, load_tasks, with_articles

PICTURE = bytes(range(200))
ENCODED = base64.b64encode(PICTURE).decode()
STORED = {"bytes": PICTURE, "path": "absent.png"}
# Each row has the columns and types of its set's real rows. The values are made up.
ROWS = {
    "infoseek": {
        "data_id": "7",
        "image_id": "p1",
        "question": "Where?",
        "answer": ["Oslo"],
        "answer_eval": ["Oslo"],
        "data_split": "val_unseen_entity",
    },
    "browsecomp-vl": {
        "question": "Where?",
        "image_path": "browsecomp-vl/images/level1/p1.jpg",
        "answers": ["Oslo"],
        "domain": "Geography",
    },
    "generated": {"id": "7", "text": "Where?", "picture": "p1", "answers": ["Oslo"], "split": "test"},
    "custom": {"Question": "Where?", "ANSWER": "Oslo", "image": "pictures\\p1.jpg"},
}
PARQUET_ROWS = {
    "simplevqa": {"data_id": 7, "image": ENCODED, "question": "Where?", "answer": "Oslo", "language": "EN"},
    "mmsearch": {
        "sample_id": "7",
        "query": "Where?",
        "query_image": STORED,
        "area": "news",
        "gt_requery": "capital of Norway",
        "gt_answer": "Oslo",
        "alternative_gt_answers": [],
    },
    "livevqa": {
        "id": "7",
        "question": "Where?",
        "options": ["A. Bergen", "B. Oslo"],
        "Ground_Truth": "B",
        "Ground_Truth_List": ["Oslo"],
        "img_path": "news_images/p1.jpg",
        "level": 1,
    },
    "fvqa": {
        "data_id": "7",
        "images": [STORED],
        "prompt": [{"role": "user", "content": "Where?"}],
        "reward_model": {"ground_truth": "Oslo", "candidate_answers": '["Oslo"]'},
        "category": "search_required",
    },
    "packed": {
        "id": "7",
        "question": "image_id: oslo_harbour.jpg Question: Where?",
        "answer": "Oslo",
        "images": ["oslo_harbour.jpg"],
        "image_packed": json.dumps([{"filename": "oslo_harbour.jpg", "data": ENCODED}]),
    },
}
# Where the picture lies once the set's archive is unpacked, and the folder to name with --images.
UNPACKED = {
    "infoseek": ("oven/01/p1.jpg", "oven"),
    "browsecomp-vl": ("images/level1/p1.jpg", None),
    "livevqa": ("unpacked/news/news_images/p1.jpg", "unpacked"),
    "generated": ("pictures/p1.jpg", None),
    "custom": ("pictures/p1.jpg", None),
}


def lines(path, *rows):
    path.write_text("\n\n".join(map(json.dumps, rows)), "utf-8-sig")
    return path


def parquet(path, *rows):
    arrow, writer = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    writer.write_table(arrow.Table.from_pylist(rows), path)
    return path


@pytest.mark.parametrize("name", [*ROWS, *PARQUET_ROWS])
def test_a_set_of_picture_questions(name, tmp_path):
    file, images = UNPACKED.get(name, (None, None))
    if file:
        (tmp_path / file).parent.mkdir(parents=True)
        (tmp_path / file).write_bytes(PICTURE)
    if name in ROWS:
        data = lines(tmp_path / "set.jsonl", ROWS[name])
    else:
        without_picture = [PARQUET_ROWS[name] | {"query_image": None}] * (name == "mmsearch")
        data = parquet(tmp_path / "0.parquet", PARQUET_ROWS[name], *without_picture).parent
    [task] = load_tasks(QUESTION_SETS[name], data, images=images and tmp_path / images)
    assert (task.question, task.answers) == ("Where?", ("Oslo",))
    assert task.pictures == (tmp_path / file if file else PICTURE,)


def test_a_picture_that_is_missing_or_in_two_folders_is_not_guessed(tmp_path):
    for folder in "ab":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "p1.jpg").write_bytes(PICTURE)
    empty = PARQUET_ROWS["packed"] | {"image_packed": '[{"filename": "lost.jpg", "data": null}]'}
    for name, row, picture in (("infoseek", ROWS["infoseek"], "p1"), ("packed", empty, "lost.jpg")):
        [task] = load_tasks(QUESTION_SETS[name], lines(tmp_path / "set.jsonl", row), images=tmp_path)
        assert task.pictures == (tmp_path / picture,)


def test_financebench(tmp_path):
    row = {"financebench_id": "f7", "doc_name": "ACME_2020_10K", "question_type": "metrics-generated"}
    data = lines(tmp_path / "set.jsonl", row | {"question": "Capex?", "answer": "$12.00"})
    [task] = load_tasks(QUESTION_SETS["financebench"], data)
    assert (task.id, task.answers, task.group, task.document) == ("f7", ("$12.00",), "metrics-generated", "")


def test_a_list_in_mmlongbench_doc_is_one_answer(tmp_path):
    row = {"doc_id": "a.pdf", "doc_type": "Brochure", "question": "Which?", "answer": "['Oslo', 'Bergen']"}
    row |= {"evidence_pages": "[3]", "evidence_sources": "['Table']", "answer_format": "List"}
    (data := tmp_path / "samples.json").write_text(json.dumps([row]))
    [task] = load_tasks(QUESTION_SETS["mmlongbench-doc"], data)
    assert matches(task, "Oslo, Bergen") and not matches(task, "Oslo")


def test_a_prompt_in_the_shape_of_verl(tmp_path):
    prompt = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "<image>Where?"}]
    data = parquet(tmp_path / "0.parquet", PARQUET_ROWS["fvqa"] | {"prompt": prompt})
    assert load_tasks(QUESTION_SETS["fvqa"], data)[0].question == "Where?"


def test_the_hub_needs_the_extra(monkeypatch):
    monkeypatch.setattr("factbound.evals.rows.find_spec", lambda name: None)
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
