"""The Linux kernel's documentation as plain sections, in English and Chinese."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import lxml.html

from benchmarks import _debian

PACKAGE = "linux-doc-6.1"
_HAN = re.compile("[\u4e00-\u9fff]")


class Section(NamedTuple):
    title: str
    paragraphs: list[str]

    @property
    def markdown(self) -> str:
        return "\n\n".join([f"## {self.title}", *self.paragraphs]) + "\n"


def sections(work: Path, unpacked: Path | None) -> dict[str, list[Section]]:
    """By language, in the manual's order."""
    kept = work / "manual.json"
    if not kept.exists():
        folder = (unpacked or _debian.unpacked([PACKAGE], work / "debian")) / PACKAGE
        found: dict[str, list[Section]] = {"en": [], "zh": []}
        for page in sorted(folder.rglob("*.html")):
            if "zh_CN" in page.parts:
                found["zh"] += (each for each in _sections_of(page) if _HAN.search(each.paragraphs[0]))
            elif "translations" not in page.parts:
                found["en"] += _sections_of(page)
        kept.write_text(json.dumps(found), "utf-8")
    found = json.loads(kept.read_text("utf-8"))
    return {language: list(map(Section._make, rows)) for language, rows in found.items()}


def _sections_of(page: Path) -> Iterator[Section]:
    root = lxml.html.parse(page, lxml.html.HTMLParser(encoding="utf-8")).getroot()
    for heading in () if root is None else root.iter("h1", "h2", "h3", "h4"):
        texts = (" ".join(each.text_content().split()) for each in heading.itersiblings("p"))
        paragraphs = [text for text in texts if len(text.encode()) > 60]
        if sum(len(text.encode()) for text in paragraphs) > 300:
            yield Section(heading.text_content().rstrip("¶ "), paragraphs)
