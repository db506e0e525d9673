"""The model that a sealed one was made from, as its manifest records it."""

import os
from pathlib import Path
from typing import Any

from hub_audit.artifact.copies import is_native
from hub_audit.artifact.layout import is_weights
from hub_audit.artifact.manifest import FileRecord, Manifest
from hub_audit.artifact.references import ADAPTER_CONFIG
from hub_audit.artifact.roles import Role, role
from hub_audit.hub.names import named_base, open_named, scratch_cache
from hub_audit.hub.pins import pin

BASE_KEYS = ("source", "revision", "base_sha256", "files")


def base_of(
    folder: Path, files: dict[str, FileRecord], given: str | os.PathLike[str] | None, previous: Manifest | None
) -> dict[str, Any]:
    """The given base, else the one that these weights were last sealed with, else the one that an adapter names."""
    if given is not None:
        return _base_facts(given)
    if previous and _base_still_holds(previous, files):
        return {key: previous.provenance[key] for key in BASE_KEYS if key in previous.provenance}
    adapters = sorted(filter(_is_adapter_config, files), key=len)
    if not adapters:
        return {}
    named = named_base(folder / adapters[0])
    if named is None:
        raise ValueError(f"{adapters[0]} names no base model. Name it with --base.")
    try:
        return _base_facts(named)
    except (OSError, ValueError) as error:
        raise OSError(f"The adapter's base cannot be read, so name it with --base. {error}") from error


def _is_adapter_config(name: str) -> bool:
    return name.rpartition("/")[2] == ADAPTER_CONFIG


def _base_still_holds(previous: Manifest, files: dict[str, FileRecord]) -> bool:
    base_files = previous.provenance.get("files")
    if not isinstance(base_files, dict):
        return False
    if "source" not in previous.provenance and any(role(name) is not Role.MODEL for name in base_files):
        return False  # it may name whatever else lay in the base's folder
    deciding = (name for name in files if is_weights(name) or _is_adapter_config(name))
    return all(files[name] == previous.files.get(name) for name in deciding)


def _base_facts(name: str | os.PathLike[str]) -> dict[str, Any]:
    with scratch_cache() as cache:
        source = open_named(name, cache_dir=cache)
        pinned = pin(source, download_weights=False)
    if not any(map(is_native, pinned.files)):
        raise FileNotFoundError(f"{name} holds no weights that can be read from here.")
    place = {"source": source.repo_id, "revision": source.commit} if source.repo_id else {}
    return place | {"base_sha256": pinned.sha256, "files": pinned.files}
