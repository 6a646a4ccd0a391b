"""Pages of the filings read in a CPU second, beside Camelot's `ml` (Table Transformer on every page).

Camelot needs torch and torchvision, so it runs in an environment of its own:
`python -m venv ENV && ENV/bin/pip install "camelot-py[ml]"`, then `--camelot ENV/bin/python`.
"""

import random
import subprocess
import tempfile
import time
from pathlib import Path

import pypdfium2

from factbound.reading import read_bytes

PAGES = 20
# Transformers 5 needs both edges of the size. The first call loads the models, and is not timed.
_CAMELOT = """
import sys, time, camelot
from camelot.parsers.ml import MachineLearning
size = {"shortest_edge": 800, "longest_edge": 1000}
MachineLearning._normalize_processor_size = staticmethod(lambda processor: setattr(processor, "size", size))
camelot.read_pdf(sys.argv[1], pages="1", flavor="ml", ocr=False)
start = time.process_time()
tables = camelot.read_pdf(sys.argv[1], pages="all", flavor="ml", ocr=False)
print(len(tables), time.process_time() - start)
"""


def measure(data: Path, camelot: Path | None) -> dict:
    """Factbound reads the sample whole, with its prose, headings and values; Camelot only its tables."""
    with tempfile.TemporaryDirectory() as folder:
        _write_sample(data / "real" / "filings", sample := Path(folder) / "sample.pdf")
        read_bytes(content := sample.read_bytes(), sample.name)
        start = time.process_time()
        document = read_bytes(content, sample.name)
        seconds = time.process_time() - start
        tables = sum(block.kind == "table" for block in document.blocks)
        figures = {"pages": PAGES, "tables": tables, "pages_per_second": round(PAGES / seconds, 1)}
        if camelot is None:
            return figures
        output = subprocess.run(
            [camelot, "-c", _CAMELOT, sample], stdout=subprocess.PIPE, text=True, check=True
        )
    peer_tables, peer_seconds = map(float, output.stdout.split()[-2:])
    return figures | {
        "camelot_tables": int(peer_tables),
        "camelot_pages_per_second": round(PAGES / peer_seconds, 2),
        "times_as_fast": round(peer_seconds / seconds),
    }


def _write_sample(filings: Path, target: Path) -> None:
    """One page each, drawn at random, of filings drawn at random."""
    draw, sample = random.Random(0), pypdfium2.PdfDocument.new()
    for path in draw.sample(sorted(filings.glob("*.pdf")), PAGES):
        filing = pypdfium2.PdfDocument(path)
        sample.import_pages(filing, [draw.randrange(len(filing))])
    sample.save(target)
