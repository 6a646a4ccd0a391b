"""What an element is for, going by its tag, role and class names."""

import re
from functools import lru_cache
from typing import Literal

from lxml.html import HtmlElement

Role = Literal["chrome", "furniture", "figure", "table", "caption", "formula", "scope", "title"]

_BY_TAG: dict[str, Role] = {
    "nav": "chrome",
    "footer": "chrome",
    "dialog": "chrome",
    "menu": "chrome",
    "figure": "figure",
    "figcaption": "caption",
    "section": "scope",
    "article": "scope",
    "aside": "scope",
    "details": "scope",
}
_BY_NAME: list[tuple[Role, re.Pattern[str]]] = [
    (
        "chrome",
        re.compile(
            r"(?:site|page|main|top|global|doc|mobile|wy)?[-_]?(?:nav|navbar|navigation|footer|menu|banner)|"
            r"nav(?:header|footer|box|links)|breadcrumbs?|sphinxsidebar|site-header|masthead|contentinfo|search|"
            r"(?:left|right|site|page|bd|md|sk)-sidebar(?:-\w+)?|headerlink|permalink|anchorjs-link|hash-link|"
            r"viewcode-link|skip-?link|cookie[-_](?:banner|notice|consent)|pagination|linenos|noprint|"
            r"sr-only|visually-hidden|screen-reader-text|catlinks|indextable|mw-portlet|printfooter|advertisement|"
            r"(?:social|share)[-_](?:buttons|links|bar)|sphx-glr-(?:download|footer|timing|signature)[\w-]*"
        ),
    ),
    (
        "furniture",
        re.compile(
            r"(?:doc-)?(?:toc|bibliography)|doc-index|toctree-wrapper|list-of-\w+|"
            r"(?:\w+-)?exercises?|(?:learning-)objectives|(?:review|\w+-thinking)-questions|quiz|"
            r"references|reflist|ref-list|citation|biblioentry|seealso|hatnote|link-to-learning|legalnotice|"
            r"sphx-glr-thumb\w+"
        ),
    ),
    ("figure", re.compile(r"(?:informal|os-)?figure|thumb|wp-caption|imageblock|gallerybox")),
    ("table", re.compile(r"(?:os-)?table")),
    ("caption", re.compile(r"(?:[\w-]*[-_]|thumb|fig)?caption(?:-text|-container)?|gallerytext")),
    ("formula", re.compile(r"(?:informal)?equation|math|formula")),
    (
        "scope",
        re.compile(
            r"section|sect\d|simplesect|note|tip|warning|caution|important|admonition|sidebar|example|topic|"
            r"(?:text)?box|callout"
        ),
    ),
    ("title", re.compile(r"title|(?:admonition|topic|sidebar)-title|rubric")),
]
_CHROME_IDS = frozenset(
    ("sidebar", "footer", "nav", "navbar", "banner", "breadcrumbs", "comments", "mw-panel")
)
_HIDING_STYLE = re.compile(r"display:\s*none|visibility:\s*hidden")


@lru_cache(maxsize=4096)
def _role_of_names(names: str) -> Role | None:
    words = names.lower().split()
    return next((role for role, pattern in _BY_NAME if any(map(pattern.fullmatch, words))), None)


def role_of(element: HtmlElement) -> Role | None:
    tag, attributes = element.tag, dict(element.items())
    if not attributes:
        return _BY_TAG.get(tag)
    get = attributes.get
    if get("hidden") == "" or ("style" in attributes and _HIDING_STYLE.search(attributes["style"])):
        return "chrome"
    # Sections take their ids from their headings, so only a bare container's id says what it is for.
    if tag in ("div", "ul", "aside") and get("id") in _CHROME_IDS and "section" not in get("class", ""):
        return "chrome"
    named = _role_of_names(
        f"{get('class', '')} {get('role', '')} {get('data-type', '')} {get('epub:type', '')}"
    )
    return named if named in ("chrome", "furniture") else _BY_TAG.get(tag) or named
