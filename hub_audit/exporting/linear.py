"""Rewrites a graph's linear layers: to products with a weight that onnxruntime can pack, in floats or in int8.

In int8, each output channel of a weight has a scale. Each token of the input has one too, unless `rotation` finds a
fixed one. Either way a token's result does not depend on the tokens or rows beside it.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import onnx_ir as ir
from onnx_ir.passes.common import RemoveUnusedNodesPass
from onnx_ir.tape import Tape

from hub_audit.artifact.onnx_files import RUNTIME_DOMAIN
from hub_audit.exporting.nodes import before, constant_of, made_by
from hub_audit.exporting.rotation import BLOCK, rotated_range, rotated_weight, rotation

LARGEST_WEIGHT = 63  # without VNNI, a processor adds two products in 16 bits, which full bytes would overflow
LARGEST_INPUT = 127
ZERO_POINT = 128
SMALLEST_SCALE = 1e-30  # for a channel that is all zeros
DEEPEST_DIP = {"Gelu": 0.171, "Relu": 0.0}  # below zero. After these, a token's largest value needs no pass for signs.


@dataclass(frozen=True)
class _Linear:
    product: ir.Node
    last: ir.Node
    """The one that adds its bias, or else `product`."""
    name: str
    weight: np.ndarray
    """[inputs, outputs]"""
    bias: ir.Value | None


@dataclass(frozen=True)
class _RoundedTokens:
    values: ir.Value
    scales: ir.Value
    is_rotated: bool
    has_fixed_scale: bool


def rewrite_linear_layers(
    model: ir.Model, *, to_int8: bool, keep_floats: Collection[str] = (), has_outliers: bool = False
) -> None:
    """Every product with a matrix of weights. Those whose weight's name matches `keep_floats` are not rounded."""
    layers = list(filter(None, map(_linear_layer, model.graph)))
    for pattern in keep_floats:
        if not any(fnmatchcase(layer.name, pattern) for layer in layers):
            raise ValueError(f"No linear layer's weight is named {pattern!r}.")
    rewriter = _Rewriter(model.graph, has_outliers)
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
    is_transposed = bool(settings.get("transB"))
    source = made_by(weight, "Transpose")
    if source and source.attributes.get_ints("perm") != (0, 1):
        weight, is_transposed = source.inputs[0], not is_transposed
    matrix = constant_of(weight)
    if weight is None or matrix is None or matrix.ndim != 2 or matrix.dtype != np.float32:
        return None
    if is_transposed:
        matrix = matrix.T

    last, uses = node, node.outputs[0].consumers()
    if bias is not None and not _is_bias(bias, matrix):
        return None
    is_only_added_to = len(uses) == 1 and uses[0].op_type == "Add" and not node.outputs[0].is_graph_output()
    if bias is None and is_only_added_to and _is_bias(uses[0].inputs[1], matrix):
        last, bias = uses[0], uses[0].inputs[1]
    return _Linear(node, last, str(weight.name), matrix, bias)


def _is_bias(value: ir.Value | None, matrix: np.ndarray) -> bool:
    values = constant_of(value)
    return values is not None and values.shape == matrix.shape[1:]


class _Rewriter:
    def __init__(self, graph: ir.Graph, has_outliers: bool) -> None:
        self._graph, self._tape, self._has_outliers = graph, Tape(), has_outliers
        self._rounded: dict[ir.Value, _RoundedTokens] = {}  # the query, key and value layers share one
        self._known_zero_points: dict[object, ir.Value] = {}

    def replace(self, layer: _Linear, in_int8: bool) -> None:
        self._tape = Tape()
        tokens = layer.product.inputs[0]
        assert tokens is not None
        if in_int8:
            output = self._in_int8(tokens, layer)
        else:
            product = self._op("MatMul", tokens, self._weight(f"{layer.name}.matrix", layer.weight))
            output = self._with_bias(product, layer)
        old = layer.last.outputs
        ir.convenience.replace_nodes_and_values(
            self._graph, layer.product, [layer.last], self._tape.nodes, old, [output]
        )

    def _in_int8(self, tokens: ir.Value, layer: _Linear) -> ir.Value:
        if tokens not in self._rounded:
            self._rounded[tokens] = self._round(tokens, *layer.weight.shape)
        rounded = self._rounded[tokens]

        matrix = rotated_weight(layer.weight) if rounded.is_rotated else layer.weight
        scales = np.maximum(np.abs(matrix).max(0) / LARGEST_WEIGHT, SMALLEST_SCALE).astype(np.float32)
        weight = self._weight(f"{layer.name}.int8", np.rint(matrix / scales).astype(np.int8))
        channel_scales = self._weight(f"{layer.name}.scales", scales)
        if rounded.has_fixed_scale:
            return self._integer_product(rounded.values, rounded.scales, weight, channel_scales, layer.bias)
        # Given a scale for each token, the operator would apply that to the bias too.
        product = self._integer_product(rounded.values, self._constant(1, np.float32), weight, channel_scales, None)
        return self._with_bias(self._op("Mul", product, rounded.scales), layer)

    def _integer_product(
        self, tokens: ir.Value, scale: ir.Value, weight: ir.Value, channel_scales: ir.Value, bias: ir.Value | None
    ) -> ir.Value:
        self._graph.opset_imports[RUNTIME_DOMAIN] = 1
        inputs = [tokens, weight, scale, channel_scales, self._constant(ZERO_POINT, np.uint8), None, bias]
        return self._tape.op("MatMulIntegerToFloat", inputs, domain=RUNTIME_DOMAIN)

    def _with_bias(self, product: ir.Value, layer: _Linear) -> ir.Value:
        return product if layer.bias is None else self._op("Add", product, layer.bias)

    def _round(self, tokens: ir.Value, width: int, outputs: int) -> _RoundedTokens:
        if self._has_outliers:
            # The layers that narrow have the widest inputs, which cost most to rotate and gain least.
            if width % BLOCK or outputs < width:
                return self._round_each_token(tokens, width)
            rotated = self._op("Reshape", self._rotated_blocks(tokens), self._op("Shape", tokens))
            rotated.shape = tokens.shape
            return replace(self._round_each_token(rotated, width), is_rotated=True)
        largest = rotated_range(tokens)
        if largest is None:
            return self._round_each_token(tokens, width)
        return self._round_rotated(tokens, largest)

    def _rotated_blocks(self, tokens: ir.Value) -> ir.Value:
        blocks = self._op("Reshape", tokens, self._constant([-1, BLOCK], np.int64))
        return self._op("MatMul", blocks, self._weight("rotation", rotation()))

    def _round_rotated(self, tokens: ir.Value, largest: float) -> _RoundedTokens:
        scale = self._constant(largest / LARGEST_INPUT, np.float32)
        values = self._op("QuantizeLinear", self._rotated_blocks(tokens), scale, self._constant(ZERO_POINT, np.uint8))
        values = self._op("Reshape", values, self._op("Shape", tokens))
        return _RoundedTokens(values, scale, is_rotated=True, has_fixed_scale=True)

    def _round_each_token(self, tokens: ir.Value, width: int) -> _RoundedTokens:
        """A token of zeros has the scale 0, and so a product of zeros whatever it is rounded to."""
        scales = self._op("Mul", self._largest_magnitudes(tokens), self._constant(1 / LARGEST_INPUT, np.float32))
        zero_points = self._zero_points(tokens, scales)
        values = self._op("QuantizeLinear", tokens, scales, zero_points, axis=-1, block_size=width)
        return _RoundedTokens(values, scales, is_rotated=False, has_fixed_scale=False)

    def _largest_magnitudes(self, tokens: ir.Value) -> ir.Value:
        last_axis = self._constant([-1], np.int64)
        activation = made_by(before(tokens, "Identity"), *DEEPEST_DIP)
        if activation is None:
            return self._op("ReduceMax", self._op("Abs", tokens), last_axis, keepdims=1)
        largest = self._op("ReduceMax", tokens, last_axis, keepdims=1)
        return self._op("Max", largest, self._constant(DEEPEST_DIP[activation.op_type], np.float32))

    def _zero_points(self, tokens: ir.Value, scales: ir.Value) -> ir.Value:
        """One for each scale. Layers whose inputs are known to have the same shape share them."""
        shape = tokens.shape
        key: object = tokens if shape is None or shape.has_unknown_dim() else shape[:-1]
        if key not in self._known_zero_points:
            zero_point = self._constant(ZERO_POINT, np.uint8)
            self._known_zero_points[key] = self._op("Expand", zero_point, self._op("Shape", scales))
        return self._known_zero_points[key]

    def _op(self, operator: str, *inputs: ir.Value | None, **attributes: Any) -> ir.Value:
        return self._tape.op(operator, inputs, attributes)

    def _constant(self, value: Any, dtype: type) -> ir.Value:
        return self._op("Constant", value=ir.tensor(np.array(value, dtype)))

    def _weight(self, name: str, values: np.ndarray) -> ir.Value:
        """A layer that is called twice has its weight once, unless one call takes it transposed or rotated."""
        known = self._graph.initializers.get(name)
        if known is not None and known.const_value is not None:
            if np.array_equal(known.const_value.numpy(), values):
                return known
            return self._weight(f"{name}.other", values)
        weight = ir.val(name, const_value=ir.tensor(values, name=name))
        weight.dtype, weight.shape = ir.DataType.from_numpy(values.dtype), ir.Shape(values.shape)
        self._graph.register_initializer(weight)
        return weight
