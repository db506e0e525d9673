"""A module's graph, by torch's own exporter."""

import logging
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import onnx_ir as ir
import torch
from onnx_ir.passes.common import InlinePass
from onnxscript.optimizer import optimize_ir
from torch import Tensor, nn

from hub_audit.artifact.errors import first_line

OPSET = 23  # the first with attention and RMS normalisation as single operators


class _ByPosition(nn.Module):
    """The exporter matches shapes to a signature, which a module that takes `**kwargs` does not spell out."""

    def __init__(self, module: nn.Module, names: Sequence[str]) -> None:
        super().__init__()
        self.module, self.names = module, names

    def forward(self, *inputs: Tensor) -> object:
        return self.module(**dict(zip(self.names, inputs, strict=True)))


def trace(
    module: nn.Module, example: Mapping[str, Tensor], axes: Mapping[str, Mapping[int, str]], outputs: Sequence[str]
) -> ir.Model:
    """Not yet simplified, so that each weight is whole and has its name in `module`."""
    names = list(example)
    inputs = tuple(tensor.clone() for tensor in example.values())  # one tensor given twice would become one input
    shapes = tuple(dict.fromkeys(axes.get(name, ()), torch.export.Dim.DYNAMIC) for name in names)
    try:
        with torch.no_grad(), _quietly():
            program = torch.onnx.export(
                _ByPosition(module, names).eval(),
                inputs,
                dynamic_shapes=(shapes,),
                input_names=names,
                output_names=list(outputs),
                opset_version=OPSET,
                optimize=False,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = first_line(error.__cause__ or error)
        raise ValueError(f"This model cannot be exported, since torch cannot take its graph: {cause}") from error
    assert program is not None
    model = program.model
    InlinePass()(model)
    for weight in list(model.graph.initializers.values()):
        weight.name = str(weight.name).removeprefix("module.")
    return model


def simplify(model: ir.Model) -> None:
    with _quietly():
        optimize_ir(model)


@contextmanager
def _quietly() -> Iterator[None]:
    """The libraries speak of their own internals, and of packages that no model of ours uses."""
    disabled = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(disabled)
