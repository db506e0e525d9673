"""A trace follows one path through a module's code. This looks whether other shapes take the same."""

import onnx_ir as ir
import torch

from hub_audit.exporting.storing import WeightPool, without_weights
from hub_audit.modeling.graphs import Graphs, Traced

TOLERANCE = 1e-3  # of an output's norm. Another path is far past it, and another order of sums far within.


def require_agreement(model: ir.Model, traced: Traced) -> None:
    if not traced.checks:
        return
    pool = WeightPool()
    graphs = Graphs.of({"checked": without_weights(model.clone(), pool, "checked")}, pool.weights, None)
    for inputs in traced.checks:
        shapes = " and ".join(dict.fromkeys(str(list(tensor.shape)) for tensor in inputs.values()))
        refusal = f"This model cannot be exported: on inputs of the shape {shapes}, its graph"
        with torch.no_grad():
            returned = traced.module(**inputs)
        try:
            outputs = graphs("checked", **inputs)
        except RuntimeError as error:
            raise ValueError(f"{refusal} fails. {error}") from error
        for found, expected in zip(outputs, [returned] if torch.is_tensor(returned) else returned, strict=True):
            if not _is_close(found.double(), expected.double()):
                raise ValueError(f"{refusal} computes something else than it does.")


def _is_close(found: torch.Tensor, expected: torch.Tensor) -> bool:
    return found.shape == expected.shape and bool((found - expected).norm() <= TOLERANCE * expected.norm())
