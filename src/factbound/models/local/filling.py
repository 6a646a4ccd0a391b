"""Fills a weightless graph from a checkpoint, one tensor at a time, so that memory stays low."""

import os
from pathlib import Path
from typing import Any, BinaryIO

import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16, in which many checkpoints are stored)
import numpy as np
import onnx
from onnx import helper, numpy_helper
from safetensors import safe_open

from factbound.core.errors import UsageError
from factbound.models.local.catalogue import LINEAR_DOMAIN, Precision

RUNTIME_DOMAIN = "com.microsoft"
WEIGHTS_FILE = "weights.bin"
PAGE = 65_536  # ONNX Runtime maps aligned tensors into memory, so unused rows of a vocabulary cost none
# Without VNNI, x86 sums pairs of products in 16 bits, which 8-bit weights would overflow.
INT8_LIMIT = 63
BLOCK = 64
ROWS_AT_ONCE = 8192


def fill(graph: onnx.ModelProto, checkpoint: Path, precision: Precision, folder: Path) -> None:
    """Write `model.onnx` and its weights into `folder`."""
    body = graph.graph
    with (folder / WEIGHTS_FILE).open("wb") as file:
        weights = _Weights(body, checkpoint, file)
        nodes = [
            lowered
            for node in body.node
            for lowered in (_lower(node, weights, precision) if node.domain == LINEAR_DOMAIN else [node])
        ]
        for name in dict.fromkeys(name for node in nodes for name in node.input):
            weights.keep(name)
        file.flush()
        os.fsync(file.fileno())
    for field, parts in (("node", nodes), ("initializer", list(weights.written.values()))):
        body.ClearField(field)
        getattr(body, field).extend(parts)
    opsets = {opset.domain: opset.version for opset in graph.opset_import if opset.domain != LINEAR_DOMAIN}
    graph.ClearField("opset_import")
    graph.opset_import.extend(helper.make_opsetid(*opset) for opset in (opsets | {RUNTIME_DOMAIN: 1}).items())
    (folder / "model.onnx").write_bytes(graph.SerializeToString())


class _Weights:
    def __init__(self, body: onnx.GraphProto, checkpoint: Path, file: BinaryIO) -> None:
        self._declared = {tensor.name: tensor for tensor in body.initializer}
        self._checkpoint, self._file = checkpoint, file
        self.written: dict[str, onnx.TensorProto] = {}

    def read(self, name: str, rows: slice = slice(None)) -> np.ndarray:
        tensor = self._declared[name]
        if not (key := tensor.doc_string):
            return numpy_helper.to_array(tensor)[rows]
        # Opened anew each time: pages of an open checkpoint would pile up in memory.
        with safe_open(self._checkpoint, "numpy") as stored:
            if key not in stored.keys() or stored.get_slice(key).get_shape() != list(tensor.dims):  # noqa: SIM118
                raise UsageError(
                    f"{self._checkpoint} does not fit its graph: {key} is missing or has changed"
                )
            return np.asarray(stored.get_slice(key)[rows], np.float32)

    def keep(self, name: str) -> None:
        """Write a declared tensor as it is."""
        if (tensor := self._declared.get(name)) is None:
            return
        if not tensor.doc_string:
            self.written[name] = tensor
            return
        offset, count = self._align(), tensor.dims[0]
        for start in range(0, count, ROWS_AT_ONCE):
            self.read(name, slice(start, min(start + ROWS_AT_ONCE, count))).tofile(self._file)
        self._declare(name, np.dtype(np.float32), tensor.dims, offset)

    def write(self, name: str, values: np.ndarray) -> str:
        if name not in self.written:
            offset = self._align()
            np.ascontiguousarray(values).tofile(self._file)
            self._declare(name, values.dtype, values.shape, offset)
        return name

    def _align(self) -> int:
        self._file.write(bytes(-self._file.tell() % PAGE))
        return self._file.tell()

    def _declare(self, name: str, dtype: np.dtype, shape: Any, offset: int) -> None:
        tensor = onnx.TensorProto(name=name, dims=shape, data_type=helper.np_dtype_to_tensor_dtype(dtype))
        tensor.data_location = onnx.TensorProto.EXTERNAL
        place = {"location": WEIGHTS_FILE, "offset": offset, "length": self._file.tell() - offset}
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))
        self.written[name] = tensor


def _lower(node: onnx.NodeProto, weights: _Weights, precision: Precision) -> list[onnx.NodeProto]:
    """A linear layer as operators of ONNX Runtime."""
    values, name, *bias = node.input
    matrix = weights.read(name)
    outputs, inputs = matrix.shape
    # A classifier's last layer is too small to be worth any loss.
    if precision == "float32" or outputs < BLOCK or inputs % BLOCK:
        product = f"{node.output[0]}.product" if bias else node.output[0]
        multiply = helper.make_node("MatMul", [values, weights.write(f"{name}.T", matrix.T)], [product])
        return [multiply, helper.make_node("Add", [product, *bias], node.output)] if bias else [multiply]
    if precision == "int8":
        levels, scales = _quantise(matrix, INT8_LIMIT)
        stored = [
            weights.write(f"{name}.int8", levels.T.astype(np.int8)),
            weights.write(f"{name}.scales", scales),
        ]
        operands = [values, *stored, "", *bias]
        return [helper.make_node("DynamicQuantizeMatMul", operands, node.output, domain=RUNTIME_DOMAIN)]
    levels, scales = _quantise(matrix.reshape(outputs, -1, BLOCK), 127)
    stored = [
        weights.write(f"{name}.uint8", (levels + 128).astype(np.uint8)),
        weights.write(f"{name}.scales", scales),
    ]
    return [
        helper.make_node(
            "MatMulNBits",
            [values, *stored, "", "", *bias],
            node.output,
            domain=RUNTIME_DOMAIN,
            K=inputs,
            N=outputs,
            bits=8,
            block_size=BLOCK,
            accuracy_level=4,  # multiply in int8
        )
    ]


def _quantise(values: np.ndarray, limit: int) -> tuple[np.ndarray, np.ndarray]:
    scales = np.maximum(np.abs(values).max(axis=-1) / np.float32(limit), np.float32(1e-12))
    return np.rint(values / scales[..., None]), scales
