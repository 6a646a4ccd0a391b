"""Reads a draft so that its citations survive: each link becomes a mark such as [L7] in the text."""

import re
import unicodedata
from collections import defaultdict
from contextlib import closing
from ctypes import byref, c_int, create_string_buffer
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from lxml import etree
from lxml.html import HtmlElement

from factbound.checking.wording import CITATION_MARKS, folded, without_marks
from factbound.core.documents import Document, Table
from factbound.reading import formats, read_bytes
from factbound.reading.builder import DocumentBuilder
from factbound.reading.characters import decode
from factbound.reading.html.page import markdown_html
from factbound.reading.html.tree import parse
from factbound.reading.limits import open_archive

URL = re.compile(r"https?://(?:[^\s<>\"()\[\]，。；）】]|\([^\s()]*\))+(?<![.,;:!?'’”])")
FILE = re.compile(r"(?i)[\w./\\-]+\.(?:pdf|docx|pptx|xlsx?|md|html?|txt|csv|epub)\b")
_CITED_FILE = re.compile(rf"(?i)[(\[](?:(?:source|see):? )?({FILE.pattern[4:]})(?:, p[\w. –-]*\d)?[)\]]")
_ONLY_A_MARK = re.compile(r"[\W\d_]*|(?i:\W*(?:sources?|link|here|ref)\W*\d*\W*)|\S+\.[a-z]{2,}(?:/\S*)?")
_EMPTIED = re.compile(r" ?[(（](?:(?i:sources?|see|via|来源)[:：]?)?[ ,;]*((?:\[L\d+\][ ,;]*)+)[)）]")
_FOOTNOTE = re.compile(r"\[\^([\w-]+)\](:?)")
_NOTE_NUMBERS = re.compile(r"\[?\d{1,3}(?:[,–-] ?\d{1,3})*\]?")
_AUTHOR_YEAR = re.compile(r"([A-Z][\w'’-]+)\D*?((?:1[89]|20)\d\d[a-z]?)\b")
_FORMULA = re.compile(r"(?ms)^[ \t]*(?:\$\$.+?\$\$|\\\[\s.+?\\\])[ \t]*$")
_LOWERED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789")
_RAISED_MARK = re.compile(r"(?:(?<=[a-z]{4}[.,;])|(?<= (?:19|20)\d\d\.))([0-9⁰¹²³⁴-⁹]{1,2})(?= |$)")
_NOTE_START = re.compile(r"(?<!\S)([0-9]{1,2}(?=[A-Z][a-z]|\[L)|[⁰¹²³⁴-⁹]{1,2}) ?")
LINK_SIGN = "↗"
YEAR = re.compile(r"(?<!\d)(?:1[89]|20)\d\d(?!\d)")
# An entry's first author ends at a comma, a bracket, a digit, "and", or a stop that is not an initial's.
_FIRST_AUTHOR = re.compile(r"(?:(?! and | & )(?:\b[^\W\d_]\.|[^,.(:\d]))*")

_NAME, _YEAR = r"[A-Z][\w'’-]+", r"(?:1[89]|20)\d\d[a-z]?"
_AUTHORS = rf"{_NAME}(?: et al\.?|(?:, {_NAME})*,? (?:&|and) {_NAME})?"
_ONE_WORK = rf"{_AUTHORS},? {_YEAR}(?:, (?:pp?\. ?)?[\d–-]+)?"
# Other styles than "(Ito, 2020)": "(Ito 2020)", "(Ito, Berg, & Lund, 2020)" and "Ito et al. (2020)".
_STYLED = re.compile(
    rf"\((?:see |e\.g\., )?(?P<works>{_ONE_WORK}(?:; {_ONE_WORK})*)\)|(?P<said>{_AUTHORS}) \({_YEAR}\)"
)


class Work(NamedTuple):
    """What is cited by its author, and not by an address or a file's name."""

    label: str
    names: tuple[str, ...]  # the first author's
    year: str
    entry: str = ""  # in the draft's reference list
    links: tuple[str, ...] = ()  # the entry's


def plain(text: str) -> str:
    """Folded and without accents, which file names and citations often drop."""
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", folded(text)))


class Citations:
    """What each mark stands for: addresses, file names, or the text of an entry in a reference list."""

    def __init__(self) -> None:
        self.targets: dict[str, list[str]] = {}
        self._styled: dict[str, list[str]] = {}  # the authors and years that a mark stands for
        self._entries: dict[str, str] = {}
        self._labels: dict[str, str] = {}
        self._marks: dict[tuple[str, str], str] = {}

    def link(self, target: str, label: str = "") -> str:
        """The mark for an address or a file."""
        name = self._marks.setdefault((target, label), f"L{len(self._marks) + 1}")
        self.targets[name], self._labels[name] = [target.partition("#")[0]], label or target
        return f"[{name}]"

    def note(self, key: str, label: str = "") -> str:
        """The mark for a footnote, which also opens the note itself."""
        name = self._marks.setdefault((key, "note"), f"N{len(self._marks) + 1}")
        number = sum(each.startswith("N") for each in self._labels) + 1
        self._labels.setdefault(name, f"[{label or f'note {number}'}]")
        return f"[{name}]"

    def add_entry(self, name: str, text: str, *, is_prose: bool) -> None:
        """An entry of a reference list, which the text cites by its number or by its author and year."""
        links = [target for mark in re.findall(r"\[L\d+\]", text) for target in self.cited(mark)]
        author = _AUTHOR_YEAR.match(text)
        for key in filter(None, (name, author and f"{author[1]} {author[2]}")):
            self.targets.setdefault(key, links[:3] or [without_marks(text)])
            # A footnote may be a remark, and an entry only a link or a file's name.
            if not is_prose and (YEAR.search(without_marks(text)) or not (links or FILE.search(text))):
                self._entries.setdefault(key, without_marks(text))

    def with_works(self, text: str) -> str:
        """Marks citations in other styles, once the entries are known: "(March 2020)" has the same form."""

        def mark(found: re.Match[str]) -> str:
            keys = names_in(f"({found['works'] or found[0]})")
            is_sure = re.search(r" et al\b|, .* & ", found[0]) or all(key in self.targets for key in keys)
            if not is_sure or CITATION_MARKS.fullmatch(found[0]):
                return found[0]
            name, said = f"W{len(self._styled) + 1}", found["said"] or ""
            self._styled[name], self._labels[name] = keys, found[0].removeprefix(said).strip()
            return f"{said}[{name}]"

        return _STYLED.sub(mark, text)

    def _keys(self, mark: str) -> list[str]:
        return self._styled.get(mark.strip("[] ")) or names_in(mark)

    def works(self, mark: str) -> list[Work]:
        works = []
        for name in self._keys(mark):
            entry, links = self._entries.get(name, ""), tuple(self.targets.get(name, ()))
            if " " in name:
                author, year = name.split()
                works.append(Work(f"({author}, {year})", (author,), year[:4], entry, links))
            elif entry:
                author = found[0] if (found := _FIRST_AUTHOR.match(entry)) else ""
                names = [word for word in re.findall(r"[^\W\d_]{2,}", author) if not word.islower()]
                year = dated[0] if (dated := YEAR.search(entry)) else ""
                label = self._labels.get(name, f"[{name}]")
                works.append(
                    Work(f"{label} {entry[:60]}".rstrip(". "), tuple(names) or (entry,), year, entry, links)
                )
        return works

    def marked(self, text: str) -> str:
        text = URL.sub(lambda url: self.link(url[0]), text)
        return _EMPTIED.sub(r"\1", _CITED_FILE.sub(lambda file: self.link(file[1], file[0]), text))

    def cited(self, mark: str) -> list[str]:
        return [target for name in self._keys(mark) for target in self.targets.get(name, ())]

    def shown(self, text: str) -> list[tuple[str, str]]:
        """A marked text as its author wrote it: stretches of text, each with its address if it is a link."""
        stretches = []
        for place, piece in enumerate(re.split(f"({CITATION_MARKS.pattern})", text)):
            if place % 2 and (label := self._labels.get(piece.strip("[] "))):
                stretches += [("" if label == LINK_SIGN else " ", "")]
            address = next(filter(URL.match, self.cited(piece)), "") if place % 2 else ""
            stretches.append((self._labels.get(piece.strip("[] "), piece) if place % 2 else piece, address))
        return [each for each in stretches if each[0]]


def names_in(mark: str) -> list[str]:
    """The keys that a mark such as [2-4] or (Ito, 2020) cites."""
    if mark.strip().startswith("(") or re.search("[a-z]{3}", mark):
        return [f"{author} {year}" for author, year in _AUTHOR_YEAR.findall(mark)]
    names = re.findall(r"[LN]?\d+", mark)
    for first, last in re.findall(r"(\d+) ?[–-] ?(\d+)", mark):
        names += map(str, range(int(first), min(int(last), int(first) + 20)))
    return list(dict.fromkeys(names))


def read_marked(data: bytes, name: str, citations: Citations) -> tuple[Document, dict[int, str]]:
    """The document, and the marked text of each paragraph and caption, by its block's number."""
    document, placed = read_bytes(data, name, draft=True), defaultdict(list)
    if document.source.media_type == formats.PDF:
        for page, words, address in _pdf_links(data):
            placed[page].append((words, citations.link(address, "" if URL.match(words) else LINK_SIGN)))
    elif markup := _as_html(data, document.source.media_type, citations):
        root = parse(markup)
        _mark_links(root, citations)
        _mark_numbers(root)
        html = etree.tostring(root, method="html")
        marked = read_bytes(html, "draft.html", media_type="text/html; charset=ascii", draft=True)
        document = document.model_copy(update={"blocks": marked.blocks})
    texts = {
        number: citations.marked(_with_links(block.text, placed[block.page or 0]))
        for number, block in enumerate(document.blocks)
        if not isinstance(block, Table)
    }
    return document, _with_notes(texts, citations) if document.source.media_type == formats.PDF else texts


def _with_notes(texts: dict[int, str], citations: Citations) -> dict[int, str]:
    """A PDF's raised numbers, which it may give as plain digits, as marks of its footnotes or references."""
    footnotes = {number for number, text in texts.items() if _NOTE_START.match(text)}
    notes = {each.translate(_LOWERED) for number in footnotes for each in _NOTE_START.findall(texts[number])}

    def mark(found: re.Match[str]) -> str:
        number = found[1].translate(_LOWERED)
        name = citations.note(number, f"note {number}") if number in notes else f"[{number}]"
        return f"{name} " if found.re is _NOTE_START else name

    return {
        number: (_NOTE_START if number in footnotes else _RAISED_MARK).sub(mark, text)
        for number, text in texts.items()
    }


def _with_links(text: str, waiting: list[tuple[str, str]]) -> str:
    """Put in the marks of those of a PDF page's links whose words the text has."""
    done = 0
    for words, mark in list(waiting):
        if words and (found := re.compile(rf"(?<!\w){re.escape(words)}(?!\w)\]?").search(text, done)):
            done = found.start() if URL.match(words) else found.end()
            text = text[:done] + mark + text[found.end() :]
            waiting.remove((words, mark))
    return text


def _as_html(data: bytes, media_type: str, citations: Citations) -> str | None:
    if media_type == formats.WORD:
        from mammoth.html import element

        from factbound.reading.word import to_html

        return to_html(open_archive(data), lambda image: [element("img", {"src": "figure.png"})])
    if media_type == formats.MARKDOWN:
        return _from_markdown(decode(data), citations)
    return decode(data) if media_type == formats.HTML else None


def _from_markdown(text: str, citations: Citations) -> str:
    def note(found: re.Match[str]) -> str:
        mark = citations.note(found[1])
        return f"\n\\{mark} " if found[2] else f"\\{mark}"

    text = re.sub(r"\A\s*---\n\w[\w-]*:.*?\n---\n", "", text.replace("\r\n", "\n"), flags=re.DOTALL)
    text = _FORMULA.sub(
        lambda found: "\n" + re.sub(r"[^\w\s]|_", r"\\\g<0>", " ".join(found[0].split())) + "\n", text
    )
    # Entries of a reference list are often typed on lines of their own, with no blank line between.
    text = re.sub(r"(?m)^(?=\[\d+\](?!:))", "\n", _FOOTNOTE.sub(note, text))
    text = re.sub(r"(?m)^\[(\d+)\]: *(?=\S)", r"\n[\1] ", text)
    return markdown_html(text, DocumentBuilder())


def _mark_links(root: HtmlElement, citations: Citations) -> None:
    order = {element: place for place, element in enumerate(root.iter())}
    targets = {f"#{element.get('id')}": element for element in root.xpath("//*[@id]")}
    for link in root.xpath("//a[@href]"):
        address, words, is_mark = link.get("href").strip(), _text(link), _is_mark(link)
        number = words.strip("[] ") if words.strip("[] ").isdigit() else ""
        if number and (note := targets.get(address)) is not None and order[note] > order[link]:
            mark = citations.note(address, number)
            _open_with(note if _text(note) else note.getparent(), f"{mark} ")
        elif URL.match(address) or FILE.search(address := unquote(urlsplit(address).path)):
            mark = citations.link(
                address, (f"[{number}]" if number else f"({words.strip('()')})") if is_mark else LINK_SIGN
            )
        else:
            continue
        if is_mark:
            opens_entry = number and link.getprevious() is None and not link.getparent().text
            link.clear(keep_tail=True)
            link.text = f"[{number}] " if opens_entry and mark.startswith("[L") else ""
        link.tag, link.tail = "span", mark + (link.tail or "")


def _mark_numbers(root: HtmlElement) -> None:
    """Write raised citations in brackets, and the numbers of a list's items as text."""
    for raised in root.iter("sup"):
        # After a digit or a unit it is an exponent; after a word or a stop, a citation.
        text, previous = _text(raised), raised.getprevious()
        before = (raised.getparent().text if previous is None else previous.tail) or ""
        if "[" in text or (
            _NOTE_NUMBERS.fullmatch(text) and re.search(r"(?:[.,;%)”\"]|[^\W\d]{4})$", before)
        ):
            raised.clear(keep_tail=True)
            raised.tag, raised.text = "span", text if "[" in text else f"[{text}]"
    for listed in root.iter("ol"):
        first = int(start) if (start := listed.get("start", "")).isdecimal() else 1
        for place, item in enumerate(listed.iterchildren("li"), first):
            _open_with(item, f"{place}. ")


def _open_with(element: HtmlElement, opening: str) -> None:
    holder = (
        element[0] if len(element) and element[0].tag == "p" and not (element.text or "").strip() else element
    )
    if not (holder.text or "").startswith("[N"):
        holder.text = opening + (holder.text or "")


def _text(element: HtmlElement) -> str:
    return "".join(element.itertext()).strip()


def _is_mark(link: HtmlElement) -> bool:
    """Whether its text only points to the source, and is no part of the sentence."""
    text, previous = _text(link), link.getprevious()
    before = (link.getparent().text if previous is None else previous.tail) or ""
    bracketed = before.endswith(("(", "（")) and (link.tail or "").startswith((")", "）"))
    amount = re.search(r"[%$€£]|\d{4}|\d[.]\d", text) and not URL.match(text)
    return bracketed or bool(_ONLY_A_MARK.fullmatch(text) and not amount)


def _pdf_links(data: bytes) -> list[tuple[int, str, str]]:
    from pypdfium2 import raw

    from factbound.reading.pdf.page import LOCK, opened

    found = []
    with opened(data) as document, LOCK:
        for number in range(len(document)):
            with closing(document[number]) as page, closing(page.get_textpage()) as text:
                place, link, box = c_int(0), raw.FPDF_LINK(), raw.FS_RECTF()
                while raw.FPDFLink_Enumerate(page, byref(place), byref(link)):
                    address = create_string_buffer(4096)
                    raw.FPDFAction_GetURIPath(document, raw.FPDFLink_GetAction(link), address, len(address))
                    url = URL.match(address.value.decode(errors="replace"))
                    if url and raw.FPDFLink_GetAnnotRect(link, byref(box)):
                        low, high = sorted((box.bottom, box.top))
                        middle, inset = (low + high) / 2, (high - low) / 8
                        words = text.get_text_bounded(
                            box.left + 1, middle - inset, box.right - 1, middle + inset
                        )
                        found.append((number + 1, " ".join(words.split()), url[0]))
    return found
