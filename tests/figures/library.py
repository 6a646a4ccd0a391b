"""A small illustrated collection, and a figure service that works on it."""

import random
from contextlib import AsyncExitStack, asynccontextmanager
from io import BytesIO

from PIL import Image, ImageDraw

from factbound.agent.evidence import EvidenceStore
from factbound.checking import Checker
from factbound.core.report import Report
from factbound.core.settings import Settings
from factbound.harness.context import RunContext
from factbound.harness.figures import FigureService
from factbound.models.chat import ChatModel, RoleModels
from factbound.reading import read_bytes
from factbound.retrieval.library import open_folders
from factbound.retrieval.passages import split_passages
from factbound.runtime.events import ignore
from factbound.runtime.run import Run
from tests.support.judge import claims_of, rule

QUESTION = "How does the atmospheric pressure differ on Venus, Earth and Mars?"
PLANETS = """<h1>The atmospheres of the planets</h1>
<p>The surface pressure is 90 bars on Venus, 1 bar on Earth and 0.007 bar on Mars.
Sunlight heats the surface. The warm surface emits infrared radiation.
Infrared radiation heats the lower atmosphere. Venus has clouds of sulfuric acid.
The clouds of Mars are made of dust.
Mariner 2 flew past Venus in 1962. Viking 1 landed on Mars in 1976. Magellan mapped Venus in 1990.
The volcanoes of Venus are more than 8 km high.</p>
<figure><img src="layers.png"><figcaption>Figure 1. The atmosphere of Venus. Pressure and temperature rise
steeply below the clouds of Venus. (credit: Example Observatory)</figcaption></figure>
<img src="logo.png" alt="The atmospheric pressure on Venus, Earth and Mars">
<table><caption>Properties of the planets</caption>
<tr><th>Property</th><th>Mercury</th><th>Venus</th><th>Earth</th><th>Mars</th></tr>
<tr><td>Diameter (km)</td><td>4879</td><td>12,104</td><td>12,756</td><td>6779</td></tr>
<tr><td>Density (g/cm³)</td><td>5.4</td><td>5.2</td><td>5.5</td><td>3.9</td></tr>
<tr><td>Atmospheric pressure (bar)</td><td>none</td><td>90</td><td>1.00</td><td>0.007</td></tr></table>"""
BREAD = """<h1>Baking bread</h1><p>Yeast makes the dough rise overnight.</p>
<figure><img src="loaf.png"><figcaption>A loaf of rye bread, fresh from the oven.</figcaption></figure>"""


def picture(seed, size=(480, 360), kind="PNG", mode="RGB"):
    chance, image = random.Random(seed), Image.new("RGB", (480, 360), "white")
    for _ in range(60):
        x, y = chance.randrange(480), chance.randrange(360)
        ImageDraw.Draw(image).ellipse((x, y, x + 70, y + 50), tuple(chance.randrange(255) for _ in "rgb"))
    image.resize(size).convert(mode).save(file := BytesIO(), kind)
    return file.getvalue()


FILES = {
    "planets.html": PLANETS,
    "bread.html": BREAD,
    "layers.png": picture(1),
    "logo.png": picture(2, (48, 48)),
    "loaf.png": picture(3),
}


def doubting(unstated, request, false="\0"):
    """A judge that passes the `unstated` claim only as an inference, and no claim with the `false` word."""
    inferences = iter(f"{number}. (inference)" in request.text for number, _, _ in claims_of(request))

    def verdict(claim):
        inferred = next(inferences)
        if false in claim or (unstated in claim and not inferred):
            return "no"
        return "stated" if inferred and unstated not in claim else "yes"

    return rule(request, verdict)


class Scene:
    """A figure service, and a store that holds every passage of the first file."""

    def __init__(self, figures, corpus, document, folder):
        self.figures, self.corpus, self.document, self.folder = figures, corpus, document, folder
        self.store = EvidenceStore(corpus, split_passages(document))
        self.prose = [span for span in document.spans() if span.kind == "sentence"]

    def handle(self, words, column=None):
        """Of the sentence that holds the words or, given a column, of the cell in the row that they name."""
        for span in self.store.spans:
            if (
                (words in span.text)
                if column is None
                else words in span.row_label and column in span.column_label
            ):
                return self.store.handle(span)
        raise LookupError(words)

    async def gather(self, section="s1", topic="Atmospheric pressure on Venus"):
        await self.figures.gather(section, topic, [], self.prose or self.store.spans[:4])

    async def make(self, directive, section="s1"):
        return await self.figures.carry_out(section, directive, self.store)


@asynccontextmanager
async def scene(folder, files=FILES, *, question=QUESTION, vision=None, judge=None, **visuals):
    docs = folder / "docs"
    docs.mkdir(parents=True)
    for name, content in files.items():
        (docs / name).write_bytes(content.encode() if isinstance(content, str) else content)
    settings, run, first = Settings(visuals=visuals), Run(), next(iter(files))
    corpus = await open_folders([docs], settings.library, ignore)
    async with AsyncExitStack() as stack:

        async def model(server):
            chat = server and ChatModel(server.settings().model_copy(update={"sees_pictures": True}), run)
            return chat and await stack.enter_async_context(chat)

        checker = Checker(settings.checking, await model(judge))
        context = RunContext(
            question,
            "en",
            settings.report,
            corpus,
            run,
            checker,
            folder,
            settings.visuals,
            await model(vision),
            RoleModels(settings, run),
        )
        figures = FigureService(context)
        yield Scene(figures, corpus, read_bytes((docs / first).read_bytes(), first), folder)


def report_of(*visuals, tiles=()):
    return Report(
        question="",
        title="",
        status="complete",
        figures=[visual.figure for visual in visuals if visual.figure],
        tables=[visual.table for visual in visuals if visual.table],
        claims=[claim for visual in visuals for claim in visual.claims],
        key_figures=list(tiles),
    )
