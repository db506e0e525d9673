"""Networks that are ONNX graphs, as a torch module that runs them in onnxruntime."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from hub_audit.artifact.errors import ArtifactError, Fault
from hub_audit.artifact.layout import GRAPH_SUFFIX
from hub_audit.artifact.manifest import Manifest
from hub_audit.modeling.dtypes import dtype_name

ONLY_ON_CPU = (
    "This model is an export, whose network runs in onnxruntime: on the CPU, and in the types that it was exported "
    "in. {}, or use the model that it was exported from."
)
EXPORT_ONLY_MODULES = frozenset({"hub_audit.artifact.onnx_files"})
_NO_LOG = 4  # what it would log, it also raises


def import_onnxruntime() -> Any:
    """The library, told to send nothing to its maker."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # it looks when it is first imported
    try:
        import onnxruntime
    except ImportError as error:
        raise ImportError("An exported model runs in onnxruntime: pip install onnxruntime") from error
    onnxruntime.disable_telemetry_events()  # for a program that had imported it already
    return onnxruntime


def is_exported(config: Any) -> bool:
    """Whether the model with this config holds `Graphs`."""
    return getattr(config, "graphs", None) is not None


def refuse_other_placement(options: Mapping[str, Any]) -> None:
    """For the options of `from_pretrained`, which would move or round the weights and not the graphs."""
    if str(options.get("device_map") or "cpu") not in ("cpu", str({"": "cpu"})):
        raise ValueError(ONLY_ON_CPU.format("Leave out the device map"))
    if options.get("quantization_config") is not None:
        raise ValueError(ONLY_ON_CPU.format("Leave out quantization_config"))
    if (options.get("dtype") or options.get("torch_dtype")) not in (None, "auto", "float32", torch.float32):
        raise ValueError(ONLY_ON_CPU.format("Leave out the dtype"))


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
        checks: Inputs of other shapes, on which the graph must agree with `module` before it is rounded.
        has_outliers: Whether a few channels of its tokens may dwarf the rest. Tokens are then both rotated and given a
            scale each, which rounds them more finely and takes a little longer.
    """

    module: nn.Module
    example: Mapping[str, Tensor]
    axes: Mapping[str, Mapping[int, str]]
    outputs: Sequence[str]
    keep_floats: Collection[str] = ()
    checks: Sequence[Mapping[str, Tensor]] = ()
    has_outliers: bool = False


@dataclass(frozen=True)
class _Session:
    runtime: Any
    inputs: list[str]
    weights: list[Tensor]
    shared: list[Any]
    """onnxruntime's views of the weights, which must live as long as it does."""
    conditions: tuple[int, ...]


class Graphs(nn.Module):
    """Named graphs and their weights, which are this module's parameters. A graph starts at its first use.

        vectors, = graphs("encoder", input_ids=tokens)

    A model that holds one keeps its `layout` as `config.graphs`, and builds it again as `Graphs(config.graphs)`.
    `AuditedModel` then saves and loads the graphs' files.
    """

    def __init__(self, layout: Mapping[str, Any]) -> None:
        super().__init__()
        self.layout = dict(layout)
        self.files: dict[str, bytes] = {}
        self._sessions: dict[str, _Session] = {}
        for name, description in layout["weights"].items():
            dtype, *shape = description.split()
            weight = torch.empty(list(map(int, shape)), dtype=getattr(torch, dtype))
            self.register_parameter(name, nn.Parameter(weight, requires_grad=False))

    @classmethod
    def of(cls, files: Mapping[str, bytes], weights: Mapping[str, Tensor], quantize: str | None) -> "Graphs":
        """From each graph's ONNX file, and the weights that those name."""
        described = {
            name: " ".join([dtype_name(weight.dtype), *map(str, weight.shape)]) for name, weight in weights.items()
        }
        with torch.device("meta"):
            graphs = cls({"names": list(files), "quantize": quantize, "weights": described})
        graphs.load_state_dict(weights, assign=True)
        graphs.files = dict(files)
        return graphs.eval()

    @property
    def quantize(self) -> str | None:
        """What the linear layers were rounded to, if anything."""
        return self.layout["quantize"]

    def input_names(self, name: str) -> list[str]:
        return self._session(name).inputs

    def forward(self, name: str, /, **inputs: Tensor) -> list[Tensor]:
        """The outputs of the graph `name`, in their order."""
        arrays = {key: tensor.numpy(force=True) for key, tensor in inputs.items()}
        return [torch.from_numpy(output) for output in self.run(name, arrays)]

    def run(self, name: str, inputs: Mapping[str, np.ndarray]) -> list[np.ndarray]:
        """As calling the module, with NumPy's arrays."""
        try:
            return self._session(name).runtime.run(None, inputs)
        except ImportError:
            raise
        except Exception as error:  # onnxruntime's own share no narrower class
            raise RuntimeError(f"The graph {name!r} could not be run: {error}") from error

    def write_graph_files(self, folder: Path) -> None:
        """Beside the weights, which have been saved there."""
        for name, model in self.files.items():
            write_graph(folder / f"{name}{GRAPH_SUFFIX}", model)

    def read_graph_files(self, folder: Path, manifest: Manifest) -> None:
        """From a folder that has passed its audit."""
        for name in self.layout["names"]:
            file = f"{name}{GRAPH_SUFFIX}"
            if file not in manifest.graph_files:
                raise ArtifactError([Fault(file, "the config names this graph, but the manifest does not list it")])
            self.files[name] = (folder / file).read_bytes()

    def extra_repr(self) -> str:
        return f"{', '.join(self.layout['names'])}, {self.quantize or 'float32'}"

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_sessions": {}}

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        """Behind `to`, `cuda`, `half` and the like."""
        moved = fn(torch.empty(0, dtype=torch.float32, device="cpu"))
        if not moved.is_cpu or moved.dtype != torch.float32:
            raise ValueError(ONLY_ON_CPU.format('Use the device "cpu" and no other dtype'))
        return self

    def _load_from_state_dict(self, *args: Any, **kwargs: Any) -> None:
        self._sessions = {}
        super()._load_from_state_dict(*args, **kwargs)

    def _session(self, name: str) -> _Session:
        session = self._sessions.get(name)
        if session is None or session.conditions != _conditions(session.weights):
            session = self._sessions[name] = self._start(self.files[name])
        return session

    def _start(self, model: bytes) -> _Session:
        from hub_audit.artifact.onnx_files import weight_names

        onnxruntime = import_onnxruntime()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        options.log_severity_level = _NO_LOG
        options.enable_mem_pattern = False  # it would keep a plan for every shape that it has met
        options.add_session_config_entry("session.force_spinning_stop", "1")  # torch needs the cores between runs
        options.add_session_config_entry("session.load_model_format", "ONNX")  # the one that was audited

        # It is handed every weight, and so opens no file.
        names = weight_names(model)
        weights = [self.get_parameter(name) for name in names]
        shared = [onnxruntime.OrtValue.ortvalue_from_numpy(weight.numpy(force=True)) for weight in weights]
        if names:
            options.add_external_initializers(names, shared)
        runtime = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        counted: list[Tensor] = [weight for weight in weights if not weight.is_inference()]
        return _Session(runtime, [each.name for each in runtime.get_inputs()], counted, shared, _conditions(counted))


def _conditions(weights: list[Tensor]) -> tuple[int, ...]:
    """A session keeps its threads, which a fork loses, and its own copy of the weights, which a write outdates."""
    return (torch.get_num_threads(), os.getpid(), sum(weight._version for weight in weights))


def write_graph(path: Path, model: bytes) -> None:
    """An ONNX file that points at its weights in the safetensors files beside it."""
    from hub_audit.artifact.onnx_files import pointing_at, stored_weights

    path.write_bytes(pointing_at(model, stored_weights(path.parent.glob("*.safetensors"))))


def graphs_in(model: nn.Module) -> Graphs | None:
    """Told by a method, since those of a model that `AutoModel` loaded are of its own code's class."""
    modules: Iterator[Any] = model.modules()
    return next((module for module in modules if hasattr(module, "write_graph_files")), None)
