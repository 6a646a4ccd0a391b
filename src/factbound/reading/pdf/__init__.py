"""PDFs."""

from factbound.reading.pdf.document import read, write_scan
from factbound.reading.pdf.page import located_picture, page_picture

__all__ = ["located_picture", "page_picture", "read", "write_scan"]
