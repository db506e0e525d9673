"""Fetch weights from an NPZ archive by name and expected shape."""

import math
import os
from collections.abc import Sequence
from difflib import get_close_matches
from io import BytesIO
from pathlib import Path
from typing import IO, Any, Self

import numpy as np

from hub_audit.artifact.tensors import CheckpointError, TensorRecord
from hub_audit.checkpoints.formats.archive import ZIP_MAGIC, open_archive, zip_errors
from hub_audit.checkpoints.formats.diagnosis import HEAD_BYTES, diagnose
from hub_audit.checkpoints.formats.npz import is_npz, read_npz
from hub_audit.checkpoints.reader import is_checkpoint_start
from hub_audit.checkpoints.tree import Opaque
from hub_audit.checkpoints.values import ValueReader


class MissingWeightError(KeyError, ValueError):
    """The archive has no array of that name."""

    def __str__(self) -> str:
        return str(self.args[0])  # KeyError would put it in quotes


class WeightMismatchError(ValueError):
    """The array is there, but cannot be given in the shape or dtype that was asked for."""


class NpzWeightLoader:
    """Opens the archive once and reads an array when it is asked for. Close it, or use it in a `with` block.

    A file that cannot be opened raises OSError, and one that is not a sound NPZ raises CheckpointError.
    """

    def __init__(self, file: Path, stream: IO[bytes]) -> None:
        self._file = file
        try:
            head = stream.read(HEAD_BYTES)
            if not head.startswith(ZIP_MAGIC):
                raise self._not_npz() if is_checkpoint_start(head) else diagnose(file, head)
            archive = open_archive(file, stream)
            if not is_npz(archive):
                raise self._not_npz()
            with zip_errors(file):
                self._arrays = read_npz(file, archive)
        except BaseException:
            stream.close()
            raise
        self._values = ValueReader().attach(file, stream, archive)

    @classmethod
    def from_path(cls, path: str | os.PathLike[str]) -> Self:
        """Opens the archive at `path`."""
        return cls(Path(path), Path(path).open("rb"))

    @classmethod
    def from_buffer(cls, data: bytes | bytearray | memoryview) -> Self:
        """Opens an archive that `data` holds."""
        return cls(Path("<buffer>"), BytesIO(data))

    @property
    def names(self) -> list[str]:
        """Those of its arrays."""
        return list(self._arrays)

    def get_weight(self, name: str, shape: Sequence[int], dtype: Any = None) -> np.ndarray:
        """The array, reshaped in row-major order if it was stored flat, and cast if `dtype` is given.

        NumPy saves bfloat16 as raw two-byte values. Pass `dtype="bfloat16"` for those: they come back as float32,
        which holds them exactly.
        """
        record, wanted = self._record(name), tuple(shape)
        flat = record.shape == (math.prod(wanted),) and all(length >= 0 for length in wanted)
        if record.shape != wanted and not flat:
            raise WeightMismatchError(f"{self._file}: {name!r} has shape {record.shape}, but {wanted} was expected.")
        data = self._values.read_bytes(record)
        if str(dtype) in ("bfloat16", "torch.bfloat16"):
            dtype = "bfloat16"
        if record.dtype.startswith("void"):
            return self._interpret(record, data, dtype).reshape(wanted)
        array = data.view(np.dtype(record.dtype).newbyteorder("<")).reshape(wanted)
        if dtype == "bfloat16":
            raise WeightMismatchError(f"{self._file}: {name!r} is {record.dtype}, and NumPy cannot cast to bfloat16.")
        return array if dtype is None else array.astype(dtype, copy=False)

    def close(self) -> None:
        """Closes the archive."""
        self._values.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _record(self, name: str) -> TensorRecord:
        if name not in self._arrays:
            hint = "".join(f" Did you mean {near!r}?" for near in get_close_matches(name, self._arrays, n=1))
            raise MissingWeightError(f"{self._file} has no array named {name!r}.{hint}")
        record = self._arrays[name]
        if isinstance(record, Opaque):
            raise CheckpointError(self._file, f"{name!r} is not read: it holds no plain numbers ({record.kind}).")
        return record

    def _interpret(self, record: TensorRecord, data: np.ndarray, dtype: Any) -> np.ndarray:
        if record.dtype == "void16" and dtype == "bfloat16":
            return (data.view("<u2").astype(np.uint32) << 16).view(np.float32)
        if dtype is None or dtype == "bfloat16" or np.dtype(dtype).itemsize * record.numel != record.size_bytes:
            raise WeightMismatchError(
                f"{self._file}: {record.name!r} holds raw values ({record.dtype}) whose type the file does not record. "
                'Pass a dtype of that width, such as dtype="bfloat16".'
            )
        return data.view(dtype)

    def _not_npz(self) -> CheckpointError:
        return CheckpointError(self._file, "this is not an NPZ archive. `hub-audit inspect` says what it is.")
