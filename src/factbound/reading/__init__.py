"""Bytes to documents."""

from factbound.reading.files import FoundFile, find_files, read_file
from factbound.reading.pictures import load_picture
from factbound.reading.reader import READER_VERSION, read_bytes, read_text
from factbound.reading.records import read_record, read_rows

__all__ = [
    "READER_VERSION",
    "FoundFile",
    "find_files",
    "load_picture",
    "read_bytes",
    "read_file",
    "read_record",
    "read_rows",
    "read_text",
]
