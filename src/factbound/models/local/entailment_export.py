"""Writes the entailment models' missing graphs: python -m factbound.models.local.entailment_export

Each is DeBERTa-v3 for one unpadded pair, with three savings. The projections of relative positions are
constants, which ONNX Runtime works out once, and a pair meets only those within its length. The last layer is
finished for the first token alone. And every token is scaled by its own largest activation, which keeps plain
int8 accurate despite DeBERTa's outliers.
"""

from typing import Any

import onnx
import torch
import transformers
from transformers.models.deberta_v2.modeling_deberta_v2 import make_log_bucket_position

from factbound.models.local.entailment import CLAIM_TOKENS, STATES_LAYERS
from factbound.models.local.export import MAX_TOKENS, linear, weightless_graph
from factbound.models.local.preparing import fetch


class _Deberta(torch.nn.Module):
    """One row: the logits, then the states of the last `CLAIM_TOKENS` tokens before the closing one."""

    def __init__(self, model: Any, states_layer: int) -> None:
        super().__init__()
        self.states_layer = states_layer
        self.model, self.heads = model, model.config.num_attention_heads
        self.span = model.config.position_buckets
        distances = torch.arange(1 - MAX_TOKENS, MAX_TOKENS)
        buckets = make_log_bucket_position(distances, self.span, model.config.max_position_embeddings)
        self.buckets = (buckets.long() + self.span).clamp(0, 2 * self.span - 1)

    def forward(self, input_ids: torch.Tensor) -> torch.Tensor:
        body, count = self.model.deberta, input_ids.shape[1]
        places = torch.arange(count)
        distance = places[:, None] - places[None, :] + MAX_TOKENS - 1
        reach = torch.sym_min(count, self.span)
        near = slice(self.span - reach, self.span + reach)
        buckets = (self.buckets[distance] - near.start).expand(self.heads, count, count)
        positions = body.encoder.LayerNorm(body.encoder.rel_embeddings.weight)
        states = body.embeddings.LayerNorm(body.embeddings.word_embeddings(input_ids))[0]
        for number, layer in enumerate(body.encoder.layer, 1):
            mixed = self._attend(layer.attention.self, states, positions, near, buckets)
            if number == len(body.encoder.layer):
                mixed, states = mixed[:1], states[:1]
            after, out = layer.attention.output, layer.output
            states = after.LayerNorm(states + _project(mixed, after.dense)[0])
            wide = torch.nn.functional.gelu(_project(states, layer.intermediate.dense)[0])
            states = out.LayerNorm(states + _project(wide, out.dense)[0])
            if number == self.states_layer:
                claim = states[(torch.arange(CLAIM_TOKENS) + count - CLAIM_TOKENS - 1).clamp(min=0)]
        logits = self.model.classifier(torch.nn.functional.gelu(self.model.pooler.dense(states)))
        return torch.cat([logits, claim.reshape(1, -1)], 1)

    def _attend(
        self, layer: Any, states: torch.Tensor, positions: torch.Tensor, near: slice, buckets: torch.Tensor
    ) -> torch.Tensor:
        def by_head(values: torch.Tensor) -> torch.Tensor:
            return values.reshape(values.shape[0], self.heads, -1).transpose(0, 1)

        query, key, value = map(by_head, _project(states, layer.query_proj, layer.key_proj, layer.value_proj))
        to_position = query @ by_head(layer.key_proj(positions))[:, near].transpose(1, 2)
        from_position = key @ by_head(layer.query_proj(positions))[:, near].transpose(1, 2)
        scores = query @ key.transpose(1, 2) + to_position.gather(2, buckets)
        scores = scores + from_position.gather(2, buckets.transpose(1, 2)).transpose(1, 2)
        weights = torch.softmax(scores / (3 * query.shape[-1]) ** 0.5, -1)
        return (weights @ value).transpose(0, 1).reshape(states.shape)


def _project(values: torch.Tensor, *layers: torch.nn.Linear) -> list[torch.Tensor]:
    scales = values.abs().amax(-1, keepdim=True).clamp(min=1e-6)
    scaled = values / scales
    return [linear(scaled, layer.weight) * scales + layer.bias for layer in layers]


def export_graph(name: str, states_layer: int) -> onnx.ModelProto:
    folder = fetch(name)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder, dtype=torch.float32)
    labels = [label.lower() for _, label in sorted(model.config.id2label.items())]
    example, details = {"input_ids": torch.full((1, 19), 9)}, {"max_tokens": MAX_TOKENS, "labels": labels}
    module = _Deberta(model, states_layer)
    return weightless_graph(module, example, folder / "model.safetensors", details, dynamic=True)


if __name__ == "__main__":
    for spec, layer in STATES_LAYERS.items():
        if not spec.shipped_graph.exists():
            spec.shipped_graph.write_bytes(export_graph(spec.name, layer).SerializeToString())
            print(spec.shipped_graph)
