"""Bytes to documents."""

from factbound.reading.files import FoundFile, find_files
from factbound.reading.pictures import load_picture
from factbound.reading.plain import read_record, read_rows
from factbound.reading.reader import READER_VERSION, load_document, read_bytes, read_file, read_text, upgraded

__all__ = [
    "READER_VERSION",
    "FoundFile",
    "find_files",
    "load_document",
    "load_picture",
    "read_bytes",
    "read_file",
    "read_record",
    "read_rows",
    "read_text",
    "upgraded",
]
