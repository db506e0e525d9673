"""The ONNX files of an artifact. They hold operators alone, and point into its safetensors files for their weights.

So the weights are hashed, scanned and compared like any others, and onnxruntime opens the file as it is. The
numbers below are those of the fields in onnx.proto.
"""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from hub_audit.artifact.errors import Fault
from hub_audit.artifact.header import read_header
from hub_audit.artifact.layout import is_inside, is_weights
from hub_audit.artifact.protobuf import Field, join_fields, read_fields, read_text
from hub_audit.artifact.tensors import TensorRecord

# Some of onnxruntime's other operators load files or libraries. These only compute.
RUNTIME_DOMAIN = "com.microsoft"
RUNTIME_OPERATORS = frozenset(
    {
        *("MatMulIntegerToFloat", "FusedMatMul", "Attention", "MultiHeadAttention", "RotaryEmbedding"),
        *("Gelu", "FastGelu", "BiasGelu", "QuickGelu"),
    }
)

_GRAPH, _INITIALIZER = 7, 5
_OPERATOR, _DOMAIN = 4, 7
_TENSOR_NAME, _EXTERNAL_DATA, _DATA_LOCATION = 8, 13, 14
_ENTRY_KEY, _ENTRY_VALUE = 1, 2
# Every way from a model to an operator or a tensor.
_INNER_MESSAGES = {
    "model": {_GRAPH: "main graph", 20: "training", 25: "function"},
    "main graph": {1: "node", _INITIALIZER: "weight", 15: "sparse tensor"},
    "graph": {1: "node", _INITIALIZER: "tensor", 15: "sparse tensor"},
    "training": {1: "graph", 2: "graph"},
    "function": {7: "node", 11: "attribute"},
    "node": {5: "attribute"},
    "attribute": {5: "tensor", 6: "graph", 10: "tensor", 11: "graph", 22: "sparse tensor", 23: "sparse tensor"},
    "sparse tensor": {1: "tensor", 2: "tensor"},
}


def stored_weights(paths: Iterable[Path]) -> dict[str, TensorRecord]:
    """The tensors of safetensors files, by the last part of their names, which is what a graph calls them."""
    return {tensor.name.rpartition(".")[2]: tensor for path in paths for tensor in read_header(path).tensors}


def weight_names(model: bytes) -> list[str]:
    """The weights that an ONNX file takes from outside."""
    weights = (message for kind, message in _messages("model", model) if kind == "weight")
    return [read_text(weight, _TENSOR_NAME) for weight in weights if _is_external(weight)]


def pointing_at(model: bytes, stored: Mapping[str, TensorRecord]) -> bytes:
    """The ONNX file with each of its weights' places set to where it is `stored`."""

    def in_graph(field: Field) -> Field:
        if field.number != _INITIALIZER or field.content is None or not _is_external(field.content):
            return field
        kept = [each for each in read_fields(field.content) if each.number != _EXTERNAL_DATA]
        place = _place_fields(stored[read_text(field.content, _TENSOR_NAME)])
        return Field.holding(_INITIALIZER, join_fields([*kept, *place]))

    def in_model(field: Field) -> Field:
        if field.number != _GRAPH or field.content is None:
            return field
        return Field.holding(_GRAPH, join_fields(map(in_graph, read_fields(field.content))))

    return join_fields(map(in_model, read_fields(model)))


def graph_faults(name: str, model: bytes, stored: Mapping[str, TensorRecord] | None) -> list[Fault]:
    """Whatever would make onnxruntime read another file, or run other code than its own operators.

    `stored` is None if the weights are not at hand. Then only the names of their files are checked.
    """
    try:
        causes = [cause for kind, message in _messages("model", model) for cause in _causes(kind, message, stored)]
    except (ValueError, RecursionError) as error:
        causes = [f"it is not an ONNX file: {error}"]
    return [Fault(name, cause) for cause in dict.fromkeys(causes)]


def _causes(kind: str, message: bytes, stored: Mapping[str, TensorRecord] | None) -> Iterator[str]:
    if kind == "node":
        domain, operator = read_text(message, _DOMAIN), read_text(message, _OPERATOR)
        if domain and not (domain == RUNTIME_DOMAIN and operator in RUNTIME_OPERATORS):
            yield f"it uses the operator {f'{domain}.{operator}'!r}, which is not a standard one"
    elif kind in ("tensor", "weight") and _is_external(message):
        is_audited = kind == "weight" and _is_in_place(message, stored)
        if not is_audited:
            yield "it reads a tensor from elsewhere than that tensor's place in the artifact's weights"


def _is_in_place(weight: bytes, stored: Mapping[str, TensorRecord] | None) -> bool:
    place = [field for field in read_fields(weight) if field.number == _EXTERNAL_DATA]
    if stored is not None:
        tensor = stored.get(read_text(weight, _TENSOR_NAME))
        return tensor is not None and place == _place_fields(tensor)
    entries = [field.content or b"" for field in place]
    files = [read_text(entry, _ENTRY_VALUE) for entry in entries if read_text(entry, _ENTRY_KEY) == "location"]
    return all(is_weights(file) and is_inside(file) for file in files)


def _place_fields(tensor: TensorRecord) -> list[Field]:
    place = {"location": tensor.location.file.name, "offset": tensor.location.offset, "length": tensor.size_bytes}
    fields = []
    for key, value in place.items():
        entry = [Field.holding(_ENTRY_KEY, key.encode()), Field.holding(_ENTRY_VALUE, str(value).encode())]
        fields.append(Field.holding(_EXTERNAL_DATA, join_fields(entry)))
    return fields


def _is_external(tensor: bytes) -> bool:
    return any(field.number in (_EXTERNAL_DATA, _DATA_LOCATION) for field in read_fields(tensor))


def _messages(kind: str, message: bytes) -> Iterator[tuple[str, bytes]]:
    """The message and all those inside it that may lead to an operator or a tensor, each with its kind."""
    yield kind, message
    inner = _INNER_MESSAGES.get(kind, {})
    for field in read_fields(message) if inner else ():
        if field.number in inner and field.content is not None:
            yield from _messages(inner[field.number], field.content)
