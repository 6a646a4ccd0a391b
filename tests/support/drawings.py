"""Pictures drawn for tests."""

import io
import random

from PIL import Image, ImageDraw


def shape(kind, colour, box=(60, 60, 260, 260)):
    image = Image.new("RGB", (320, 320), "white")
    getattr(ImageDraw.Draw(image), kind)(box, fill=colour)
    return image


def scene(seed):
    """Coloured shapes, different for each seed."""
    chance = random.Random(seed)
    image = Image.new("RGB", (480, 360), "white")
    for _ in range(25):
        left, top = chance.randrange(440), chance.randrange(320)
        box = (left, top, left + chance.randrange(30, 140), top + chance.randrange(30, 140))
        draw = getattr(ImageDraw.Draw(image), chance.choice(["ellipse", "rectangle"]))
        draw(box, fill=tuple(chance.randbytes(3)))
    return image


def bars(heights):
    image = Image.new("RGB", (480, 360), "white")
    for place, height in enumerate(heights):
        ImageDraw.Draw(image).rectangle(
            (40 + 80 * place, 330 - height, 100 + 80 * place, 330), fill="steelblue"
        )
    return image


def saved(image, kind="PNG"):
    image.save(buffer := io.BytesIO(), kind)
    return buffer.getvalue()


def worn(image, margins=(0, 0, 0, 0)):
    """A copy that is cropped by shares of the left, top, right and bottom, halved and saved as JPEG."""
    left, top, right, bottom = margins
    width, height = image.size
    part = image.crop((width * left, height * top, width * (1 - right), height * (1 - bottom)))
    return Image.open(io.BytesIO(saved(part.reduce(2), "JPEG")))
