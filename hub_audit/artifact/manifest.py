"""inference_metadata.json: what an artifact holds, and where it came from."""

import hashlib
import json
import re
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from hub_audit.artifact.errors import ArtifactError, Fault
from hub_audit.artifact.files import replace_file
from hub_audit.artifact.layout import CONFIG, GRAPH_SUFFIX, INDEX, MANIFEST, WEIGHTS, is_inside, is_weights

SCHEMA = "hub_audit_artifact_v1"  # one config and one set of weights, as transformers saves them
OPEN_SCHEMA = "hub_audit_artifact_v2"  # any layout
LIBRARIES = ("transformers", "peft", "sentence-transformers", "diffusers", "safetensors")  # sealed folders' families
MAX_MANIFEST_BYTES = 16 << 20
FIELDS: dict[str, Any] = {
    "family": str,
    "weights_variant": str | None,
    "provenance": dict,
    "written_by": dict,
    "files": dict,
}
SHA256 = re.compile("[0-9a-f]{64}")


@dataclass(frozen=True)
class FileRecord:
    size_bytes: int
    sha256: str
    tensor_count: int | None = None  # this and what follows are for weight files only
    dtypes: tuple[str, ...] | None = None
    non_finite_tensors: int | None = None


@dataclass(frozen=True)
class Manifest:
    """What an artifact holds, by file, and where it came from. Its own `sha256` pins all of it."""

    family: str
    weights_variant: str | None
    provenance: dict[str, Any]
    written_by: dict[str, str]
    files: dict[str, FileRecord]
    sha256: str  # of the manifest's own bytes: the one digest that pins the whole artifact
    schema: str = SCHEMA

    @property
    def is_sealed(self) -> bool:
        """Whether another library saved the folder, and loads it."""
        return self.family in LIBRARIES

    @property
    def is_finite(self) -> bool:
        return not any(record.non_finite_tensors for record in self.files.values())

    @property
    def weight_files(self) -> list[str]:
        return list(filter(is_weights, self.files))

    @property
    def graph_files(self) -> list[str]:
        """The ONNX files of an export. Those of a sealed folder are another library's, and are only hashed."""
        return [] if self.is_sealed else [name for name in self.files if name.endswith(GRAPH_SUFFIX)]

    @property
    def other_files(self) -> list[str]:
        return [name for name in self.files if not is_weights(name)]


def write_manifest(folder: Path, files: dict[str, FileRecord], schema: str = SCHEMA, **description: Any) -> Manifest:
    """`description` holds the manifest's `family`, `weights_variant`, `provenance` and `written_by`."""
    records = {
        name: {key: value for key, value in asdict(record).items() if value is not None}
        for name, record in sorted(files.items())
    }
    document = {"schema_version": schema, **description, "files": records}
    replace_file(folder / MANIFEST, json.dumps(document, indent=2).encode() + b"\n")
    return read_manifest(folder)


def read_manifest(folder: Path, pinned_sha256: str | None = None) -> Manifest:
    """Raises ArtifactError unless the manifest is there, is the pinned one and is well formed."""
    if pinned_sha256 is not None:
        pinned_sha256 = pinned_sha256.strip().lower().removeprefix("sha256:")
        if not SHA256.fullmatch(pinned_sha256):
            raise ValueError(f"A manifest's SHA-256 is 64 hexadecimal digits, and {pinned_sha256!r} is not.")
    path = folder / MANIFEST
    if not path.is_file():
        raise _refusal("the file is missing, so this is not an audited artifact, or not a whole one")
    if (size := path.stat().st_size) > MAX_MANIFEST_BYTES:
        raise _refusal("the file is too large to be a manifest", f"at most {MAX_MANIFEST_BYTES} bytes", size)
    raw = path.read_bytes()
    sha256 = hashlib.sha256(raw).hexdigest()
    if pinned_sha256 not in (None, sha256):
        raise _refusal("its SHA-256 is not the pinned one", pinned_sha256, sha256)
    try:
        document = json.loads(raw)
    except (ValueError, RecursionError) as error:
        raise _refusal(f"the file is not valid JSON: {error}") from error
    return _parse(document, sha256)


def _parse(document: Any, sha256: str) -> Manifest:
    schema = document.get("schema_version") if isinstance(document, dict) else None
    if schema not in (SCHEMA, OPEN_SCHEMA):
        cause = "its schema is another one; a later format needs a newer hf-sedd, an earlier one `hf-sedd convert`"
        raise _refusal(cause, SCHEMA, schema)
    causes = [
        f"{key!r} is missing or malformed" for key in FIELDS if not isinstance(document.get(key, ...), FIELDS[key])
    ]
    if not causes:
        causes = _file_list_faults(document["files"])
        causes += v1_layout_causes(document["files"]) if schema == SCHEMA else []
    if causes:
        raise ArtifactError(Fault(MANIFEST, cause) for cause in causes)
    files = {name: _record(name, entry) for name, entry in document["files"].items()}
    return Manifest(
        **{key: document[key] for key in FIELDS if key != "files"}, files=files, sha256=sha256, schema=schema
    )


def _file_list_faults(files: dict[str, Any]) -> list[str]:
    causes = [f"the path {name!r} leaves the folder" for name in files if not is_inside(name)]
    return causes + [f"the record of {name!r} is malformed" for name in files if not _is_record(name, files[name])]


def v1_layout_causes(files: dict[str, Any]) -> list[str]:
    causes = [] if CONFIG in files else [f"it does not list {CONFIG}"]
    if (WEIGHTS in files) == (INDEX in files):
        causes.append(f"it must list exactly one of {WEIGHTS} and {INDEX}")
    return causes


def _is_record(name: str, entry: Any) -> bool:
    match entry:
        case {"size_bytes": int(), "sha256": str(sha256), "tensor_count": int(), "dtypes": list(dtypes)}:
            return bool(SHA256.fullmatch(sha256)) and all(isinstance(dtype, str) for dtype in dtypes)
        case {"size_bytes": int(), "sha256": str(sha256)}:
            return bool(SHA256.fullmatch(sha256)) and not is_weights(name)
    return False


def _record(name: str, entry: dict[str, Any]) -> FileRecord:
    if is_weights(name):
        tensors = entry["tensor_count"], tuple(entry["dtypes"]), entry.get("non_finite_tensors")
        return FileRecord(entry["size_bytes"], entry["sha256"], *tensors)
    return FileRecord(entry["size_bytes"], entry["sha256"])


def _refusal(cause: str, expected: object = None, found: object = None) -> ArtifactError:
    return ArtifactError([Fault(MANIFEST, cause, expected, found)])
