"""Turn the calls with which torch would rebuild a tensor into records."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hub_audit.artifact.tensors import (
    DTYPES,
    MAX_DIMENSIONS,
    CheckpointError,
    Location,
    TensorRecord,
    check_limit,
    damaged,
)
from hub_audit.checkpoints.formats.unpickler import Global, PickledCall, Reference

STORAGE_DTYPES = {
    "BoolStorage": "bool",
    "ByteStorage": "uint8",
    "CharStorage": "int8",
    "ShortStorage": "int16",
    "IntStorage": "int32",
    "LongStorage": "int64",
    "HalfStorage": "float16",
    "BFloat16Storage": "bfloat16",
    "FloatStorage": "float32",
    "DoubleStorage": "float64",
    "ComplexFloatStorage": "complex64",
    "ComplexDoubleStorage": "complex128",
    "QInt8Storage": "qint8",
    "QUInt8Storage": "quint8",
    "QInt32Storage": "qint32",
    "UntypedStorage": "uint8",
}
VARIABLE_CLASS = re.compile(r"torch\.(nn\.(parameter\.)?Parameter|autograd\.(variable\.)?Variable)")
TENSOR_CLASS = re.compile(r"torch\.(cuda\.|tensor\.)?\w*Tensor")


@dataclass(frozen=True)
class Storage:
    """A run of bytes that one or more tensors view."""

    start: Location
    size_bytes: int


@dataclass(frozen=True)
class StorageReference:
    key: str
    dtype: str
    first: int  # old files may refer to a part of a storage that starts at this value


def parse_reference(file: Path, reference: Reference) -> StorageReference:
    match reference.fields:
        case ("storage", Global(kind), str(key), _, _, (_, int(first), _)):
            pass
        case ("storage", Global(kind), str(key), *_):
            first = 0
        case _:
            raise damaged(file, "its pickle refers to something that is not a storage")
    if (dtype := STORAGE_DTYPES.get(kind.rpartition(".")[2])) is None:
        raise CheckpointError(file, f"it holds a {kind}, a kind of storage that cannot be read.")
    return StorageReference(key, dtype, first)


def is_tensor(value: Any) -> bool:
    rebuilders = ("torch._utils._rebuild_", "torch._tensor._rebuild_", "torch.tensor._rebuild_")
    return isinstance(value, PickledCall) and _modernised(value).name.startswith(rebuilders)


def _modernised(call: PickledCall) -> PickledCall:
    """Before 1.0, torch pickled parameters, and at first tensors too, as instances of their class."""
    match call:
        case PickledCall(args=(PickledCall() as data, *_)) | PickledCall(state=(PickledCall() as data, *_)) if (
            VARIABLE_CLASS.fullmatch(call.name)
        ):
            return PickledCall("torch._utils._rebuild_parameter", (data,))
        case PickledCall(state=(Reference(), _, _, _)) if TENSOR_CLASS.fullmatch(call.name):
            return PickledCall("torch._utils._rebuild_tensor", call.state)
    return call


@dataclass(frozen=True)
class TensorBuilder:
    file: Path
    storages: Mapping[str, Storage]

    def record(self, name: str, call: PickledCall) -> TensorRecord:
        for _ in range(4):  # a parameter may wrap a subclass that wraps a tensor
            call = _modernised(call)
            match call.name.partition("._rebuild_")[2], call.args:
                case (("parameter" | "parameter_with_state"), (PickledCall() as inner, *_)):
                    call = inner
                case (("from_type" | "from_type_v2"), (Global(rebuild), _, args, *_)):
                    call = PickledCall(rebuild, args)
                case "device_tensor_from_cpu_tensor", (PickledCall() as inner, *_):
                    call = inner
        return self._unwrapped(name, call)

    def _unwrapped(self, name: str, call: PickledCall) -> TensorRecord:
        match call.name.partition("._rebuild_")[2], call.args:
            case (("tensor" | "tensor_v2"), (Reference() as storage, offset, shape, strides, *rest)):
                record, flags = self._view(name, storage, offset, shape, strides), rest[2:]
            case "tensor_v3", (Reference() as storage, offset, shape, strides, _, _, Global(dtype), *flags):
                record = self._view(name, storage, offset, shape, strides, self._dtype(dtype))
            case "qtensor", (Reference() as storage, offset, shape, strides, *_):
                return replace(self._view(name, storage, offset, shape, strides), encoding="quantized")
            case "meta_tensor_no_storage", (Global(dtype), shape, *_):
                return self._without_values(name, shape, self._dtype(dtype), "meta")
            case "wrapper_subclass", (_, Global(dtype), shape, *_):
                return self._without_values(name, shape, self._dtype(dtype), "subclass")
            case "sparse_tensor", (
                _,
                (_, PickledCall(args=(Reference() as values, *_)), PickledCall("torch.Size", (shape,)), *_)
                | (_, _, PickledCall(args=(Reference() as values, *_)), PickledCall("torch.Size", (shape,))),
            ):
                return self._without_values(name, shape, parse_reference(self.file, values).dtype, "sparse")
            case _:
                raise CheckpointError(self.file, f"tensor {name!r} is stored in an unknown way ({call.name}).")
        # torch saves `x.conj()` as x and a flag.
        return replace(record, encoding="lazily conjugated or negated") if any(flags) else record

    def _view(
        self, name: str, reference: Reference, offset: Any, shape: Any, strides: Any, dtype: str | None = None
    ) -> TensorRecord:
        source = parse_reference(self.file, reference)
        if (storage := self.storages.get(source.key)) is None:
            raise damaged(self.file, f"the values of tensor {name!r} are missing")
        dtype = dtype or source.dtype
        shape, strides = self._sizes(shape), self._sizes(strides)
        if len(shape) != len(strides):
            raise damaged(self.file, f"the shape and strides of tensor {name!r} disagree")
        skipped = sum(self._sizes((source.first, offset))) * DTYPES[dtype].bits // 8
        location = replace(
            storage.start,
            offset=storage.start.offset + skipped,
            strides=None if _is_row_major(shape, strides) else strides,
        )
        record = TensorRecord(name, shape, dtype, location, storage=source.key)
        if record.numel and skipped + record.span_bytes > storage.size_bytes:
            raise damaged(self.file, f"tensor {name!r} reaches past the end of its storage")
        return record

    def _without_values(self, name: str, shape: Any, dtype: str, encoding: str) -> TensorRecord:
        return TensorRecord(name, self._sizes(shape), dtype, Location(self.file, 0, member=name), encoding)

    def _dtype(self, name: str) -> str:
        if name.removeprefix("torch.") not in DTYPES:
            raise CheckpointError(self.file, f"it holds a tensor of the unknown dtype {name}.")
        return name.removeprefix("torch.")

    def _sizes(self, value: Any) -> tuple[int, ...]:
        match value:
            case PickledCall("torch.Size", (sizes,)):
                value = sizes
        if isinstance(value, tuple | list):
            check_limit(self.file, "a tensor's number of dimensions", len(value), MAX_DIMENSIONS)
            if all(type(size) is int and 0 <= size < 2**63 for size in value):
                return tuple(value)
        raise damaged(self.file, "a tensor's sizes are not whole numbers")


def _is_row_major(shape: tuple[int, ...], strides: tuple[int, ...]) -> bool:
    expected = 1
    for length, stride in zip(reversed(shape), reversed(strides), strict=True):
        if length != 1 and stride != expected:
            return 0 in shape
        expected *= length
    return True
