"""A reader's folder with every file that the manual's examples name, and a model that answers them."""

import io
import json
import re
import shutil

import docx

from factbound.evals.reference import DIMENSIONS
from tests.support import lessons
from tests.support.drawings import saved, scene
from tests.support.filings import annual_report
from tests.support.pdfs import typeset
from tests.support.running import EXAMPLES, VOLCANO, VOLCANO_QUESTION
from tests.support.scripted_roles import play, sentences_in
from tests.support.shelves import write
from tests.support.web_server import article, figure

SATURN = """The rings of Saturn are about 400 million years old. The Cassini probe weighed the rings in 2017.
Dust darkens the rings of Saturn as they age. The rings of Saturn are much younger than the planet."""
OLYMPUS = "Olympus Mons is 22 kilometres tall. Olympus Mons is the tallest volcano on Mars."
DELHI = """The air in Delhi is polluted by traffic, factories and the burning of stubble. In winter, cold air
traps the smoke over Delhi. Dust from building sites adds to the pollution of the air in Delhi."""
COSTS = """Our costs are 12 percent lower than those of our rivals. Our costs fell in 2024.
Rent is the largest of our costs. Our costs compare well with those of the industry."""
FINDING = """The study found that bees dance to show where flowers are. It was found that a dance's length
gives the distance. The study also found that young bees learn the dance from older ones."""
CLAIM = "The rings of Saturn are about 400 million years old."
PART_OF_LIBRARY = (
    "costs.md",
    "grids.md",
    "reliability.md",
    "storage.md",
    "wind-power.html",
    "battery-prices.xlsx",
    "figures",
)


def furnish(folder, site, chat):
    saturn = site.add("/saturn", article("Saturn", SATURN))
    site.add("/delhi", article("The air in Delhi", DELHI))
    (library := folder / "examples" / "library").mkdir(parents=True)
    for name in PART_OF_LIBRARY:
        (shutil.copytree if name == "figures" else shutil.copy)(EXAMPLES / name, library / name)
    (draft := docx.Document()).add_paragraph(CLAIM)
    draft.save(word_file := io.BytesIO())
    task = {"id": 1, "prompt": VOLCANO_QUESTION}
    criteria = {
        "dimension_weight": dict.fromkeys(DIMENSIONS, 0.25),
        "criterions": {name: [{"criterion": name, "weight": 1}] for name in DIMENSIONS},
    }
    site.add("/kessa", article("The Kessa volcano", *re.findall(r"^\w.+?\n\n", VOLCANO, re.M | re.S)))
    settings = f"""
        report.skip_hooks = ["html_refine", "render"]
        model.base_url = "{chat.url}"
        [web]
        providers = ["searxng"]
        searxng = "{site.url}"
        intranet_hosts = ["{site.host}"]
        host_delay_seconds = 0
    """
    files = {
        "factbound.toml": settings,
        "filings/alder.html": annual_report("Alder Foods"),
        "notes/kessa.md": VOLCANO,
        "notes/olympus.html": article("Olympus Mons", OLYMPUS, figure("crater.png", "A crater on Mars.")),
        "notes/crater.png": saved(scene(20)),
        "papers/saturn.md": f"# The rings of Saturn\n\n{SATURN}",
        "costs/ours.md": f"# Our costs\n\n{COSTS}",
        "bookmarks.csv": f"title,location\nSaturn,{saturn}",
        "photo.jpg": saved(scene(20), "JPEG"),
        "paper.pdf": typeset(f"= What was found\n{FINDING}"),
        "draft.docx": word_file.getvalue(),
        "FILE.md": f"{CLAIM[:-1]} ([source]({saturn})).",
        "FILE.jsonl": json.dumps({"id": 1, "claim": CLAIM, "evidence": SATURN}),
        "notes.md": f"# Saturn\n\n{SATURN}\n\n![A crater](photo.jpg)",
        "theirs.html": article("Saturn", SATURN, figure("photo.jpg", "A crater.")),
        "mmsearch.jsonl": json.dumps({"query": "Where?", "query_image": "photo.jpg", "gt_answer": "Mars"}),
        "query.jsonl": json.dumps(task),
        "criteria.jsonl": json.dumps(task | criteria),
        "reference.jsonl": json.dumps(task | {"article": VOLCANO}),
    }
    return write(folder, files | {f"notes/{name}": data for name, data in lessons.island_files().items()})


def reply(request):
    """Plays a report's roles, and answers a short question with the first sentence that it was shown."""
    if request.keys & {"visual_clarity", "visual_ergonomics"}:
        return {dimension: {"reason": "", "score": 3} for dimension in request.keys}
    if request.schema:
        return play(request)
    return next((f"{text} [{handle}]" for handle, text in sentences_in(request)), "Mars")
