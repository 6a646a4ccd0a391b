"""SigLIP: pictures and descriptions in one space. Each tower is loaded when it is first needed."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from factbound.models.local.catalogue import ModelSpec
from factbound.models.local.sessions import LocalModel, shared
from factbound.models.local.texts import TextModel

if TYPE_CHECKING:
    from PIL import Image


class PictureEncoder:
    def __init__(self, name: str) -> None:
        self.name = name

    def encode_pictures(self, images: Sequence["Image.Image"]) -> np.ndarray:
        tower = shared(LocalModel, ModelSpec(self.name, "picture", "int8_blocks"))
        side = tower.details["side"]

        def vector(image: "Image.Image") -> np.ndarray:
            pixels = np.asarray(image.convert("RGB").resize((side, side)), np.float32) / 127.5 - 1
            return tower.run({"pixel_values": pixels.transpose(2, 0, 1)[None]})

        return tower.rows(vector, images)

    def encode_texts(self, texts: Sequence[str]) -> np.ndarray:
        tower = shared(_text_tower, self.name)
        return tower.model.rows(tower.remembered_output, [(text,) for text in texts])


def _text_tower(name: str) -> TextModel:
    tower = TextModel(ModelSpec(name, "picture_text", "int8_blocks"))
    # SigLIP was trained on texts padded with the end token, and reads its vector at the last place.
    tower.tokenizer.enable_padding(pad_id=tower.tokenizer.encode("").ids[-1], length=tower.max_tokens)
    return tower
