"""An encoder and its head as an ONNX graph with int8 matrix products.

ONNX Runtime's own quantiser takes one scale for all the activations of a batch, so a text's
result moves with its neighbours. Here each piece has its own scale.
"""

from collections.abc import Iterable, Mapping
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from ..nn.bert import Layer, PackedBert
from ..nn.heads import Head
from ..nn.packing import Packed
from ..text.tags import Floats, Ints
from .smoothing import Smoothing, smoothings

_MICROSOFT = "com.microsoft"  # the domain of ONNX Runtime's fused operators
# Without VNNI, two products of a weight and an activation of up to 255 are summed in 16 bits.
MAX_WEIGHT = 63
_MAX_ACTIVATION = 127
_ZERO = np.uint8(_MAX_ACTIVATION + 1)
_LOWEST_GELU = -0.17


def build_graph(encoder: PackedBert, head: Head, kept: Ints, sample: Iterable[Packed]) -> bytes:
    """Only the pieces in `kept` get an embedding, and their places there are their ids.

    Inputs: ids (windows, length), lengths (windows,), and firsts (words,), which are indices
    into the flattened ids. The output is the logits of each word.
    """
    graph = _Graph(smoothings(encoder, sample))
    states = graph.embed(encoder, kept)
    for layer in encoder.layers:
        assert isinstance(layer, Layer)
        states = graph.layer(layer, states, firsts_only=layer is encoder.layers[-1])
    hidden = graph.op("Gemm", states.name, head.hidden.weight, head.hidden.bias, transB=1)
    hidden = graph.op("Relu", hidden)
    logits = graph.op("Gemm", hidden, head.output.weight, head.output.bias, transB=1)
    inputs = [
        helper.make_tensor_value_info("ids", TensorProto.INT64, ["windows", "length"]),
        helper.make_tensor_value_info("lengths", TensorProto.INT32, ["windows"]),
        helper.make_tensor_value_info("firsts", TensorProto.INT64, ["words"]),
    ]
    output = helper.make_tensor_value_info(
        logits, TensorProto.FLOAT, ["words", head.output.out_features]
    )
    return helper.make_model(
        helper.make_graph(graph.nodes, "encoder", inputs, [output], graph.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_MICROSOFT, 1)],
        ir_version=8,
    ).SerializeToString()


def quantise_rows(matrix: Floats, largest: int) -> tuple[NDArray[np.int8], Floats]:
    """Integers from -largest to largest, and for each row the scale that restores it."""
    scales = np.maximum(np.abs(matrix).max(axis=1), 1e-12) / largest
    return np.rint(matrix / scales[:, None]).astype(np.int8), scales.astype(np.float32)


class _States(NamedTuple):
    name: str  # of a value, (pieces, width)
    smoothing: Smoothing


class _Graph:
    """Nodes in the making. A value is its name."""

    def __init__(self, by_norm: Mapping[nn.Module, Smoothing]) -> None:
        self._by_norm = by_norm
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self._names = (f"v{i}" for i in count())

    def op(
        self, kind: str, *inputs: str | Tensor | np.ndarray | np.generic, **settings: Any
    ) -> str:
        names = [x if isinstance(x, str) else self._constant(x) for x in inputs]
        self.nodes.append(helper.make_node(kind, names, [output := next(self._names)], **settings))
        return output

    def embed(self, encoder: PackedBert, kept: Ints) -> _States:
        table, scales = quantise_rows(
            _array(encoder.pieces.weight)[kept].astype(np.float32), _MAX_ACTIVATION
        )
        pieces = self.op("Cast", self.op("Gather", table, "ids"), to=TensorProto.FLOAT)
        pieces = self.op("Mul", pieces, self.op("Gather", scales[:, None], "ids"))
        length = self.op("Shape", "ids", start=1)
        positions = self.op("Slice", encoder.positions.weight, np.array([0]), length)
        states = self.op("Flatten", self.op("Add", pieces, positions), axis=2)
        self._windows = self.op("Shape", "ids")
        places = np.arange(encoder.max_pieces, dtype=np.int32)
        lengths = self.op("Unsqueeze", "lengths", np.array([1, 2, 3]))
        is_piece = self.op("Less", self.op("Slice", places, np.array([0]), length), lengths)
        self._padding = self.op("Where", is_piece, np.float32(0), np.float32(-1e30))
        self._count_rows(states)
        return self._norm(states, encoder.norm)

    def _count_rows(self, states: str) -> None:
        self._zeros = self.op("Expand", _ZERO, self.op("Shape", states, end=1))

    def layer(self, layer: Layer, states: _States, *, firsts_only: bool) -> _States:
        attended = self._attend(layer, states)
        if firsts_only:
            states = states._replace(name=self.op("Gather", states.name, "firsts"))
            attended = self.op("Gather", attended, "firsts")
            self._count_rows(attended)
        # Attention's weights sum to 1, so the values' bias comes through whole.
        bias = layer.mix.bias + layer.mix.weight @ states.smoothing.of_dense(layer.value)[1]
        [mixed] = self._products(attended, layer.mix.weight)
        states = self._add_and_norm(states, mixed, bias, layer.attention_norm)
        weight, bias = states.smoothing.of_dense(layer.expand)
        inner = self.op("BiasGelu", *self._products(states.name, weight), bias, domain=_MICROSOFT)
        [change] = self._products(inner, layer.contract.weight, lowest=_LOWEST_GELU)
        return self._add_and_norm(states, change, layer.contract.bias, layer.output_norm)

    def _attend(self, layer: Layer, states: _States) -> str:
        """In parts, which on a CPU are faster than MultiHeadAttention with a mask."""
        width = layer.query.out_features // layer.heads
        query, bias = (x / width**0.5 for x in states.smoothing.of_dense(layer.query))
        # The keys' bias would add the same to all of a query's scores.
        key, value = (states.smoothing.of_dense(x)[0] for x in (layer.key, layer.value))
        q, k, v = self._products(states.name, query, key, value)
        shape = self.op("Concat", self._windows, np.array([layer.heads, width]), axis=0)

        def by_head(flat: str, *order: int) -> str:
            return self.op("Transpose", self.op("Reshape", flat, shape), perm=[0, 2, *order])

        scores = self.op("MatMul", by_head(self.op("Add", q, bias), 1, 3), by_head(k, 3, 1))
        weights = self.op("Softmax", self.op("Add", scores, self._padding))
        attended = self.op("MatMul", weights, by_head(v, 1, 3))
        return self.op("Flatten", self.op("Transpose", attended, perm=[0, 2, 1, 3]), axis=2)

    def _add_and_norm(
        self, states: _States, change: str, bias: Tensor, norm: nn.LayerNorm
    ) -> _States:
        centre, scale = states.smoothing
        change = self.op("Add", change, bias + centre)
        # On a CPU, the fused SkipLayerNormalization is slower than its parts.
        return self._norm(self.op("Add", change, self.op("Mul", states.name, scale)), norm)

    def _norm(self, states: str, norm: nn.LayerNorm) -> _States:
        own = self._by_norm[norm]
        normed = self.op("LayerNormalization", states, *own.of_norm(norm), epsilon=norm.eps)
        return _States(normed, own)

    def _products(self, input: str, *weights: Tensor, lowest: float = 0) -> list[str]:
        """The input times each weight. The operators that follow add the biases.

        To know the input's `lowest` value saves a pass over it.
        """
        sizes = input if lowest else self.op("Abs", input)
        largest = self.op("ReduceMax", sizes, axes=[1], keepdims=0)
        largest = self.op("Max", largest, np.float32(-lowest or 1e-12))
        scales = self.op("Div", largest, np.float32(_MAX_ACTIVATION))
        integers = self.op("QuantizeLinear", input, scales, self._zeros, axis=0)
        scales = self.op("Unsqueeze", scales, np.array([1]))
        products = []
        for weight, weight_scales in (quantise_rows(_array(x), MAX_WEIGHT) for x in weights):
            product = self.op(
                "MatMulIntegerToFloat",
                *(integers, weight.T, np.float32(1), weight_scales, _ZERO),
                domain=_MICROSOFT,
            )
            products.append(self.op("Mul", product, scales))
        return products

    def _constant(self, value: Tensor | np.ndarray | np.generic) -> str:
        array = _array(value) if isinstance(value, Tensor) else np.asarray(value)
        self.constants.append(numpy_helper.from_array(array, name := next(self._names)))
        return name


def _array(tensor: Tensor) -> Floats:
    return tensor.detach().cpu().numpy()
