"""Collections at any scale. All but the filings have some invented facts two thirds of the way in."""

import csv
import html
import json
import random
from collections.abc import Callable, Iterator, Sequence
from datetime import date, timedelta
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pptx
import pypdfium2
import typst
import xlsxwriter
from PIL import Image

from benchmarks import DATA
from benchmarks.breadth.manual import Section
from tests.support.drawings import scene
from tests.support.running import VOLCANO, VOLCANO_QUESTION

PAGES, ROWS, FILES, CHINESE_SECTIONS, PHOTOGRAPHS = 100, 10_000, 500, 78, 15
SCANNED_PAGES, SLIDES, FILINGS = 3, 30, 2
PAGE_CHARACTERS, SCAN_DPI = 2_400, 150
Manual = dict[str, list[Section]]


class Planted(NamedTuple):
    """A question for a report and a short one, each with words that its answer must quote."""

    question: str
    quoted: str
    short_question: str
    answer: str


KESSA = Planted(
    VOLCANO_QUESTION, "oceanic plate", "How many seismometers does the observatory run?", "14 seismometers"
)
KESSA_SECTIONS = [
    Section(f"The Kessa volcano: {title.lower()}", [" ".join(text.split())])
    for title, text in (part.split("\n", 1) for part in VOLCANO.split("## ")[1:])
]
SHIP = Planted(
    "What cargo did the ship Kessa Star carry, and how many tonnes?",
    "70413",
    "How many tonnes did the Kessa Star carry?",
    "70413",
)
ACTIVISION = Planted(
    "What were Activision Blizzard's net revenues and net income in 2019?",
    "6,489",
    "What were Activision Blizzard's total net revenues in 2019?",
    "6,489",
)
CHINESE_KESSA = Planted(
    "克萨火山为什么会喷发，喷发时会发生什么？", "大洋板块", "观测站有多少台地震仪？", "14台"
)
CHINESE_KESSA_SECTIONS = [
    Section(
        "克萨火山的喷发",
        ["克萨火山最近一次喷发是在1987年。那次喷发持续了41天。火山的熔岩覆盖了12平方公里的农田。"],
    ),
    Section(
        "克萨火山的成因",
        [
            "克萨火山之所以喷发，是因为大洋板块俯冲到岛屿之下。岩浆聚集在火山下方8公里处。气体的压力推动了每一次喷发。"
        ],
    ),
    Section("克萨火山的监测", ["观测站自1990年起监测克萨火山。观测站在火山的山坡上设有14台地震仪。"]),
]


def pdf(folder: Path, scale: int, manual: Manual) -> None:
    (folder / "book.pdf").write_bytes(_book(PAGES * scale, manual))


def scan(folder: Path, scale: int, manual: Manual) -> None:
    """The same book as grey pictures, each a little askew, with no text layer."""
    tilts = random.Random(0)
    first, *rest = (
        page.render(SCAN_DPI / 72, grayscale=True)
        .to_pil()
        .rotate(tilts.uniform(-0.6, 0.6), Image.Resampling.BILINEAR, fillcolor="white")
        for page in pypdfium2.PdfDocument(_book(SCANNED_PAGES * scale, manual))
    )
    first.save(folder / "scan.pdf", save_all=True, append_images=rest, resolution=SCAN_DPI)


def slides(folder: Path, scale: int, manual: Manual) -> None:
    """A section a slide: its first paragraph as points, and the others as notes."""
    deck = pptx.Presentation()
    for section in _planted(manual["en"][: SLIDES * scale - 4], KESSA_SECTIONS):
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text = section.title
        slide.placeholders[1].text = section.paragraphs[0].replace(". ", ".\n")
        slide.notes_slide.notes_text_frame.text = "\n".join(section.paragraphs[1:])
    deck.save(folder / "deck.pptx")


def filings(folder: Path, scale: int, manual: Manual) -> None:
    """Real ones. When they run out they come again with other bytes: read anew, but with no new passages."""
    real = sorted((DATA / "real" / "filings").glob("*.pdf"))
    for number in range(FILINGS * scale):
        turn, file = number // len(real), real[number % len(real)]
        (folder / f"{turn}").mkdir(exist_ok=True)
        (folder / f"{turn}" / file.name).write_bytes(file.read_bytes() + b"\n" * turn)


def _book(pages: int, manual: Manual) -> bytes:
    """Typeset, with headings and page numbers."""
    source = ['#set page(numbering: "1")', "#set par(justify: true)", "#set text(size: 10pt)"]
    sections, written, page = in_the_book(pages, manual), 0, 0
    whole = sum(len(text) for section in sections for text in section.paragraphs)
    for section in sections:
        for place, text in enumerate(section.paragraphs):
            if written * pages // whole > page:
                source.append("#pagebreak()")
                page += 1
            source += [f"#heading({_quoted(section.title)})"] * (not place) + [f"#par({_quoted(text)})"]
            written += len(text)
    return typst.compile("\n".join(source).encode())


def in_the_book(pages: int, manual: Manual) -> list[Section]:
    lengths = np.cumsum([len(section.markdown) for section in manual["en"]])
    return _planted(manual["en"][: np.searchsorted(lengths, pages * PAGE_CHARACTERS)], KESSA_SECTIONS)


def comma_separated(folder: Path, scale: int, manual: Manual) -> None:
    with (folder / "voyages.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(_voyages(ROWS * scale))


def workbook(folder: Path, scale: int, manual: Manual) -> None:
    with xlsxwriter.Workbook(folder / "voyages.xlsx", {"default_date_format": "yyyy-mm-dd"}) as book:
        sheet = book.add_worksheet("Voyages")
        for number, row in enumerate(_voyages(ROWS * scale)):
            sheet.write_row(number, 0, row)


def files(folder: Path, scale: int, manual: Manual) -> None:
    """A section a file, as Markdown, HTML and text, in folders of a hundred."""
    for number, section in enumerate(_planted(manual["en"][: FILES * scale - 4], KESSA_SECTIONS)):
        title, *paragraphs = map(html.escape, [section.title, *section.paragraphs])
        suffix, text = [
            ("md", section.markdown),
            ("html", f"<title>{title}</title><h1>{title}</h1><p>" + "<p>".join(paragraphs)),
            ("txt", "\n\n".join([f"{section.title}\n=====", *section.paragraphs])),
        ][number % 3]
        (path := folder / f"{number // 100}" / f"{number}.{suffix}").parent.mkdir(exist_ok=True)
        path.write_text(text, "utf-8")


def chinese(folder: Path, scale: int, manual: Manual) -> None:
    sections = _planted(manual["zh"][: CHINESE_SECTIONS * scale], CHINESE_KESSA_SECTIONS)
    for start in range(0, len(sections), 8):
        text = "\n".join(section.markdown for section in sections[start : start + 8])
        (folder / f"{start}.md").write_text(text, "utf-8")


def photographs(folder: Path, scale: int, manual: Manual) -> None:
    """Notes with a picture each, as large and grainy as a camera's: 12 million pixels, about 3 MB."""
    grain = Image.effect_noise((4000, 3000), 64).convert("RGB")
    for number, section in enumerate(_planted(manual["en"][: PHOTOGRAPHS * scale - 4], KESSA_SECTIONS)):
        picture = Image.blend(scene(number).resize(grain.size), grain, 0.08)
        name = "eruption.jpg" if section is KESSA_SECTIONS[0] else f"{number}.jpg"
        picture.save(folder / name, quality=90)
        caption = section.paragraphs[0].partition(". ")[0][:200]
        (folder / f"{number}.md").write_text(
            f"{section.markdown}\n![]({name})\n\nFigure 1. {section.title}. {caption}.\n", "utf-8"
        )


COLLECTIONS: dict[str, tuple[Callable[[Path, int, Manual], None], Planted]] = {
    "pdf": (pdf, KESSA),
    "scan": (scan, KESSA),
    "slides": (slides, KESSA),
    "filings": (filings, ACTIVISION),
    "csv": (comma_separated, SHIP),
    "xlsx": (workbook, SHIP),
    "files": (files, KESSA),
    "chinese": (chinese, CHINESE_KESSA),
    "pictures": (photographs, KESSA),
}


def made(work: Path, name: str, scale: int, manual: Manual) -> Path:
    folder = work / "inputs" / f"{name}-{scale}"
    if not folder.exists():
        (draft := folder.with_suffix(".partial")).mkdir(parents=True, exist_ok=True)
        COLLECTIONS[name][0](draft, scale, manual)
        draft.rename(folder)
    return folder


def _planted(sections: Sequence[Section], facts: Sequence[Section]) -> list[Section]:
    place = len(sections) * 2 // 3
    return [*sections[:place], *facts, *sections[place:]]


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _voyages(count: int) -> Iterator[tuple[object, ...]]:
    pick, first_day = random.Random(0), date(2015, 1, 1)
    names = ("Northern", "Silver", "Pacific", "Golden", "Baltic", "Ocean", "Coral", "Arctic")
    kinds = ("Star", "Trader", "Pearl", "Spirit", "Dawn", "Carrier", "Wind")
    ports = ("Rotterdam", "Singapore", "Santos", "Durban", "Busan", "Hamburg", "Valparaíso", "Mombasa")
    yield "Ship", "Date", "Port", "Cargo", "Tonnes", "Freight (USD)"
    for number in range(count):
        ship, tonnes = f"{pick.choice(names)} {pick.choice(kinds)}", pick.randrange(500, 60_000)
        ship, tonnes = ("Kessa Star", 70413) if number == count * 2 // 3 else (ship, tonnes)
        day, cargo = first_day + timedelta(number // 30), pick.choice(("wheat", "coal", "steel", "timber"))
        yield ship, day, pick.choice(ports), cargo, tonnes, round(tonnes * pick.uniform(8, 40), 2)
