"""Which format some bytes are in. Content decides first, then the declared type, then the name."""

import posixpath
import re

from factbound.core.errors import UnreadableError
from factbound.reading.limits import open_archive

_OFFICE = "application/vnd.openxmlformats-officedocument."
HTML, MARKDOWN, TEXT, CSV = "text/html", "text/markdown", "text/plain", "text/csv"
PDF, EPUB, RECORDS, SVG = "application/pdf", "application/epub+zip", "application/jsonl", "image/svg+xml"
WORD, SLIDES = _OFFICE + "wordprocessingml.document", _OFFICE + "presentationml.presentation"
SHEETS, OLD_SHEETS = _OFFICE + "spreadsheetml.sheet", "application/vnd.ms-excel"
OPEN_SHEETS, OPEN_TEXT, OPEN_SLIDES = (
    f"application/vnd.oasis.opendocument.{kind}" for kind in ("spreadsheet", "text", "presentation")
)
RTF, MAIL, NOTEBOOK = "application/rtf", "message/rfc822", "application/x-ipynb+json"
JATS, ZIP = "application/jats+xml", "application/zip"

_BY_SUFFIX = {
    suffix: media_type
    for media_type, suffixes in {
        HTML: "html htm xhtml",
        MARKDOWN: "md markdown mdx qmd rmd",
        TEXT: "txt text rst",
        CSV: "csv tsv tab",
        PDF: "pdf",
        EPUB: "epub",
        RECORDS: "jsonl ndjson",
        WORD: "docx docm",
        SLIDES: "pptx",
        SHEETS: "xlsx xlsm",
        OLD_SHEETS: "xls",
        OPEN_SHEETS: "ods",
        OPEN_TEXT: "odt",
        OPEN_SLIDES: "odp",
        RTF: "rtf",
        MAIL: "eml",
        NOTEBOOK: "ipynb",
        JATS: "nxml",
        ZIP: "zip",
        SVG: "svg",
        "image/jpeg": "jpg jpeg",
        "image/tiff": "tif tiff",
        **{f"image/{name}": name for name in ("png", "gif", "webp", "bmp", "avif")},
    }.items()
    for suffix in suffixes.split()
}
_DECLARED = {HTML: HTML, "application/xhtml+xml": HTML, MARKDOWN: MARKDOWN, CSV: CSV}
_DECLARED["text/tab-separated-values"] = CSV
_PROLOGUE = rb"(?:\xef\xbb\xbf)?\s*+(?:<\?xml[^>]*>\s*|<!--.*?-->\s*)*+"
_PICTURE_SIGNATURES = [
    (media_type, re.compile(signature, re.DOTALL))
    for media_type, signature in {
        "image/png": rb"\x89PNG",
        "image/jpeg": rb"\xff\xd8\xff",
        "image/gif": rb"GIF8[79]a",
        "image/webp": rb"RIFF....WEBP",
        "image/tiff": rb"II\*\0|MM\0\*",
        "image/bmp": rb"BM....\0\0\0\0",
        "image/avif": rb"....ftypavi[fs]",
        SVG: _PROLOGUE + rb"(?:<!DOCTYPE svg|<svg\b)",
    }.items()
]
_HTML_START = re.compile(_PROLOGUE + rb"<(?:!doctype html|html|head|body)\b", re.IGNORECASE | re.DOTALL)
_JATS_START = re.compile(
    _PROLOGUE + rb"(?:<\?[^>]*>\s*|<!DOCTYPE article[^>]*>\s*)*+<article\b[^>]*>.{0,1000}?<front\b", re.DOTALL
)
_BY_MEMBER = {
    "word/document.xml": WORD,
    "word/document2.xml": WORD,
    "ppt/presentation.xml": SLIDES,
    "xl/workbook.xml": SHEETS,
    "META-INF/container.xml": EPUB,
}


def type_by_name(name: str) -> str | None:
    name = posixpath.basename(name).lower().removesuffix(".gz")
    return TEXT if name == "readme" else _BY_SUFFIX.get(posixpath.splitext(name)[1][1:])


def picture_type(data: bytes) -> str | None:
    head = data[:4096]
    return next((media_type for media_type, signature in _PICTURE_SIGNATURES if signature.match(head)), None)


def sniff(data: bytes, name: str, declared: str | None) -> str:
    named = type_by_name(name)
    if data.startswith(b"%PDF-") or (b"\n%PDF-" in data[:1024] and b"%%EOF" in data[-1024:]):
        return PDF
    if data.startswith(b"PK\x03\x04"):
        return _archive_type(data)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise UnreadableError("it is protected by a password; save a copy without one")
        if "Workbook".encode("utf-16-le") in data or named == OLD_SHEETS:
            return OLD_SHEETS
        raise UnreadableError("it is in an old Office format; save it as .docx or .pptx")
    if data.startswith(b"{\\rtf"):
        return RTF
    if _JATS_START.match(data[:4096]):
        return JATS
    if found := picture_type(data):
        return MARKDOWN if found == SVG and named == MARKDOWN else found
    if named != MARKDOWN and _HTML_START.match(data[:4096]):
        return HTML
    if declared in _DECLARED:
        return _DECLARED[declared]
    if named in (HTML, MARKDOWN, TEXT, CSV, RECORDS, MAIL, NOTEBOOK, JATS):
        return named
    if named == OLD_SHEETS:  # many programs export text or an HTML table under this name
        return HTML if b"<table" in data[:4096].lower() else CSV
    if declared == TEXT or (named is None and declared is None):
        return HTML if re.match(rb"\s*<[a-zA-Z]", data) else TEXT
    if named:
        raise UnreadableError(
            f"it is damaged, or is not the {posixpath.splitext(name)[1]} file that it claims to be"
        )
    raise UnreadableError(f"its content is not in a format that Factbound reads (sent as {declared})")


def _archive_type(data: bytes) -> str:
    archive = open_archive(data)
    names = set(archive.namelist())
    declared = archive.read("mimetype").strip().decode(errors="replace") if "mimetype" in names else ""
    if declared in (OPEN_SHEETS, OPEN_TEXT, OPEN_SLIDES):
        return declared
    for member, media_type in _BY_MEMBER.items():
        if member in names:
            return media_type
    raise UnreadableError(
        "it is an archive that is not named .zip, or in a format that Factbound does not read"
    )
