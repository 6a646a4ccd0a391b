"""EPUB books: the chapters of the spine, in order."""

from factbound.core.errors import UnreadableError
from factbound.reading.characters import decode
from factbound.reading.draft import Draft
from factbound.reading.html.images import MEMBER
from factbound.reading.html.page import iso_date, read_markup
from factbound.reading.limits import open_archive
from factbound.reading.office import beside, member_tree


def read(data: bytes) -> Draft:
    archive = open_archive(data)
    paths = member_tree(archive, "META-INF/container.xml").xpath("//@full-path") or [""]
    package = member_tree(archive, paths[0])
    title, date, publisher, language = (
        package.findtext(f".//{{*}}{name}") for name in ("title", "date", "publisher", "language")
    )
    draft = Draft(title or "", iso_date(date or ""), publisher, language)
    items = {item.get("id"): item for item in package.iter("{*}item")}
    locked = {beside("", name) for name in member_tree(archive, "META-INF/encryption.xml").xpath("//@URI")}
    for entry in package.iter("{*}itemref"):
        item = items.get(entry.get("idref"))
        if item is None or "html" not in item.get("media-type", "") or "nav" in item.get("properties", ""):
            continue
        member = beside(paths[0], item.get("href", ""))
        if member in locked:
            raise UnreadableError("the book is encrypted (DRM)")
        if member in archive.NameToInfo:
            draft.anchor, draft.outline = None, ()
            read_markup(decode(archive.read(member)), MEMBER + member, draft)
        else:
            draft.skipped.append(f"chapter {member}: it is missing from the book")
    return draft
