"""Compare a folder with its manifest. Nothing here imports torch or runs the artifact's code."""

import hashlib
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from hub_audit.artifact.errors import CHANGED_WHILE_READ, ArtifactError, Fault, some_of
from hub_audit.artifact.files import read_json
from hub_audit.artifact.hashing import sha256_file
from hub_audit.artifact.layout import CALIBRATION, CONFIG, INDEX, MANIFEST, WEIGHTS
from hub_audit.artifact.manifest import SCHEMA, FileRecord, Manifest, read_manifest
from hub_audit.artifact.roles import is_editable
from hub_audit.artifact.sources import Source
from hub_audit.artifact.tensors import CheckpointError
from hub_audit.artifact.weights import WeightScan, scan_weights

LFS_POINTER = b"version https://git-lfs"
NOT_PULLED = "this is a Git LFS pointer, not the file; install Git LFS and run `git lfs pull`"
HASH_THREADS = 8


def open_manifest(source: Source, pinned_sha256: str | None = None) -> Manifest:
    return read_manifest(source.fetch([MANIFEST]), pinned_sha256)


def check_files(
    source: Source, manifest: Manifest, *, hash_weights: bool = True, weight_files: list[str] | None = None
) -> None:
    """Raises ArtifactError with every fault, unless the source holds exactly what the manifest lists.

    `weight_files` limits the weights that are fetched and checked.
    """
    faults = faults_beside_weights(source, manifest)
    if faults and source.repo_id:
        raise ArtifactError(_with_cures(source, manifest, faults))  # no use downloading the weights
    names = manifest.weight_files if weight_files is None else weight_files
    folder = source.fetch(names)
    has_index = manifest.schema == SCHEMA and INDEX in manifest.files and not faults
    index = _json_object(folder / INDEX)["weight_map"] if has_index else None

    def check(name: str) -> list[Fault]:
        return list(weight_faults(folder, name, manifest.files[name], index, hash_weights))

    with ThreadPoolExecutor(HASH_THREADS) as pool:
        faults += [fault for found in pool.map(check, names) for fault in found]
    if not faults and names == manifest.weight_files:
        faults += _graph_faults(folder, manifest, has_weights=True)
    if faults:
        raise ArtifactError(_with_cures(source, manifest, faults))


def _with_cures(source: Source, manifest: Manifest, faults: list[Fault]) -> Iterator[Fault]:
    for fault in faults:
        cure = _cure(source, manifest, fault.file) if (source.folder / fault.file).is_file() else None
        yield replace(fault, cause=f"{fault.cause}; {cure}") if cure else fault


def _cure(source: Source, manifest: Manifest, name: str) -> str | None:
    if source.repo_id:  # the cache keeps a damaged download for good, in a blob that outlives the link to it
        blob = (source.folder / name).resolve()
        return f"if only the cached copy is at fault, delete {blob}" if name in manifest.files else None
    if manifest.is_sealed:
        return None
    if is_editable(name) and CALIBRATION not in manifest.files:
        return f"if you changed it yourself, run `hub-audit refresh {source.folder} --accept-edits`"
    if is_editable(name) or name == CONFIG:
        return "undo any edit, and to change a setting, load the model, set it and call save_pretrained"
    return None


@contextmanager
def unchanged(folder: Path, names: Iterable[str]) -> Iterator[None]:
    """Refuses files that are rewritten between their check and their use, as by a save into the same folder."""

    def stamp(name: str) -> tuple[int, ...] | None:
        status = (folder / name).stat() if (folder / name).exists() else None
        return status and (status.st_ino, status.st_size, status.st_mtime_ns)

    before = {name: stamp(name) for name in names}
    yield
    if changed := [name for name, old in before.items() if old and old != stamp(name)]:
        raise ArtifactError(Fault(name, CHANGED_WHILE_READ) for name in changed)


def faults_beside_weights(source: Source, manifest: Manifest) -> list[Fault]:
    """The cheap checks: strays, and every listed file that is not a weight file."""
    folder = source.fetch(manifest.other_files)
    faults = stray_faults(source, manifest)
    for name in manifest.other_files:
        record = manifest.files[name]
        if fault := _stored_size_fault(folder, name, record) or hash_fault(name, record, sha256_file(folder / name)):
            faults.append(fault)
    if manifest.schema == SCHEMA:
        faults += v1_faults(folder, manifest, damaged={fault.file for fault in faults})
    return faults or _graph_faults(folder, manifest, has_weights=False)


def _graph_faults(folder: Path, manifest: Manifest, has_weights: bool) -> list[Fault]:
    if not manifest.graph_files:
        return []
    from hub_audit.artifact.onnx_files import graph_faults, stored_weights  # only an export's code carries it

    stored = stored_weights(folder / name for name in manifest.weight_files) if has_weights else None
    faults = []
    for name in manifest.graph_files:
        faults += graph_faults(name, (folder / name).read_bytes(), stored)
    return faults


def v1_faults(folder: Path, manifest: Manifest, damaged: Collection[str] = ()) -> Iterator[Fault]:
    """Whatever would make transformers read anything but the listed weights, as they are stored."""
    if CONFIG not in damaged:
        yield from _config_faults(_json_object(folder / CONFIG), manifest)
    if WEIGHTS in manifest.files:
        others = (name for name in manifest.weight_files if name != WEIGHTS)
        yield from (Fault(name, f"no loader reads it beside {WEIGHTS}") for name in others)
    elif INDEX not in damaged:
        yield from _index_faults(_json_object(folder / INDEX), manifest)


def stray_faults(source: Source, manifest: Manifest) -> list[Fault]:
    cause = "a loader could pick this file up, but the manifest does not list it; move it elsewhere"
    return [Fault(name, cause) for name in sorted(files_to_list(source, manifest) - manifest.files.keys())]


def files_to_list(source: Source, manifest: Manifest) -> set[str]:
    """The source's files that the loader of this kind of model could pick up."""
    if not manifest.is_sealed:
        return source.loadable_files()
    from hub_audit.artifact.contents import files_to_seal  # a model's own code has no use for it

    return files_to_seal(source, manifest)


def size_fault(name: str, record: FileRecord, size: int) -> Fault | None:
    if size == record.size_bytes:
        return None
    cause = "the file is cut short or edited" if size < record.size_bytes else "the file is extended or edited"
    return Fault(name, f"{cause}: its size in bytes differs from the manifest's", record.size_bytes, size)


def hash_fault(name: str, record: FileRecord, sha256: str | None) -> Fault | None:
    if sha256 in (None, record.sha256):
        return None
    return Fault(name, "its SHA-256 differs from the manifest's", record.sha256, sha256)


def non_finite_fault(name: str, scan: WeightScan) -> Fault | None:
    return Fault(name, f"NaN or infinite values in {some_of(scan.non_finite)}") if scan.non_finite else None


def _stored_size_fault(folder: Path, name: str, record: FileRecord) -> Fault | None:
    path = folder / name
    if not path.is_file():
        return Fault(name, "the file is missing")
    size = path.stat().st_size
    if size == record.size_bytes:
        return None
    with path.open("rb") as stream:
        start = stream.read(64 << 20 if size > record.size_bytes else len(LFS_POINTER))
    if start.startswith(LFS_POINTER):
        return Fault(name, NOT_PULLED)
    if hashlib.sha256(start.replace(b"\r\n", b"\n")).hexdigest() == record.sha256:
        return Fault(name, "its line endings were changed to Windows ones; clone with `-c core.autocrlf=false`")
    return size_fault(name, record, size)


def weight_faults(
    folder: Path, name: str, record: FileRecord, index: dict[str, str] | None = None, hashed: bool = True
) -> Iterator[Fault]:
    if fault := _stored_size_fault(folder, name, record):
        yield fault
        return
    try:
        scan = scan_weights(folder / name, hashed=hashed)
    except CheckpointError as error:
        yield Fault(name, error.cause)
        return
    unrecorded = non_finite_fault(name, scan) if len(scan.non_finite) != record.non_finite_tensors else None
    yield from filter(None, [hash_fault(name, record, scan.sha256), unrecorded])
    if len(scan.tensors) != record.tensor_count:
        yield Fault(name, "its number of tensors differs from the manifest's", record.tensor_count, len(scan.tensors))
    if scan.dtypes != record.dtypes:
        yield Fault(name, "its dtypes differ from the manifest's", record.dtypes, scan.dtypes)
    if index is not None:
        indexed = {tensor for tensor, shard in index.items() if shard == name}
        if astray := indexed ^ {tensor.name for tensor in scan.tensors}:
            yield Fault(name, f"it and the index disagree about {some_of(astray)}")


def _config_faults(config: dict[str, Any], manifest: Manifest) -> Iterator[Fault]:
    if not config:
        yield Fault(CONFIG, "it is not a JSON object of settings")
    for key in ("transformers_weights", "configuration_files"):
        if key in config:
            yield Fault(CONFIG, f"{key!r} would send the loader to other files")
    for reference in _class_references(config):
        if f"{str(reference).rpartition('.')[0]}.py" not in manifest.files:
            yield Fault(CONFIG, f"it names the class {reference}, whose code the manifest does not list")
    stored = sorted({dtype for record in manifest.files.values() for dtype in record.dtypes or ()})
    if config.get("dtype") not in (None, *stored):
        yield Fault(CONFIG, "its dtype would silently cast the weights", " or ".join(stored), config["dtype"])


def _class_references(config: dict[str, Any]) -> list[object]:
    def values(section: object) -> list[Any]:
        return list(section.values()) if isinstance(section, dict) else []

    tasks = [task for task in values(config.get("custom_pipelines")) if isinstance(task, dict)]
    return values(config.get("auto_map")) + [task.get("impl") for task in tasks]


def _index_faults(index: dict[str, Any], manifest: Manifest) -> Iterator[Fault]:
    if not isinstance(index.get("weight_map"), dict):
        yield Fault(INDEX, "it has no weight_map")
    elif unlisted := set(map(str, index["weight_map"].values())) - set(manifest.weight_files):
        yield Fault(INDEX, f"it points to {some_of(unlisted)}, which the manifest does not list as weights")


def _json_object(path: Path) -> dict[str, Any]:
    value = read_json(path)
    return value if isinstance(value, dict) else {}
