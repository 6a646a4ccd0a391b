"""A small collection on one subject, and a scripted writer that adds sentences of its own."""

from tests.support.judge import is_judging, rule
from tests.support.scripted_roles import first_sentence, play, role_of
from tests.support.web_server import article, figure, photograph

QUESTION = "What causes the tides, and how are they used?"
SETTINGS = """
report.skip_hooks = ["html_refine", "render"]
web = { host_delay_seconds = 0, backoff_seconds = 0.005, cache_hours = 0 }
"""
PAGES = {
    "The cause of the tides": [
        "The tides are caused by the gravity of the Moon, which pulls harder on the near side of the Earth.",
        "The difference in that pull stretches the oceans into two bulges on opposite sides of the planet.",
        "The Earth turns beneath the bulges, so most coasts have two high tides a day.",
        "The Sun also causes tides, but its effect is less than half that of the Moon.",
        "Spring tides come at new and full Moon, when the Sun and the Moon pull in one line.",
    ],
    "The height of the tides": [
        "The shape of a coast causes the tides to differ greatly from one place to another.",
        "The Bay of Fundy in Canada has the highest tides in the world, with a range of 16 metres.",
        "Water in that bay rocks back and forth in step with the tide, which makes each tide higher.",
        "The Mediterranean has very small tides because its opening to the Atlantic is narrow.",
        "Tides in the open ocean raise the surface by less than a metre.",
    ],
    "Power from the tides": [
        "The tides are used to make electricity by letting the water flow through turbines in a barrage.",
        "The tidal power station on the Rance in France opened in 1966 and has a capacity of 240 megawatts.",
        "Tidal power can be predicted years ahead, because the tides follow the orbit of the Moon.",
        "A barrage changes the mud flats behind it, where wading birds feed at low tide.",
        "Millers used the tides to grind grain long before there were power stations.",
    ],
}
CHEESE = article(
    "Cheese", "Rennet curdles milk, and the curd is salted, pressed and ripened in a cool cellar."
)


def pages():
    """Each file's name and content."""
    for number, (title, sentences) in enumerate(PAGES.items()):
        picture = figure(f"{number}.jpg", f"{title} can be seen in a harbour at low water.")
        yield f"{number}.html", article(title, " ".join(sentences[:3]), picture, " ".join(sentences[3:]))
        yield f"{number}.jpg", photograph(number)


def fill(site):
    for name, content in pages():
        site.add(f"/{name}", content, about=None if isinstance(content, str) else "")


def save(folder):
    folder.mkdir()
    for name, content in pages():
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def adding(*texts, judge=rule):
    """A script whose writer puts `texts` after its first sentence, with that sentence's citation."""

    def script(request):
        if is_judging(request):
            return judge(request)
        reply = play(request)
        if role_of(request) == "write":
            _, mark = first_sentence(reply)
            reply = reply.replace(mark, " ".join([mark, *(f"{text} {mark}" for text in texts)]), 1)
        return reply

    return script
