"""The config that goes with a DDiT's weights. Hydra's `${...}` stays text, since resolving one can run code."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from hub_audit.artifact.layout import CONFIG
from hub_audit.checkpoints.tree import CheckpointFile

RUN_CONFIG = ".hydra/config.yaml"


def setting(config: Any, *paths: str, default: Any = None) -> Any:
    """The value at the first of the dotted paths that has one."""
    for path in paths:
        value = config
        for key in path.split("."):
            value = value.get(key) if isinstance(value, Mapping) else None
        if value is not None:
            return value
    return default


def config_inside(checkpoint: CheckpointFile) -> dict[str, Any] | None:
    """The OmegaConf that Lightning pickles with the weights."""
    config = _without_nodes(setting(checkpoint.tree, "hyper_parameters.config"))
    return config if isinstance(config, dict) and "model" in config else None


def config_beside(weights: Path) -> Path | None:
    folder = weights.absolute().parent
    places = [folder / f"{weights.stem}.{CONFIG}", folder / CONFIG, folder / "config.yaml"]
    return next(filter(Path.is_file, (*places, folder / RUN_CONFIG, folder.parent / RUN_CONFIG)), None)


def read_config(file: Path) -> Any:
    try:
        text = file.read_text(encoding="utf-8-sig")
        return json.loads(text) if file.suffix == ".json" else yaml.safe_load(text)
    except (ValueError, RecursionError, yaml.YAMLError) as error:
        raise ValueError(f"{file} cannot be read: {error}") from None


def find_config(checkpoint: CheckpointFile) -> Any:
    """For reports, which describe the weights even if no config can be read. Then it is None."""
    if inside := config_inside(checkpoint):
        return inside
    with suppress(ValueError, OSError):
        if file := config_beside(checkpoint.files[0]):
            return read_config(file)
    return None


def _without_nodes(node: Any) -> Any:
    match node:
        case {"_content": inner} | {"_val": inner}:
            return _without_nodes(inner)
        case dict():
            return {key: _without_nodes(inner) for key, inner in node.items()}
        case list():
            return list(map(_without_nodes, node))
    return node
