"""What zipped documents have in common: XML members, links between them, and properties."""

import posixpath
import re
from urllib.parse import unquote
from zipfile import ZipFile

from lxml import etree

from factbound.reading.builder import DocumentBuilder

_DEFAULT_TITLE = re.compile(
    r"(?i)\s*(?:(?:powerpoint[ -])?pr[äe]sentation ?\d*|word document|untitled|slide 1)?\s*"
)


def member_tree(archive: ZipFile, name: str) -> etree._Element:
    """An XML member; an empty element if there is none of that name."""
    if name not in archive.NameToInfo:
        return etree.Element("missing")
    return etree.fromstring(archive.read(name), etree.XMLParser(resolve_entities=False))


def beside(member: str, target: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(member), unquote(target))).lstrip("/")


def related(archive: ZipFile, member: str) -> dict[str, str]:
    """The members that one refers to, by relationship id. Links out of the archive are left out."""
    folder, name = posixpath.split(member)
    links = member_tree(archive, f"{folder}/_rels/{name}.rels").iter("{*}Relationship")
    targets = {link.get("Id"): beside(member, link.get("Target", "")) for link in links}
    return {key: target for key, target in targets.items() if target in archive.NameToInfo}


def describe(builder: DocumentBuilder, archive: ZipFile) -> None:
    properties = member_tree(archive, "docProps/core.xml")
    title, builder.front.author = (properties.findtext(f"{{*}}{name}") or "" for name in ("title", "creator"))
    if not _DEFAULT_TITLE.fullmatch(title):
        builder.title = title
