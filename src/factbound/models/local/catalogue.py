"""The models that Factbound uses by default, and how each is prepared."""

from pathlib import Path
from typing import Literal, NamedTuple

Kind = Literal["text", "classifier", "picture", "picture_text"]
# "int8" has one activation scale a text and is the fastest. "int8_blocks" has one for every few values,
# which models with outlying activations need.
Precision = Literal["float32", "int8", "int8_blocks"]

ENGLISH_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
E5_ENCODER = "intfloat/e5-base-v2"
ENGLISH_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
MULTILINGUAL_RERANKER = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
PICTURE_ENCODER = "google/siglip-base-patch16-224"
SAME_VOCABULARY = (MULTILINGUAL_ENCODER, MULTILINGUAL_RERANKER)  # XLM-R's

GRAPHS = Path(__file__).with_name("graphs")
# A shipped graph holds each linear layer as one node of this domain, which filling lowers by precision.
LINEAR_DOMAIN = "factbound"


class ModelSpec(NamedTuple):
    name: str  # on the Hugging Face hub, or a folder
    kind: Kind
    precision: Precision = "float32"

    @property
    def shipped_graph(self) -> Path:
        return GRAPHS / f"{self.name.replace('/', '--')}.{self.kind}.onnx"


def usual_prefixes(name: str) -> tuple[str, str]:
    """What goes before a query and a passage. The E5 models need prefixes that their files don't state."""
    return ("query: ", "passage: ") if "e5" in Path(name).name.lower().split("-") else ("", "")
