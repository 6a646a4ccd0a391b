import gzip
from pathlib import Path

import pytest

from factbound.core.documents import Picture
from factbound.core.errors import UnreadableError, UsageError
from factbound.reading import find_files, load_picture, read_bytes, read_file
from factbound.reading.limits import MAX_FILE_BYTES
from factbound.reading.pictures import open_picture
from tests.support.reading import blocks, picture_bytes, zipped

EXAMPLES = Path(__file__).parents[2] / "examples" / "library"


def write(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("Text.")


def test_assets_are_neither_read_nor_listed(tmp_path):
    write(tmp_path, "b/note.txt", "a/note.txt", "Photo.JPG", "old.doc", *(f"code/{n}.py" for n in range(30)))
    write(
        tmp_path, "_sources/a.txt", "searchindex.js", "site.css", ".git/x.md", "~$open.docx", "media/clip.mp4"
    )
    write(tmp_path, "run/report.md", "run/journal.jsonl", "run/request.json")
    found, unread = find_files([tmp_path, tmp_path / "a"])
    assert [(file.location, file.is_picture) for file in found] == [
        ("Photo.JPG", True),
        ("a/note.txt", False),
        ("b/note.txt", False),
    ]
    assert [entry.location for entry in unread] == ["old.doc", "code/0.py and 29 more"]
    assert "save as .docx" in unread[0].cause


@pytest.mark.parametrize("packed", [False, True])
def test_a_folder_named_like_a_documentation_tools_is_skipped_only_in_its_site(tmp_path, packed):
    names = ["_sources/own.txt", "site/_sources/copy.txt", "site/_static/note.txt", "site/index.html"]
    if packed:
        (tmp_path / "all.zip").write_bytes(zipped(dict.fromkeys(names, "Text.")))
    else:
        write(tmp_path, *names)
    found, unread = find_files([tmp_path])
    locations = [file.location.removeprefix("all.zip/") for file in found]
    assert (locations, unread) == (["_sources/own.txt", "site/index.html"], [])


def test_a_missing_path_is_a_usage_error(tmp_path):
    with pytest.raises(UsageError, match="does not exist"):
        find_files([tmp_path / "absent"])


def test_links_out_of_the_folder_are_refused(tmp_path):
    write(tmp_path, "private/secret.txt", "docs/own.txt")
    docs = tmp_path / "docs"
    (docs / "file.png").symlink_to(tmp_path / "private/secret.txt")
    (docs / "folder").symlink_to(tmp_path / "private")
    (docs / "loop").symlink_to(docs)
    found, unread = find_files([docs])
    assert [file.location for file in found] == ["own.txt"]
    assert [entry.location for entry in unread] == ["file.png", "folder"]
    for location in ("file.png", "../private/secret.txt", str(tmp_path / "private/secret.txt")):
        with pytest.raises(UnreadableError, match="outside the folder"):
            load_picture(Picture(location=location), b"", docs)


def test_a_huge_file_is_refused_unopened(tmp_path):
    with (tmp_path / "huge.pdf").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(UnreadableError, match="limit of 500 MB"):
        read_file(find_files([tmp_path])[0][0])


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("a.txt", lambda: b" \n", "empty"),
        ("a.txt", lambda: bytes(range(256)) * 9, "not text"),
        ("a.txt.gz", lambda: gzip.compress(b"a" * 30_000_000), "unpacks to more"),
        ("a.docx", lambda: zipped({"word/document.xml": b"a" * 30_000_000}), "unpacks to more"),
        ("a.png", lambda: picture_bytes(mode="1", colour=0, size=(10_000, 9_000)), "pixels"),
    ],
)
def test_bad_files_name_their_cause(name, make, cause):
    with pytest.raises(UnreadableError, match=cause):
        read_bytes(make(), name)


def test_a_lone_picture_is_a_document():
    data = picture_bytes()
    [picture] = read_bytes(data, "photos/red_bay.png").blocks
    assert (picture.alt, picture.location, load_picture(picture, data, None)) == (
        "red bay",
        "photos/red_bay.png",
        data,
    )


@pytest.mark.parametrize(
    ("form", "mode", "colour", "shown"),
    [
        ("TIFF", "CMYK", (0, 255, 255, 0), (255, 0, 0)),
        ("PNG", "RGBA", (0, 0, 0, 0), (255, 255, 255)),
        ("PNG", "I;16", 32768, (128, 128, 128)),
    ],
)
def test_pictures_open_as_they_look(form, mode, colour, shown):
    assert open_picture(picture_bytes(form, mode, colour)).getpixel((0, 0)) == shown


@pytest.mark.parametrize("data", [b"<html>Not found</html>", picture_bytes()[:60], b"<svg", b""])
def test_broken_pictures_are_refused(data):
    with pytest.raises(UnreadableError):
        open_picture(data)


def test_an_svg_reads_no_other_file(tmp_path):
    (tmp_path / "secret.png").write_bytes(picture_bytes())
    markup = f"""<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 12 9">
        <image href="{tmp_path}/secret.png" width="12" height="9"/></svg>"""
    assert open_picture(markup.encode()).getpixel((99, 99)) == (255, 255, 255)


def test_the_example_library_is_read_whole():
    found, unread = find_files([EXAMPLES])
    documents = {file: read_file(file) for file in found if not file.is_picture}
    assert not unread
    assert not any(document.skipped for document in documents.values())
    shown = {location for document in documents.values() for location in document.shows}
    assert shown == {file.location for file in found if file.is_picture}
    for file, document in documents.items():
        for picture in blocks(document, "picture"):
            assert picture.text
            assert open_picture(load_picture(picture, file.path.read_bytes(), file.root)).width > 800


def test_a_large_photograph_opens_at_no_less_than_is_enough():
    photograph = picture_bytes("JPEG", size=(1600, 1200))
    sizes = [open_picture(photograph, enough).size for enough in (None, 601, 600, 200)]
    assert sizes == [(1600, 1200), (1600, 1200), (800, 600), (400, 300)]
