"""A corpus in memory, searched by shared words, for tests of what is built on one."""

import hashlib
import io
import re

from PIL import Image

from factbound.core.documents import Document, Paragraph, Picture, Source, Table
from factbound.core.errors import OutageError
from factbound.retrieval.corpus import PictureHit
from factbound.retrieval.passages import split_passages


def png(colour, size=(64, 48)):
    file = io.BytesIO()
    Image.new("RGB", size, colour).save(file, "PNG")
    return file.getvalue()


def _sentences(text):
    return tuple(match.span() for match in re.finditer(r"\S.*?(?:\.(?= |$)|$)", text))


def paragraph(text, heading=""):
    return Paragraph(text=text, sentences=_sentences(text), headings=(heading,) if heading else ())


def document(title, *blocks):
    sha256 = hashlib.sha256(title.encode()).hexdigest()
    source = Source(
        id=sha256[:12], title=title, location=f"{title}.md", sha256=sha256, retrieved="2027-01-01"
    )
    return Document(source=source, blocks=blocks)


CAPTION = "Olympus Mons seen from orbit."
MARS = document(
    "Mars",
    paragraph("Olympus Mons is the tallest volcano on Mars. It rises 22 kilometres.", "Volcanoes"),
    Picture(text=CAPTION, sentences=_sentences(CAPTION), location="media/olympus.png"),
    paragraph("Phobos and Deimos are its two moons.", "Moons"),
)
PLANETS = document(
    "Planets",
    Table(
        caption="Gravity at the surface",
        columns=("Planet", "Gravity", "Rings"),
        rows=(("Venus", "8.87", "no"), ("Saturn", "", "yes")),
    ),
)


class SmallCorpus:
    """Every picture is red. A query that holds the word "outage" fails."""

    unread = ()

    def __init__(self, *documents):
        self.documents = {one.source.id: one for one in documents or (MARS, PLANETS)}
        self.queries = []

    async def search(self, query, k):
        self.queries.append(query)
        if "outage" in query:
            raise OutageError("The search service is down.")
        passages = [passage for one in self.documents.values() for passage in split_passages(one)]
        passages.sort(key=lambda passage: -_shared(query, passage.text))
        return [passage for passage in passages if _shared(query, passage.text)][:k]

    async def search_pictures(self, query, k):
        return [hit for hit in self._pictures() if _shared(query, hit.picture.text)][:k]

    async def search_by_picture(self, picture, k):
        red, green, _ = Image.open(io.BytesIO(picture)).convert("RGB").getpixel((0, 0))
        return self._pictures()[:k] if red > 200 > green else []

    async def document(self, source):
        return self.documents[source]

    async def picture(self, source, block):
        return png("red")

    def _pictures(self):
        return [
            PictureHit(one.source, number, block, 1.0)
            for one in self.documents.values()
            for number, block in enumerate(one.blocks)
            if isinstance(block, Picture)
        ]


def _shared(query, text):
    return len(set(re.findall(r"\w{4,}", query.lower())) & set(re.findall(r"\w{4,}", text.lower())))
