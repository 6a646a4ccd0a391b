"""The tasks of every benchmark, from a file or the hub, read by a table of columns."""

import base64
import csv
import io
import json
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import Any

from factbound.core.errors import MissingExtraError, OutageError, UnreadableError, UsageError
from factbound.evals.results import Task
from factbound.reading.characters import decode

Row = Mapping[str, Any]
SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".parquet")
HEADER_WITHIN = 10  # lines
LONGEST_CELL = 2**31 - 1
_QUOTED = "'[^']*'|\"[^\"]*\""
_PRINTED_LIST = re.compile(rf"\s*\[(?:(?:{_QUOTED})[,\s]*)+\]\s*")


def file_rows(path: Path, expected: Sequence[str]) -> Iterator[Row]:
    """A folder stands for its files. A CSV's header is the first line that has an `expected` column."""
    if path.is_dir():
        if not (files := sorted(file for file in path.iterdir() if file.suffix.lower() in SUFFIXES)):
            raise UsageError(f"{path} holds no JSON Lines, JSON, CSV or Parquet file.")
        for file in files:
            yield from file_rows(file, expected)
        return
    if not path.exists():
        raise UsageError(f"There is no file {path}.")
    try:
        match path.suffix.lower():
            case ".parquet":
                yield from _parquet(path)
            case ".csv" | ".tsv":
                yield from _delimited(decode(path.read_bytes()), expected)
            case ".xlsx" | ".xls" | ".ods":
                raise ValueError("it is a workbook. Save the sheet as CSV.")
            case _:
                yield from _json(path)
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text.") from None
    except (ValueError, RecursionError, csv.Error, UnreadableError) as error:
        raise UsageError(f"Cannot read {path}: {error}") from None


def hub_rows(
    name: str, configuration: str | None, split: str | None, *, file_a_split: bool = False
) -> Iterator[Row]:
    if not find_spec("datasets"):
        raise MissingExtraError("Reading a data set from the hub", "eval")
    from datasets import load_dataset
    from datasets.exceptions import DatasetsError
    from huggingface_hub import list_repo_files

    try:
        files = None
        if file_a_split:
            listed = list_repo_files(name, repo_type="dataset")
            sets = {Path(file).stem: file for file in listed if file.endswith(".parquet")}
            if split not in sets:
                raise UsageError(f"{name} holds several sets. Choose with --split: {', '.join(sets)}.")
            files, split = sets[split], None
        splits = load_dataset(name, configuration, data_files=files)
    except UsageError:
        raise
    except (OSError, ValueError, RuntimeError, DatasetsError) as error:
        cause = str(error).partition("\n")[0]
        raise OutageError(f"Cannot load {name} from the hub ({cause}). Name a local copy: --data.") from error
    wanted = split or (next(iter(splits)) if len(splits) == 1 else "test")
    if wanted not in splits:
        raise UsageError(f"{name} has no split {wanted}. Choose with --split: {', '.join(splits)}.")
    # Through Arrow, so that pictures stay the bytes that they are.
    for batch in splits[wanted].data.to_batches(64):
        yield from batch.to_pylist()


def cell(row: Row, *names: str) -> Any:
    """The first of these columns that has a value, in any letter case. A dot leads into a nested one."""
    for name in names:
        value: Any = row
        for part in map(_folded, name.split(".")):
            inner = unpacked(value)
            entries = inner.items() if isinstance(inner, Mapping) else ()
            value = next((each for key, each in entries if _folded(key) == part), None)
        if filled(value):
            return value
    return None


def filled(value: Any) -> bool:
    if isinstance(value, float):
        return not math.isnan(value)  # pandas writes an empty cell so
    return (value.strip() if isinstance(value, str) else value) not in (None, "", [])


def unpacked(value: Any) -> Any:
    """A list or record that was saved as text, as in a CSV: in JSON, or as Python or NumPy prints it."""
    if not isinstance(value, str):
        return value
    with suppress(ValueError):
        if _PRINTED_LIST.fullmatch(value) and "\\" not in value:
            return [text[1:-1] for text in re.findall(_QUOTED, value)]
        if value.lstrip().startswith(('["', "[{", '{"', "[]")):
            return json.loads(value)
    return value


def _folded(name: object) -> str:
    return re.sub(r"[\s_-]+", "", str(name)).casefold()


def _json(path: Path) -> Iterator[Row]:
    with path.open(encoding="utf-8-sig") as file:
        whole = file.read(100).lstrip().startswith("[")
        file.seek(0)
        for number, line in enumerate(json.load(file) if whole else file, 1):
            if not whole and not line.strip():
                continue
            try:
                row = line if whole else json.loads(line)
            except ValueError:
                row = None
            if not isinstance(row, dict):
                raise ValueError(f"row {number} is not a JSON object.")
            yield row


def _delimited(text: str, expected: Sequence[str]) -> Iterator[Row]:
    csv.field_size_limit(LONGEST_CELL)  # a cell may hold a whole report
    wanted = set(map(_folded, expected))
    for separator in ",;\t":
        lines = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
        for _, header in zip(range(HEADER_WITHIN), lines, strict=False):
            if wanted.intersection(map(_folded, header)):
                for cells in lines:
                    # Nobody quotes the commas of a file that has one column.
                    cells = [separator.join(cells)] if len(header) == 1 else cells
                    if any(map(str.strip, cells[len(header) :])):
                        raise ValueError(f"line {lines.line_num} has more cells than the header.")
                    if any(map(str.strip, cells)):
                        yield dict(zip(header, cells, strict=False))
                return
    raise ValueError(f"it has no column named {' or '.join(expected)}.")


def _parquet(path: Path) -> Iterator[Row]:
    if not find_spec("pyarrow"):
        raise MissingExtraError("Reading Parquet", "eval")
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file:
        for batch in file.iter_batches(64):
            yield from batch.to_pylist()


LONGEST_PATH = 400
_BASE64 = re.compile(r"(?:data:[^,]{0,100},)?([A-Za-z0-9+/\s]{64,}={0,2})\s*")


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
    hub: str | None = None
    file_a_split: bool = False  # its files are sets of their own, with columns that differ
    configuration: str | None = None
    only_with_pictures: bool = False
    file: str = ""  # its name, where the user names a folder
    picture_folder: str = ""  # beside that file
    split: str | None = None  # the rows to take, by their own column `split`


QUESTION_SETS = {
    "simplevqa": Columns(answers=("answer",), pictures=("image",), id=("data_id",), hub="m-a-p/SimpleVQA"),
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
    "livevqa": Columns(answers=("Ground_Truth_List",), pictures=("img_path",), hub="ONE-Lab/LiveVQA-new"),
    "fvqa": Columns(
        ("prompt",),
        ("reward_model.ground_truth", "reward_model.candidate_answers"),
        ("images",),
        ("data_id",),
        hub="lmms-lab/FVQA",
    ),
    "infoseek": Columns(answers=("answer", "answer_eval"), pictures=("image_id",), id=("data_id",)),
    "browsecomp-vl": Columns(answers=("answers",), pictures=("image_path",), group=("domain",)),
    "packed": Columns(
        answers=("answer",),
        pictures=("image_packed", "images"),
        hub="Osilly/Vision-DeepResearch-Eval",
        file_a_split=True,
    ),
    "financebench": Columns(answers=("answer",), id=("financebench_id",), group=("question_type", "kind")),
    "mmlongbench-doc": Columns(answers=("answer",), group=("doc_type", "type"), document=("doc_id", "file")),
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
    loader = _Loader(columns, str(data or columns.hub), images or beside / columns.picture_folder)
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
    _by_stem: dict[str, Path] | None = None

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
        question = " ".join(_texts(cell(row, *columns.question))).replace("<image>", "").strip()
        given = [each for name in columns.answers for each in _listed(cell(row, name))]
        try:
            ranges = [tuple(map(float, each["range"])) for each in given if _is_range(each)]
        except (TypeError, ValueError):
            raise UsageError(f"Row {number} of {self.name} has a range that is not two numbers.") from None
        answers = tuple(dict.fromkeys(_texts(given)))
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
            given = cell(given, "bytes", "data", "path")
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
        if self._by_stem is None:
            self._by_stem = {path.stem: path for path in sorted(self.images.glob("*.*"))}
        return self._by_stem.get(name) or self.images.joinpath(*parts)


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
