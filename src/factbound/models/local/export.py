"""Turns a transformers model into an ONNX graph without weights.

    python -m factbound.models.local.export NAME KIND

writes the graph among the shipped ones. A graph takes one unpadded text or one picture.
"""

import argparse
import json
import logging
import warnings
from functools import partial
from pathlib import Path
from typing import Any, get_args

import onnx
import torch
import transformers
from onnx import numpy_helper
from safetensors import safe_open

from factbound.core.errors import UsageError
from factbound.models.local.catalogue import LINEAR_DOMAIN, Kind, ModelSpec, usual_prefixes
from factbound.models.local.preparing import fetch

FUSED_ATTENTION = "onnx_runtime"
BERT_FAMILY = ("bert", "roberta", "xlm-roberta")
MAX_TOKENS = 512
POOLINGS = {"pooling_mode_mean_tokens": "mean", "pooling_mode_cls_token": "first"}


class _Wrapped(torch.nn.Module):
    """A model with one output: logits, or a unit vector."""

    def __init__(self, model: torch.nn.Module, inputs: list[str], head: str) -> None:
        super().__init__()
        self.model, self.inputs, self.head = model, inputs, head

    def forward(self, *values: torch.Tensor) -> Any:
        output = self.model(**dict(zip(self.inputs, values, strict=True)))
        if self.head == "logits":
            return output.logits
        if self.head == "ends":
            # A row of fixed width: each token's logit as the answer's start, then as its end.
            both = torch.cat([output.start_logits, output.end_logits])
            return torch.cat([both, both.new_zeros(2, MAX_TOKENS)], 1)[:, torch.arange(MAX_TOKENS)].reshape(
                1, -1
            )
        if self.head == "pooler":
            vector = output.pooler_output
        else:
            states = output.last_hidden_state
            vector = states.mean(1) if self.head == "mean" else states[:, 0]
        return torch.nn.functional.normalize(vector, dim=-1)


def export_graph(name: str, kind: Kind) -> onnx.ModelProto:
    folder = fetch(name)
    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()
    model, head, example, details = _load(folder, name, kind)
    _use_fused_operators(model)
    if head in ("logits", "first") and model.config.model_type in BERT_FAMILY:
        _finish_first_token_only(model)
    dynamic = kind in ("text", "classifier", "answer")
    return weightless_graph(
        _Wrapped(model, list(example), head), example, folder / "model.safetensors", details, dynamic
    )


def weightless_graph(
    module: torch.nn.Module,
    example: dict[str, torch.Tensor],
    checkpoint: Path,
    details: dict[str, Any],
    dynamic: bool,
) -> onnx.ModelProto:
    """`dynamic` lets the inputs have any number of tokens. `details` reach the loaded model's callers."""
    shapes = torch.export.ShapesCollection()
    for values in example.values() if dynamic else ():
        shapes[values] = {1: torch.export.Dim.DYNAMIC}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        program = torch.onnx.export(
            module.eval(),
            tuple(example.values()),
            input_names=list(example),
            output_names=["output"],
            dynamic_shapes=shapes.dynamic_shapes(module, tuple(example.values())),
            opset_version=20,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    graph: onnx.ModelProto = program.model_proto
    _remove_weights(graph, checkpoint)
    _remove_traces(graph)
    graph.doc_string = json.dumps(details)
    return graph


def _load(folder: Path, name: str, kind: Kind) -> tuple[Any, str, dict[str, torch.Tensor], dict[str, Any]]:
    """The model, its head, an example of its inputs, and what its callers need to know."""
    if kind in ("picture", "picture_text"):
        towers = transformers.AutoModel.from_pretrained(folder, dtype=torch.float32)
        if towers.config.model_type != "siglip":
            raise UsageError(f"{name} is not a SigLIP model")
        if kind == "picture":
            side = towers.config.vision_config.image_size
            return (
                towers.vision_model,
                "pooler",
                {"pixel_values": torch.zeros(1, 3, side, side)},
                {"side": side},
            )
        length = towers.config.text_config.max_position_embeddings
        ids = torch.ones(1, length, dtype=torch.long)
        return towers.text_model, "pooler", {"input_ids": ids}, {"max_tokens": length}

    loaders: dict[str, Any] = {
        "text": transformers.AutoModel,
        "classifier": transformers.AutoModelForSequenceClassification,
        "answer": transformers.AutoModelForQuestionAnswering,
    }
    model = loaders[kind].from_pretrained(folder, dtype=torch.float32)
    example = {"input_ids": torch.full((1, 19), 9)}
    if getattr(model.config, "type_vocab_size", 0) > 1:
        example["token_type_ids"] = torch.zeros(1, 19, dtype=torch.long)
    limit = min(MAX_TOKENS, model.config.max_position_embeddings)
    if kind == "answer":
        return model, "ends", example, {"max_tokens": limit}
    if kind == "classifier":
        labels = [label.lower() for _, label in sorted(model.config.id2label.items())]
        return model, "logits", example, {"max_tokens": limit, "labels": labels}
    limit = min(limit, _settings(folder / "sentence_bert_config.json").get("max_seq_length", limit))
    return model, _pooling(folder, name), example, {"max_tokens": limit, **_prefixes(folder, name)}


def _settings(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.exists() else {}


def _pooling(folder: Path, name: str) -> str:
    if any(module["type"].endswith("Dense") for module in _settings(folder / "modules.json")):
        raise UsageError(f"{name} has layers after its pooling; serve it from an embedding server")
    settings = _settings(folder / "1_Pooling" / "config.json")
    modes = [mode for mode, used in settings.items() if used and mode.startswith("pooling_mode_")]
    if len(modes) > 1 or not set(modes) <= POOLINGS.keys():
        raise UsageError(f"{name} pools by neither mean nor first token; serve it from an embedding server")
    return POOLINGS[modes[0]] if modes else "mean"


def _prefixes(folder: Path, name: str) -> dict[str, str]:
    prompts = _settings(folder / "config_sentence_transformers.json").get("prompts") or {}
    query, passage = usual_prefixes(name)
    return {
        "query_prefix": prompts.get("query") or query,
        "passage_prefix": prompts.get("passage") or prompts.get("document") or passage,
    }


def _use_fused_operators(model: Any) -> None:
    for module in model.modules():
        if type(module) is torch.nn.Linear:
            module.forward = partial(_linear, module)
    transformers.AttentionInterface.register(FUSED_ATTENTION, _attention)
    # Without a mask, the fused operator can stand in only for plain attention over the whole text.
    if model.config.model_type in BERT_FAMILY or "siglip" in model.config.model_type:
        model.config._attn_implementation_internal = FUSED_ATTENTION


def _finish_first_token_only(model: Any) -> None:
    """The last layer needs only the keys and values of the other tokens, which spares most of it."""
    last = model.base_model.encoder.layer[-1].attention
    own = last.self

    def attend(states: torch.Tensor, *_: Any, **__: Any) -> tuple[torch.Tensor, None]:
        parts = [own.query(states[:, :1]), own.key(states), own.value(states)]
        return _fused_attention(parts, own.num_attention_heads), None

    own.forward = attend
    last.output.register_forward_pre_hook(lambda _, states: tuple(state[:, :1] for state in states))


def linear(values: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None) -> torch.Tensor:
    """A linear layer as the one node that filling quantises. It computes nothing outside an export."""
    inputs = [values, weight] if bias is None else [values, weight, bias]
    shape = (*values.shape[:-1], weight.shape[0])
    return torch.onnx.ops.symbolic(
        f"{LINEAR_DOMAIN}::Linear", inputs, dtype=values.dtype, shape=shape, version=1
    )


def _linear(layer: torch.nn.Linear, values: torch.Tensor) -> torch.Tensor:
    return linear(values, layer.weight, layer.bias)


def _attention(
    module: Any, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, mask: Any, **_: Any
) -> tuple[torch.Tensor, None]:
    _batch, heads, _tokens, width = query.shape
    merged = [part.transpose(1, 2).reshape(1, -1, heads * width) for part in (query, key, value)]
    return _fused_attention(merged, heads), None


def _fused_attention(parts: list[torch.Tensor], heads: int) -> torch.Tensor:
    """`parts` are the queries, keys and values, with the heads side by side."""
    return torch.onnx.ops.symbolic(
        "com.microsoft::MultiHeadAttention",
        parts,
        {"num_heads": heads},
        dtype=parts[0].dtype,
        shape=parts[0].shape,
        version=1,
    )


def _remove_weights(graph: onnx.ModelProto, checkpoint: Path) -> None:
    """Leave in each weight only its key in the checkpoint. Loading renames keys, so match by value."""
    with safe_open(checkpoint, "pt") as stored:
        keys: dict[tuple[tuple[int, ...], int], str] = {}
        for key in sorted(stored.keys()):
            tensor = stored.get_tensor(key)
            keys[tuple(tensor.shape), hash(tensor.float().numpy().tobytes())] = key
    for weight in graph.graph.initializer:
        values = numpy_helper.to_array(weight)
        if key := keys.get((values.shape, hash(values.tobytes())), ""):
            weight.ClearField("raw_data")
            weight.doc_string = key


def _remove_traces(graph: onnx.ModelProto) -> None:
    """The exporter notes stack traces and paths on everything."""
    body = graph.graph
    parts: list[Any] = [
        graph,
        body,
        *body.node,
        *body.value_info,
        *body.input,
        *body.output,
        *body.initializer,
    ]
    for part in parts:
        part.ClearField("metadata_props")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("name")
    parser.add_argument("kind", choices=get_args(Kind))
    spec = ModelSpec(**vars(parser.parse_args()))
    spec.shipped_graph.write_bytes(export_graph(spec.name, spec.kind).SerializeToString())
    print(spec.shipped_graph)
