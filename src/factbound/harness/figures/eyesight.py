"""An examination of the vision model. A weak one fills any schema, with choices and facts that are noise."""

from PIL import Image, ImageDraw, ImageFont
from pydantic import BaseModel

from factbound.harness.figures.pictures import contact_sheet

# Rainfall by month, in millimetres, in two charts.
WETTEST, DRIEST = {"May": 35, "June": 80, "July": 55}, {"May": 60, "June": 45, "July": 20}


class Eyesight(BaseModel):
    logo: int
    highest: int
    driest_month: str

    @property
    def is_right(self) -> bool:
        return (self.logo, self.highest) == (2, 3) and "july" in self.driest_month.lower()


def examination() -> bytes:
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
