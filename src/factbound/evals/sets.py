"""The tasks of every benchmark, read from its rows by a table of columns."""

import base64
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from factbound.core.errors import UsageError
from factbound.evals.results import Task
from factbound.evals.rows import Row, cell, file_rows, filled, hub_rows, unpacked

NOT_ANSWERABLE = "Not answerable"
LONGEST_PATH = 400
_BASE64 = re.compile(r"(?:data:[^,]{0,100},)?([A-Za-z0-9+/\s]{64,}={0,2})\s*")
# What stands for the picture in a question. The packed sets give its file's name, which may tell the answer.
_PICTURE_MARK = re.compile(r"<image>|^\s*image_id:.*?Question:", re.DOTALL)


@dataclass(frozen=True)
class Columns:
    """Of several columns the first with a value is taken, but every answer is accepted."""

    question: tuple[str, ...] = ("question",)
    answers: tuple[str, ...] = ()
    pictures: tuple[str, ...] = ()
    id: tuple[str, ...] = ("id",)
    group: tuple[str, ...] = ()
    article: tuple[str, ...] = ()
    reference: tuple[str, ...] = ()
    document: tuple[str, ...] = ()  # the name of the one file that a question is asked of
    lists_are_answers: bool = False  # a list is one answer, not several that are each accepted
    has_unanswerable: bool = False  # some answers are NOT_ANSWERABLE
    hub: str | None = None
    file_a_split: bool = False  # its Parquet files are sets of their own, which cannot be loaded together
    configuration: str | None = None
    only_with_pictures: bool = False
    file: str = ""  # its name, where the user names a folder
    picture_folder: str = ""  # beside that file
    split: str | None = None  # the rows to take, by their own column `split`


QUESTION_SETS = {
    "simplevqa": Columns(
        answers=("answer",), pictures=("image",), id=("data_id",), group=("language",), hub="m-a-p/SimpleVQA"
    ),
    "mmsearch": Columns(
        ("query",),
        ("gt_answer", "alternative_gt_answers"),
        ("query_image",),
        ("sample_id",),
        ("area",),
        hub="CaraJ/MMSearch",
        configuration="end2end",
        only_with_pictures=True,
    ),
    # Its Ground_Truth is the letter of an option, and the options are not shown.
    "livevqa": Columns(
        answers=("Ground_Truth_List",),
        pictures=("img_path",),
        group=("level",),
        hub="ONE-Lab/LiveVQA-new",
        file_a_split=True,
    ),
    "fvqa": Columns(
        ("prompt",),
        ("reward_model.ground_truth", "reward_model.candidate_answers"),
        ("images",),
        ("data_id",),
        ("category",),
        hub="lmms-lab/FVQA",
    ),
    "infoseek": Columns(
        answers=("answer", "answer_eval"), pictures=("image_id",), id=("data_id",), group=("data_split",)
    ),
    "browsecomp-vl": Columns(answers=("answers",), pictures=("image_path",), group=("domain",)),
    "packed": Columns(
        answers=("answer",),
        pictures=("image_packed", "images"),
        hub="Osilly/Vision-DeepResearch-Eval",
        file_a_split=True,
    ),
    "financebench": Columns(answers=("answer",), id=("financebench_id",), group=("question_type", "kind")),
    "mmlongbench-doc": Columns(
        answers=("answer",),
        group=("doc_type", "type"),
        document=("doc_id", "file"),
        lists_are_answers=True,
        has_unanswerable=True,
    ),
    "generated": Columns(
        ("text",),
        ("answers",),
        ("picture",),
        group=("scope",),
        file="questions.jsonl",
        picture_folder="pictures",
        split="test",
    ),
    "custom": Columns(answers=("answer", "answers"), pictures=("image", "images"), group=("group",)),
}
DEEP_RESEARCH_BENCH = Columns(("prompt",), group=("language",), article=("article",))
DEEP_CONSULT = Columns(
    ("query", "question", "prompt"), article=("candidate_answer", "article"), reference=("baseline_answer",)
)


def load_tasks(
    columns: Columns,
    data: Path | None,
    *,
    images: Path | None = None,
    split: str | None = None,
    limit: int | None = None,
) -> list[Task]:
    if data:
        data = data / columns.file if columns.file and data.is_dir() else data
        rows = file_rows(data, columns.question)
    elif columns.hub:
        rows = hub_rows(columns.hub, columns.configuration, split, file_a_split=columns.file_a_split)
    else:
        raise UsageError("This set is not read from the hub. Name its file: --data FILE.")
    beside = Path() if not data else data if data.is_dir() else data.parent
    loader = _Loader(
        columns, str(data or columns.hub), images or beside / columns.picture_folder, deep=bool(images)
    )
    wanted = (split or columns.split) if data else None
    tasks = list(islice(loader.tasks(rows, wanted), limit))
    if not tasks:
        raise UsageError(f"{loader.name} has no questions{f' in the split {wanted}' if wanted else ''}.")
    return tasks


def with_articles(tasks: Sequence[Task], path: Path, *, as_reference: bool) -> list[Task]:
    """Adds a file's reports, by question or else by id. An article may be missing, but no reference."""
    by_question, by_id = {}, {}
    for row in file_rows(path, DEEP_CONSULT.question):
        text = cell(row, "article", "baseline_answer" if as_reference else "candidate_answer")
        by_question[plain(cell(row, *DEEP_CONSULT.question))] = text
        by_id[plain(cell(row, "id"))] = plain(cell(row, *DEEP_CONSULT.question)), text
    asked = {plain(task.question) for task in tasks}
    # A row that answers another of the questions is not this one's, whatever its id.
    spare = {name: text for name, (question, text) in by_id.items() if question not in asked}
    found = [(task, str(by_question.get(plain(task.question)) or spare.get(task.id) or "")) for task in tasks]
    missing = [task.id for task, text in found if not text]
    if len(missing) == len(found) or (missing and as_reference):
        raise UsageError(f"{path} has no report for task {missing[0]} ({len(missing)} lack one).")
    return [
        replace(task, reference=text) if as_reference else replace(task, article=text) for task, text in found
    ]


@dataclass
class _Loader:
    columns: Columns
    name: str
    images: Path
    deep: bool  # whether pictures are looked for in the subfolders too

    def tasks(self, rows: Iterable[Row], split: str | None) -> Iterator[Task]:
        seen: Counter[str] = Counter()
        for number, row in enumerate(rows, 1):
            if split and str(cell(row, "split") or split).casefold() != split.casefold():
                continue
            task = self._task(row, number)
            if task.pictures or not self.columns.only_with_pictures:
                seen[task.id] += 1
                # Files that were joined together repeat their ids.
                yield task if seen[task.id] == 1 else replace(task, id=f"{task.id} (row {number})")

    def _task(self, row: Row, number: int) -> Task:
        columns = self.columns
        question = _PICTURE_MARK.sub("", " ".join(_texts(cell(row, *columns.question)))).strip()
        given = [each for name in columns.answers for each in _listed(cell(row, name))]
        try:
            ranges = [tuple(map(float, each["range"])) for each in given if _is_range(each)]
        except (TypeError, ValueError):
            raise UsageError(f"Row {number} of {self.name} has a range that is not two numbers.") from None
        texts = _texts(given)
        answers = (", ".join(texts),) if columns.lists_are_answers and texts else tuple(dict.fromkeys(texts))
        for found, names in ((question, columns.question), (answers or ranges, columns.answers)):
            if names and not found:
                has = ", ".join(str(name) for name, value in row.items() if filled(value))
                raise UsageError(
                    f"Row {number} of {self.name} has no {' or '.join(names)}. It has: {has or 'nothing'}."
                )
        # An empty cell is a report that was not written, and fails.
        written = any(cell(dict.fromkeys(row, True), name) for name in columns.article)
        return Task(
            plain(cell(row, *columns.id)) or str(number),
            question,
            tuple(self._picture(each) for each in _listed(cell(row, *columns.pictures)) if each),
            answers,
            tuple((min(ends), max(ends)) for ends in ranges),
            plain(cell(row, *columns.group)),
            str(cell(row, *columns.article) or "") if written else None,
            str(cell(row, *columns.reference) or ""),
            str(cell(row, *columns.document) or ""),
        )

    def _picture(self, given: Any) -> bytes | Path:
        """Bytes, base64, a path or a file's stem. A file is read only when its task is run."""
        if isinstance(given, Mapping):
            given = cell(given, "bytes", "data", "path", "filename")
        if isinstance(given, bytes):
            return given
        name = str(given).strip()
        if encoded := _BASE64.fullmatch(name):
            letters = "".join(encoded[1].split()).rstrip("=")
            if len(letters) % 4 != 1:
                return base64.b64decode(f"{letters}==")
        parts = [part for part in re.split(r"[/\\]", name[-LONGEST_PATH:]) if part not in ("", ".", "..")]
        # The path is often from the authors' own folder, of which the user has the lower part.
        tails = [self.images.joinpath(*parts[start:]) for start in range(len(parts))]
        if found := next((path for path in tails if path.is_file()), None):
            return found
        # An archive may have been unpacked into folders of its own.
        named = self._by_stem.get(name) or [
            path for path in self._by_stem.get(Path(*parts).stem, ()) if [*path.parts[-len(parts) :]] == parts
        ]
        return named[-1] if len({path.parent for path in named}) == 1 else self.images.joinpath(*parts)

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        files = defaultdict(list)
        for path in sorted(self.images.glob("**/*.*" if self.deep else "*.*")):
            files[path.stem].append(path)
        return files


def _is_range(value: Any) -> bool:
    return isinstance(value, Mapping) and bool(value.get("range"))


def _listed(value: Any) -> list[Any]:
    value = unpacked(value)
    return [] if value is None else list(value) if isinstance(value, list) else [value]


def _texts(value: Any) -> list[str]:
    """The text of a cell that may be a list, chat messages or verl's record of answers."""
    value = unpacked(value)
    if isinstance(value, list):
        return [text for each in value for text in _texts(each)]
    if isinstance(value, Mapping):
        inner = cell(value, "content", "text", "target", "wikidata")
        return [] if value.get("role") == "system" else _texts(inner)
    text = "" if value is None else str(value).encode(errors="replace").decode().strip()
    return [text] if text else []


def plain(value: object) -> str:
    """A question, an id or a group, alike in every file that has it. Spreadsheets save the id 7 as 7.0."""
    text = unicodedata.normalize("NFC", " ".join(" ".join(_texts(value)).split()))
    return re.sub(r"^(\d+)\.0$", r"\1", text)
