"""SigLIP: pictures and descriptions in one space. Each tower is loaded when it is first needed."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from factbound.models.local.catalogue import ModelSpec
from factbound.models.local.sessions import Inputs, LocalModel, shared
from factbound.models.local.texts import TextModel

if TYPE_CHECKING:
    from PIL import Image


class PictureEncoder:
    def __init__(self, name: str) -> None:
        self.name = name

    def encode_pictures(self, images: Sequence["Image.Image"]) -> np.ndarray:
        side = self._picture_tower.details["side"]

        def inputs_of(image: "Image.Image") -> Inputs:
            pixels = np.asarray(image.convert("RGB").resize((side, side)), np.float32) / 127.5 - 1
            return {"pixel_values": pixels.transpose(2, 0, 1)[None]}

        return self._picture_tower.run_each(images, inputs_of)

    def encode_texts(self, texts: Sequence[str]) -> np.ndarray:
        tower = shared(_text_tower, self.name)
        return tower.model.run_each(texts, lambda text: tower.inputs_of([text]))

    @property
    def _picture_tower(self) -> LocalModel:
        return shared(LocalModel, ModelSpec(self.name, "picture", "int8_blocks"))


def _text_tower(name: str) -> TextModel:
    tower = TextModel(ModelSpec(name, "picture_text", "int8_blocks"))
    # SigLIP was trained on texts padded with the end token, and reads its vector at the last place.
    tower.tokenizer.enable_padding(pad_id=tower.tokenizer.encode("").ids[-1], length=tower.max_tokens)
    return tower
