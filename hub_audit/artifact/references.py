"""Where a folder's settings and code send a loader: to shards, modules, code and tables, which are the model's too."""

import ast
import posixpath
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from hub_audit.artifact.copies import INDEX_NAME
from hub_audit.artifact.errors import Fault, some_of
from hub_audit.artifact.files import read_json
from hub_audit.artifact.layout import CONFIG, is_inside, matches
from hub_audit.artifact.roles import Role, role

ADAPTER_CONFIG = "adapter_config.json"
MODULES = "modules.json"
PIPELINE_INDEXES = ("model_index.json", "modular_model_index.json")
SETTINGS_FILES = ("*config*.json", MODULES, *PIPELINE_INDEXES, "speaker_embeddings_path.json")
CODE_SETTINGS = ("auto_map", "custom_pipelines")
# Training scripts copy their arguments into configs. A setting with one of these words names no file of the model.
TRAINING_WORDS = {
    *("train", "training", "trainer", "val", "valid", "validation", "dev", "eval", "evaluation", "test"),
    *("data", "dataset", "datasets", "corpus", "output", "log", "logging", "credentials", "secret", "secrets"),
}


def is_settings(name: str) -> bool:
    return matches(name.rpartition("/")[2], SETTINGS_FILES)


def read_settings(path: Path) -> dict[str, Any]:
    """A JSON object, or a list as one with its positions for keys. Empty if the file holds neither."""
    value = read_json(path)
    if isinstance(value, list):
        return {str(position): entry for position, entry in enumerate(value)}
    return value if isinstance(value, dict) else {}


def may_refer(name: str) -> bool:
    """Whether a file of this name can send a loader to others."""
    return is_settings(name) or bool(INDEX_NAME.fullmatch(name)) or name.endswith(".py")


def named_paths(folder: Path, name: str) -> set[str]:
    """What the file `name` may mean by its words, as paths in `folder` that need not exist. Folders end in a slash."""
    parent, file = posixpath.split(name)
    if file.endswith(".py"):
        relative = set(_imported_files(folder / name))
    elif INDEX_NAME.fullmatch(file):
        relative = set(_texts(read_settings(folder / name).get("weight_map")))
    else:
        relative = set(_paths_in_settings(file, read_settings(folder / name)))
    paths = set()
    for each in relative:
        path = posixpath.normpath(posixpath.join(parent, each))
        if is_inside(path):
            paths.add(f"{path}/" if each.endswith("/") else path)
    return paths


def stray_references(folder: Path, names: Collection[str]) -> Iterator[Fault]:
    """The files among `names` that point to weights or modules outside them."""
    for name in sorted(names):
        parent = name.removesuffix(name.rpartition("/")[2])
        if INDEX_NAME.fullmatch(name):
            shards = _texts(read_settings(folder / name).get("weight_map"))
            outside = {shard for shard in shards if parent + shard not in names}
        elif name == parent + MODULES:
            paths = {str(module.get("path") or ".") for module in _modules(read_settings(folder / name))} - {"."}
            outside = {path for path in paths if not is_inside(path) or role(f"{path}/{CONFIG}") is not Role.MODEL}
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
    sections = [each.get(key) for each in settings for key in CODE_SETTINGS]
    return sorted({reference for reference in _texts(sections) if "--" in reference})


def _paths_in_settings(file: str, settings: dict[str, Any]) -> Iterator[str]:
    classes = list(_texts([settings.get(key) for key in CODE_SETTINGS]))
    if file == MODULES:
        classes += _texts([module.get("type") for module in _modules(settings)])
        yield from (f"{module.get('path') or '.'}/" for module in _modules(settings))
    elif file in PIPELINE_INDEXES:  # each component is [library or module, class], and has a folder of its name
        for key, value in settings.items():
            match value:
                case [str(module), *_] if key == "_class_name":
                    yield f"{module}.py"
                case [str(module), *_]:
                    yield from (f"{key}/", f"{key}/{module}.py")
    else:
        if isinstance(settings.get("types"), dict):  # the modules of a sentence encoder's router
            yield from (f"{module}/" for module in settings["types"])
        yield from (text for text in _texts(settings, unless_under=TRAINING_WORDS) if not text.endswith("/"))
    for reference in classes:
        yield reference.rpartition("--")[2].rpartition(".")[0] + ".py"


def _imported_files(script: Path) -> Iterator[str]:
    try:
        tree = ast.parse(script.read_bytes())
    except (SyntaxError, ValueError, RecursionError):
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.level:
            module = "../" * (node.level - 1) + (node.module or "").replace(".", "/")
            for path in (module, *(posixpath.join(module, each.name) for each in node.names)):
                yield from (f"{path}.py", posixpath.join(path, "__init__.py"))


def _modules(settings: dict[str, Any]) -> list[dict[str, Any]]:
    return [each for each in settings.values() if isinstance(each, dict)]


def _texts(value: object, unless_under: Collection[str] = ()) -> Iterator[str]:
    """The texts at any depth, but for those under a key that has one of the words `unless_under`."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for each in value:
            yield from _texts(each, unless_under)
    elif isinstance(value, dict):
        for key, each in value.items():
            if not any(word in unless_under for word in re.split(r"[\W_]+", key.lower())):
                yield from _texts(each, unless_under)
