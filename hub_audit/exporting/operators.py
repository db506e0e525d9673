"""Where ONNX has several ways to say the same, the one that onnxruntime runs fastest on a CPU."""

from typing import Any

import onnx_ir as ir
from onnx_ir.passes.common import RemoveUnusedNodesPass
from onnx_ir.tape import Tape

from hub_audit.exporting.nodes import before, constant_of, made_by

_HEADS_FIRST = (0, 2, 1, 3)
_MASK = 3  # its place among attention's inputs
_ONLY_RESHAPING = ("Expand", "Unsqueeze", "Reshape", "Identity")


def prefer_fast_operators(model: ir.Model) -> None:
    for node in list(model.graph):
        if node.op_type == "LayerNormalization":
            _keep_apart_from_residual(node)
        elif node.op_type == "Attention":
            _drop_mask_that_hides_nothing(node)
            _let_attention_split_its_heads(node, model.graph)
    RemoveUnusedNodesPass()(model)


def _keep_apart_from_residual(normalization: ir.Node) -> None:
    """onnxruntime fuses an Add with it, to an operator that takes eight times as long as the two. It leaves a Sum."""
    residual = made_by(normalization.inputs[0], "Add")
    if residual:
        residual.op_type = "Sum"


def _drop_mask_that_hides_nothing(attention: ir.Node) -> None:
    """While it is traced, transformers makes one even for rows without padding, as `positions >= 0`."""
    if len(attention.inputs) <= _MASK:
        return
    comparison = made_by(before(attention.inputs[_MASK], *_ONLY_RESHAPING), "GreaterOrEqual")
    if not comparison or not _is_constant(comparison.inputs[1], 0):
        return
    positions = made_by(before(comparison.inputs[0], *_ONLY_RESHAPING), "Range")
    if positions and _is_constant(positions.inputs[0], 0) and _is_constant(positions.inputs[2], 1):
        attention.replace_input_with(_MASK, None)


def _let_attention_split_its_heads(attention: ir.Node, graph: ir.Graph) -> None:
    """It also takes [rows, tokens, width], which saves four copies."""
    uses = attention.outputs[0].consumers()
    if len(attention.outputs) > 1 or len(uses) != 1 or not _is_heads_first(uses[0]):
        return
    transposes = [made_by(value, "Transpose") for value in attention.inputs[:3]]
    by_token = [node.inputs[0] for node in transposes if node and _is_heads_first(node)]
    shapes: list[Any] = [value.shape for value in by_token if value is not None and value.shape is not None]
    if len(shapes) < 3 or not all(shape.is_static(2) and shape.is_static(3) for shape in shapes):
        return

    tape = Tape()

    def reshaped(value: ir.Value | None, *last_sizes: int) -> ir.Value:
        sizes = tape.op("Constant", [], {"value": ir.tensor([0, 0, *last_sizes], ir.DataType.INT64)})
        return tape.op("Reshape", [value, sizes])

    def whole(value: ir.Value | None, width: int) -> ir.Value:
        split = made_by(value, "Reshape")
        source = split.inputs[0] if split else None
        if value is None or source is None or source.shape is None or value.shape is None:
            return reshaped(value, width)
        return source if list(source.shape) == [*value.shape[:2], width] else reshaped(value, width)

    inputs = [whole(value, shape[2] * shape[3]) for value, shape in zip(by_token, shapes, strict=True)]
    heads = {"q_num_heads": shapes[0][2], "kv_num_heads": shapes[1][2]}
    attended = tape.op("Attention", [*inputs, *attention.inputs[_MASK:]], {**attention.attributes, **heads})
    output = reshaped(attended, shapes[0][2], shapes[2][3])
    ir.convenience.replace_nodes_and_values(graph, uses[0], [uses[0]], tape.nodes, uses[0].outputs, [output])


def _is_heads_first(node: ir.Node) -> bool:
    return node.op_type == "Transpose" and tuple(node.attributes.get_ints("perm") or ()) == _HEADS_FIRST


def _is_constant(value: ir.Value | None, number: int) -> bool:
    values = constant_of(value)
    return values is not None and bool((values == number).all())
