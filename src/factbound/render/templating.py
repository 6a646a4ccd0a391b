"""Packaged templates, in which every value is escaped, and a report's own words in each language."""

import re
import tomllib
import unicodedata
from functools import cache, lru_cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined


def environment() -> Environment:
    return Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )


def asset(name: str) -> str:
    return (files(__package__) / "templates" / name).read_text("utf-8")


LOCALES = files(__package__) / "locales"
RIGHT_TO_LEFT = frozenset({"ar", "ckb", "dv", "fa", "he", "ps", "sd", "ug", "ur", "yi"})


@lru_cache
def primary(language: str) -> str:
    """`zh` of `zh-CN`; English for anything that is not a language code."""
    code = re.split("[-_]", language.lower())[0]
    return code if re.fullmatch("[a-z]{2,3}", code) else "en"


def label(language: str, key: str, **values: object) -> str:
    """A report's own wording for a key, in English where the language has no file."""
    return _table(primary(language))[key].format(**values)


@cache
def _table(code: str) -> dict[str, str]:
    file = LOCALES / f"{code}.toml"
    return tomllib.loads(file.read_text("utf-8")) if file.is_file() else _table("en")


def direction(text: str, language: str) -> str:
    """The language's direction, unless nearly all of the text runs the other way, as a quotation may."""
    usual = "rtl" if primary(language) in RIGHT_TO_LEFT else "ltr"
    if usual == "ltr" and text.isascii():
        return usual
    classes = list(map(unicodedata.bidirectional, text[:400]))
    letters = {"ltr": classes.count("L"), "rtl": classes.count("R") + classes.count("AL")}
    most = max(letters, key=letters.__getitem__)
    return most if letters[most] > 4 * letters[usual] else usual
