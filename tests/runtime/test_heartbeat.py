import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import factbound
from factbound.app.jobs import JobQueue
from factbound.runtime.events import Event, ignore
from factbound.runtime.heartbeat import doing, heartbeat

PATIENCE = 60


@pytest.fixture
def _quick(monkeypatch):
    monkeypatch.setattr("factbound.runtime.heartbeat.BEAT_SECONDS", 0.01)


def test_a_beat_names_what_began_last_and_has_not_ended():
    events = []

    def told():
        listener.beat()
        return events[-1].line.partition(" (")[0]

    with heartbeat(events.append, "Asking") as listener:
        assert told() == "Asking"
        with doing("Opening"):
            listener(Event(kind="indexing", message="Reading pages", done=3, total=9))
            assert told() == "Reading pages 3/9"
        assert told() == "Asking"
        listener(Event(kind="stage", message="Planning"))
        listener(Event(kind="search", message="Filling cells", done=1, total=2))
        with doing("Loading"):
            assert told() == "Loading"
        assert told() == "Filling cells 1/2"
        listener(Event(kind="search", message="Filling cells", done=2, total=2))
        assert told() == "Planning"


def test_a_call_hears_of_a_pool_but_not_of_another_call():
    events = []

    def work(message):
        with doing(message):
            listener.beat()

    def unheard():
        with heartbeat(ignore, "Another call"):
            work("Its own wait")

    with heartbeat(events.append, "Asking") as listener, ThreadPoolExecutor(1) as pool:
        pool.submit(work, "Loading").result()
        pool.submit(unheard).result()
    assert [event.message for event in events] == ["Loading", "Asking"]


@pytest.mark.usefixtures("_quick")
def test_a_function_beats_even_while_its_loop_is_blocked_and_stops_with_it():
    heard, beats = threading.Event(), []

    class Slow:
        async def search(self, query, k):
            assert heard.wait(PATIENCE)
            return []

    def listener(event):
        if (event.kind, event.message) == ("waiting", "Searching"):
            beats.append(threading.current_thread())
            heard.set()

    assert factbound.ask("Who built the pier?", sources=[Slow()], listener=listener).status == "no_evidence"
    assert beats and not beats[0].is_alive()


@pytest.mark.usefixtures("_quick")
async def test_a_job_tells_of_its_queue_and_stores_no_steps():
    queue, released = JobQueue(1, 1), threading.Event()

    async def work(listener):
        await asyncio.to_thread(released.wait, PATIENCE)
        listener(Event(kind="stage", message="Planning"))
        for done in range(1000):
            listener(Event(kind="search", message="Filling cells", done=done, total=1000))

    queue.start(work)
    second, followed = queue.start(work), []
    async for event in second.follow():
        followed.append(event)
        released.set()
    await queue.close()
    assert followed[0].message == "Waiting for earlier jobs" and followed[-1].done == 999
    assert [event.message for event in second.events] == ["Planning"]
