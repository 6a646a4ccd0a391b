"""The chart gate on a book's tables, and the visuals of reports that no model writes."""

import argparse
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path

import factbound
from benchmarks import DATA
from factbound.checking.figures.charts import check_chart
from factbound.checking.figures.sheets import MismatchError, Sheet, Stored
from factbound.core.documents import Table
from factbound.core.figures import Chart
from factbound.core.settings import Settings
from factbound.harness.figures.charts import from_cells
from factbound.harness.figures.visual import VisualError
from factbound.reading import read_bytes

BOOK, EXAMPLES = DATA / "astronomy" / "docs", Path(__file__).resolve().parents[1] / "examples" / "library"
POINTS = 8
# No weight or threshold was chosen on these.
QUESTIONS = [
    (BOOK, "How do open and globular star clusters differ?"),
    (BOOK, "What causes the seasons and the phases of the Moon?"),
    (BOOK, "How are stars classified by colour and temperature?"),
    (BOOK, "What is the evidence for the Big Bang?"),
    (BOOK, "What are comets and asteroids made of, and where do they come from?"),
    (BOOK, "What is the structure of the Milky Way?"),
    (EXAMPLES, "How do nuclear, wind and solar compare on cost, land and emissions?"),
    (EXAMPLES, "How does a power grid stay reliable?"),
]


def main(argv: list[str]) -> dict:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["gate", "reports"])
    only = parser.parse_args(argv).only
    parts = {"gate": gate, "reports": lambda: [report(*each) for each in QUESTIONS]}
    return {name: measure() for name, measure in parts.items() if only in (None, name)}


def gate() -> dict:
    """Charts each line of numbers in the book, then alters each value and swaps each pair of labels."""
    counts: Counter[str] = Counter()
    for file in sorted(BOOK.glob("*.html")):
        document = read_bytes(file.read_bytes(), file.name)
        stored = Stored({document.source.id: document})
        for number in (n for n, block in enumerate(document.blocks) if isinstance(block, Table)):
            for chart in _charts(Sheet(document, number), stored):
                counts["charts" if (true := _passes(chart, stored)) else "lines_refused"] += 1
                for kind, false in _falsified(chart) if true else ():
                    counts[kind] += 1
                    counts[f"{kind}_caught"] += not _passes(false, stored)
    return dict(counts)


def _charts(sheet: Sheet, stored: Stored) -> Iterator[Chart]:
    columns = [column for column in range(len(sheet.columns)) if column != sheet.name_column]
    lines = [[(row, column) for row in range(len(sheet.rows))] for column in columns]
    for line in zip(*lines, strict=True) if sheet.measures_in_rows else lines:
        cells = [sheet.span(*place) for place in line if sheet.value(*place)][:POINTS]
        try:
            if len(cells) > 2:
                yield from_cells(cells, stored)
        except VisualError:
            yield Chart(form="bar", points=[])


def _falsified(chart: Chart) -> Iterator[tuple[str, Chart]]:
    for place, point in enumerate(chart.points):
        false = chart.model_copy(deep=True)
        false.points[place].value, false.points[place].shown = point.value * 1.01 or 1, ""
        yield "altered_values", false
    for first, second in combinations(range(len(chart.points)), 2):
        false = chart.model_copy(deep=True)
        one, other = false.points[first], false.points[second]
        if one.label != other.label:
            one.label, other.label = other.label, one.label
            yield "swapped_labels", false


def _passes(chart: Chart, stored: Stored) -> bool:
    try:
        check_chart(chart, stored)
    except MismatchError:
        return False
    return True


def report(docs: Path, question: str) -> dict:
    settings = Settings(report={"skip_hooks": ["html_refine", "render"]})
    with tempfile.TemporaryDirectory() as folder:
        made = factbound.report(question, docs=[docs], out=folder, settings=settings)
        megabytes = (Path(folder) / "report.html").stat().st_size / 1e6
    shown = [("chart" if each.chart else "picture", each.caption) for each in made.figures]
    shown += [("table", each.caption) for each in made.tables]
    print(question, *(f"  {kind}: {caption[:110]}" for kind, caption in shown), sep="\n", file=sys.stderr)
    return {
        **Counter(kind for kind, _ in shown),
        "key_figures": len(made.key_figures),
        "megabytes": round(megabytes, 2),
    }
