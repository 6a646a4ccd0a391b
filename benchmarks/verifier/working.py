"""Values worked out from real tables, rightly and wrongly, as an analysis or as a table's cell."""

import random
import re
from collections.abc import Callable, Iterator

from benchmarks.verifier.planting import Planted
from benchmarks.verifier.textbook import pages
from factbound.checking import Statement
from factbound.checking.statements import cell_claim
from factbound.core.documents import Document, Span

PREMISES = 6  # rows: two that are used, and others whose values may fit by chance
# Each wording, and its value for a greater `a` and a smaller `b`.
WORDINGS: dict[str, tuple[str, Callable[[float, float], float]]] = {
    "difference": ("In {measure}, {a} thus exceeds {b} by {value} {unit}.", lambda a, b: a - b),
    "ratio": ("The {measure} of {a} is therefore {value} times that of {b}.", lambda a, b: a / b),
    "share": ("So {b} has {value}% of the {measure} of {a}.", lambda a, b: 100 * b / a),
    "reduction": ("The {measure} of {b} is {value}% lower than that of {a}.", lambda a, b: 100 - 100 * b / a),
    "sum": ("For {a} and {b} together, the {measure} comes to {value} {unit}.", lambda a, b: a + b),
    "ratio in a cell": (cell_claim("{a}", "Multiple of {b}", "{value}×"), lambda a, b: a / b),
    "reduction in a cell": (
        cell_claim("{b}", "Reduction from {a} (%)", "{value}"),
        lambda a, b: 100 - 100 * b / a,
    ),
}


def worked_claims(each: int, seed: int) -> Iterator[tuple[bool, Planted]]:
    """For each wording: the true value, a miscalculated one, and the one that another row would give."""
    draw, columns = random.Random(seed), list(_columns())
    for kind, (wording, work) in WORDINGS.items():
        made = 0
        while made < each:
            document, column = draw.choice(columns)
            cells = draw.sample(column, min(PREMISES, len(column)))
            a, b, other = (float(cell.text) for cell in cells[:3])
            true = work(a, b)
            if not (1.2 * b < a < 8 * b and other < a and abs(work(a, other) / true - 1) > 0.1):
                continue
            made += 1
            measure, _, unit = cells[0].column_label.rstrip(")").partition(" (")
            names = {
                "a": cells[0].row_label,
                "b": cells[1].row_label,
                "measure": measure.lower(),
                "unit": unit,
            }
            premises = tuple(
                cell_claim(cell.row_label, cell.column_label, cell.text) for cell in sorted(cells)
            )
            for value in (true, true * draw.choice((0.5, 0.7, 1.3, 2, 10)), work(a, other)):
                text = wording.format(value=f"{float(f'{value:.3g}'):,g}", **names).replace(" .", ".")
                yield value == true, Planted(kind, Statement(text, (), "analysis", premises), document)


def _columns() -> Iterator[tuple[Document, list[Span]]]:
    for document in pages().values():
        for number, block in enumerate(document.blocks):
            for label in block.columns if block.kind == "table" else ():
                cells = {
                    cell.row_label: cell
                    for cell in document.spans_of(number)
                    if cell.column_label == label and re.fullmatch(r"[A-Z][a-z]+", cell.row_label)
                    if re.fullmatch(r"\d{1,3}\.\d+", cell.text) and float(cell.text)
                }
                if len(cells) > 2 and re.fullmatch(r"[A-Za-z ]+(?: \([A-Za-z/³]+\))?", label):
                    yield document, list(cells.values())
