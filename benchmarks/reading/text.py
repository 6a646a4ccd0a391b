"""Main-text F1 on saved news pages, and reading speed, beside trafilatura and bare pdfium."""

import gzip
import json
import re
import time
from collections import Counter
from functools import partial
from pathlib import Path
from statistics import mean

import pypdfium2
import trafilatura

from factbound.core.documents import Document, Paragraph, Table
from factbound.reading import find_files, read_bytes, read_file

SHINGLE = 4
AS_MUCH_AS_OURS = {"include_comments": False, "include_images": True, "with_metadata": True}


def measure(data: Path, folders: list[Path]) -> dict:
    return {
        "web": _web(data / "web"),
        "book": _book(data / "astronomy" / "docs"),
        "pdf": _pdf(data / "papers"),
        "folders": [_folder(folder)[1] for folder in folders],
    }


def _timed(work, items):
    """Results, and the CPU seconds of a second pass: the first imports, and may load the language model."""
    results = [work(item) for item in items]
    start = time.process_time()
    for item in items:
        work(item)
    return results, time.process_time() - start


def _web(folder: Path) -> dict:
    truth = json.loads((folder / "ground-truth.json").read_text(encoding="utf-8"))
    pages = [gzip.decompress((folder / f"{key}.html.gz").read_bytes()) for key in truth]
    expected = [entry["articleBody"] for entry in truth.values()]
    documents, seconds = _timed(lambda page: read_bytes(page, "https://example.org/", web=True), pages)
    texts, peer_seconds = _timed(lambda page: trafilatura.extract(page, include_comments=False) or "", pages)
    _, whole_seconds = _timed(partial(trafilatura.extract, **AS_MUCH_AS_OURS), pages)
    return {
        "pages": len(pages),
        "f1": _f1(expected, map(main_text, documents)),
        "pages_per_second": round(len(pages) / seconds),
        "trafilatura_f1": _f1(expected, texts),
        "trafilatura_pages_per_second": round(len(pages) / peer_seconds),
        "trafilatura_with_pictures_and_metadata": round(len(pages) / whole_seconds),
    }


def main_text(document: Document) -> str:
    """Every paragraph and cell, furniture too; headings and captions are not counted."""
    texts = []
    for block in document.blocks:
        if isinstance(block, Paragraph):
            texts.append(block.text)
        elif isinstance(block, Table):
            texts += [*block.columns, *(cell for row in block.rows for cell in row)]
    return "\n".join(texts)


def _f1(expected, found) -> float:
    """Precision and recall of four-word shingles, each averaged over pages."""
    precisions, recalls = [], []
    for true, given in zip(map(_shingles, expected), map(_shingles, found), strict=True):
        shared = (true & given).total()
        precisions.append(shared / max(given.total(), 1))
        recalls.append(shared / max(true.total(), 1))
    precision, recall = mean(precisions), mean(recalls)
    return round(2 * precision * recall / (precision + recall), 3)


def _shingles(text: str) -> Counter:
    words = re.findall(r"\w+", text)
    return Counter(tuple(words[start : start + SHINGLE]) for start in range(len(words) - SHINGLE + 1))


def _folder(folder: Path) -> tuple[list, dict]:
    files = [file for file in find_files([folder])[0] if not file.is_picture]
    documents, seconds = _timed(read_file, files)
    kinds = Counter(block.kind for document in documents for block in document.blocks)
    return files, {"files": len(files), "cpu_seconds": round(seconds, 2), **kinds}


def _book(folder: Path) -> dict:
    files, figures = _folder(folder)
    _, peer_seconds = _timed(lambda file: trafilatura.extract(file.path.read_bytes()), files)
    return figures | {"trafilatura_cpu_seconds": round(peer_seconds, 2)}


def _pdf(folder: Path) -> dict:
    papers = [path.read_bytes() for path in sorted(folder.glob("*.pdf"))]
    documents, seconds = _timed(lambda paper: read_bytes(paper, "paper.pdf"), papers)
    texts, bare_seconds = _timed(
        lambda paper: [page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(paper)], papers
    )
    pages = sum(map(len, texts))
    pictures = [block for document in documents for block in document.blocks if block.kind == "picture"]
    return {
        "pages": pages,
        "pages_per_second": round(pages / seconds),
        "bare_pdfium_pages_per_second": round(pages / bare_seconds),
        "captions_in_text": sum(
            len(re.findall(r"(?m)^Figure \d+:", page)) for paper in texts for page in paper
        ),
        "captioned_figures": sum(bool(picture.label) for picture in pictures),
    }
