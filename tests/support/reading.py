"""Shorthand for looking into what was read."""

import io
import zipfile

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
