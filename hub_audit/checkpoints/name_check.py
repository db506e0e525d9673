"""A second opinion on the names in a torch file, since reading back what was written repeats the reader's mistakes.

It knows no way of rebuilding a tensor. It only notes under which key of the pickle each storage lies.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from hub_audit.artifact.tensors import CheckpointError, TensorRecord
from hub_audit.checkpoints.formats.unpickler import PickledCall, Reference
from hub_audit.checkpoints.reader import read_file
from hub_audit.checkpoints.tree import name_splits

MODULE_TENSORS = ("_parameters", "_buffers")
MAX_INGREDIENTS = 1000  # a tensor has about twenty


def check_names(tensors: Sequence[TensorRecord]) -> None:
    """Refuses a tensor whose name does not end in a key that holds its storage."""
    by_file: dict[Path, list[TensorRecord]] = defaultdict(list)
    for tensor in tensors:
        if tensor.storage is not None:
            by_file[tensor.location.file].append(tensor)
    for file, own in by_file.items():
        held = {pair for root in read_file(file).pickled for pair in _keys_and_storages(root)}
        for tensor in own:
            if not any((key, tensor.storage) in held for _, key in name_splits(tensor.name)):
                raise CheckpointError(
                    file,
                    f"no tensor is named {tensor.name!r} in it: that one lies inside an object of an unknown kind, "
                    "so its true name and values are not known. Save the model's state_dict() as plain tensors.",
                )


def _keys_and_storages(root: Any) -> Iterator[tuple[str, str]]:
    pending: list[tuple[Any, Any, bool]] = [("tensor", root, True)]
    opened = set()
    while pending:
        key, value, may_nest = pending.pop()
        ingredients = _ingredients(value) if isinstance(value, PickledCall) else [value]
        for part in ingredients:
            if isinstance(part, Reference) and isinstance(part.fields, tuple) and len(part.fields) > 2:
                if isinstance(storage := part.fields[2], str):
                    yield key, storage
            elif may_nest and id(part) not in opened and (part is value or not isinstance(part, tuple)):
                opened.add(id(part))
                # Each key of a module's parameters names one tensor, whatever its value looks like.
                pending += [(inner, member, key not in MODULE_TENSORS) for inner, member in _members(part)]


def _ingredients(call: PickledCall) -> list[Any]:
    """The call and all that goes into it by position, and so has no key of its own."""
    found: dict[int, Any] = {}
    pending: list[Any] = [call]
    while pending and len(found) < MAX_INGREDIENTS:
        if id(part := pending.pop()) not in found:
            found[id(part)] = part
            if isinstance(part, PickledCall):
                pending += [part.args, part.state]
            elif isinstance(part, tuple):
                pending += part[:MAX_INGREDIENTS]
    return list(found.values())


def _members(container: Any) -> Iterator[tuple[str, Any]]:
    pairs: Any = ()
    match container:
        case PickledCall("collections.OrderedDict", (list(listed),)):  # as Python 2 wrote it
            pairs = [pair for pair in listed if isinstance(pair, list | tuple) and len(pair) == 2]
        case PickledCall(through_new=True, args=(_, *_)):
            pairs = enumerate(container.args)
        case PickledCall():
            pairs = container.items.items() or enumerate(container.elements)
        case dict():
            pairs = container.items()
        case list() | tuple():
            pairs = enumerate(container)
    for index, (key, member) in enumerate(pairs):
        plain = isinstance(key, str) or (isinstance(key, int) and key.bit_length() < 64)
        yield str(key) if plain else f"<key {index}>", member
