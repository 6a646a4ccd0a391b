"""Picture search on the astronomy figures, whose alternative texts are the queries."""

import asyncio
import io
import json
import re
import shutil
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from statistics import fmean

from PIL import Image

from benchmarks import DATA
from benchmarks._stages import kept
from factbound.reading.sentences import split_sentences
from factbound.retrieval.library import Library, open_folders
from factbound.retrieval.library.pixels import SAME

BOOK = DATA / "astronomy"
K = 5


def measure(work: Path) -> dict:
    figures = list(map(json.loads, (BOOK / "truth" / "figures.jsonl").read_text("utf-8").splitlines()))
    images, alts = [figure["image"] for figure in figures], [figure["alt"] for figure in figures]
    docs = _book_without_alt(work / "book-without-alt")

    @cache
    def library() -> Library:
        (opened := Library(work / "pictures-library")).index(docs)
        return opened

    def in_library(queries: Sequence[str]) -> dict:
        rankings = library().search_many(queries, k=K, images=True)
        return _recall(images, [[hit.image for hit in hits] for hits in rankings])

    async def in_folder() -> dict:
        corpus = await open_folders([docs])
        return _recall(
            images, [[hit.picture.location for hit in await corpus.search_pictures(alt, K)] for alt in alts]
        )

    measured = {
        "text_to_image_recall_at_5": kept(work, "pictures-by-alt", lambda: in_library(alts)),
        "cropped_copies": kept(work, "pictures-by-crop", lambda: _crops(library(), sorted(set(images))[::3])),
        # An alternative text often opens with the caption's title.
        "without_first_sentence": kept(work, "pictures-by-rest", lambda: in_library([*map(_rest, alts)])),
        "by_words_only": kept(work, "pictures-by-words", lambda: asyncio.run(in_folder())),
    }
    # The parts are kept only to resume an unfinished run.
    for part in work.glob("pictures-by-*.json"):
        part.unlink()
    return measured


def _book_without_alt(folder: Path) -> Path:
    if not folder.exists():
        draft = shutil.copytree(
            BOOK / "docs", folder.with_suffix(".partial"), copy_function=shutil.copyfile, dirs_exist_ok=True
        )
        for page in draft.glob("*.html"):
            page.write_text(re.sub(r' alt="[^"]*"', "", page.read_text("utf-8")), "utf-8")
        draft.rename(folder)
    return folder


def _rest(alt: str) -> str:
    sentences = split_sentences(alt, "en")
    return alt[sentences[1][0] :] if len(sentences) > 1 else alt


def _recall(wanted: Sequence[str], rankings: Sequence[Sequence[str | None]]) -> dict:
    """The weights of picture search were chosen on the even-numbered figures."""
    found = [image in ranking for image, ranking in zip(wanted, rankings, strict=True)]
    parts = {"all": found, "tuning_half": found[::2], "held_out_half": found[1::2]}
    return {name: round(fmean(part), 3) for name, part in parts.items()}


def _crops(library: Library, images: Sequence[str]) -> dict:
    first, recognised, others = [], [], []
    for image in images:
        hits = library.search(image=_cropped(BOOK / "docs" / image), images=True, k=K)
        first.append(bool(hits) and hits[0].image == image)
        recognised.append(any(hit.image == image and hit.score >= SAME for hit in hits))
        others.append(any(hit.image != image and hit.score >= SAME for hit in hits))
    shares = {"original_first": first, "original_called_a_copy": recognised, "another_called_a_copy": others}
    return {name: round(fmean(values), 3) for name, values in shares.items()}


def _cropped(path: Path) -> bytes:
    """Less a tenth on each side, halved, and saved as a JPEG of quality 60."""
    image = Image.open(path).convert("RGB")
    width, height = image.size
    part = image.crop((width // 10, height // 10, width - width // 10, height - height // 10))
    part.resize((part.width // 2, part.height // 2)).save(buffer := io.BytesIO(), "JPEG", quality=60)
    return buffer.getvalue()
