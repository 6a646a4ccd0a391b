from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer

from factbound.models.local import (
    MULTILINGUAL_ENCODER,
    local_encoder,
    picture_encoder,
    reranker,
    text_encoder,
)
from factbound.models.local.catalogue import GRAPHS, usual_prefixes
from factbound.models.local.entailment import BASE
from factbound.models.local.preparing import prepared_folder
from factbound.models.local.vocabulary import Vocabulary
from tests.support.drawings import shape

TEXTS = [
    "Venus is hot because carbon dioxide traps its heat.",
    "Bread rises when yeast ferments sugar. " * 20,
    "",
    "1999 2000 2001",
]


@pytest.mark.parametrize(
    "run",
    [
        lambda t: text_encoder().encode_passages(t),
        lambda t: reranker().logits([("Venus", each) for each in t]),
    ],
)
def test_a_result_does_not_depend_on_its_batch_or_on_other_threads(run):
    with ThreadPoolExecutor(4) as pool:
        alone = np.concatenate(list(pool.map(run, [[text] for text in TEXTS])))
    assert np.array_equal(run(TEXTS), alone)
    assert np.array_equal(run(TEXTS[::-1] * 10)[-4:], alone[::-1])


def test_a_recurring_text_is_encoded_once(monkeypatch):
    encoder = local_encoder()
    expected = encoder.encode_passages(TEXTS)
    assert np.array_equal(encoder.encode_recurring(TEXTS), expected)
    monkeypatch.setattr(encoder.model, "run", None)
    assert np.array_equal(encoder.encode_recurring(TEXTS[::-1]), expected[::-1])


def test_odd_texts_give_unit_vectors():
    vectors = text_encoder().encode_passages(["", "\ud800 broken", "\x00", "word " * 1_000_000])
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    assert text_encoder().encode_queries([]).shape == (0, 384)


def test_the_multilingual_encoder_matches_across_languages():
    encoder = text_encoder(MULTILINGUAL_ENCODER)
    cosines = (
        encoder.encode_queries(["金星为什么这么热？", "Warum geht Brot auf?"])
        @ encoder.encode_passages(TEXTS).T
    )
    assert cosines.argmax(axis=1).tolist() == [0, 1]


def test_pictures_match_their_descriptions():
    encoder = picture_encoder()
    pictures = encoder.encode_pictures([shape("ellipse", "red"), shape("rectangle", "blue")])
    assert (encoder.encode_texts(["A blue square.", "A red circle."]) @ pictures.T).argmax(
        axis=1
    ).tolist() == [1, 0]


def test_only_e5_models_get_prefixes():
    assert usual_prefixes("intfloat/multilingual-e5-large") == ("query: ", "passage: ")
    assert usual_prefixes("e5/bge-base5") == ("", "")


def test_shipped_graphs_hold_no_weights_and_no_paths():
    graphs = [path.read_bytes() for path in GRAPHS.glob("*.onnx")]
    assert len(graphs) >= 7
    assert all(len(graph) < 1_000_000 and b"site-packages" not in graph for graph in graphs)


def test_the_shared_vocabulary_reads_as_each_models_own():
    texts = ("火山为什么喷发？  Ｗhy ﬁre", "Größe: 12 km²\n\tالمريخ 🌋")
    for model in text_encoder(MULTILINGUAL_ENCODER), reranker(multilingual=True):
        own = Tokenizer.from_file(str(model.model.folder / "tokenizer.json"))
        assert model.tokenizer.encode(*texts).ids == own.encode(*texts).ids


def test_the_pieces_of_a_text_give_the_tokens_of_the_whole_vocabulary():
    file = prepared_folder(BASE) / "tokenizer.json"
    whole, vocabulary = Tokenizer.from_file(str(file)), Vocabulary(file, 40)
    whole.enable_truncation(40)

    @settings(max_examples=40)
    @given(st.text(), st.sampled_from(TEXTS))
    @example("火山为什么喷发？  Ｗhy ﬁre: 12 km²\n\tالمريخ 🌋", " Größe ")
    def check(premise, claim):
        expected = whole.encode(premise, claim)
        assert vocabulary.encode(premise, claim) == (expected.ids, expected.offsets)

    check()
