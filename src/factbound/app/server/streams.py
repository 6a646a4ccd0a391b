"""Progress as server-sent events."""

import asyncio
from collections.abc import AsyncIterator, Callable
from typing import Any

from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from factbound.app.jobs import Job

EVENT_STREAM = "text/event-stream"
QUIET_SECONDS = 15  # then a comment is sent, so that no proxy hangs up


def event_stream(
    job: Job[Any] | None, last: Callable[[], tuple[str, BaseModel]], *, start: int = 0, owns_job: bool = False
) -> StreamingResponse:
    """Numbered `progress` events, and then the one that `last` names. A job that it owns ends with it."""

    async def lines() -> AsyncIterator[str]:
        number = start
        try:
            if job:
                async for event in job.follow(start, QUIET_SECONDS):
                    number += bool(event)
                    yield f"id: {number}\n{_event('progress', event)}" if event else ": working\n\n"
                await asyncio.wait([job.task])  # so that its end has been noted
            yield _event(*last())
        finally:
            if job and owns_job:
                job.task.cancel()

    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingResponse(lines(), media_type=EVENT_STREAM, headers=headers)


def _event(name: str, data: BaseModel) -> str:
    return f"event: {name}\ndata: {data.model_dump_json()}\n\n"
