"""Turn what transformers saved into an artifact."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from hub_audit.artifact.files import write_sorted_json
from hub_audit.artifact.layout import CONFIG, SIGNATURE, files_under
from hub_audit.artifact.manifest import Manifest, write_manifest
from hub_audit.artifact.recording import record_files
from hub_audit.artifact.running import IS_BUNDLED
from hub_audit.hub.card_updates import update_card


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
    write_sorted_json(folder / CONFIG, config)


def rename_dtype(folder: Path, old: str, new: str) -> None:
    """In the saved config, and in those inside it."""

    def renamed(section: dict[str, Any]) -> dict[str, Any]:
        return section | {"dtype": new} if section.get("dtype") == old else section

    config = json.loads((folder / CONFIG).read_bytes(), object_hook=renamed)
    (folder / CONFIG).write_bytes(json.dumps(config).encode())


def list_saved_files(folder: Path, *, family: str, weights_variant: str | None, provenance: dict[str, Any]) -> Manifest:
    """Write the manifest of every file in `folder`. Refuses weights that could never be loaded again."""
    names = files_under(folder)
    for name in names:
        shutil.copymode(folder / CONFIG, folder / name)  # safetensors ignores the umask
    files = record_files(folder, names)
    return write_manifest(
        folder, files, family=family, weights_variant=weights_variant, provenance=provenance, written_by=_versions()
    )


def list_again(folder: Path, manifest: Manifest, names: list[str]) -> Manifest:
    """Writes `manifest` with the files `names` as they are now, and mends the card's list of files."""
    files = manifest.files | record_files(folder, names)
    described = {key: getattr(manifest, key) for key in ("family", "weights_variant", "provenance", "written_by")}
    listed = write_manifest(folder, files, **described)
    if listed.sha256 != manifest.sha256:
        (folder / SIGNATURE).unlink(missing_ok=True)
    update_card(folder, manifest)
    return listed


def _versions() -> dict[str, str]:
    versions = {}
    for package in (*(() if IS_BUNDLED else ("hf-sedd",)), "torch", "transformers", "safetensors"):
        with suppress(PackageNotFoundError):
            versions[package] = version(package)
    return versions
