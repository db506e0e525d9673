"""One ONNX file in which steps of our own stand before and after a graph of an artifact."""

import onnx
import onnx_ir as ir

from hub_audit.exporting.storing import drop_notes
from hub_audit.exporting.tracing import simplify, trace
from hub_audit.modeling.graphs import Traced


def with_steps_around(network: bytes, first: Traced, last: Traced, failure: str) -> bytes:
    """The values that are passed on are matched by name. Whatever else the steps take becomes an input.

    The steps' constants stay in the file, so the artifact's weights do not change.

    Args:
        network: A file of `Graphs`.
        first: It gives the network's inputs.
        last: It takes the network's outputs, and gives those of the whole.
        failure: What it means if `first` looks past the end of a table. A graph cannot raise an error of its own,
            but onnxruntime's names the node that failed, so the look-ups get this for a name.
    """
    whole = onnx.load_from_string(network)
    before, after = _step(first, "first/"), _step(last, "last/")
    for node in before.graph.node:
        if node.op_type == "Gather":
            node.name = f"{failure} ({node.name})"

    parts = [before.graph, whole.graph, after.graph]
    passed_on = {value.name for part in parts for value in part.output}
    inputs = {value.name: value for part in parts for value in part.input if value.name not in passed_on}
    graph = onnx.helper.make_graph(
        [node for part in parts for node in part.node],
        whole.graph.name,
        list(inputs.values()),
        after.graph.output,
        [weight for part in parts for weight in part.initializer],
        value_info=whole.graph.value_info,
    )
    whole.graph.CopyFrom(graph)
    return whole.SerializeToString(deterministic=True)


def _step(traced: Traced, prefix: str) -> onnx.ModelProto:
    """With names of its own for all but its inputs and outputs."""
    model = trace(traced.module, traced.example, traced.axes, traced.outputs)
    simplify(model)
    drop_notes(model)
    return onnx.compose.add_prefix(ir.to_proto(model), prefix, rename_inputs=False, rename_outputs=False)
