"""Where a folder's settings send a loader: to shards, modules and code, which a list of hashes must cover too."""

import json
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from hub_audit.artifact.contents import INDEX_NAME, is_model_file
from hub_audit.artifact.errors import Fault, some_of
from hub_audit.artifact.layout import is_inside, matches

ADAPTER_CONFIG = "adapter_config.json"
SETTINGS_FILES = ("*config*.json", "modules.json", "model_index.json")


def is_settings(name: str) -> bool:
    return matches(name.rpartition("/")[2], SETTINGS_FILES)


def read_settings(path: Path) -> dict[str, Any]:
    """A JSON object, or a list as one with its positions for keys. Empty if the file holds neither."""
    try:
        value = json.loads(path.read_bytes())
    except (ValueError, RecursionError):
        return {}
    if isinstance(value, list):
        return {str(position): entry for position, entry in enumerate(value)}
    return value if isinstance(value, dict) else {}


def stray_references(folder: Path, names: Collection[str]) -> Iterator[Fault]:
    """The files among `names` that point to weights or modules outside them."""
    for name in sorted(names):
        parent = name.removesuffix(name.rpartition("/")[2])
        if INDEX_NAME.fullmatch(name):
            shards = _texts(read_settings(folder / name).get("weight_map"))
            outside = {shard for shard in shards if parent + shard not in names}
        elif name == f"{parent}modules.json":
            modules = [each for each in read_settings(folder / name).values() if isinstance(each, dict)]
            paths = {str(module.get("path") or ".") for module in modules} - {"."}
            outside = {path for path in paths if not (is_inside(path) and is_model_file(f"{path}/config.json"))}
        elif is_settings(name):
            weights = _texts(read_settings(folder / name).get("transformers_weights"))
            outside = {file for file in weights if parent + file not in names}
        else:
            continue
        if outside:
            yield Fault(name, f"it points to {some_of(outside)}, which is missing or is not among the model's files")


def outside_code(folder: Path, names: Collection[str]) -> list[str]:
    """Classes that `trust_remote_code=True` would fetch from other repos, each as `owner/name--module.Class`."""
    settings = [read_settings(folder / name) for name in names if is_settings(name)]
    sections = [each.get(key) for each in settings for key in ("auto_map", "custom_pipelines")]
    return sorted({reference for reference in _texts(sections) if "--" in reference})


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)
