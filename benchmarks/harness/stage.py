"""A scripted model whose delay follows the tokens, and pages that take half a second."""

import json
import re
import threading
import time

from benchmarks.harness.script import Script
from tests.support.chat_server import Say
from tests.support.judge import claims_of
from tests.support.scripted_roles import offered_pictures, role_of

LATENCY, PROMPT_RATE, OUTPUT_RATE, SLOTS, PAGE_SECONDS = 0.3, 5000, 50, 16, 0.5
PICTURE_TOKENS = 800
# Reply tokens of a capable model behind the relay, rounded, and scaled to six sections of full length.
RECORDED = {
    "plan": 850,
    "mend_plan": 850 // 6 + 60,  # not recorded: one section of the plan, with the title and the order
    "review": 25,
    "calls": 60,
    "research": 150,
    "select_pictures": 25,
    "read_picture": 90,
    "synthesis": 550,
    "write": 900,
    "revise": 90,
    "conclude": 550 + 415,  # the opening and the conclusion
    "other": 55,
}
RULING_TOKENS = 8


def _reply_tokens(role, request):
    if role == "judge":
        return RULING_TOKENS * len(claims_of(request))
    if role == "select_pictures":
        return RECORDED[role] * len(offered_pictures(request))
    return RECORDED.get(role, RECORDED["other"])


class Stage:
    def __init__(self, *, instant=False):
        self._pace = 0 if instant else 1
        self._slots = threading.Semaphore(SLOTS)
        self._script = Script()
        self.tokens = 0

    def delay_page(self, request):
        time.sleep(self._pace * PAGE_SECONDS)

    def __call__(self, request):
        if told := re.match(r"Write (\d+) tokens", request.text):
            reply, written = "done", int(told[1])
        else:
            role, reply = role_of(request), self._script(request)
            role = "calls" if isinstance(reply, dict) and "calls" in reply.get("step", ()) else role
            written = _reply_tokens(role, request)
        read = request.tokens + PICTURE_TOKENS * len(request.pictures)
        with self._slots:
            time.sleep(self._pace * (LATENCY + read / PROMPT_RATE + written / OUTPUT_RATE))
            self.tokens += read + written
        text = reply if isinstance(reply, str) else json.dumps(reply)
        return Say(text, prompt_tokens=read, completion_tokens=written)
