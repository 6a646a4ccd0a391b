import numpy as np
import pytest

from factbound.models.local.entailment import BASE, STATES_LAYERS, entail

PREMISE = "The committee met in Geneva and extended the ban on whaling, although Japan objected. " * 10


def test_the_shipped_graph_agrees_with_transformers():
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    tokenizer = transformers.AutoTokenizer.from_pretrained(BASE.name)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(BASE.name, dtype=torch.float32)
    claims = ["Japan opposed the extension.", "The ban was lifted."]
    for claim, ours in zip(claims, entail([(PREMISE, claim) for claim in claims]), strict=True):
        with torch.inference_mode():
            theirs = model(**tokenizer(PREMISE, claim, return_tensors="pt"), output_hidden_states=True)
        entailed = theirs.logits.softmax(1)[0, model.config.label2id["entailment"]].logit().item()
        states = theirs.hidden_states[STATES_LAYERS[BASE]][0, -len(ours.states) - 1 : -1].numpy()
        assert ours.entailed == pytest.approx(entailed, abs=1.5)
        assert np.corrcoef(states.ravel(), ours.states.ravel())[0, 1] > 0.95
        assert "".join(claim[start:end] for start, end in ours.offsets) == claim
