"""Looking around a value of a graph."""

import numpy as np
import onnx_ir as ir


def made_by(value: ir.Value | None, *operators: str) -> ir.Node | None:
    """The node that gives `value`, if it is one of these operators."""
    node = None if value is None else value.producer()
    return node if node is not None and node.op_type in operators else None


def before(value: ir.Value | None, *operators: str) -> ir.Value | None:
    """`value` as it was before any run of these operators."""
    node = made_by(value, *operators)
    return before(node.inputs[0], *operators) if node else value


def constant_of(value: ir.Value | None) -> np.ndarray | None:
    tensor = None if value is None else ir.convenience.get_const_tensor(value)
    return None if tensor is None else tensor.numpy()
