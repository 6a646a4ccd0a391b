"""What Factbound refuses to read, and unpacking that stays within it."""

import gzip
import io
import zipfile
import zlib

from factbound.core.errors import UnreadableError

MEGABYTE = 1024 * 1024
MAX_FILE_BYTES = 500 * MEGABYTE
MAX_TEXT_BYTES = 100 * MEGABYTE  # one HTML, Markdown, text or CSV file; one line of JSON Lines
MAX_UNPACKED_BYTES = 1024 * MEGABYTE
MAX_PACKING_RATIO = 200  # for archives that unpack to more than SMALL_ARCHIVE_BYTES
SMALL_ARCHIVE_BYTES = 20 * MEGABYTE
MAX_PIXELS = 80_000_000
MAX_CELLS = 20_000_000
MAX_TAGS = 3_000_000  # in XML that is parsed whole; each takes about 200 bytes


def check_size(size: int, limit: int) -> None:
    if size > limit:
        raise UnreadableError(f"it is larger than the limit of {limit // MEGABYTE} MB")


def check_cells(count: int) -> None:
    if count > MAX_CELLS:
        raise UnreadableError(f"it has a table of more than {MAX_CELLS:,} cells")


def check_tags(markup: bytes, limit: int = MAX_TAGS) -> None:
    if markup.count(b"<") - markup.count(b"</") > limit:
        raise UnreadableError(f"it has more than the limit of {limit:,} XML elements")


def _check_unpacked(packed: int, size: int, limit: int) -> None:
    allowed = _allowance(packed, limit)
    if size > allowed:
        raise UnreadableError(f"it unpacks to more than the limit of {allowed // MEGABYTE} MB for its size")


def _allowance(packed: int, limit: int) -> int:
    return min(limit, max(SMALL_ARCHIVE_BYTES, packed * MAX_PACKING_RATIO))


def open_archive(data: bytes) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(io.BytesIO(data))
    if any(member.flag_bits & 1 for member in archive.infolist()):
        raise UnreadableError("it is protected by a password; save a copy without one")
    # zipfile never reads a member past its declared size, so the declaration can be trusted.
    _check_unpacked(len(data), sum(member.file_size for member in archive.infolist()), MAX_UNPACKED_BYTES)
    return archive


def unpacked(data: bytes) -> bytes:
    """The content of a gzip file; any other bytes as they are."""
    if not data.startswith(b"\x1f\x8b"):
        return data
    try:
        content = gzip.GzipFile(fileobj=io.BytesIO(data)).read(_allowance(len(data), MAX_TEXT_BYTES) + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise UnreadableError(f"the gzip file is damaged ({error})") from error
    _check_unpacked(len(data), len(content), MAX_TEXT_BYTES)
    return content
