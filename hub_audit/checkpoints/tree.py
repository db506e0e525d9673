"""A checkpoint as plain data: dicts, lists, strings and numbers, with a record in place of each tensor."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hub_audit.artifact.tensors import MAX_NAME_LENGTH, TensorRecord

Key = str | int


@dataclass(frozen=True)
class Opaque:
    """A stored value that is neither a tensor nor plain data, such as a NumPy scalar or a function."""

    kind: str


@dataclass(frozen=True)
class CheckpointFile:
    format: str  # "safetensors", "torch zip", "legacy torch", "TorchScript" or "npz"
    files: tuple[Path, ...]  # one file, or an index and then its shards
    tree: Any
    root_type: str = "dict"
    globals: tuple[str, ...] = ()  # the classes and functions that a pickle names
    metadata: dict[str, str] = field(default_factory=dict)  # a safetensors header's notes
    pickled: tuple[Any, ...] = field(default=(), repr=False)  # the inert pickles that `tree` was made from


def children(node: Any) -> Iterable[tuple[Key, Any]]:
    if isinstance(node, dict):
        return node.items()
    return enumerate(node) if isinstance(node, list) else ()


def holds_tensors(node: Any) -> bool:
    return isinstance(node, TensorRecord) or any(holds_tensors(child) for _, child in children(node))


def child_name(parent: str, key: Key) -> str:
    """The dotted name that a state dict would use. It is cut just past the limit, so a huge key costs nothing."""
    own = str(key)[: MAX_NAME_LENGTH + 1]
    return f"{parent}.{own}"[: MAX_NAME_LENGTH + 1] if parent else own


def name_splits(name: str) -> Iterator[tuple[str, str]]:
    """Each way to cut a name after a dot, starting with no cut: ("", "a.b"), ("a.", "b")."""
    cuts = [0, *(index + 1 for index, character in enumerate(name) if character == ".")]
    return ((name[:cut], name[cut:]) for cut in cuts)


def child_path(parent: str, key: Key) -> str:
    """A place in the tree as reports write it: `$`, `$.model`, `$.optimizers[0]`."""
    return f"{parent}[{key}]" if isinstance(key, int) else child_name(parent, key)


def descendants(node: Any, path: str = "$") -> Iterator[tuple[str, Any]]:
    for key, child in children(node):
        place = child_path(path, key)
        yield place, child
        yield from descendants(child, place)
