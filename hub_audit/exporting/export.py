"""Takes graphs from torch modules. Importing this needs none of the onnx extra."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec

from torch import Tensor, nn

from hub_audit.modeling.graphs import Graphs, import_onnxruntime

QUANTIZATIONS = ("int8",)


@dataclass(frozen=True)
class Traced:
    """What to take a graph from.

    Attributes:
        module: In float32, on the CPU. It returns a tensor, or several.
        example: Its keyword arguments, which become the graph's inputs. Each axis that may vary needs a size of at
            least 2 here, and one that differs from the other axes'.
        axes: For each input, a name for each of its axes that may vary, as in `{"ids": {0: "rows", 1: "tokens"}}`.
        outputs: A name for each tensor that it returns.
        keep_floats: Linear layers that are never rounded, as patterns of their weights' names in `module`, such as
            `"*.DenseReluDense.wo.weight"`.
    """

    module: nn.Module
    example: Mapping[str, Tensor]
    axes: Mapping[str, Mapping[int, str]]
    outputs: Sequence[str]
    keep_floats: Collection[str] = field(default=())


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
        ValueError: If torch cannot take a module's graph.
    """
    check_export(quantize)
    from hub_audit.exporting.linear import rewrite_linear_layers
    from hub_audit.exporting.storing import WeightPool, without_weights
    from hub_audit.exporting.tracing import simplify, trace

    pool, files = WeightPool(), {}
    for name, traced in modules.items():
        model = trace(traced.module, traced.example, traced.axes, traced.outputs)
        rewrite_linear_layers(model, to_int8=quantize is not None, keep_floats=traced.keep_floats)
        simplify(model)
        files[name] = without_weights(model, pool, name)
    return Graphs.of(files, pool.weights, quantize)
