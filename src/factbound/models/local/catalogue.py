"""The models that Factbound uses by default, and how each is prepared."""

from pathlib import Path
from typing import Literal, NamedTuple

Kind = Literal["text", "classifier", "answer", "picture", "picture_text"]
# "int8" has one activation scale a text and is the fastest. "int8_blocks" has one for every few values,
# which models with outlying activations need.
Precision = Literal["float32", "int8", "int8_blocks"]

ENGLISH_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
E5_ENCODER = "intfloat/e5-base-v2"
ENGLISH_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
MULTILINGUAL_RERANKER = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
ANSWER_MARKER = "deepset/tinyroberta-squad2"
PICTURE_ENCODER = "google/siglip-base-patch16-224"
BASE_ENTAILMENT = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
LARGE_ENTAILMENT = "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli"
MULTILINGUAL_ENTAILMENT = "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7"
SAME_VOCABULARY = (MULTILINGUAL_ENCODER, MULTILINGUAL_RERANKER)  # XLM-R's

# A shipped graph fits the weights that it was made from, so these never follow the hub's main branch.
REVISIONS = {
    ENGLISH_ENCODER: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    MULTILINGUAL_ENCODER: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    E5_ENCODER: "f52bf8ec8c7124536f0efb74aca902b2995e5bcd",
    ENGLISH_RERANKER: "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    MULTILINGUAL_RERANKER: "1427fd652930e4ba29e8149678df786c240d8825",
    ANSWER_MARKER: "12b287c9df677e28b07f0a023850dba68c997dbf",
    PICTURE_ENCODER: "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    BASE_ENTAILMENT: "6f5cf0a2b59cabb106aca4c287eed12e357e90eb",
    LARGE_ENTAILMENT: "b3546ea6b0346eb6f8d5d68b13c7dc6d0376b3d7",
    MULTILINGUAL_ENTAILMENT: "b5113eb38ab63efdd7f280f8c144ea8b13f978ce",
}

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
