"""How good the rankings are."""

import asyncio
from collections.abc import Sequence
from contextlib import closing

from benchmarks import DATA
from benchmarks.search import baseline, datasets
from benchmarks.search.workbench import Workbench, stored_vectors
from factbound.models.local import E5_ENCODER
from factbound.retrieval.library import Library, open_folders
from factbound.retrieval.library.database import connect

# Each query of a report's search is reranked, so these take every nth question.
EXERCISE_STEP, XQUAD_STEP = 8, 30


def _ranked(library: Library, queries: Sequence[str]) -> list[list[str]]:
    return [[hit.location for hit in hits] for hits in library.search_many(queries)]


def cranfield(bench: Workbench) -> dict:
    """The flat index gets its passages from our int8 e5, since torch takes twelve CPU minutes over them."""
    judged = bench.cranfield
    same_encoder = bench.library("cranfield-e5", judged, encoder=E5_ENCODER)
    flat = baseline.Flat(bench.torch_encoder, stored_vectors(same_encoder)[1].astype("float32"))
    with closing(connect(same_encoder.folder)) as database:
        names = dict(database.execute("SELECT entry, location FROM passages JOIN documents ON id = document"))
    nearest = [[names[row] for row in rows if row in names] for rows in flat.search(judged.queries, 30)]
    return {
        "ndcg_at_10": judged.ndcg(_ranked(bench.library("cranfield", judged), judged.queries)),
        "with_e5": judged.ndcg(_ranked(same_encoder, judged.queries)),
        "flat_e5": judged.ndcg([list(dict.fromkeys(ranking)) for ranking in nearest]),
    }


def reranking(bench: Workbench) -> dict:
    judged, english = bench.cranfield, datasets.xquad("en")
    english = english._replace(queries=english.queries[::10], relevant=english.relevant[::10])
    return {
        "cranfield_ndcg_at_10": judged.ndcg(
            _ranked(bench.library("cranfield", judged, rerank=True), judged.queries)
        ),
        "xquad_en_tenth_recall_at_1": [
            english.success(_ranked(bench.library("xquad-en", english, rerank=rerank), english.queries), 1)
            for rerank in (False, True)
        ],
    }


def xquad(bench: Workbench) -> dict:
    figures, english = {}, datasets.xquad("en")
    for language in datasets.XQUAD_LANGUAGES:
        library = bench.library(f"xquad-{language}", judged := datasets.xquad(language))
        rankings = _ranked(library, judged.queries)
        figures[language] = {f"recall_at_{k}": judged.success(rankings, k) for k in (1, 5)}
        if language != "en":
            figures[language]["asked_in_english_at_5"] = english.success(_ranked(library, english.queries), 5)
    return figures


def folders(bench: Workbench) -> dict:
    """`--docs`: a large folder, and a small English one that is asked in other languages."""

    async def first_right(path: object, judged: datasets.Judged, step: int) -> float:
        corpus, part = await open_folders([path]), judged._replace(relevant=judged.relevant[::step])
        found = [await corpus.search(query, 5) for query in judged.queries[::step]]
        return part.success([[passage.source.location for passage in passages] for passages in found], 1)

    small = datasets.write_records(bench.folder / "xquad-en.jsonl", datasets.xquad("en").records.items())
    book = first_right(DATA / "astronomy" / "docs", datasets.astronomy_exercises(), EXERCISE_STEP)
    return {
        "astronomy_right_chapter_first": asyncio.run(book),
        "english_xquad_recall_at_1_asked_in": {
            language: asyncio.run(first_right(small, datasets.xquad(language), XQUAD_STEP))
            for language in ("de", "zh", "ar")
        },
    }
