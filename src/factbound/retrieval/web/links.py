"""The PDFs that a page points to."""

from typing import NamedTuple
from urllib.parse import urljoin

import lxml.etree
import lxml.html

MOST_LINKS = 40
IN_CONTENT = "//a[@href][not(ancestor::nav or ancestor::footer or ancestor::header or ancestor::aside)]"


class PdfLinks(NamedTuple):
    full_text: str  # the paper that the page only describes, if it is such a page
    labelled: dict[str, str]  # other PDFs, each with the words at and around its link


def pdf_links(markup: bytes, location: str) -> PdfLinks:
    if b"pdf" not in markup.lower():
        return PdfLinks("", {})
    try:
        page = lxml.html.document_fromstring(markup)
    except lxml.etree.ParserError:
        return PdfLinks("", {})
    full_text = next(iter(page.xpath("//meta[@name='citation_pdf_url']/@content")), "")
    labelled: dict[str, str] = {}
    for link in page.xpath(IN_CONTENT):
        path = link.get("href").lower().partition("#")[0].partition("?")[0].strip()
        if (path.endswith(".pdf") or link.get("type") == "application/pdf") and len(labelled) < MOST_LINKS:
            words = link.text_content().split()
            # "PDF" or "Download" says nothing; the line that holds it does.
            label = words if len(words) > 2 else link.getparent().text_content().split()[:40]
            labelled.setdefault(_absolute(link.get("href"), location), " ".join(label))
    labelled.pop("", None)
    return PdfLinks(full_text and _absolute(full_text, location), labelled)


def _absolute(address: str, location: str) -> str:
    try:
        return urljoin(location, address.strip())
    except ValueError:
        return ""
