"""The words that make a number a bound or an estimate."""

import re
from typing import Literal, cast

Bound = Literal["exact", "about", "above", "below", "from", "to"]  # "from" and "to" are a range's ends

BOUNDS: list[tuple[Bound, re.Pattern[str]]] = [
    (cast(Bound, bound), re.compile(rf"(?:\b(?:{words}) |(?:{signs}) ?)$", re.IGNORECASE))
    for bound, words, signs in (
        ("exact", "exactly|precisely", "=="),
        (
            "below",
            "(?:no|not|never) (?:more than|exceed)|up to|at most|as (?:much|many|high) as",
            "≤|<=|不超过",
        ),
        ("above", "(?:no|not|never) (?:less|fewer) than|at least|as (?:little|few|low) as", "≥|>=|至少"),
        (
            "above",
            "(?:more|greater|higher|larger) than|over|above|exceed(?:s|ed|ing)?|excess of|upwards of",
            ">|超过",
        ),
        ("below", "(?:less|fewer|lower|smaller) than|under|below|within", "<|不到"),
        (
            "about",
            "(?:about|around|roughly)(?: an additional| an extra| a further| another)?|approximately|"
            "approx\\.|near(?:ly)?|almost|some|close to|estimated|circa",
            "~|≈|约|近",
        ),
    )
]
# These leave a second reading open, as in "passed 30 laws".
MAYBE_BOUNDS: list[tuple[Bound, re.Pattern[str]]] = [
    ("above", re.compile(r"\b(?:(?:sur)?pass(?:e[sd]|ing)?|top(?:s|ped|ping)|crosse[sd]|past|beyond) $")),
    ("above", re.compile(r"(?i)\b(?:above|over|beyond) an? \w+ of $")),
    ("below", re.compile(r"(?i)\b(?:short|shy|(?:below|under) an? \w+) of $")),
    (
        "below",
        re.compile(
            r"(?<!\bcan )(?<!\bmay )(?<!could )(?<!might )"
            r"\b(?:add(?:s|ed|ing)?|sum(?:s|med)?|went|gone|shot|crept|edged|climbed) up to $"
        ),
    ),
]
TRAILING_BOUND = re.compile(
    r"(?P<above>\+(?!\s?\d)| or (?:more|higher|above)\b)|(?P<below> or (?:less|fewer)\b)"
)
