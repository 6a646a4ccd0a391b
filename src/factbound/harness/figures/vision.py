"""Calls to the vision model, and the test chart that it must read before its judgement is used."""

from collections.abc import Sequence
from functools import partial
from typing import TypeVar

from PIL import Image, ImageDraw, ImageFont
from pydantic import BaseModel

from factbound.core.errors import ReplyError
from factbound.harness.context import RunContext
from factbound.harness.figures.memory import SectionMemory
from factbound.harness.figures.pixels import contact_sheet
from factbound.models.chat import ChatModel
from factbound.models.messages import Message
from factbound.models.prompts import prompt

PROMPTS = "factbound.harness.figures"
ReplyType = TypeVar("ReplyType", bound=BaseModel)


# Rainfall by month, in millimetres, in two charts.
WETTEST, DRIEST = {"May": 35, "June": 80, "July": 55}, {"May": 60, "June": 45, "July": 20}


class ProbeReply(BaseModel):
    logo: int
    highest: int
    driest_month: str

    @property
    def is_right(self) -> bool:
        return (self.logo, self.highest) == (2, 3) and "july" in self.driest_month.lower()


def probe_picture() -> bytes:
    logo = Image.new("RGB", (320, 280), "white")
    pen = ImageDraw.Draw(logo)
    pen.ellipse((60, 40, 260, 240), "crimson")
    pen.text((160, 140), "ACME", "white", ImageFont.load_default(52), anchor="mm")
    return contact_sheet([_bars(DRIEST), logo, _bars(WETTEST)], tile=320)


def _bars(values: dict[str, int]) -> Image.Image:
    image = Image.new("RGB", (320, 280), "white")
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(22)
    pen.text((10, 6), "Rainfall (mm)", "black", font)
    for place, (month, value) in enumerate(values.items()):
        middle, top = 60 + 100 * place, 245 - 2 * value
        pen.rectangle((middle - 32, top, middle + 32, 245), "steelblue")
        pen.text((middle, top - 4), str(value), "black", font, anchor="md")
        pen.text((middle, 250), month, "black", font, anchor="ma")
    return image


async def look(
    vision: ChatModel,
    template: str,
    pictures: Sequence[bytes],
    answer: type[ReplyType],
    *,
    max_tokens: int,
    stage: str = "visuals",
    **values: object,
) -> ReplyType:
    message = Message("user", prompt(PROMPTS, template, **values), tuple(pictures))
    return await vision.structured([message], answer, stage=stage, max_tokens=max_tokens)


async def trusted_vision(context: RunContext, memory: SectionMemory) -> ChatModel | None:
    """The vision model, if it may choose, read and delete pictures. It is probed once."""
    vision = await seeing(context.vision)
    if vision and context.visuals.examine_vision:
        await memory.once("probe", partial(probe, vision))
    return vision


async def seeing(vision: ChatModel | None) -> ChatModel | None:
    """One model serves every role by default, so the vision role may be blind."""
    return vision if vision and await vision.sees_pictures() else None


async def probe(vision: ChatModel) -> None:
    if not (await look(vision, "probe", [probe_picture()], ProbeReply, max_tokens=60)).is_right:
        raise ReplyError(
            f"The vision model {vision.name} misread a simple chart, so its judgement is not used."
        )


class PictureReading(BaseModel):
    """What the vision model saw in a picture at full size."""

    shows: str
    unclear: bool = False
    facts: list[str] = []
    box: list[int] = []  # what a crop should keep
