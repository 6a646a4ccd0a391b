"""Figures on the pages that MMLongBench-Doc gives as chart evidence, in documents with a text layer.

A question lists its pages and its kinds of evidence apart, so some listed pages hold only its table or
text. `charts_only` counts the pages of questions that rest on nothing but charts.
"""

import json
from collections import defaultdict
from pathlib import Path

import pypdfium2 as pdfium

from factbound.reading import read_bytes


def measure(data: Path) -> dict:
    listed = defaultdict(lambda: defaultdict(set))
    for line in (data / "real" / "long.jsonl").read_text("utf-8").splitlines():
        row = json.loads(line)
        kinds = set(row["evidence"])
        for group, belongs in (
            ("charts", "Chart" in kinds),
            ("charts_only", kinds == {"Chart"}),
            ("tables_only", kinds == {"Table"}),
        ):
            listed[row["file"]][group].update(row["pages"] if belongs else ())
    counts = defaultdict(lambda: [0, 0])
    missed, unnumbered = [], []
    for name, groups in sorted(listed.items()):
        content = (data / "real" / "long" / name).read_bytes()
        if not groups["charts"] or not _has_text_layer(content):
            continue
        pictures = [block for block in read_bytes(content, name).blocks if block.kind == "picture"]
        pictured = {picture.page for picture in pictures}
        for group in ("charts", "charts_only"):
            counts[group][0] += len(groups[group] & pictured)
            counts[group][1] += len(groups[group])
        missed += [f"{name}:{page}" for page in sorted(groups["charts"] - pictured)]
        drawn = {picture.page for picture in pictures if picture.alt and not picture.label}
        unnumbered += [f"{name}:{page}" for page in sorted(drawn & groups["tables_only"] - groups["charts"])]
    shares = {
        group: {"pages": pages, "with_figure": round(found / pages, 3)}
        for group, (found, pages) in counts.items()
    }
    return shares | {"missed": missed, "charts_on_table_pages": unnumbered}


def _has_text_layer(content: bytes) -> bool:
    with pdfium.PdfDocument(content) as document:
        return sum(page.get_textpage().count_chars() > 100 for page in document) * 2 > len(document)
