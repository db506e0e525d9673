"""Turn what transformers saved into an artifact."""

import json
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from hub_audit.artifact.errors import ArtifactError
from hub_audit.artifact.hashing import sha256_file
from hub_audit.artifact.layout import CONFIG, files_under, is_weights
from hub_audit.artifact.manifest import FileRecord, Manifest, write_manifest
from hub_audit.artifact.running import IS_BUNDLED
from hub_audit.artifact.verification import HASH_THREADS, non_finite_fault
from hub_audit.artifact.weights import scan_weights


@contextmanager
def write_errors_as_os_errors() -> Iterator[None]:
    """safetensors and tokenizers report a full disk with exception types of their own."""
    try:
        yield
    except Exception as error:
        if "(os error " not in str(error):
            raise
        raise OSError(f"The model could not be written, and nothing was replaced: {error}") from error


def finish_config(folder: Path, **settings: Any) -> None:
    """Overrule what the stock save wrote for `settings`, and drop the local paths that sub-configs remember."""

    def without_paths(section: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in section.items() if key != "_name_or_path"}

    config = json.loads((folder / CONFIG).read_bytes(), object_hook=without_paths) | settings
    (folder / CONFIG).write_bytes(json.dumps(config, indent=2, sort_keys=True).encode() + b"\n")


def seal(folder: Path, *, family: str, weights_variant: str | None, provenance: dict[str, Any]) -> Manifest:
    """Write the manifest of every file in `folder`. Refuses weights that could never be loaded again."""

    def record(name: str) -> FileRecord:
        path = folder / name
        shutil.copymode(folder / CONFIG, path)  # safetensors ignores the umask
        if not is_weights(name):
            return FileRecord(path.stat().st_size, sha256_file(path))
        scan = scan_weights(path)
        if fault := non_finite_fault(name, scan):
            raise ArtifactError([fault])
        return FileRecord(path.stat().st_size, str(scan.sha256), len(scan.tensors), scan.dtypes)

    names = files_under(folder)
    with ThreadPoolExecutor(HASH_THREADS) as pool:
        files = dict(zip(names, pool.map(record, names), strict=True))
    return write_manifest(
        folder, files, family=family, weights_variant=weights_variant, provenance=provenance, written_by=_versions()
    )


def _versions() -> dict[str, str]:
    versions = {}
    for package in (*(() if IS_BUNDLED else ("hf-sedd",)), "torch", "transformers", "safetensors"):
        with suppress(PackageNotFoundError):
            versions[package] = version(package)
    return versions
