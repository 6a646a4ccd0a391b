"""The collections, as records with queries and judgements."""

import json
import math
import random
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from benchmarks import DATA, _debian

DEBIAN_PACKAGES = ("linux-doc-6.1", "python3.11-doc", "python-sklearn-doc", "gimp-help-en")
PARAGRAPHS, HELD_OUT = 100_000, 4_000
MIN_WORDS, MAX_WORDS, QUERY_WORDS = 6, 300, 14
XQUAD_LANGUAGES = ("en", "de", "vi", "ar", "zh")


class Judged(NamedTuple):
    records: dict[str, str]
    queries: list[str]
    relevant: list[set[str]]

    def ndcg(self, rankings: Sequence[Sequence[str]]) -> float:
        """At 10, with binary gains."""
        gains = [1 / math.log2(place + 2) for place in range(10)]
        scores = (
            sum(gain for gain, name in zip(gains, ranking, strict=False) if name in wanted)
            / sum(gains[: len(wanted)])
            for ranking, wanted in zip(rankings, self.relevant, strict=True)
        )
        return round(fmean(scores), 4)

    def success(self, rankings: Sequence[Sequence[str]], k: int) -> float:
        pairs = zip(rankings, self.relevant, strict=True)
        return round(fmean(not wanted.isdisjoint(ranking[:k]) for ranking, wanted in pairs), 4)


def write_records(path: Path, records: Iterable[tuple[str, str]]) -> Path:
    lines = (json.dumps({"id": name, "contents": contents}) + "\n" for name, contents in records)
    path.write_text("".join(lines), "utf-8")
    return path


def cranfield() -> Judged:
    folder = DATA / "retrieval" / "cranfield"

    def fields(file: str, tag: str) -> list[str]:
        texts = re.findall(f"<{tag}>(.*?)</{tag}>", (folder / file).read_text("utf-8"), re.DOTALL)
        return [" ".join(text.split()) for text in texts]

    records = dict(
        zip(fields("cran.all.1400.xml", "docno"), fields("cran.all.1400.xml", "text"), strict=True)
    )
    queries, relevant = fields("cran.qry.xml", "title"), defaultdict(set)
    for line in (folder / "cranqrel.trec.txt").read_text("utf-8").splitlines():
        query, _, document, grade = line.split()
        if int(grade) > 0:
            relevant[int(query)].add(document)
    return Judged(records, queries, [relevant[place] for place in range(1, len(queries) + 1)])


def xquad(language: str) -> Judged:
    articles = json.loads((DATA / "retrieval" / "xquad" / f"xquad.{language}.json").read_text("utf-8"))[
        "data"
    ]
    paragraphs = dict(enumerate(paragraph for article in articles for paragraph in article["paragraphs"]))
    asked = [
        (row["question"], {str(number)})
        for number, paragraph in paragraphs.items()
        for row in paragraph["qas"]
    ]
    records = {str(number): paragraph["context"] for number, paragraph in paragraphs.items()}
    return Judged(records, [query for query, _ in asked], [wanted for _, wanted in asked])


def astronomy_exercises() -> Judged:
    """The book's exercises, which its pages leave out. Every page of an exercise's chapter is relevant."""
    chapters = defaultdict(set)
    for page in _rows("documents.jsonl"):
        chapters[page["chapter"]].add(page["doc"])
    exercises = [
        row for row in _rows("exercises.jsonl") if row["chapter"] and 5 <= len(row["question"].split()) <= 40
    ]
    return Judged({}, [row["question"] for row in exercises], [chapters[row["chapter"]] for row in exercises])


def _rows(name: str) -> list[Mapping[str, str]]:
    return list(map(json.loads, (DATA / "astronomy" / "truth" / name).read_text("utf-8").splitlines()))


def debian(work: Path, unpacked: Path | None) -> Judged:
    """Distinct paragraphs in a seeded order. The queries are the openings of others, which are left out."""
    kept = work / "debian-paragraphs.json"
    if not kept.exists():
        folder = unpacked or _debian.unpacked(DEBIAN_PACKAGES, work / "debian")
        kept.write_text(json.dumps(_paragraphs(folder)), "utf-8")
    paragraphs = json.loads(kept.read_text("utf-8"))
    if len(paragraphs) < PARAGRAPHS + HELD_OUT:
        raise SystemExit(
            f"Only {len(paragraphs):,} paragraphs were found: delete {kept} and name all four packages."
        )
    openings = (" ".join(text.split()[:QUERY_WORDS]) for text in paragraphs[PARAGRAPHS:])
    records = {str(number): text for number, text in enumerate(paragraphs[:PARAGRAPHS])}
    return Judged(records, list(dict.fromkeys(openings))[:HELD_OUT], [])


def _paragraphs(folder: Path) -> list[str]:
    import lxml.html

    found = set()
    for package in DEBIAN_PACKAGES:
        for page in (folder / package).rglob("*.html"):
            root = lxml.html.parse(page, lxml.html.HTMLParser(encoding="utf-8")).getroot()
            for paragraph in () if root is None else root.iter("p"):
                if MIN_WORDS <= len(words := paragraph.text_content().split()) <= MAX_WORDS:
                    found.add(" ".join(words))
    return random.Random(0).sample(sorted(found), len(found))
