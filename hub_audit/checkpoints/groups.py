"""Tell the model in a checkpoint from what was saved beside it.

Size is a poor guide: Adam keeps three tensors for each weight, an EMA copy is as large as the model, and a
discriminator is often larger. So every group gets a role from its key and its structure, and size only breaks ties.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

from hub_audit.artifact.tensors import TensorRecord
from hub_audit.checkpoints.averages import find_averages
from hub_audit.checkpoints.roles import GroupRole, role_of_key
from hub_audit.checkpoints.tree import Key, child_name, child_path, children, holds_tensors

Value = TypeVar("Value")

USUAL_MODEL_PATH = re.compile(r"\$(\.(state_dict|model|model_state_dict|module|generator))*")


@dataclass(frozen=True)
class Group:
    path: str
    role: GroupRole
    entries: tuple[tuple[str, Any], ...]  # under dotted names; a value without tensors inside is one entry

    @cached_property
    def tensors(self) -> list[TensorRecord]:
        """Named as within this group."""
        return [replace(value, name=name) for name, value in self.entries if isinstance(value, TensorRecord)]

    @cached_property
    def ties(self) -> dict[str, str]:
        """Each name that repeats an earlier tensor, with the name that came first."""
        return {tensor.name: first.name for tensor, first in self._with_first_use() if tensor is not first}

    @cached_property
    def distinct_tensors(self) -> list[TensorRecord]:
        return [tensor for tensor, first in self._with_first_use() if tensor is first]

    @property
    def numel(self) -> int:
        return sum(tensor.numel for tensor in self.distinct_tensors)

    @property
    def size_bytes(self) -> int:
        return sum(tensor.size_bytes for tensor in self.distinct_tensors)

    @property
    def dtypes(self) -> dict[str, int]:
        """The number of tensors of each dtype, commonest first."""
        return dict(Counter(tensor.dtype for tensor in self.tensors).most_common())

    def _with_first_use(self) -> Iterator[tuple[TensorRecord, TensorRecord]]:
        first: dict[object, TensorRecord] = {}
        for tensor in self.tensors:
            view = (tensor.location, tensor.shape, tensor.dtype, tensor.encoding)
            yield tensor, first.setdefault(view, tensor) if tensor.numel else tensor


def find_groups(tree: Any) -> list[Group]:
    """Every tensor of the tree in exactly one group, the likeliest model first."""
    if not holds_tensors(tree):
        return []
    roles = list(GroupRole)
    return sorted(
        (part for group in _split(tree, "$", GroupRole.WEIGHTS) for part in _without_averages(group)),
        key=lambda group: (roles.index(group.role), not USUAL_MODEL_PATH.fullmatch(group.path), -group.numel),
    )


def whole_group(node: Any, path: str = "$", role: GroupRole = GroupRole.WEIGHTS) -> Group:
    members = [(node.name.rpartition(".")[2], node)] if isinstance(node, TensorRecord) else children(node)
    return Group(path, role, tuple(_entries(members)))


def bare_name(name: str) -> str:
    """The name without what DataParallel and torch.compile put before it."""
    return re.sub(r"^((module|_orig_mod)\.)+", "", name)


def strip_wrappers(tensors: Mapping[str, Value]) -> dict[str, Value]:
    """Undoes torch.compile anywhere, and DataParallel only if it wrapped everything: `module` may be a real name."""
    names = [re.sub(r"(?<![^.])_orig_mod\.", "", name) for name in tensors]
    while names and all(name.startswith("module.") for name in names):
        names = [name.removeprefix("module.") for name in names]
    return dict(zip(names, tensors.values(), strict=True)) if len(set(names)) == len(names) else dict(tensors)


def _without_averages(group: Group) -> list[Group]:
    """The group, and as groups of their own any moving averages that it holds among its weights."""
    averages = find_averages(group.tensors) if group.role is GroupRole.WEIGHTS else {}
    values = dict(group.entries)
    if not averages or len(values) < len(group.entries):
        return [group]
    groups = [
        Group(
            child_path(group.path, prefix), GroupRole.EMA, tuple((new, values.pop(old)) for old, new in names.items())
        )
        for prefix, names in averages.items()
    ]
    weights = replace(group, entries=tuple(values.items()))
    return [weights, *groups] if weights.tensors else groups


def _split(node: Any, path: str, role: GroupRole) -> list[Group]:
    if isinstance(node, dict) and "param_groups" in node:
        role = GroupRole.OPTIMIZER
    if role in (GroupRole.OPTIMIZER, GroupRole.OTHER) or _is_state_dict(node):
        return [whole_group(node, path, role)]

    named: list[Group] = []  # groups whose key or structure says what they are
    parts: dict[Key, Group] = {}
    loose = {key: child for key, child in children(node) if isinstance(child, TensorRecord)}
    for key, child in children(node):
        said = role_of_key(key) if holds_tensors(child) else None
        if key in loose and said not in (GroupRole.OTHER, GroupRole.OPTIMIZER):
            continue
        if said:
            loose.pop(key, None)
            named += _split(child, child_path(path, key), role if said is GroupRole.WEIGHTS else said)
        elif holds_tensors(child):
            inner = _split(child, child_path(path, key), role)
            if len(inner) == 1 and inner[0].role is role:
                parts[key] = inner[0]
            else:
                named += inner

    if any(group.role is role for group in named) or (len(parts) == 1 and not loose):
        strays = [whole_group(tensor, child_path(path, key), GroupRole.OTHER) for key, tensor in loose.items()]
        return [*named, *parts.values(), *strays]
    # What is left are the parts of one model, such as an encoder and a decoder.
    members = [(key, child) for key, child in children(node) if key in parts or key in loose]
    return [*named, Group(path, role, tuple(_entries(members)))] if members else named


def _is_state_dict(node: Any) -> bool:
    """True if tensors lie here under the names of parameters, or nothing lies deeper."""
    if any(isinstance(child, TensorRecord) and ("." in str(key) or key == "weight") for key, child in children(node)):
        return True
    return not any(holds_tensors(child) for _, child in children(node) if not isinstance(child, TensorRecord))


def _entries(members: Iterable[tuple[Key, Any]], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, member in members:
        name = child_name(prefix, key) if prefix else str(key)
        if isinstance(member, TensorRecord) or not holds_tensors(member):
            yield name, member
        else:
            yield from _entries(children(member), name)
