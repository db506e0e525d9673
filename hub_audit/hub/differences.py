"""What changed between two artifacts: files, settings, tensors and code."""

import difflib
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from hub_audit.artifact.copies import whole_name
from hub_audit.artifact.header import read_header
from hub_audit.artifact.layout import CONFIG, WEIGHTS, is_weights
from hub_audit.artifact.manifest import Manifest
from hub_audit.artifact.references import is_settings, read_settings
from hub_audit.artifact.tensors import TensorRecord
from hub_audit.artifact.verification import check_files, open_manifest
from hub_audit.hub.names import open_named

MAIN_WEIGHTS = (WEIGHTS, "adapter_model.safetensors")
CHUNK_VALUES = 1 << 18
NUMPY_FLOATS = {"float16": "<f2", "float32": "<f4", "float64": "<f8"}


@dataclass(frozen=True)
class Change:
    name: str
    kind: Literal["added", "removed", "changed"]
    before: Any = None
    after: Any = None
    largest_difference: float | None = None  # between the values of two float tensors of one shape
    patch: str | None = None  # of a code file, as a unified diff


@dataclass(frozen=True)
class Differences:
    """A file is told by its SHA-256, a setting by its value, and a tensor by its dtype and shape."""

    files: list[Change]
    config: list[Change]
    manifest: list[Change]
    tensors: list[Change]
    code: list[Change] = field(default_factory=list)

    @property
    def same(self) -> bool:
        return not any(vars(self).values())


def diff(before: str | os.PathLike[str], after: str | os.PathLike[str]) -> Differences:
    """Audit and compare two artifacts. A weight file that both have is not downloaded.

    Args:
        before: A folder, a repo or `owner/name@revision`.
        after: The same.

    Returns:
        The files, settings, tensors and code that differ.

    Raises:
        ArtifactError: One of them failed its audit.
    """
    sources = [open_named(before), open_named(after)]
    manifests = [open_manifest(source) for source in sources]
    hashes = [{name: record.sha256 for name, record in manifest.files.items()} for manifest in manifests]
    for source, manifest, own in zip(sources, manifests, unshared(*hashes), strict=True):
        check_files(source, manifest, weight_files=list(filter(is_weights, own)) if source.repo_id else None)
    found = compare(sources[0].folder, hashes[0], sources[1].folder, hashes[1])
    return replace(found, manifest=list(changes(*map(_description, manifests))))


def unshared(before: Mapping[str, str], after: Mapping[str, str]) -> list[list[str]]:
    """For each side's hashes, the names of the files that the other side lacks or has otherwise."""
    return [[name for name in one if one[name] != other.get(name)] for one, other in ((before, after), (after, before))]


def compare(old_folder: Path, before: Mapping[str, str], new_folder: Path, after: Mapping[str, str]) -> Differences:
    """Compare two checked folders, given their files' hashes. Only their `unshared` files are read."""
    sides = list(zip((old_folder, new_folder), unshared(before, after), strict=True))
    code = [{name: (folder / name).read_bytes() for name in names if name.endswith(".py")} for folder, names in sides]
    return Differences(
        files=list(changes(before, after)),
        config=list(changes(*(_settings(*side) for side in sides))),
        manifest=[],
        tensors=sorted(_tensor_changes(*(_tensors(*side) for side in sides)), key=lambda change: change.name),
        code=code_changes(*code),
    )


def code_changes(before: Mapping[str, bytes], after: Mapping[str, bytes]) -> list[Change]:
    def patch(name: str) -> str:
        # With their endings, so that a changed one shows.
        old, new = (side.get(name, b"").splitlines(keepends=True) for side in (before, after))
        lines = difflib.diff_bytes(difflib.unified_diff, old, new, os.fsencode(f"a/{name}"), os.fsencode(f"b/{name}"))
        return b"\n".join(line.removesuffix(b"\n") for line in lines).decode(errors="backslashreplace")

    return [Change(change.name, change.kind, patch=patch(change.name)) for change in changes(before, after)]


def _settings(folder: Path, names: list[str]) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for name in filter(is_settings, names):
        settings |= _flatten(read_settings(folder / name), "" if name == CONFIG else f"{name}:")
    return settings


def _tensors(folder: Path, names: list[str]) -> dict[str, TensorRecord]:
    """Beside the main weights, a tensor is told by its file too: the parts of a pipeline share names."""
    return {
        tensor.name if whole_name(name) in MAIN_WEIGHTS else f"{whole_name(name)}:{tensor.name}": tensor
        for name in filter(is_weights, names)
        for tensor in read_header(folder / name).tensors
    }


def _description(manifest: Manifest) -> dict[str, Any]:
    return _flatten({key: getattr(manifest, key) for key in ("family", "weights_variant", "provenance", "written_by")})


def _flatten(section: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in section.items():
        flat |= _flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat


def changes(before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[Change]:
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
    yield from (change for change in changes(old, new) if change.name not in comparable)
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
