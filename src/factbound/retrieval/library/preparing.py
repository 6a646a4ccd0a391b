"""Files and records as the rows that a library stores. These functions run in any worker."""

import hashlib
import json
import re
from collections.abc import Sequence
from itertools import groupby
from pathlib import PurePosixPath
from typing import NamedTuple

from factbound.core.documents import SOURCE_ID_LENGTH, Document, Paragraph, Picture, Span
from factbound.core.errors import FactboundError
from factbound.reading import FoundFile, read_bytes, read_file, read_record
from factbound.reading.language import detect_language
from factbound.reading.terms import terms
from factbound.retrieval.passages import each_passage, with_headings, word_count
from factbound.runtime.events import Listener, ignore, progress

# Raise it when passages, terms or descriptions come out differently: every file is then read again.
PREPARING_VERSION = 2
# A longer record is searched passage by passage, since no encoder would read to its end.
WHOLE_RECORD_CHARACTERS = 2_500
NEARBY_BLOCKS = 4
# Below this many words of its own, a picture borrows from the text beside it.
ENOUGH_WORDS = 25
CONTEXT_CHARACTERS = 400

RecordId = str | int


class PreparedPassage(NamedTuple):
    key: bytes
    heading: str
    text: str
    terms: str
    spans: str | None = None  # None: all of the document
    page: int | None = None


class PreparedPicture(NamedTuple):
    block: int
    picture: Picture
    description: str
    terms: str


class PreparedDocument(NamedTuple):
    source: str
    sha256: str
    location: RecordId
    title: str
    language: str
    body: str | None
    passages: Sequence[PreparedPassage]
    pictures: Sequence[PreparedPicture] = ()
    skipped: Sequence[str] = ()
    shows: Sequence[str] = ()


class FileTask(NamedTuple):
    file: FoundFile
    data: bytes | None = None  # for a worker on another machine
    listener: Listener = ignore


def digest(*parts: object) -> bytes:
    return hashlib.sha256("\0".join(map(str, parts)).encode(errors="surrogatepass")).digest()[:16]


def prepare_file(task: FileTask) -> PreparedDocument | str:
    """The file's document, or the cause that it cannot be read."""
    before = progress.set(task.listener)
    try:
        document = read_file(task.file) if task.data is None else read_bytes(task.data, task.file.location)
        return prepare_document(document)
    except FactboundError as error:
        return str(error)
    except Exception as error:  # noqa: BLE001
        # Parsers raise anything on a strange file. It is listed with that, and stops no other.
        return f"its reader failed ({ascii(error)[:200]})"
    finally:
        progress.reset(before)


def prepare_document(document: Document) -> PreparedDocument:
    source = document.source
    pictures = []
    for number, block in enumerate(document.blocks):
        if isinstance(block, Picture):
            text = "" if block.furniture else describe(document, number)
            pictures.append(PreparedPicture(number, block, text, " ".join(terms(text, source.language))))
    return PreparedDocument(
        source.id,
        source.sha256,
        source.location,
        source.title,
        source.language,
        document.model_dump_json(),
        _passages(document),
        pictures,
        document.skipped,
        document.shows,
    )


def record_bytes(name: RecordId, contents: str) -> bytes:
    return f"{name}\n{contents}".encode(errors="replace")


def prepare_records(records: Sequence[tuple[RecordId, str]]) -> list[PreparedDocument]:
    """Records stay apart even where their contents are equal: a corpus's users count on its ids."""
    prepared = []
    for name, contents in records:
        # JSON can hold half a character and a number of any size. SQLite cannot.
        contents = contents.encode(errors="replace").decode()
        if not (isinstance(name, int) and abs(name) < 2**63):
            name = str(name).encode(errors="replace").decode()
        sha256 = hashlib.sha256(record_bytes(name, contents)).hexdigest()
        whole = len(contents) <= WHOLE_RECORD_CHARACTERS
        language = detect_language(contents)
        passages = [] if whole else _passages(read_record(str(name), contents), name)
        if not passages:
            words = " ".join(terms(contents, language))
            whole, passages = True, [PreparedPassage(digest(name, contents), "", contents, words)]
        body = None if whole else contents
        prepared.append(
            PreparedDocument(sha256[:SOURCE_ID_LENGTH], sha256, name, "", language, body, passages)
        )
    return prepared


def _passages(document: Document, *apart: RecordId) -> list[PreparedPassage]:
    prepared, language = [], document.source.language
    for passage in each_passage(document):
        searched = with_headings(passage)
        heading, words = searched.removesuffix(passage.text), " ".join(terms(searched, language))
        key = digest(*apart, heading, passage.text, words)
        spans = _pack(passage.spans)
        prepared.append(PreparedPassage(key, heading, passage.text, words, spans, passage.spans[0].page))
    return prepared


def _pack(spans: Sequence[Span]) -> str:
    blocks = groupby(spans, lambda span: span.block)
    return json.dumps(
        [(block, [span.place for span in group]) for block, group in blocks], separators=(",", ":")
    )


def unpack_spans(packed: str | None, document: Document) -> tuple[Span, ...]:
    if packed is None:
        return tuple(document.spans())
    source, blocks = document.source.id, json.loads(packed)
    return tuple(document.span(f"{source}.{block}.{place}") for block, places in blocks for place in places)


def describe(document: Document, block: int) -> str:
    """A picture's caption and alternative text, then its headings and what the text says of it."""
    picture = document.blocks[block]
    assert isinstance(picture, Picture)
    if picture.furniture:
        return ""
    own = [text for text in dict.fromkeys((picture.text, picture.alt)) if text]
    place = ": ".join(dict.fromkeys(filter(None, (document.source.title, *picture.headings[-2:]))))
    distances = (sign * step for step in range(1, NEARBY_BLOCKS + 1) for sign in (-1, 1))
    nearby = (document.blocks[block + step] for step in distances if 0 <= block + step < len(document.blocks))
    paragraphs = [near for near in nearby if isinstance(near, Paragraph) and not near.furniture]
    context = _mentions(picture, paragraphs)
    if not context and word_count(" ".join(own)) < ENOUGH_WORDS:
        context = next((near.text for near in paragraphs if near.headings == picture.headings), "")
    return "\n".join(filter(None, (*(own or [_file_name(picture)]), place, context[:CONTEXT_CHARACTERS])))


def _mentions(picture: Picture, paragraphs: list[Paragraph]) -> str:
    if not picture.label:
        return ""
    label = re.compile(re.escape(picture.label) + r"(?!\.?\d)")
    sentences = (near.text[start:end] for near in paragraphs for start, end in near.sentences)
    return " ".join(filter(label.search, sentences))


def _file_name(picture: Picture) -> str:
    return " ".join(re.findall(r"[^\W\d_]{2,}", PurePosixPath(picture.location or "").stem))
