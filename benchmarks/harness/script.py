"""What the timed model says: a report of a real one's size and shape, with as much for the gates to do."""

import re
from itertools import islice

from tests.support.scripted_roles import (
    as_answer,
    in_paragraphs,
    offered_pictures,
    play,
    role_of,
    sentences_in,
)

SECTION_WORDS, CLOSING_WORDS = 450, 300
_LONG_WORD = re.compile(r"\b[a-z]{6,}\b")
FALSE = "The pressure there has risen by 741 percent."

QUESTION = "Why did Venus, Earth and Mars end up with such different atmospheres?"
OUTLINE = {
    "Atmospheres today": [
        "composition and pressure of the atmosphere of Venus",
        "Earth's atmospheric composition",
        "How thin is the atmosphere of Mars?",
    ],
    "Origins": [
        "How did the atmospheres of the planets form?",
        "What holds an atmosphere to a planet?",
        "Where did the water of the inner planets come from?",
    ],
    "Venus": [
        "What is the runaway greenhouse effect?",
        "Why is the surface of Venus so hot?",
        "How did Venus lose its water?",
    ],
    "Mars": [
        "How did the climate of Mars change?",
        "What is the evidence for water on Mars?",
        "What are the polar caps of Mars made of?",
    ],
    "Earth": [
        "How did life change Earth's atmosphere?",
        "How does carbon dioxide warm Earth?",
        "Where is Earth's carbon dioxide stored?",
    ],
    "Habitable zones": [
        "What makes a planet habitable?",
        "Could Mars have supported life?",
        "How has the Sun's brightness changed?",
    ],
}


class Script:
    """The first plan is sent back, and so is one section's text. Every researcher uses its tools once."""

    def __init__(self):
        self._written = set()

    def __call__(self, request):
        if role_of(request) == "research" and '"calls"' not in request.text.partition("<question>")[2]:
            return self._calls(request)
        reply = getattr(self, f"_{role_of(request)}", None)
        return as_answer(request, reply(request)) if reply else play(request)

    def _plan(self, request):
        sections = [
            {
                "title": title,
                "goal": queries[0],
                "key_points": queries[1:],
                "queries": queries[:2],
                "visuals": [{"form": "diagram", "subject": queries[0]}],
            }
            for title, queries in OUTLINE.items()
        ]
        overview = "One section a cause."
        return {"asked": [QUESTION], "title": "A first plan", "overview": overview, "sections": sections}

    def _mend_plan(self, _):
        return {"title": "Three atmospheres", "order": list(range(1, len(OUTLINE) + 1))}

    def _review(self, request):
        return {"weaknesses": ["The order is unclear."], "score": 3 if "A first plan" in request.text else 4}

    def _calls(self, request):
        title = re.search(r"^Section: (.*)", request.text, re.M)[1]
        calls = {"text_search": OUTLINE[title][2], "read": sentences_in(request)[0][0]}
        return {"step": {"calls": [{"tool": tool, "query_list": [query]} for tool, query in calls.items()]}}

    def _research(self, request):
        names = [name for name, _ in sentences_in(request)][::2]
        return {
            "findings": [" ".join(names[start : start + 2]) for start in range(0, 40, 2) if names[start:]]
        }

    def _eyesight(self, _):
        return {"logo": 2, "highest": 3, "driest_month": "July"}

    def _select_pictures(self, request):
        """Each section gets the first picture that it was offered."""
        firsts = enumerate(offered_pictures(request), 1)
        point = "It shows the section's point."
        return {"pictures": [{"picture": own[0], "section": n, "point": point} for n, own in firsts if own]}

    def _read_picture(self, _):
        return {"shows": "A planet, with its parts labelled.", "unclear": False, "facts": []}

    def _write(self, request):
        """No sentence is a quotation, so each costs a whole check. One in each section is false."""
        found = sentences_in(request)
        first, *rest = self._prose(found, SECTION_WORDS, "Notably,").split("\n\n")
        picture = f'```visual\n{{"kind": "picture", "handle": "P1", "caption": "{_words(found[0][1])}"}}\n```'
        return "\n\n".join([first, picture, "## The evidence", *rest, f"{FALSE} [s1]", _table(found[:4])])

    def _conclusion(self, request):
        found = sentences_in(request, "c")[::-1]
        return f"# What follows\n\n{self._prose(found, CLOSING_WORDS, 'In short,')}"

    def _conclude(self, request):
        found = sentences_in(request, "c")
        answer = [f"Above all, {text} [{name}]" for name, text in found[::20][:5]]
        opening = {"title": "Three atmospheres", "answer": answer, "table": _table(found[12:24])}
        return (
            play(request)
            | opening
            | {"conclusion": self._conclusion(request), "edits": _reworded(found[10::30])}
        )

    def _revise(self, request):
        sent_back = "Section: Venus" in request.text and "Remarked before" not in request.text
        edits = _reworded(sentences_in(request, "c")[1:2])
        for name, text in sentences_in(request)[:1]:
            refused = re.findall(r"^(c\d+) was refused", request.text, re.M)
            edits += [{"sentence": each, "action": "delete"} for each in refused[:-1]]
            edits += [
                {"sentence": c, "action": "replace", "text": f"Still, {text} [{name}]"} for c in refused[-1:]
            ]
        return {"weaknesses": ["The pressure could be explained."], "score": 4 - sent_back, "edits": edits}

    def _prose(self, found, words, opening):
        """One sentence in four is an inference."""
        sentences = []
        for name, text in found:
            if words > 0 and (opening, text) not in self._written and "igure" not in text:
                self._written.add((opening, text))
                mark = f"infer {name} {found[0][0]}" if len(sentences) % 4 == 3 else name
                # The local model reads a near copy that changes a word, as it does one real claim in four.
                reworded = _LONG_WORD.sub("particular", text, count=1) if len(sentences) % 4 == 1 else text
                sentences.append(f"{opening} {reworded} [{mark}]")
                words -= len(text.split()) + 1
        return in_paragraphs(sentences, 4)


def _words(text):
    return " ".join(islice(re.findall(r"\b[a-z]+\b", text), 6))


def _table(found):
    cells = [f"{_words(text)} [{name}]" for name, text in found]
    rows = (f"| the point | {one} | {other} |" for one, other in zip(cells[::2], cells[1::2], strict=False))
    return "\n".join(["Table: The main points", "", "| point | claim | basis |", "|-|-|-|", *rows])


def _reworded(found):
    return [{"sentence": name, "action": "replace", "text": f"And {text}"} for name, text in found]
