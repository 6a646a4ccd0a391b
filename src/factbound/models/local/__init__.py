"""Small models that run in this process, on ONNX Runtime."""

from factbound.models.local.catalogue import (
    ANSWER_MARKER,
    E5_ENCODER,
    ENGLISH_ENCODER,
    ENGLISH_RERANKER,
    MULTILINGUAL_ENCODER,
    MULTILINGUAL_RERANKER,
    PICTURE_ENCODER,
    ModelSpec,
    Precision,
)
from factbound.models.local.pictures import PictureEncoder
from factbound.models.local.sessions import cores, shared, unload_models
from factbound.models.local.texts import AnswerMarker, LocalTextEncoder, PairClassifier, TextEncoder

__all__ = [
    "ANSWER_MARKER",
    "E5_ENCODER",
    "ENGLISH_ENCODER",
    "ENGLISH_RERANKER",
    "MULTILINGUAL_ENCODER",
    "MULTILINGUAL_RERANKER",
    "PICTURE_ENCODER",
    "PairClassifier",
    "PictureEncoder",
    "Precision",
    "TextEncoder",
    "answer_marker",
    "cores",
    "local_encoder",
    "picture_encoder",
    "reranker",
    "text_encoder",
    "unload_models",
]

_MEASURED_IN_INT8 = (ENGLISH_ENCODER, MULTILINGUAL_ENCODER, E5_ENCODER)


def text_encoder(
    name: str = ENGLISH_ENCODER, base_url: str | None = None, api_key: str | None = None
) -> TextEncoder:
    """A model of the hub, a folder or a server. One without a shipped graph needs the export extra."""
    if base_url:
        from factbound.models.embedding_server import ServerTextEncoder

        return shared(ServerTextEncoder, name, base_url, api_key)
    return local_encoder(name)


def local_encoder(name: str = ENGLISH_ENCODER) -> LocalTextEncoder:
    precision: Precision = "int8" if name in _MEASURED_IN_INT8 else "int8_blocks"
    return shared(LocalTextEncoder, ModelSpec(name, "text", precision))


def reranker(multilingual: bool = False) -> PairClassifier:
    name = MULTILINGUAL_RERANKER if multilingual else ENGLISH_RERANKER
    return shared(PairClassifier, ModelSpec(name, "classifier", "int8"))


def answer_marker() -> AnswerMarker:
    return shared(AnswerMarker, ModelSpec(ANSWER_MARKER, "answer", "int8_blocks"))


def picture_encoder() -> PictureEncoder:
    return shared(PictureEncoder, PICTURE_ENCODER)
