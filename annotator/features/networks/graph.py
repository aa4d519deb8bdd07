"""Building a transformer as an ONNX graph, in float32 or with 8-bit matrix products."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from onnx import TensorProto, helper, numpy_helper

_CONTRIB = {"BiasGelu", "FastGelu", "MatMulIntegerToFloat", "MultiHeadAttention"}
_HEAD_WIDTH = 64
# GELU is never below -0.17, so its output needs few of the 256 levels under zero.
_GELU_FLOOR, _GELU_ZERO = 0.17, 16


class Affine(NamedTuple):
    """A linear layer's weights (outputs × inputs), or a norm's gains, with the biases."""

    weight: np.ndarray
    bias: np.ndarray


class Block(NamedTuple):
    """The weights of one layer of a transformer, which normalises before each half."""

    norm1: Affine
    query: Affine
    key: Affine
    value: Affine
    projection: Affine
    norm2: Affine
    fc1: Affine
    fc2: Affine


def quantised(weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A matrix of outputs × inputs in int8, and the scale of each output.

    A CPU without VNNI adds the products of each two neighbouring inputs in 16 bits, and clips the
    sum. No such pair of weights adds up to more than 128 here, so that 255 times it still fits.
    """
    pairs = np.abs(weight[:, ::2] + weight[:, 1::2])
    largest = np.maximum(np.abs(weight).max(axis=1), pairs.max(axis=1))
    scales = np.maximum(largest / 127, np.finfo(np.float32).tiny)
    return np.rint(weight / scales[:, None]).astype(np.int8), scales


class Graph:
    """A graph under construction. A value is known by its name; tokens are 1 × count × width."""

    def __init__(self, *, int8: bool) -> None:
        self._int8 = int8
        self._model = helper.make_model(
            helper.make_graph([], "network", [], []),
            ir_version=9,
            opset_imports=[helper.make_opsetid("", 18), helper.make_opsetid("com.microsoft", 1)],
        )
        self._graph = self._model.graph

    def input(self, kind: type, shape: Sequence[int | str]) -> str:
        element = helper.np_dtype_to_tensor_dtype(np.dtype(kind))
        self._graph.input.append(helper.make_tensor_value_info("input", element, shape))
        return "input"

    def finish(self, output: str) -> bytes:
        self._graph.output.append(helper.make_tensor_value_info(output, TensorProto.FLOAT, None))
        return self._model.SerializeToString()

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """Add an operator. Inputs that are not names become constants."""
        names = [one if isinstance(one, str) else self._constant(one) for one in inputs]
        output = f"value{len(self._graph.node)}"
        domain = "com.microsoft" if kind in _CONTRIB else None
        self._graph.node.append(
            helper.make_node(kind, names, [output], domain=domain, **attributes)
        )
        return output

    def _constant(self, value: Any) -> str:
        array, name = np.asarray(value), f"constant{len(self._graph.initializer)}"
        array = array.astype(np.float32) if array.dtype.kind == "f" else array
        self._graph.initializer.append(numpy_helper.from_array(array, name))
        return name

    def norm(self, tokens: str, layer: Affine) -> str:
        return self.op("LayerNormalization", tokens, *layer, epsilon=1e-6)

    def linear(self, tokens: str, layer: Affine) -> str:
        """A linear layer that always stays in float32."""
        return self.op("Add", self.op("MatMul", tokens, layer.weight.T), layer.bias)

    def products(self, tokens: str, *layers: Affine, after_gelu: bool = False) -> list[str]:
        """The tokens times each layer's weights, without the biases.

        In int8 each token has its own scale. A few tokens are a hundred times as large as the
        rest, so that one scale for all would round the rest to nothing.
        """
        op = self.op
        if not self._int8:
            return [op("MatMul", tokens, layer.weight.T) for layer in layers]
        largest = op("ReduceMax", tokens, [-1])
        if after_gelu:
            zero, least = np.uint8(_GELU_ZERO), _GELU_FLOOR / _GELU_ZERO
        else:
            zero, least = np.uint8(128), 1e-12
            largest = op("Max", largest, op("Neg", op("ReduceMin", tokens, [-1])))
        scales = op("Max", op("Div", largest, 255.0 - zero), least)
        flat = op("Reshape", scales, [-1])
        levels = op("QuantizeLinear", tokens, flat, op("Expand", zero, op("Shape", flat)), axis=1)
        return [
            op("MatMulIntegerToFloat", levels, weights.T, scales, own_scales, zero)
            for weights, own_scales in (quantised(layer.weight) for layer in layers)
        ]

    def block(self, tokens: str, block: Block, gelu: str = "FastGelu") -> str:
        """One layer. `gelu` is FastGelu for the tanh form, and BiasGelu for the exact one."""
        op, qkv = self.op, (block.query, block.key, block.value)
        attended = op(
            "MultiHeadAttention",
            *self.products(self.norm(tokens, block.norm1), *qkv),
            np.concatenate([layer.bias for layer in qkv]),
            num_heads=len(block.query.bias) // _HEAD_WIDTH,
        )
        [change] = self.products(attended, block.projection)
        tokens = op("Add", tokens, op("Add", change, block.projection.bias))
        [hidden] = self.products(self.norm(tokens, block.norm2), block.fc1)
        [change] = self.products(op(gelu, hidden, block.fc1.bias), block.fc2, after_gelu=True)
        return op("Add", tokens, op("Add", change, block.fc2.bias))

    def patches(
        self, pixels: str, layer: Affine, mean: Sequence[float], deviation: Sequence[float]
    ) -> str:
        """Turn bytes of height × width × 3 into a grid of 1 × channels × rows × columns."""
        planes = self.op("Unsqueeze", self.op("Transpose", pixels, perm=[2, 0, 1]), [0])
        planes = self.op("Cast", planes, to=TensorProto.FLOAT)
        centre, spread = (255 * np.reshape(one, (3, 1, 1)) for one in (mean, deviation))
        planes = self.op("Div", self.op("Sub", planes, centre), spread)
        return self.op("Conv", planes, *layer, strides=layer.weight.shape[2:])

    def tokens(self, grid: str) -> str:
        return self.op("Transpose", self.op("Reshape", grid, [0, 0, -1]), perm=[0, 2, 1])
