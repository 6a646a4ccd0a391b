"""A vision model's picture encoder: its weights and, while they stay as they are, its features."""

import hashlib
from collections.abc import Iterable
from functools import cache, wraps
from typing import Any

import torch
from cachetools import LRUCache
from transformers.modeling_outputs import BaseModelOutputWithPooling

REMEMBERED_BYTES = 2**30
# Shared by the models of this process: a base model and its adapters have the same picture encoder.
_features = LRUCache[tuple[bytes, bytes], torch.Tensor](REMEMBERED_BYTES, lambda tensor: tensor.nbytes)


def vision_weights(model: Any) -> dict[str, torch.nn.Parameter]:
    """Those outside the language model, by name. A text model has none."""
    language = {
        id(p) for part in (model.get_decoder(), model.get_output_embeddings()) for p in part.parameters()
    }
    return {name: weight for name, weight in model.named_parameters() if id(weight) not in language}


def remember_pictures(model: Any) -> None:
    """Keeps each tile's features while the picture encoder is frozen and has no adapter.

    A model that does not take pictures as tiles is left as it is.
    """
    backbone, names = model.base_model, vision_weights(model).keys()
    compute, encoder = backbone.get_image_features, cache(lambda: _digest(vision_weights(model).values()))

    def frozen() -> bool:
        weights = vision_weights(model)
        return weights.keys() == names and not any(weight.requires_grad for weight in weights.values())

    def features(tile: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        if (key := (encoder(), _digest([tile, mask]))) not in _features:
            with torch.no_grad():
                _features[key] = compute(tile[None, None], mask[None, None], return_dict=True).pooler_output[
                    0
                ]
        return _features[key]

    @wraps(compute)
    def remembered(*given: Any, **named: Any) -> Any:
        inputs = dict(zip(("pixel_values", "pixel_attention_mask"), given, strict=False)) | named
        pixels, masks = inputs["pixel_values"], inputs.get("pixel_attention_mask")
        # Tiles come by row, tile, colour, height and width.
        if pixels.ndim != 5 or masks is None or not frozen():
            return compute(*given, **named)
        rows = [
            torch.cat([features(tile, mask) for tile, mask in zip(*row, strict=True) if tile.any()])
            for row in zip(pixels, masks, strict=True)
        ]
        return BaseModelOutputWithPooling(pooler_output=rows)

    backbone.get_image_features = remembered


def _digest(tensors: Iterable[torch.Tensor]) -> bytes:
    hashed = hashlib.sha256()
    for tensor in tensors:
        hashed.update(tensor.detach().contiguous().view(torch.uint8).numpy().data)
    return hashed.digest()
