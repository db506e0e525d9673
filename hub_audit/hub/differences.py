"""What changed between two artifacts: files, settings and tensors."""

import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from hub_audit.artifact.header import read_header
from hub_audit.artifact.layout import CONFIG
from hub_audit.artifact.manifest import Manifest
from hub_audit.artifact.sources import Source, open_source
from hub_audit.artifact.tensors import TensorRecord
from hub_audit.artifact.verification import check_files, open_manifest

CHUNK_VALUES = 1 << 18
NUMPY_FLOATS = {"float16": "<f2", "float32": "<f4", "float64": "<f8"}


@dataclass(frozen=True)
class Change:
    name: str
    kind: Literal["added", "removed", "changed"]
    before: Any = None
    after: Any = None
    largest_difference: float | None = None  # between the values of two float tensors of one shape


@dataclass(frozen=True)
class Differences:
    """A file is told by its SHA-256, a setting by its value, and a tensor by its dtype and shape."""

    files: list[Change]
    config: list[Change]
    manifest: list[Change]
    tensors: list[Change]


def diff(before: str | os.PathLike[str], after: str | os.PathLike[str]) -> Differences:
    """Audit and compare two folders or repos. `owner/name@revision` names a branch, tag or commit.

    A weight file that both sides have is not downloaded.
    """
    sources = [_open(before), _open(after)]
    manifests = [open_manifest(source) for source in sources]
    hashes = [{name: record.sha256 for name, record in manifest.files.items()} for manifest in manifests]
    shared = set(hashes[0].values()) & set(hashes[1].values())
    tensors = []
    for source, manifest in zip(sources, manifests, strict=True):
        own = [name for name in manifest.weight_files if manifest.files[name].sha256 not in shared]
        check_files(source, manifest, weight_files=own if source.repo_id else None)
        tensors.append({tensor.name: tensor for name in own for tensor in read_header(source.folder / name).tensors})
    return Differences(
        files=list(_changes(*hashes)),
        config=list(_changes(*(_flatten(json.loads((source.folder / CONFIG).read_bytes())) for source in sources))),
        manifest=list(_changes(*map(_description, manifests))),
        tensors=sorted(_tensor_changes(*tensors), key=lambda change: change.name),
    )


def _open(name: str | os.PathLike[str]) -> Source:
    repo_id, _, revision = os.fspath(name).partition("@")
    if not revision or Path(name).expanduser().exists():
        return open_source(name)
    source = open_source(repo_id, revision=revision)
    if not source.repo_id:
        raise ValueError(f"{repo_id} is a folder, and only a Hub repo has revisions. Leave @{revision} out.")
    return source


def _description(manifest: Manifest) -> dict[str, Any]:
    return _flatten({key: getattr(manifest, key) for key in ("family", "weights_variant", "provenance", "written_by")})


def _flatten(section: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in section.items():
        flat |= _flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat


def _changes(before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[Change]:
    for name in sorted(before.keys() | after.keys()):
        if name not in before:
            yield Change(name, "added", after=after[name])
        elif name not in after:
            yield Change(name, "removed", before=before[name])
        elif before[name] != after[name]:
            yield Change(name, "changed", before[name], after[name])


def _tensor_changes(before: dict[str, TensorRecord], after: dict[str, TensorRecord]) -> Iterator[Change]:
    old, new = ({name: f"{t.dtype} {list(t.shape)}" for name, t in side.items()} for side in (before, after))
    comparable = {name for name in old.keys() & new.keys() if before[name].shape == after[name].shape}
    yield from (change for change in _changes(old, new) if change.name not in comparable)
    for name in comparable:
        if old[name] != new[name] or not _same_bytes(before[name], after[name]):
            yield Change(name, "changed", old[name], new[name], _largest_difference(before[name], after[name]))


def _chunks(tensor: TensorRecord) -> Iterator[bytes]:
    step = max(1, tensor.size_bytes * CHUNK_VALUES // max(1, tensor.numel))
    with tensor.location.file.open("rb") as stream:
        stream.seek(tensor.location.offset)
        for done in range(0, tensor.size_bytes, step):
            yield stream.read(min(step, tensor.size_bytes - done))


def _same_bytes(before: TensorRecord, after: TensorRecord) -> bool:
    return all(old == new for old, new in zip(_chunks(before), _chunks(after), strict=True))


def _largest_difference(before: TensorRecord, after: TensorRecord) -> float | None:
    if {before.dtype, after.dtype} - {"bfloat16", *NUMPY_FLOATS}:
        return None
    pairs = zip(_chunks(before), _chunks(after), strict=True)
    gaps = (np.abs(_floats(old, before.dtype) - _floats(new, after.dtype)).max() for old, new in pairs)
    return float(np.max([0, *gaps]))  # unlike max(), it keeps a NaN


def _floats(raw: bytes, dtype: str) -> np.ndarray:
    if dtype == "bfloat16":  # the upper half of a float32
        return (np.frombuffer(raw, "<u2").astype(np.uint32) << 16).view(np.float32).astype(np.float64)
    return np.frombuffer(raw, NUMPY_FLOATS[dtype]).astype(np.float64)
