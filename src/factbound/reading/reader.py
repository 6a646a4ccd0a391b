"""Bytes to a Document, in whichever format they are."""

import gc
import posixpath
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from email.message import Message
from importlib import import_module
from pathlib import Path
from urllib.parse import unquote, urlsplit
from zipfile import BadZipFile

from factbound.core.documents import Document, Table
from factbound.core.errors import UnreadableError
from factbound.reading import formats
from factbound.reading.builder import DocumentBuilder
from factbound.reading.characters import decode
from factbound.reading.files import OWN_OUTPUT, FoundFile, read_within
from factbound.reading.html.converted import read_jats, read_mail, read_notebook
from factbound.reading.html.images import is_url
from factbound.reading.html.page import markdown_html, read_epub, read_html, read_markdown, read_markup
from factbound.reading.limits import MAX_FILE_BYTES, check_size, open_archive, unpacked
from factbound.reading.pictures import read_picture
from factbound.reading.plain import read_plain
from factbound.reading.values import DecimalMark, with_values
from factbound.runtime.extensions import PdfReader, name_of, supplied
from factbound.runtime.own_output import AUTHOR, is_own_markdown, is_unchanged_export
from factbound.runtime.run_folder import load, original_path

# Raise it by ten whenever the same bytes would give other blocks: stored documents are then read again.
READER_VERSION = 100

# Each of these modules has `read(data) -> DocumentBuilder`, and is imported only when it is needed.
_BINARY_READERS = {
    formats.PDF: "pdf",
    formats.WORD: "word",
    formats.SLIDES: "slides",
    formats.SHEETS: "sheets",
    formats.OLD_SHEETS: "sheets",
    formats.OPEN_SHEETS: "sheets",
    formats.OPEN_TEXT: "opendocument",
    formats.OPEN_SLIDES: "opendocument",
    formats.RTF: "rich_text",
}


_OWN_PAGE = re.compile(rb'<meta name="generator" content="Factbound|<title>Checked by Factbound')
_OWN_PDF = re.compile(rb"/Author ?\(%b\)" % AUTHOR.encode())
_OWN_CSV = re.compile(rb"[^\n]*: verdict,[^\n]*: quotation or cause")  # the header of an evidence table
_PROPERTIES = "docProps/core.xml"
# What zipfile and lxml raise on a damaged container.
_DAMAGE = (BadZipFile, zlib.error, SyntaxError, EOFError, NotImplementedError, UnicodeDecodeError)
_OBJECTS_BETWEEN_COLLECTIONS = 1_000_000


@contextmanager
def _collecting_rarely() -> Iterator[None]:
    """Puts off garbage collection, which would search the many objects of a PDF's words for few cycles."""
    usual = gc.get_threshold()
    if not 0 < usual[0] < _OBJECTS_BETWEEN_COLLECTIONS:  # switched off, or another thread is reading
        yield
        return
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


@_collecting_rarely()
def read_bytes(
    data: bytes,
    location: str,
    *,
    media_type: str | None = None,
    web: bool = False,
    draft: bool = False,
    is_named: bool = False,
) -> Document:
    """Read a file or a fetched page. With `web`, only an HTML page's main content is kept.

    In a `draft`, which is read to be checked, a heading with nothing under it heads an empty paragraph.
    What Factbound wrote is refused, unless it is a draft or the user named that very file.
    """
    check_size(len(data), MAX_FILE_BYTES)
    content = unpacked(data)
    if not content or content.isspace():
        raise UnreadableError("it is empty")
    header = Message()
    header["Content-Type"] = media_type or ""
    name = unquote(urlsplit(location).path) if is_url(location) else location
    try:
        found = formats.sniff(content, name, header.get_content_type() if media_type else None)
        if not (draft or is_named) and _is_own(content, found):
            raise UnreadableError(OWN_OUTPUT)
        builder = _read(content, location, found, header.get_content_charset(), web)
    except _DAMAGE as error:
        raise UnreadableError(f"it is damaged ({error})") from error
    except RecursionError as error:
        raise UnreadableError("its content is nested too deeply") from error
    if not builder.blocks and not builder.title:
        but = f", but for {' and '.join(+builder.left_out)}" if +builder.left_out else ""
        raise UnreadableError(f"it holds no text or pictures{but}")
    if draft:
        builder.fill_empty_sections()
    stem = posixpath.splitext(posixpath.basename(name.rstrip("/")))[0]
    return builder.finish(data, location, found, stem or location)


def read_text(text: str, *, location: str = "", title: str = "") -> Document:
    data = text.encode(errors="replace")
    return read_plain(text, DocumentBuilder(title)).finish(data, location, formats.TEXT, location)


def read_file(file: FoundFile) -> Document:
    return read_bytes(read_within(file.path, file.root), file.location, is_named=file.is_named)


def load_document(run: Path, source: str) -> Document:
    """The stored copy of one of a run's sources."""
    return upgraded(load(original_path(run, source).with_suffix(".json"), Document))


def upgraded(document: Document) -> Document:
    """A stored document, with values in its tables even if it was read before they had any."""
    if all(block.column_meanings or not block.rows for block in document.blocks if isinstance(block, Table)):
        return document
    mark: DecimalMark = "." if _BINARY_READERS.get(document.source.media_type) == "sheets" else ""
    return document.model_copy(
        update={"blocks": with_values(document.blocks, document.source.language, mark)}
    )


def _is_own(data: bytes, media_type: str) -> bool:
    """Whether Factbound wrote it. A report is no evidence for the next report."""
    match media_type:
        case formats.HTML:
            return bool(_OWN_PAGE.search(data, 0, 2000))
        case formats.MARKDOWN:
            return is_own_markdown(data)
        case formats.CSV:
            return bool(_OWN_CSV.match(data, 0, 100_000))
        case formats.PDF:
            return bool(_OWN_PDF.search(data)) or is_unchanged_export(data)
        case formats.WORD | formats.SHEETS:
            archive = open_archive(data)
            properties = archive.read(_PROPERTIES) if _PROPERTIES in archive.namelist() else b""
            return f">{AUTHOR}</dc:creator>".encode() in properties or is_unchanged_export(data)
    return False


def _read(data: bytes, location: str, media_type: str, charset: str | None, web: bool) -> DocumentBuilder:
    match media_type:
        case formats.HTML if web:
            from factbound.reading.html.article import read_article

            return read_article(data, location, charset)
        case formats.HTML:
            return read_html(data, location, charset)
        case formats.MARKDOWN:
            return read_markdown(data, location, charset)
        case formats.EPUB:
            return read_epub(data)
        case formats.MAIL:
            return read_mail(data)
        case formats.NOTEBOOK:
            return read_notebook(data, location)
        case formats.JATS:
            return read_jats(data)
        case formats.PDF if (own := supplied().get("pdf_reader")) is not None:
            return _read_with(own, data)
        case formats.TEXT:
            return read_plain(decode(data, charset))
        case formats.CSV:
            from factbound.reading.sheets import read_delimited

            return read_delimited(decode(data, charset))
        case formats.RECORDS:
            raise UnreadableError("it is a collection of records; add it to a library with `factbound index`")
    if media_type in _BINARY_READERS:
        builder: DocumentBuilder = import_module(f"factbound.reading.{_BINARY_READERS[media_type]}").read(
            data
        )
        return builder
    return read_picture(data, location)


def _read_with(reader: PdfReader, data: bytes) -> DocumentBuilder:
    """A PDF, from the Markdown that a user's own reader gives for each page."""
    try:
        pages = reader.read(data)
        pages = [pages] if isinstance(pages, str) else list(pages)
    except Exception as error:
        raise UnreadableError(f"{name_of(reader)}.read failed: {type(error).__name__}: {error}") from error
    if not all(isinstance(page, str) for page in pages):
        raise UnreadableError(f"{name_of(reader)}.read must return the Markdown of each page")
    builder = DocumentBuilder()
    for builder.page, page in enumerate(pages, 1):
        read_markup(markdown_html(page, builder), "", builder)
    return builder
