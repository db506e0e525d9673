"""Rewrites a graph's linear layers: to products with a weight that onnxruntime can pack, in floats or in int8.

In int8, each output channel of a weight has a scale, and so has each token of the input. So a token's result does
not depend on the tokens or rows beside it.
"""

from collections.abc import Collection
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import onnx_ir as ir
from onnx_ir.passes.common import RemoveUnusedNodesPass
from onnx_ir.tape import Tape

from hub_audit.artifact.onnx_files import RUNTIME_DOMAIN

LARGEST_WEIGHT = 63  # without VNNI, a processor adds two products in 16 bits, which full bytes would overflow
LARGEST_INPUT = 127
ZERO_POINT = 128
SMALLEST_SCALE = 1e-30  # for a token or a channel that is all zeros


@dataclass(frozen=True)
class _Linear:
    node: ir.Node
    name: str
    weight: np.ndarray
    """[inputs, outputs]"""
    has_bias: bool


@dataclass(frozen=True)
class _RoundedTokens:
    values: ir.Value
    scales: ir.Value


def rewrite_linear_layers(model: ir.Model, *, to_int8: bool, keep_floats: Collection[str] = ()) -> None:
    """Every product with a matrix of weights. Those whose weight's name matches `keep_floats` are not rounded."""
    layers = list(filter(None, map(_linear_layer, model.graph)))
    for pattern in keep_floats:
        if not any(fnmatchcase(layer.name, pattern) for layer in layers):
            raise ValueError(f"No linear layer's weight is named {pattern!r}.")
    rewriter = _Rewriter(model.graph)
    for layer in layers:
        is_kept = any(fnmatchcase(layer.name, pattern) for pattern in keep_floats)
        rewriter.replace(layer, in_int8=to_int8 and not is_kept)
    RemoveUnusedNodesPass()(model)


def _linear_layer(node: ir.Node) -> _Linear | None:
    if node.op_type not in ("MatMul", "Gemm"):
        return None
    settings = {name: attribute.value for name, attribute in node.attributes.items()}
    if settings.get("transA") or settings.get("alpha", 1) != 1 or settings.get("beta", 1) != 1:
        return None
    _, weight, bias = (*node.inputs, None)[:3]
    assert weight is not None
    is_transposed = bool(settings.get("transB"))
    source = weight.producer()
    if source is not None and source.op_type == "Transpose" and source.attributes.get_ints("perm") != (0, 1):
        weight, is_transposed = source.inputs[0], not is_transposed
    if weight is None or weight.const_value is None or not weight.is_initializer():
        return None
    matrix = weight.const_value.numpy()
    if matrix.ndim != 2 or matrix.dtype != np.float32:
        return None
    return _Linear(node, str(weight.name), matrix.T if is_transposed else matrix, bias is not None)


class _Rewriter:
    def __init__(self, graph: ir.Graph) -> None:
        self._graph, self._tape = graph, Tape()
        self._rounded: dict[ir.Value, _RoundedTokens] = {}  # the query, key and value layers share one

    def replace(self, layer: _Linear, in_int8: bool) -> None:
        self._tape = Tape()
        tokens = layer.node.inputs[0]  # an earlier layer's output has been replaced since `layer` was found
        assert tokens is not None
        if in_int8:
            output = self._int8_product(tokens, layer)
        else:
            output = self._op("MatMul", tokens, self._weight(f"{layer.name}.matrix", layer.weight))
        if layer.has_bias:
            output = self._op("Add", output, layer.node.inputs[2])
        old = layer.node.outputs
        ir.convenience.replace_nodes_and_values(self._graph, layer.node, [layer.node], self._tape.nodes, old, [output])

    def _int8_product(self, tokens: ir.Value, layer: _Linear) -> ir.Value:
        if tokens not in self._rounded:
            self._rounded[tokens] = self._round_tokens(tokens, width=len(layer.weight))
        rounded = self._rounded[tokens]
        scales = np.maximum(np.abs(layer.weight).max(0) / LARGEST_WEIGHT, SMALLEST_SCALE).astype(np.float32)
        weight = self._weight(f"{layer.name}.int8", np.rint(layer.weight / scales).astype(np.int8))
        channel_scales = self._weight(f"{layer.name}.scales", scales)
        one, zero_point = self._constant(1, np.float32), self._constant(ZERO_POINT, np.uint8)
        self._graph.opset_imports[RUNTIME_DOMAIN] = 1
        inputs = [rounded.values, weight, one, channel_scales, zero_point]
        product = self._tape.op("MatMulIntegerToFloat", inputs, domain=RUNTIME_DOMAIN)
        return self._op("Mul", product, rounded.scales)

    def _round_tokens(self, tokens: ir.Value, width: int) -> _RoundedTokens:
        last_axis = self._constant([-1], np.int64)
        largest = self._op("ReduceMax", self._op("Abs", tokens), last_axis, keepdims=1)
        scales = self._op("Mul", largest, self._constant(1 / LARGEST_INPUT, np.float32))
        scales = self._op("Max", scales, self._constant(SMALLEST_SCALE, np.float32))

        # QuantizeLinear takes its scales along one axis.
        flat = self._op("Reshape", tokens, self._constant([-1, width], np.int64))
        flat_scales = self._op("Reshape", scales, last_axis)
        zero_points = self._op("Expand", self._constant(ZERO_POINT, np.uint8), self._op("Shape", flat_scales))
        values = self._op("QuantizeLinear", flat, flat_scales, zero_points, axis=0)
        return _RoundedTokens(self._op("Reshape", values, self._op("Shape", tokens)), scales)

    def _op(self, operator: str, *inputs: ir.Value | None, **attributes: Any) -> ir.Value:
        return self._tape.op(operator, inputs, attributes)

    def _constant(self, value: Any, dtype: type) -> ir.Value:
        return self._op("Constant", value=ir.tensor(np.array(value, dtype)))

    def _weight(self, name: str, values: np.ndarray) -> ir.Value:
        """A layer that is called twice has its weight once, unless one call takes it transposed."""
        known = self._graph.initializers.get(name)
        if known is not None and known.const_value is not None:
            if np.array_equal(known.const_value.numpy(), values):
                return known
            return self._weight(f"{name}.transposed", values)
        weight = ir.val(name, const_value=ir.tensor(values, name=name))
        weight.dtype, weight.shape = ir.DataType.from_numpy(values.dtype), ir.Shape(values.shape)
        self._graph.register_initializer(weight)
        return weight
