"""What one node leads to. Pages and pictures are stored as they are met, so that growth can be resumed."""

import asyncio
import hashlib
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field

from pydantic import BaseModel

from factbound.core.documents import SOURCE_ID_LENGTH, Document, Paragraph, Picture
from factbound.core.errors import UnreadableError
from factbound.models.prompts import clip
from factbound.models.wire import as_jpeg
from factbound.reading.pictures import open_picture
from factbound.retrieval.corpus import Corpus, PictureHit
from factbound.retrieval.fingerprints import fingerprint, same_picture
from factbound.runtime.run_folder import original_path, store_source, write_whole
from factbound.training.folder import DataFolder
from factbound.training.hypergraph import Node, Route

PICTURE_PIXELS = 640 * 640
SMALLEST_SIDE = 64
SUMMARY_TOKENS = 80
SPARE = 3  # candidates for each child, since many are in the graph already


class Candidate(BaseModel, ser_json_bytes="base64", val_json_bytes="base64"):
    node: Node
    fingerprint: bytes = b""


@dataclass(frozen=True)
class Expander:
    corpus: Corpus
    folder: DataFolder
    children: int
    keeps_originals: bool
    _loaded: dict[tuple[str, int], Candidate | None] = field(default_factory=dict)
    _writing: threading.Lock = field(default_factory=threading.Lock)

    async def seed(self, data: bytes) -> Candidate:
        return await asyncio.to_thread(self._stored, data)

    async def seeds_about(self, topic: str) -> list[Candidate]:
        hits = await self.corpus.search_pictures(topic, self.children)
        return [found for hit in hits if (found := await self._picture(hit.source.id, hit.block, "seed"))]

    async def expand(self, parent: Candidate) -> list[Candidate]:
        """May hold the parent again, with a new place at which it is shown."""
        return await (self._of_page(parent.node) if parent.node.kind == "page" else self._of_picture(parent))

    async def _of_picture(self, parent: Candidate) -> list[Candidate]:
        data = self.folder.picture_path(parent.node.id).read_bytes()
        copies: list[Candidate] = []
        similar: list[Candidate] = []
        for hit in await self.corpus.search_by_picture(data, SPARE * self.children):
            if found := await self._picture(hit.source.id, hit.block, "visual_search"):
                same = same_picture(found.fingerprint, parent.fingerprint)
                (copies if same else similar).append(found)
        copies = [
            Candidate(
                node=copy.node.model_copy(update={"id": parent.node.id}), fingerprint=parent.fingerprint
            )
            for copy in copies
        ]
        # Where nothing compares pixels, the caption still leads to pictures like it.
        words = next(filter(None, (one.node.text for one in (parent, *copies))), "")
        if not similar and words:
            similar = await self._pictures(await self.corpus.search_pictures(words, SPARE * self.children))
        sources = dict.fromkeys(source for one in (parent, *copies) for source in one.node.sources)
        return [*copies, *(self._page(source, "reverse_search") for source in sources), *similar]

    async def _of_page(self, parent: Node) -> list[Candidate]:
        passages = await self.corpus.search(f"{parent.title}. {parent.text}", 2 * SPARE * self.children)
        sources = list(dict.fromkeys(passage.source.id for passage in passages))[: SPARE * self.children]
        for source in sources:
            await self._document(source)
        blocks = self.folder.document(parent.id).blocks
        numbers = [n for n, block in enumerate(blocks) if isinstance(block, Picture) and not block.furniture]
        own = [await self._picture(parent.id, n, "on_page") for n in numbers[: SPARE * self.children]]
        return [*(self._page(source, "related_page") for source in sources), *filter(None, own)]

    async def _pictures(self, hits: Sequence[PictureHit]) -> list[Candidate]:
        found = [await self._picture(hit.source.id, hit.block, "visual_search") for hit in hits]
        return list(filter(None, found))

    async def _picture(self, source: str, block: int, route: Route) -> Candidate | None:
        if (source, block) not in self._loaded:
            self._loaded[source, block] = await self._load(source, block)
        if not (found := self._loaded[source, block]):
            return None
        return found.model_copy(update={"node": found.node.model_copy(update={"route": route}, deep=True)})

    async def _load(self, source: str, block: int) -> Candidate | None:
        document = await self._document(source)
        try:
            found = await self.seed(await self.corpus.picture(source, block))
        except UnreadableError:
            return None
        picture = document.blocks[block]
        assert isinstance(picture, Picture)
        found.node.title, found.node.places = document.source.title, [(source, block)]
        found.node.text = clip(picture.text or picture.alt, SUMMARY_TOKENS)
        return found

    def _stored(self, data: bytes) -> Candidate:
        image = open_picture(data)
        if min(image.size) < SMALLEST_SIDE:
            raise UnreadableError(f"it is under {SMALLEST_SIDE} pixels on a side")
        name = hashlib.sha256(data).hexdigest()[:SOURCE_ID_LENGTH]
        with self._writing:
            if not (path := self.folder.picture_path(name)).exists():
                write_whole(path, as_jpeg(image, PICTURE_PIXELS))
        return Candidate(node=Node(id=name, kind="picture", route="seed"), fingerprint=fingerprint(image))

    async def _document(self, source: str) -> Document:
        if not (path := original_path(self.folder.path, source).with_suffix(".json")).exists():
            document = await self.corpus.document(source)
            if self.keeps_originals:
                store_source(self.folder.path, document, await self.corpus.original(source))
            else:
                write_whole(path, document.model_dump_json().encode())
        return self.folder.document(source)

    def _page(self, source: str, route: Route) -> Candidate:
        document = self.folder.document(source)
        summary = clip(prose_of(document), SUMMARY_TOKENS)
        return Candidate(
            node=Node(id=source, kind="page", route=route, title=document.source.title, text=summary)
        )


def prose_of(document: Document) -> str:
    return " ".join(
        block.text for block in document.blocks if isinstance(block, Paragraph) and not block.furniture
    )
