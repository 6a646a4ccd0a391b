"""A scripted model whose delay follows the tokens, and pages that take half a second."""

import json
import re
import threading
import time
from contextlib import contextmanager

from tests.support.chat_server import Say
from tests.support.judge import claims_of
from tests.support.scripted_roles import as_answer, play, role_of, sentences_in

LATENCY, PROMPT_RATE, OUTPUT_RATE, SLOTS, PAGE_SECONDS = 0.3, 5000, 50, 16, 0.5
PICTURE_TOKENS = 800
# Mean reply tokens of a capable model in a recorded standard run. The writer's are scaled to 500 words.
RECORDED = {
    "plan": 1030,
    "review": 20,
    "research": 300,
    "select_pictures": 155,
    "synthesis": 440,
    "write": 1300,
    "repair": 55,
    "refine_section": 30,
    "conclude": 590,
    "refine_report": 90,
    "other": 55,
}
RULING_TOKENS = 17
SECTION_WORDS = 500

QUESTION = "Why did Venus, Earth and Mars end up with such different atmospheres?"
OUTLINE = {
    "Atmospheres today": [
        "composition and pressure of the atmosphere of Venus",
        "Earth's atmospheric composition",
    ],
    "Origins": ["How did the atmospheres of the planets form?", "What holds an atmosphere to a planet?"],
    "Venus": ["What is the runaway greenhouse effect?", "Why is the surface of Venus so hot?"],
    "Mars": ["How did the climate of Mars change?", "What is the evidence for water on Mars?"],
    "Earth": ["How did life change Earth's atmosphere?", "How does carbon dioxide warm Earth?"],
    "Habitable zones": ["What makes a planet habitable?", "Could Mars have supported life?"],
}


class Stage:
    def __init__(self):
        self._slots = threading.Semaphore(SLOTS)
        self._written = set()
        self.waits = []  # when a request was being answered
        self.tokens = 0

    @contextmanager
    def _waiting(self):
        start = time.monotonic()
        yield
        self.waits.append((start, time.monotonic()))

    def delay_page(self, request):
        with self._waiting():
            time.sleep(PAGE_SECONDS)

    def __call__(self, request):
        if told := re.match(r"Write (\d+) tokens", request.text):
            reply, written = "done", int(told[1])
        else:
            role = role_of(request)
            reply = (
                as_answer(request, getattr(self, f"_{role}")(request))
                if role in ("plan", "research", "write")
                else play(request)
            )
            written = RULING_TOKENS * len(claims_of(request)) if role == "judge" else RECORDED.get(role, 55)
        read = request.tokens + PICTURE_TOKENS * len(request.pictures)
        with self._waiting(), self._slots:
            time.sleep(LATENCY + read / PROMPT_RATE + written / OUTPUT_RATE)
            self.tokens += read + written
        text = reply if isinstance(reply, str) else json.dumps(reply)
        return Say(text, prompt_tokens=read, completion_tokens=written)

    def _plan(self, _):
        need = {"form": "diagram", "role": "explains", "placement": "middle"}
        sections = [
            {
                "title": title,
                "goal": queries[0],
                "queries": queries,
                "visuals": [need | {"subject": queries[0]}],
            }
            | {"key_points": [], "open_questions": []}
            for title, queries in OUTLINE.items()
        ]
        return {"title": "Three atmospheres", "overview": "One section a cause.", "sections": sections}

    def _research(self, request):
        found = sentences_in(request)[:48]
        groups = (found[start : start + 4] for start in range(0, len(found), 4))
        return {
            "findings": [
                {"cites": [name for name, _ in group], "point": f"Notably, {group[0][1]}"} for group in groups
            ]
        }

    def _write(self, request):
        """No sentence is a quotation, so each costs a whole check. One in each section is false."""
        facts, words = [], 0
        for name, text in sentences_in(request):
            if words < SECTION_WORDS and text not in self._written and "igure" not in text:
                self._written.add(text)
                facts.append({"cites": [name], "text": f"Notably, {text}"})
                words += len(facts[-1]["text"].split())
        facts.append({"cites": facts[0]["cites"], "text": "The pressure there has risen by 741 percent."})
        paragraphs = [{"sentences": facts[start : start + 5]} for start in range(0, len(facts), 5)]
        paragraphs[0]["visual"] = {"kind": "reference", "handle": "P1"}
        return {"title": "", "paragraphs": paragraphs}

    def seconds_waited(self):
        """The time in which the model or a page was being waited for."""
        total = reached = 0
        for start, end in sorted(self.waits):
            total += max(end - max(start, reached), 0)
            reached = max(reached, end)
        return total
