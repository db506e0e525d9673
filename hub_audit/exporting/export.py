"""Takes graphs from torch modules. Importing this needs none of the onnx extra."""

from collections.abc import Mapping
from importlib.util import find_spec

from hub_audit.modeling.graphs import Graphs, Traced, import_onnxruntime

QUANTIZATIONS = ("int8",)


def check_export(quantize: str | None) -> None:
    """Refuses, before any work is done, an export that could not be made here."""
    if quantize not in (None, *QUANTIZATIONS):
        raise ValueError(f"'quantize' must be {' or '.join(map(repr, QUANTIZATIONS))}, not {quantize!r}.")
    if not all(map(find_spec, ("onnx", "onnxscript", "onnxruntime"))):
        raise ImportError("Exporting needs the onnx extra: pip install 'hf-sedd[onnx]'")
    import_onnxruntime()  # before any other library can


def export_graphs(modules: Mapping[str, Traced], quantize: str | None = None) -> Graphs:
    """A graph of each module, under its name. Weights that are equal are kept once.

    Args:
        modules: By the name that its graph and its file will have.
        quantize: "int8" makes the linear layers multiply in integers.

    Raises:
        ValueError: If torch cannot take a module's graph, or that fails one of its `checks`.
    """
    check_export(quantize)
    from hub_audit.exporting.checking import require_agreement
    from hub_audit.exporting.linear import rewrite_linear_layers
    from hub_audit.exporting.operators import prefer_fast_operators
    from hub_audit.exporting.storing import WeightPool, without_weights
    from hub_audit.exporting.tracing import simplify, trace

    pool, files = WeightPool(), {}
    for name, traced in modules.items():
        model = trace(traced.module, traced.example, traced.axes, traced.outputs)
        require_agreement(model, traced)
        rewrite_linear_layers(
            model, to_int8=quantize is not None, keep_floats=traced.keep_floats, has_outliers=traced.has_outliers
        )
        simplify(model)
        prefer_fast_operators(model)
        simplify(model)  # again, for the reshapes that now undo each other
        files[name] = without_weights(model, pool, name)
    return Graphs.of(files, pool.weights, quantize)
