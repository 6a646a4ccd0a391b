"""What is kept of a document is for its owner alone, and what is passed on holds only what was read."""

import io
import os
import zipfile

import pypdfium2
import pytest

import factbound
from factbound.core.documents import Unread
from factbound.core.settings import home
from factbound.render.source_pages import shows_withdrawn
from tests.support.pdfs import typeset
from tests.support.running import VOLCANO, VOLCANO_QUESTION, quoted_report
from tests.support.serving import serving, settled, start, upload

pytestmark = pytest.mark.skipif(os.name != "posix", reason="permissions are POSIX's")


@pytest.fixture(autouse=True)
def _usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def open_to_others(folder):
    """The files with content that another account, or the group, could reach and read."""
    if not folder.stat().st_mode & 0o011:
        return []
    entries = [entry for entry in folder.iterdir() if not entry.is_symlink()]
    files = [
        each for each in entries if each.is_file() and each.stat().st_size and each.stat().st_mode & 0o044
    ]
    return files + [file for entry in entries if entry.is_dir() for file in open_to_others(entry)]


@pytest.mark.parametrize("place", ["new", "empty", "in use"])
def test_a_run_and_the_caches(tmp_path, docs, place):
    home().chmod(0o755)
    (home() / "setups").mkdir(0o755)  # as an earlier release left it
    run, own = tmp_path / "run", []
    if place != "new":
        run.mkdir()
    if place == "in use":
        own.append(run / "mine.txt")
        own[0].write_text("Mine.")
    report = quoted_report(VOLCANO_QUESTION, docs, run)
    factbound.edit(run, report.claims[-1].id, "")
    assert factbound.verify(run).ok
    assert open_to_others(run) == own and open_to_others(home()) == []


def test_a_library_until_its_owner_shares_it(tmp_path, docs):
    library = factbound.Library(folder := tmp_path / "library")
    library.index([docs])
    assert library.search("seismometers") and open_to_others(folder) == []
    (folder / "library.sqlite").chmod(0o644)
    library.index([docs])
    assert folder / "library.sqlite" in open_to_others(folder)


def test_a_checked_draft(tmp_path, docs):
    home().chmod(0o755)
    (draft := tmp_path / "draft.md").write_text("Fourteen seismometers stand on the slopes of the volcano.")
    assert not factbound.verify(draft, docs=docs).annotated.stat().st_mode & 0o077
    assert open_to_others(home()) == []


def test_a_servers_uploads_and_runs(tmp_path, docs):
    with serving(tmp_path / "runs", docs=[docs]) as client:
        assert (
            settled(client, start(client, uploads=[upload(client, **{"k.md": VOLCANO})]))["state"]
            == "finished"
        )
    assert open_to_others(tmp_path / "runs") == []


def text_of(file):
    data = file.read_bytes()
    if file.suffix == ".pdf":
        pages = (page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(data))
        return " ".join(" ".join(pages).split())
    if zipfile.is_zipfile(file):
        archive = zipfile.ZipFile(io.BytesIO(data))
        data = b" ".join(map(archive.read, archive.namelist()))
    return data.decode(errors="replace")


def test_no_page_or_export_holds_struck_hidden_or_uncited_text(tmp_path, docs):
    marked = VOLCANO.replace(
        "14 seismometers", "<s>SECRET</s> 14 <b hidden>We keep a SECRET too.</b> seismometers"
    )
    filler = "".join(
        f"\n\n## Shop {n}\n\nThe bakery sells {n} kinds of bread. Its door is blue." for n in range(9)
    )
    (docs / "kessa.md").write_text(
        f"{marked}<!-- SECRET -->{filler}\n\n## Safe\n\nThe till's code is SECRET.\n"
    )
    report = quoted_report(VOLCANO_QUESTION + " How many seismometers?", docs, tmp_path / "run")
    exports = [factbound.export(report.folder, to, tmp_path / "out") for to in ("html", "md", "docx", "pdf")]
    for file in (report.html, report.folder / "report.md", *exports):
        assert "14 seismometers" in (text := text_of(file)) and "SECRET" not in text, file


@pytest.mark.parametrize(("old", "crops"), [("", True), ("#strike[The old figure was SECRET.]", False)])
def test_a_page_with_struck_words_is_not_shown_as_a_picture(tmp_path, old, crops):
    (docs := tmp_path / "pdfs").mkdir()
    table = "#table(columns: 3, [Item], [2020], [2021], [Revenue], [125], [131], [Net income], [18], [27])"
    (docs / "alder.pdf").write_bytes(
        typeset(f"= Alder Inc. annual report\n{old}\n\nIn millions of dollars.\n{table}")
    )
    report = quoted_report("How did revenue change from 2020 to 2021?", docs, tmp_path / "run")
    for file in (report.html, factbound.export(report.folder, "html")):
        assert "131" in text_of(file) and ("data:image/webp" in text_of(file)) == crops
    assert "SECRET" not in text_of(factbound.export(report.folder, "xlsx"))


def test_pages_beyond_those_that_are_listed_may_have_struck_words():
    unread = [Unread(location="a.pdf", cause="pages 2, 5 and 3 more: struck text left out")]
    assert [page for page in range(1, 8) if shows_withdrawn(page, "a.pdf", unread)] == [2, 5, 6, 7]
    assert not shows_withdrawn(2, "b.pdf", unread)
