"""Small collections for the tests of libraries."""

import json
import random

from tests.support.drawings import saved, scene

NOTES = {
    "bees.md": "# Bees\n\nHoneybees tell each other where flowers are by a waggle dance inside the hive.",
    "tides.md": (
        "# Tides\n\nThe gravity of the Moon raises two bulges in the oceans, so the sea rises twice a day."
    ),
    "bread.txt": "Yeast ferments the sugars in dough and gives off carbon dioxide, which makes a loaf rise.",
    "cars/engines.md": (
        "# Engines\n\nAn automobile burns petrol in cylinders, and pistons turn the crankshaft."
    ),
}


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def page(title, image, caption):
    return (
        f"<html><head><title>{title}</title></head><body><h1>{title}</h1><p>This page is about {title}.</p>"
        f'<figure><img src="{image}"><figcaption>{caption}</figcaption></figure></body></html>'
    )


def illustrated():
    return {
        "kites.html": page("Kites", "media/kites.png", "Kites flying over a beach at the spring festival."),
        "glass.html": page("Glass", "media/glass.png", "A stained glass window in a cathedral."),
        "media/kites.png": saved(scene(1)),
        "media/glass.png": saved(scene(2)),
    }


def jsonl(records):
    return "".join(json.dumps({"id": name, "contents": text}) + "\n" for name, text in records.items())


def numbered(count):
    """Records that each have a word of their own: mark0, mark1 and so on."""
    chance, words = random.Random(0), " ".join(NOTES.values()).replace("#", "").split()
    return {f"r{n}": f"This is the mark{n} of {' '.join(chance.sample(words, 5))}" for n in range(count)}
