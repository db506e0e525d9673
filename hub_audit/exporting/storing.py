"""Parts a graph into its ONNX file and its weights, so that no file meets the format's limit of 2 GB."""

import hashlib

import numpy as np
import onnx_ir as ir
import torch

from hub_audit.artifact.layout import WEIGHTS

LARGEST_CONSTANT = 8  # in values. onnxruntime must see these in the file, to work out shapes and to fuse operators.


class WeightPool:
    """The weights of all of a model's graphs."""

    def __init__(self) -> None:
        self.weights: dict[str, torch.Tensor] = {}
        self._names: dict[tuple[object, ...], str] = {}

    def add(self, name: str, values: np.ndarray) -> str:
        """The name under which they are kept, which is an earlier one if the same values were added before."""
        own = np.array(values, order="C")
        identity = (own.dtype, own.shape, hashlib.sha256(own.data).digest())
        if identity not in self._names:
            self._names[identity] = name
            self.weights[name] = torch.from_numpy(own)
        return self._names[identity]


def without_weights(model: ir.Model, pool: WeightPool, graph_name: str) -> bytes:
    """The ONNX file. Its weights go to `pool`, and their places are filled in when they are saved."""
    graph = model.graph
    for weight in list(graph.initializers.values()):
        tensor = weight.const_value
        if tensor is None or not _is_weight(tensor):
            continue
        # A dot would start a module's name.
        name = pool.add(f"{graph_name}/{weight.name}".replace(".", "/"), tensor.numpy())
        if name in graph.initializers:
            weight.replace_all_uses_with(graph.initializers[name])
            del graph.initializers[str(weight.name)]
        else:
            weight.name = name
            shape = ir.Shape(tensor.shape.numpy())
            weight.const_value = ir.ExternalTensor(WEIGHTS, 0, None, tensor.dtype, shape=shape, name=name)
    drop_notes(model)
    return ir.to_proto(model).SerializeToString(deterministic=True)


def _is_weight(tensor: ir.TensorProtocol) -> bool:
    if tensor.size <= LARGEST_CONSTANT or tensor.dtype not in (ir.DataType.FLOAT, ir.DataType.INT8):
        return False
    values = tensor.numpy()
    is_mask = np.isinf(values).any() and not np.isnan(values).any()  # among weights, the audit would refuse it
    return not is_mask


def drop_notes(model: ir.Model) -> None:
    """The exporter notes the stack trace of each operator, with the paths of this machine."""
    model.metadata_props.clear()
    for graph in model.graphs():
        values = [*graph.inputs, *graph.initializers.values(), *(value for node in graph for value in node.outputs)]
        for part in (graph, *graph, *values):
            part.metadata_props.clear()
            part.doc_string = None
