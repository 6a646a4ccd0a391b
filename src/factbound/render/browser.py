"""Pages seen through headless Chromium, which can reach neither the network nor any file."""

import asyncio
import os
import shutil
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from factbound.core.errors import FactboundError, MissingExtraError
from factbound.render.templating import asset

if TYPE_CHECKING:
    from playwright.async_api import Browser, Page

# The headless shell comes first: it is the lightest.
BROWSER_NAMES = (
    "chromium-headless-shell",
    "chrome-headless-shell",
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "chrome",
    "msedge",
)
OFFLINE = ["--disable-background-networking", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND"]
# Even headless, a full Chromium draws its address bar in a process of its own, and keeps another in reserve.
# This list replaces Playwright's, of which the first three bear on a page that is only looked at.
UNUSED_FEATURES = (
    *("PaintHolding", "MediaRouter", "OptimizationHints"),
    *("WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "SpareRendererForSitePerProcess"),
)
LIGHT = ["--disable-gpu", f"--disable-features={','.join(UNUSED_FEATURES)}"]
DESKTOP, PHONE, FIRST_SCREEN = 1000, 390, 2000
TIMEOUT_MS = 30_000


class NoBrowserError(FactboundError):
    """Playwright or Chromium is missing, would not start, or failed."""


@dataclass(frozen=True)
class PageInspection:
    screenshot: bytes  # a PNG of the first 1000 × 2000 pixels
    overflow: list[str]  # what sticks out of the window, and at which width
    low_contrast: list[str]
    walls_of_text: list[str]  # the first claim of each overlong paragraph
    tiny_figures: list[str]  # figure ids


async def inspect_page(path: Path) -> PageInspection:
    async with page_inspector() as inspect:
        return await inspect(path.read_text("utf-8"))


@asynccontextmanager
async def page_inspector(
    make_room: Callable[[], object] = lambda: None,
) -> AsyncIterator[Callable[[str], Awaitable[PageInspection]]]:
    """A function that inspects HTML.

    Playwright starts in the background while the caller works on. Chromium takes 400 MB, so it starts only
    at the first inspection, after `make_room`.
    """
    async with AsyncExitStack() as stack:
        starting = asyncio.create_task(stack.enter_async_context(_launcher()))
        launching: list[asyncio.Task[Browser]] = []

        async def launch() -> "Browser":
            launcher = await starting
            await asyncio.to_thread(make_room)
            return await stack.enter_async_context(await launcher())

        async def inspect(html: str) -> PageInspection:
            if not launching:
                launching.append(asyncio.create_task(launch()))
            return await _inspect(await asyncio.shield(launching[0]), html)

        try:
            yield inspect
        finally:
            # A launch that is cut short would leave its process behind.
            with suppress(NoBrowserError):
                await (launching[0] if launching else starting)


async def _inspect(started: "Browser", html: str) -> PageInspection:
    measure = asset("measure.js")
    async with _showing(started, html, FIRST_SCREEN, scripts=True) as page:
        screenshot, desktop = await page.screenshot(), await page.evaluate(measure)
        await page.set_viewport_size({"width": PHONE, "height": FIRST_SCREEN})
        await page.emulate_media(color_scheme="dark")
        phone = await page.evaluate(measure)
    return PageInspection(
        screenshot,
        overflow=desktop["overflow"] + phone["overflow"],
        low_contrast=list(dict.fromkeys(desktop["lowContrast"] + phone["lowContrast"])),
        walls_of_text=desktop["walls"],
        tiny_figures=desktop["tiny"],
    )


async def screenshot_html(html: str, *, height: int = 750) -> bytes:
    """A PNG of the top of a page that we did not write. Its scripts don't run."""
    async with open_browser() as started, _showing(started, html, height, scripts=False) as page:
        return await page.screenshot()


@asynccontextmanager
async def open_browser() -> AsyncIterator["Browser"]:
    """The Chromium that FACTBOUND_BROWSER names; else one on PATH; else Playwright's own."""
    async with _launcher() as launch, await launch() as started:
        yield started


@asynccontextmanager
async def _launcher() -> AsyncIterator[Callable[[], Awaitable["Browser"]]]:
    if not find_spec("playwright"):
        raise NoBrowserError(str(MissingExtraError("Looking at a page", "browser")))
    from playwright.async_api import Error, async_playwright

    named = os.environ.get("FACTBOUND_BROWSER")
    program = next(filter(None, map(shutil.which, [named] if named else BROWSER_NAMES)), None)
    if named and not program:
        raise NoBrowserError(f"The browser {named} is not a program.")

    async def launch() -> "Browser":
        try:
            return await playwright.chromium.launch(
                executable_path=program, args=[*OFFLINE, *LIGHT], timeout=TIMEOUT_MS
            )
        except Error as error:
            cause = f"{program} would not start" if program else "No Chromium was found"
            raise NoBrowserError(f"{cause}: put one on PATH, or name it in FACTBOUND_BROWSER.") from error

    async with async_playwright() as playwright:
        yield launch


@asynccontextmanager
async def _showing(started: "Browser", html: str, height: int, *, scripts: bool) -> AsyncIterator["Page"]:
    from playwright.async_api import Error

    try:
        async with await started.new_context(
            viewport={"width": DESKTOP, "height": height}, java_script_enabled=scripts, offline=True
        ) as context:
            context.set_default_timeout(TIMEOUT_MS)
            # "aborted" leaves the page standing when it tries to go elsewhere.
            await context.route("**/*", lambda route: route.abort("aborted"))
            page = await context.new_page()
            await page.set_content(html)
            yield page
    except Error as error:
        raise NoBrowserError(
            f"The browser could not show the page: {error.message.splitlines()[0]}"
        ) from error
