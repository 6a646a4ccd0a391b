"""What every trial shares: a few real pages on loopback, and a scripted model that also writes falsehoods."""

import gzip
import json
import re
from pathlib import Path

from benchmarks import BOOK, DATA
from tests.support.judge import is_judging, rule
from tests.support.scripted_roles import first_sentence, play, role_of

TOPICS = [
    ("What is the evidence for water on Mars?", "10-0[456]-*"),
    ("What causes the tides and the seasons?", "04-0[256]-*"),
    ("How do massive stars die?", "23-0[234]-*"),
    ("What are comets made of, and where do they come from?", "13-0[134]-*"),
    ("How does the Sun produce its energy?", "16-0[123]-*"),
]
INVENTED = "Sailors from Iceland were the first to explain this, in letters that they sent to the king."


def serve_book(site, pattern="*"):
    for page in sorted(BOOK.glob(f"{pattern}.html")):
        markup = page.read_text("utf-8")
        site.add(f"/{page.name}", markup)
        for picture in re.findall(r'<img src="([^"]+)"', markup):
            if (BOOK / picture).is_file():
                site.routes[f"/{picture}"] = lambda _, file=BOOK / picture: file.read_bytes()


def serve_news(site):
    for name, truth in json.loads((DATA / "web" / "ground-truth.json").read_text("utf-8")).items():
        page = gzip.decompress((DATA / "web" / f"{name}.html.gz").read_bytes())
        site.add(f"/news/{name[:12]}", page, about=truth["articleBody"])


class Liar:
    """Plays every role. As writer it slips in false sentences, which as judge it knows and refuses."""

    def __init__(self):
        self.planted = []

    def __call__(self, request):
        if is_judging(request):
            return rule(request, lambda claim: "no" if claim in self.planted else "yes")
        reply = play(request)
        return self._plant(reply) if role_of(request) == "write" else reply

    def _plant(self, written):
        true, mark = first_sentence(written)
        denied = re.sub(r"\b(is|are|was|were|can)\b(?! no)", r"\1 not", true, count=1)
        self.planted += (false := sorted({denied, INVENTED} - {true}))
        return " ".join([written, *(f"{text} {mark}" for text in false)])


def content(folder: Path):
    """All of a report but its times."""
    report = json.loads((folder / "report.json").read_text("utf-8"))
    return {
        key: report[key] for key in ("title", "status", "gaps", "sections", "claims", "figures", "tables")
    }
