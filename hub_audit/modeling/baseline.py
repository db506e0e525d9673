"""What a model was when it was last loaded or saved, so that a save can tell which of its records are still true."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from hub_audit.artifact.files import write_sorted_json
from hub_audit.artifact.header import LENGTH_BYTES
from hub_audit.artifact.layout import INDEX
from hub_audit.artifact.manifest import Manifest, write_manifest
from hub_audit.artifact.sources import Source
from hub_audit.artifact.tensors import DTYPES
from hub_audit.hub.card_text import SAME_MODEL_AS, model_digests

WeightsChange = Literal["same", "rounded", "changed"]
FLOAT_TYPES = {DTYPES[name].code: getattr(torch, name) for name in ("float16", "bfloat16", "float32", "float64")}


@dataclass(frozen=True)
class WeightFile:
    """With its header, its hash can be recomputed from tensors in any shards, even after the file has gone."""

    path: Path
    header: bytes
    sha256: str

    @classmethod
    def read(cls, path: Path, sha256: str) -> "WeightFile":
        with path.open("rb") as stream:
            length = stream.read(LENGTH_BYTES)
            return cls(path.absolute(), length + stream.read(int.from_bytes(length, "little")), sha256)

    @property
    def tensors(self) -> dict[str, dict[str, Any]]:
        """In the order of their bytes."""
        entries = json.loads(self.header[LENGTH_BYTES:])
        entries.pop("__metadata__", None)
        return dict(sorted(entries.items(), key=lambda entry: entry[1]["data_offsets"]))

    @property
    def metadata(self) -> dict[str, str]:
        return json.loads(self.header[LENGTH_BYTES:]).get("__metadata__") or {}

    def as_stored(self, name: str, stored_code: str, now: torch.Tensor) -> torch.Tensor | None:
        """The tensor that `now` was loaded from, if it has not changed since."""
        stored_type = FLOAT_TYPES.get(stored_code, now.dtype)
        if _holds_all_of(now.dtype, stored_type):
            return now.to(stored_type)
        return self._stored_tensor(name)  # a narrower type has lost digits, which only the file itself still holds

    def compare(self, saved: Mapping[str, Any]) -> WeightsChange:
        """`saved` gives the open file that holds each tensor now."""
        digest, rounded = hashlib.sha256(self.header), False
        for name, entry in self.tensors.items():
            now = saved[name].get_tensor(name)
            before = self.as_stored(name, entry["dtype"], now)
            if before is None or list(now.shape) != entry["shape"]:
                return "changed"
            if before is not now and not torch.equal(before.to(now.dtype), now):
                return "changed"
            rounded |= not _holds_all_of(now.dtype, before.dtype)
            digest.update(before.reshape(-1).view(torch.uint8).numpy().data)
        if digest.hexdigest() != self.sha256:
            return "changed"
        return "rounded" if rounded else "same"

    def _stored_tensor(self, name: str) -> torch.Tensor | None:
        try:
            with safe_open(self.path, "pt") as file:
                return file.get_tensor(name)
        except (OSError, SafetensorError):
            return None


def _holds_all_of(dtype: torch.dtype, other: torch.dtype) -> bool:
    return dtype == other or torch.promote_types(dtype, other) == dtype


@dataclass(frozen=True)
class Baseline:
    weight_files: list[WeightFile]
    digests: set[str]
    """Its `model_digests`."""
    provenance: dict[str, Any]
    weights_variant: str | None
    fitted: object
    """What the family had fitted to these weights, such as a calibration."""
    lineage: dict[str, Any]
    """How the provenance of other weights names the artifact that they came from."""

    @classmethod
    def of(cls, model: Any, folder: Path, manifest: Manifest, lineage: dict[str, Any]) -> "Baseline":
        files = [WeightFile.read(folder / name, manifest.files[name].sha256) for name in manifest.weight_files]
        records = dict(model.provenance)
        return cls(files, model_digests(manifest), records, model.weights_variant, model._fitted(), lineage)

    @classmethod
    def adopted(cls, remote: Any) -> "Baseline":
        """From that of an artifact's own code, for a model that is about to be fitted anew."""
        files = [WeightFile(file.path, file.header, file.sha256) for file in remote.weight_files]
        return cls(files, remote.digests, remote.provenance, remote.weights_variant, None, remote.lineage)

    def compare(self, folder: Path) -> WeightsChange:
        """How the weights that were saved in `folder` differ. A wider type or other shards are no difference."""
        with ExitStack() as stack:
            opened = [stack.enter_context(safe_open(path, "pt")) for path in folder.glob("*.safetensors")]
            saved = {name: file for file in opened for name in file.offset_keys()}
            if saved.keys() != {name for file in self.weight_files for name in file.tensors}:
                return "changed"
            change: WeightsChange = "same"
            for file in self.weight_files:
                found = file.compare(saved)
                if found == "changed":
                    return found
                if found == "rounded":
                    change = found
            return change

    def names_stored_in(self, dtype: torch.dtype) -> set[str]:
        entries = (pair for file in self.weight_files for pair in file.tensors.items())
        return {name for name, entry in entries if FLOAT_TYPES.get(entry["dtype"]) == dtype}

    def restore_types(self, folder: Path) -> None:
        """Rewrites the weights in `folder`, which `compare` found unchanged, with the very values that were stored."""
        homes = {name: (file, entry["dtype"]) for file in self.weight_files for name, entry in file.tensors.items()}
        total_size = 0
        for path in sorted(folder.glob("*.safetensors")):
            tensors, draft = {}, path.with_suffix(".partial")
            with safe_open(path, "pt") as saved:
                for name in saved.offset_keys():
                    file, code = homes[name]
                    tensor = file.as_stored(name, code, saved.get_tensor(name))
                    if tensor is None:
                        raise OSError(f"{file.path} was removed while the model was being saved.")
                    tensors[name], total_size = tensor, total_size + tensor.nbytes
                save_file(tensors, draft, self.weight_files[0].metadata)
            draft.replace(path)
        if (folder / INDEX).exists():
            index = json.loads((folder / INDEX).read_bytes())
            index["metadata"]["total_size"] = total_size
            write_sorted_json(folder / INDEX, index)

    def still_true(self, provenance: dict[str, Any], weights: WeightsChange, refitted: bool) -> dict[str, Any]:
        """`provenance` without the recipes that came with what has changed. One that was recorded since stays."""
        inherited = set()
        if provenance.get("training", {}).items() <= self.provenance.get("training", {}).items():
            inherited.add("training")
        if provenance.get("calibration") is self.provenance.get("calibration"):  # a new fit may have an equal record
            inherited.add("calibration")
        stale = set() if weights == "same" and not refitted else {SAME_MODEL_AS}
        if refitted:
            stale |= inherited & {"calibration"}
        if weights == "changed":
            stale |= inherited
            provenance = provenance | self.lineage | {"weights_changed": True}
            if "source" in self.lineage:
                stale.add("files")  # those of an earlier source
        if "training" in provenance.keys() - stale:
            stale.add("weights_changed")  # the recipe says how
        return {key: value for key, value in provenance.items() if key not in stale}


def lineage_of(source: Source, manifest: Manifest) -> dict[str, Any]:
    """A folder has no name to give, so what is made from one keeps the source that it had."""
    repo = {"source": source.repo_id, "revision": source.commit} if source.repo_id else {}
    return repo | {"base_manifest_sha256": manifest.sha256}


def noting_same_model(folder: Path, manifest: Manifest, digests: set[str]) -> Manifest:
    """Records that the artifact in `folder` holds the model of these `model_digests`, if its bytes do not show it."""
    if digests & model_digests(manifest):
        return manifest
    return write_manifest(
        folder,
        manifest.files,
        family=manifest.family,
        weights_variant=manifest.weights_variant,
        provenance=manifest.provenance | {SAME_MODEL_AS: sorted(digests)},
        written_by=manifest.written_by,
    )
