"""The house style of drawn figures: sizes, colours in both themes, and the SVG that holds them."""

import re

WIDE, NARROW = 680, 340
FONT = "Helvetica Neue, Segoe UI, Noto Sans, Roboto, Arial, Liberation Sans, sans-serif"
TEXT_SIZE, SMALL_SIZE, LINE_HEIGHT = 15, 13, 18
BOLD = 1.06  # how much wider bold text is

PAPER, INK, MUTED, RULE, GRID = "#ffffff", "#1d2430", "#48515e", "#8d96a3", "#e3e6eb"
COOL_WASH, PLAIN_WASH = "#e6eff9", "#f3f5f8"
# Each is dark enough to be read as text, in its own theme.
SERIES = ("#1f5fa8", "#b84a17", "#17795e", "#8348a8", "#8a6a00", "#b53667", "#0e7490", "#5c6b2a")
DARK_SERIES = ("#7db4f5", "#f59e6b", "#5fcca7", "#c79bea", "#e0bd4f", "#f28bb3", "#5cc8e0", "#b3c46c")
DARK = {
    PAPER: "#14181e",
    INK: "#e6e9ee",
    MUTED: "#a4adba",
    RULE: "#77818f",
    GRID: "#2c333d",
    COOL_WASH: "#1c2c41",
    PLAIN_WASH: "#1e242c",
    **dict(zip(SERIES, DARK_SERIES, strict=True)),
}


def series_colour(number: int) -> str:
    return SERIES[number % len(SERIES)]


def themed(svg: str) -> str:
    """The same picture, which turns dark with the reader's theme."""
    rules = "".join(
        f'[{paint}="{light}"]{{{paint}:{dark}}}'
        for light, dark in DARK.items()
        for paint in ("fill", "stroke")
        if f'{paint}="{light}"' in svg
    )
    style = f"<style>@media screen and (prefers-color-scheme:dark){{{rules}}}</style>"
    return re.sub(r"<svg[^>]*>", lambda opening: opening[0] + style, svg, count=1)
