"""The folder that the stages of `factbound data` fill and `factbound train` reads."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel, ValidationError

from factbound.agent.trajectory import Trajectory
from factbound.core.documents import Document
from factbound.core.errors import UsageError
from factbound.reading import load_document
from factbound.runtime import run_folder
from factbound.runtime.configuration import first_mistake
from factbound.training.hypergraph import Hypergraph
from factbound.training.questions.question import Question, QuestionSummary, Split

Row = TypeVar("Row", bound=BaseModel)
Examples = Literal["demonstrations", "trajectories"]


class Solution(BaseModel):
    """A well-formed trajectory that ends in a right answer."""

    question: str  # its id
    made_by: Literal["script", "teacher", "tree"]
    trajectory: Trajectory


class DataFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser().absolute()
        self.library = self.path / "library"  # of the pages that a graph took from the web
        self.document = cache(self._document)

    def journal(self, stage: str) -> Path:
        return self.path / "journals" / stage

    def picture_path(self, node: str) -> Path:
        if not node.isalnum():
            raise UsageError(f"{node!r} is not the id of a picture.")
        return self.path / "pictures" / f"{node}.jpg"

    def pictures_of(self, question: Question) -> list[bytes]:
        return [self.picture_path(question.picture).read_bytes()] if question.picture else []

    def graph(self) -> Hypergraph:
        return run_folder.load(self._made("graph.json", "graph"), Hypergraph)

    def summary(self) -> QuestionSummary:
        return run_folder.load(self._made("questions-summary.json", "questions"), QuestionSummary)

    def questions(self, split: Split) -> list[Question]:
        rows = _rows(self._made("questions.jsonl", "questions"), Question)
        return [question for question in rows if question.split == split]

    def solutions(self, name: Examples) -> list[Solution]:
        """Only of today's training questions: an earlier split may have had others."""
        if not (path := self.path / f"{name}.jsonl").exists():
            return []
        known, hidden = (
            {question.id for question in self.questions("train")},
            set(self.summary().test_sources),
        )
        return [
            solution
            for solution in _rows(path, Solution)
            if solution.question in known
            and hidden.isdisjoint(passage.source.id for passage in solution.trajectory.passages)
        ]

    def write(self, name: str, content: BaseModel | str) -> Path:
        text = content if isinstance(content, str) else content.model_dump_json(indent=1)
        run_folder.write_whole(self.path / name, text.encode())
        return self.path / name

    def write_rows(self, name: str, rows: Iterable[BaseModel]) -> Path:
        return self.write(f"{name}.jsonl", "".join(f"{row.model_dump_json()}\n" for row in rows))

    def _document(self, source: str) -> Document:
        return load_document(self.path, source)

    def _made(self, name: str, command: str) -> Path:
        if not (self.path / name).exists():
            raise UsageError(f"{self.path} has no {name}. Make it with: factbound data {command}")
        return self.path / name


def _rows(path: Path, kind: type[Row]) -> list[Row]:
    rows = []
    for number, line in enumerate(path.read_bytes().removeprefix(b"\xef\xbb\xbf").splitlines(), 1):
        try:
            rows += [kind.model_validate_json(line)] if line.strip() else []
        except ValidationError as error:
            raise UsageError(f"Cannot read line {number} of {path}: {first_mistake(error)}.") from None
    return rows
