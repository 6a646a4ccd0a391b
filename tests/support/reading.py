"""Shorthand for looking into what was read."""

import io
import zipfile

import xlsxwriter
from PIL import Image

from factbound.reading import read_bytes


def page(markup, location="page.html", **options):
    return read_bytes(markup.encode(), location, **options)


def blocks(document, kind):
    return [block for block in document.blocks if block.kind == kind]


def prose(document):
    """The paragraphs that a report may quote."""
    return [block.text for block in blocks(document, "paragraph") if not block.furniture]


def picture_bytes(form="PNG", mode="RGB", colour="red", size=(120, 90)):
    Image.new(mode, size, colour).save(buffer := io.BytesIO(), form)
    return buffer.getvalue()


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def saved(document):
    """The bytes of a python-docx, python-pptx or xlwt document."""
    document.save(buffer := io.BytesIO())
    return buffer.getvalue()


def workbook(fill):
    """The bytes of an .xlsx file whose one sheet `fill(book, sheet)` wrote."""
    book = xlsxwriter.Workbook(buffer := io.BytesIO())
    fill(book, book.add_worksheet())
    book.close()
    return buffer.getvalue()


def open_document(kind, body, styles=""):
    names = {name: name for name in ("office", "style", "table", "text", "presentation")} | {
        "draw": "drawing"
    }
    spaces = " ".join(f'xmlns:{p}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for p, n in names.items())
    content = (
        f'<office:document-content {spaces} xmlns:xlink="http://www.w3.org/1999/xlink">'
        f"<office:automatic-styles>{styles}</office:automatic-styles>"
        f"<office:body><office:{kind}>{body}</office:{kind}></office:body></office:document-content>"
    )
    members = {"mimetype": f"application/vnd.oasis.opendocument.{kind}", "content.xml": content}
    return zipped(members | {"META-INF/manifest.xml": "<manifest/>", "Pictures/a.png": picture_bytes()})


def values(document):
    return [span.value.text for span in document.spans() if span.value]
