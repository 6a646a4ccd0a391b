"""The rows of a data set, from a file or the hub, and their cells however they were saved."""

import csv
import io
import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from factbound.core.errors import MissingExtraError, OutageError, UnreadableError, UsageError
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
