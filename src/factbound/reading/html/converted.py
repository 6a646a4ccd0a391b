"""Formats that hold HTML or are easily made into it: mail, notebooks and JATS articles."""

import base64
import json
import re
from collections.abc import Iterator
from email import message_from_bytes, policy
from email.message import EmailMessage
from html import escape
from typing import Any

from lxml import etree

from factbound.core.errors import UnreadableError
from factbound.reading.builder import DocumentBuilder
from factbound.reading.characters import decode, tidy
from factbound.reading.html.images import OUTPUT
from factbound.reading.html.page import markdown_html, read_markup
from factbound.reading.limits import MAX_TEXT_BYTES, check_size, check_tags
from factbound.reading.marks import HIDDEN
from factbound.reading.plain import read_plain

_QUOTING = re.compile(r"^(?:> ?)+", re.MULTILINE)
_JATS_TAGS = {
    "sec": "section",
    "abstract": "section",
    "list": "ul",
    "list-item": "li",
    "def-list": "dl",
    "term": "dt",
    "def": "dd",
    "fig": "figure",
    "table-wrap": "figure",
    "caption": "figcaption",
    "italic": "span",
    "bold": "span",
    "preformat": "pre",
    "code": "pre",
    "break": "br",
    "disp-formula": "p",
    **{
        name: name
        for name in ("p", "sup", "sub", "strike", "table", "thead", "tbody", "tfoot", "tr", "th", "td")
    },
}
_EMPTY_SPAN = re.compile(r"<span\b[^>]*></span>")
_JATS_UNREAD = ("ref-list", "object-id", "tex-math", "graphic", "media", "ack", "sub-article")


def read_mail(data: bytes) -> DocumentBuilder:
    """The message itself. Its attachments are documents of their own."""
    message = _message(data)
    builder = DocumentBuilder(str(message["Subject"] or ""), titled_by_heading=False)
    sent, sender = getattr(message["Date"], "datetime", None), getattr(message["From"], "addresses", ())
    builder.published = sent and sent.date().isoformat()
    builder.publisher = tidy(sender[0].display_name or sender[0].addr_spec) if sender else None
    for name in ("From", "To", "Cc", "Date", "Subject"):
        builder.paragraph(f"{name}: {message[name]}" if message[name] else "")
    if (body := message.get_body(("html", "plain"))) is not None:
        text = decode(_payload(body), body.get_content_charset())
        if body.get_content_subtype() == "html":
            read_markup(re.sub(r"(?i)<img\b[^>]*>", "", text), "", builder)
            if pictures := len(re.findall(r"(?i)<img\b[^<>]*src=.?(?:cid|data):", text)):
                builder.skipped.append(f"pictures in the body ({pictures}): they are not read")
        else:
            read_plain(_QUOTING.sub("", text), builder)
    return builder


def attachments(data: bytes) -> dict[str, bytes]:
    found: dict[str, bytes] = {}
    for number, part in enumerate(_attached(_message(data)), 1):
        is_mail = part.get_content_type() == "message/rfc822"
        name = re.sub(r"[/\\]", "_", part.get_filename() or (f"{number}.eml" if is_mail else ""))
        if name := name.lstrip("."):
            found[f"{number} {name}" if name in found else name] = (
                bytes(part.get_content()) if is_mail else _payload(part)
            )
    return found


def _attached(message: Any) -> Iterator[Any]:
    """Also from within the body, where Apple Mail puts files and a signature wraps them."""
    attached = list(message.iter_attachments())
    for part in message.iter_parts():
        if part.get_content_maintype() == "multipart":
            yield from (
                each
                for each in _attached(part)
                if not (each["Content-ID"] and each.get_content_maintype() == "image")
            )
        elif any(part is each for each in attached):
            yield part


def _message(data: bytes) -> EmailMessage:
    check_size(len(data), MAX_TEXT_BYTES)
    return message_from_bytes(data, policy=policy.default)


def _payload(part: Any) -> bytes:
    return bytes(part.get_payload(decode=True) or b"")


def read_notebook(data: bytes, location: str) -> DocumentBuilder:
    builder = DocumentBuilder()
    try:
        markup = "".join(
            piece for cell in enumerate(json.loads(decode(data))["cells"]) for piece in _cell(*cell, builder)
        )
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise UnreadableError(f"it is not a Jupyter notebook of format 4 ({error!r})") from error
    return read_markup(markup, location, builder)


def _cell(number: int, cell: dict[str, Any], builder: DocumentBuilder) -> Iterator[str]:
    metadata = cell.get("metadata", {})
    tags = {tag.replace("_", "-") for tag in metadata.get("tags", ())}
    source = "".join(cell.get("source", ""))
    if tags & {"remove-cell", "remove-input"} or metadata.get("jupyter", {}).get("source_hidden"):
        builder.left_out[HIDDEN] += 1
    elif cell["cell_type"] == "markdown":
        yield markdown_html(source, builder)
    else:
        yield f"<pre>{escape(source)}</pre>"
    if tags & {"remove-cell", "remove-output"} or metadata.get("jupyter", {}).get("outputs_hidden"):
        builder.left_out[HIDDEN] += bool(cell.get("outputs"))
        return
    for place, output in enumerate(cell.get("outputs", ())):
        forms = output.get("data", {})
        if picture := next((form for form in ("image/png", "image/jpeg") if form in forms), None):
            yield f'<p><img src="{OUTPUT}{number}:{place}:{picture}"></p>'
        elif "text/html" in forms:
            yield f"<div>{''.join(forms['text/html'])}</div>"
        elif "text/markdown" in forms:
            yield markdown_html("".join(forms["text/markdown"]), builder)
        elif output.get("name") != "stderr":
            yield f"<pre>{escape(''.join(forms.get('text/plain') or output.get('text', '')))}</pre>"


def notebook_picture(data: bytes, locator: str) -> bytes:
    cell, output, form = locator.removeprefix(OUTPUT).split(":")
    return base64.b64decode(
        "".join(json.loads(data)["cells"][int(cell)]["outputs"][int(output)]["data"][form])
    )


def read_jats(data: bytes) -> DocumentBuilder:
    """An article as PubMed Central and most journals give it. Its pictures are not read."""
    check_tags(data)
    root = etree.fromstring(data.lstrip(), etree.XMLParser(resolve_entities=False, remove_comments=True))
    etree.strip_elements(root, etree.Entity, etree.PI, *_JATS_UNREAD, with_tail=False)
    for citation in root.xpath("//xref[@ref-type='bibr' or @ref-type='fn' or @ref-type='table-fn']"):
        citation.text = citation.text if re.search(r"[a-z]{3}", citation.text or "") else ""
        citation[:] = []
    builder = DocumentBuilder(root.xpath("string(front//article-title)"))
    builder.publisher = tidy(root.xpath("string(front//journal-title)")) or None
    date = [root.xpath(f"string(front//pub-date[1]/{name})").zfill(2) for name in ("year", "month", "day")]
    builder.published = "-".join(date).partition("-00")[0] if int(date[0].isdecimal() and date[0]) else None
    parts = root.xpath("front//abstract | body | floats-group | back/app-group")
    for abstract in root.xpath("front//abstract[not(title)]"):
        abstract.insert(0, etree.XML("<title>Abstract</title>"))
    for label in root.xpath("//label[following-sibling::caption]"):
        label.tail = ". "
        label.getparent().find("caption").insert(0, label)
    renamed = [(element, _html_tag(element)) for part in parts for element in part.iter("{}*")]
    for element, tag in renamed:
        element.tag = tag
    for element in (
        element for part in parts for element in part.iter("{http://www.w3.org/1998/Math/MathML}*")
    ):
        element.tag = etree.QName(element).localname
    markup = "".join(etree.tostring(part, method="html", encoding="unicode") for part in parts)
    return read_markup(
        re.sub(r" ?(?:\[[,–\s-]*\]|\([,–\s-]*\))(?=[\s.,;])", "", _EMPTY_SPAN.sub("", markup)), "", builder
    )


def _html_tag(element: etree._Element) -> str:
    if element.tag == "title" and element.getparent().tag != "caption":
        return f"h{min(len(list(element.iterancestors('sec', 'abstract', 'app'))) + 1, 6)}"
    return _JATS_TAGS.get(
        element.tag, "div" if element.tag in ("title", "body", "table-wrap-foot") else "span"
    )
