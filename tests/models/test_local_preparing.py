import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from factbound.core.errors import FactboundError, MissingExtraError, UsageError
from factbound.models.local import ENGLISH_ENCODER, ENGLISH_RERANKER, reranker, text_encoder
from factbound.models.local.catalogue import ModelSpec
from factbound.models.local.preparing import fetch, prepared_folder
from factbound.models.local.texts import LocalTextEncoder
from tests.support.embedding_server import EmbeddingServer

ENCODE = """
import sys
from factbound.core.errors import FactboundError
from factbound.models.local import text_encoder
try:
    print(text_encoder().encode_queries(["a query"]).tobytes().hex())
except FactboundError as error:
    print(type(error).__name__, error)
print(*{"torch", "huggingface_hub", "onnx"} & sys.modules.keys())
"""
TEXTS = ["Hi", "Tides rise twice a day, because the Moon pulls unevenly on the Earth. " * 6]


def encode_in_new_process(**variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    done = subprocess.run(
        [sys.executable, "-c", ENCODE], env=environment, capture_output=True, text=True, check=True
    )
    return done.stdout.splitlines()


def test_a_prepared_model_needs_neither_the_hub_nor_torch():
    expected = text_encoder().encode_queries(["a query"]).tobytes().hex()
    assert encode_in_new_process() == [expected, ""]


def test_processes_that_start_together_prepare_one_sound_copy(tmp_path):
    expected = text_encoder().encode_queries(["a query"]).tobytes().hex()
    with ThreadPoolExecutor() as pool:
        outputs = list(pool.map(lambda _: encode_in_new_process(FACTBOUND_HOME=tmp_path), range(2)))
    assert [vector for vector, _ in outputs] == [expected] * 2
    assert not any("torch" in modules for _, modules in outputs)
    assert len(list(tmp_path.glob("models/*/"))) == 1


def test_an_unreachable_hub_is_an_outage_in_one_line(tmp_path):
    with EmbeddingServer() as closed:
        pass
    message, _ = encode_in_new_process(
        FACTBOUND_HOME=tmp_path, HF_HUB_CACHE=tmp_path / "hub", HF_ENDPOINT=closed.url
    )
    assert message.startswith(f"OutageError The model {ENGLISH_ENCODER} is needed once")
    assert not list(tmp_path.glob("models/*/"))


def test_a_folder_that_is_no_model_is_refused(tmp_path):
    with pytest.raises(UsageError, match=r"no config\.json"):
        fetch(str(tmp_path))
    with pytest.raises(UsageError, match="neither a folder nor"):
        fetch(str(tmp_path / "missing"))


def test_another_model_names_the_extra_that_it_needs(monkeypatch):
    monkeypatch.setitem(sys.modules, "factbound.models.local.export", None)
    with pytest.raises(MissingExtraError, match="export"):
        text_encoder("someone/another-encoder")


def torch_vectors(folder):
    transformers = pytest.importorskip("transformers")
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModel.from_pretrained(folder)
    states = [model(**tokenizer(text, return_tensors="pt")).last_hidden_state[0].detach() for text in TEXTS]
    vectors = np.array([state.mean(0).numpy() for state in states])
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@pytest.mark.parametrize(
    ("precision", "cosine"), [("float32", 0.99999), ("int8_blocks", 0.998), ("int8", 0.98)]
)
def test_the_shipped_graph_agrees_with_torch(precision, cosine):
    vectors = LocalTextEncoder(ModelSpec(ENGLISH_ENCODER, "text", precision)).encode_passages(TEXTS)
    assert (vectors * torch_vectors(fetch(ENGLISH_ENCODER))).sum(axis=1).min() > cosine


def test_a_model_in_a_folder_is_exported_on_first_use(tmp_path, monkeypatch):
    transformers = pytest.importorskip("transformers")
    transformers.set_seed(0)
    config = transformers.BertConfig(
        hidden_size=64, num_hidden_layers=1, num_attention_heads=2, intermediate_size=128
    )
    folder = tmp_path / "own"
    transformers.BertModel(config).save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained(fetch(ENGLISH_ENCODER)).save_pretrained(folder)
    monkeypatch.setenv("FACTBOUND_HOME", str(tmp_path))
    assert np.allclose(text_encoder(str(folder)).encode_passages(TEXTS), torch_vectors(folder), atol=2e-3)


def test_a_damaged_copy_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("FACTBOUND_HOME", str(tmp_path))
    spec = ModelSpec(ENGLISH_ENCODER, "text", "int8")
    (prepared_folder(spec) / "weights.bin").write_bytes(b"")
    with pytest.raises(FactboundError, match=f"delete {tmp_path}"):
        LocalTextEncoder(spec)


def test_the_shipped_reranker_agrees_with_torch():
    transformers = pytest.importorskip("transformers")
    folder = fetch(ENGLISH_RERANKER)
    tokens = transformers.AutoTokenizer.from_pretrained(folder)(
        "What causes tides?", TEXTS[1], return_tensors="pt"
    )
    expected = transformers.AutoModelForSequenceClassification.from_pretrained(folder)(**tokens).logits.item()
    assert reranker().score("What causes tides?", TEXTS)[1] == pytest.approx(expected, abs=0.3)


UNLOAD = """
from factbound.models.local import text_encoder, unload_models
from factbound.models.local.sessions import shared
held, other = text_encoder(), shared(object)
before = held.encode_queries(["a query"])
unload_models()
assert held.model._session is None and shared(object) is not other
assert (held.encode_queries(["a query"]) == before).all()
other = shared(object)
unload_models()
assert held.model._session is not None and shared(object) is other
"""


def test_an_unloaded_model_comes_back_and_then_stays():
    subprocess.run([sys.executable, "-c", UNLOAD], check=True)
