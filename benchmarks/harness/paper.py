"""PTAH's schedule as requests to the same servers. It does no local work, and no gate sends it back."""

import asyncio

import httpx2

from benchmarks.harness.script import OUTLINE
from benchmarks.harness.stage import RECORDED

PAGES_A_SEARCH, PLANNER_SEARCHES = 5, 3
SECTION_SEARCHES = (2, 2, 2, 2, 1, 1)  # 13 searches in all
PAGE_TOKENS, SUMMARY_TOKENS, SECTION_TOKENS, STEP_TOKENS = 4000, 300, 670, 60
# As recorded for a plan with key points, open questions and placed visuals, and for findings in words.
PLAN_TOKENS, PACKAGE_TOKENS = 1030, 300
REPORT_TOKENS = SECTION_TOKENS * len(OUTLINE)


async def run_schedule(model_url: str, site_url: str) -> None:
    async with httpx2.AsyncClient(timeout=None, trust_env=False) as client:

        async def call(read: int, written: int) -> None:
            message = {"role": "user", "content": f"Write {written} tokens. " + "page" * read}
            (
                await client.post(f"{model_url}/chat/completions", json={"messages": [message]})
            ).raise_for_status()

        async def visit(url: str) -> None:
            await client.get(url)
            await asyncio.gather(call(PAGE_TOKENS, SUMMARY_TOKENS), call(1500, RECORDED["other"]))

        async def searches(count: int) -> None:
            for number in range(count):
                await call(500 + number * PAGES_A_SEARCH * SUMMARY_TOKENS, STEP_TOKENS)
                found = (await client.get(f"{site_url}/search", params={"q": "atmosphere"})).json()["results"]
                await asyncio.gather(*(visit(row["url"]) for row in found[:PAGES_A_SEARCH]))

        async def verified(read: int, written: int) -> None:
            await call(read, written)
            await call(read + written, RECORDED["review"])

        async def research(count: int) -> None:
            await searches(count)
            await verified(count * PAGES_A_SEARCH * SUMMARY_TOKENS, PACKAGE_TOKENS)

        await searches(PLANNER_SEARCHES)
        await verified(PLANNER_SEARCHES * PAGES_A_SEARCH * SUMMARY_TOKENS, PLAN_TOKENS)
        await asyncio.gather(*map(research, SECTION_SEARCHES))
        await asyncio.gather(*(verified(2000, SECTION_TOKENS) for _ in OUTLINE))
        await call(REPORT_TOKENS, 300)  # the conclusion
        await asyncio.gather(*(call(SECTION_TOKENS, SECTION_TOKENS) for _ in OUTLINE))  # hook 1
        await asyncio.gather(*(call(1500, RECORDED["other"]) for _ in OUTLINE))  # hook 2
        await call(REPORT_TOKENS, REPORT_TOKENS)  # hook 3
        await call(REPORT_TOKENS, REPORT_TOKENS)  # hook 5
