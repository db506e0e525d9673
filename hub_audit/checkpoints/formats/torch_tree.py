"""Turn the records of an inert pickle into a plain tree, in which a whole module looks like its state dict."""

from collections.abc import Iterable
from typing import Any

from hub_audit.artifact.tensors import MAX_NAME_LENGTH, MAX_TENSORS, TensorRecord, check_limit
from hub_audit.checkpoints.formats.torch_tensors import TensorBuilder, is_tensor
from hub_audit.checkpoints.formats.unpickler import Global, Pickle, PickledCall, Reference
from hub_audit.checkpoints.tree import Key, Opaque, child_name

MAX_NESTING = 100
MAX_REPEATS = 200_000  # a few bytes can name one list twice, in a list that is named twice, and so on


def type_name(value: Any) -> str:
    if is_tensor(value):
        return "Tensor"
    return value.name.rpartition(".")[2] if isinstance(value, PickledCall) else type(value).__name__


class TreeBuilder:
    def __init__(self, pickle: Pickle, tensors: TensorBuilder) -> None:
        self.file = tensors.file
        self.tensors = tensors
        self.repeats = -pickle.steps  # each value that is written out in full takes a step at least
        self.tensor_count = 0
        self.ancestors: set[int] = set()
        self.opened_objects: set[int] = set()

    def build(self, value: Any, name: str = "") -> Any:
        self.repeats += 1
        check_limit(self.file, "the number of repeated references", self.repeats, MAX_REPEATS)
        if is_tensor(value):
            self.tensor_count += 1
            check_limit(self.file, "the number of tensors", self.tensor_count, MAX_TENSORS)
            check_limit(self.file, "the length of a tensor's name", len(name), MAX_NAME_LENGTH)
            return self.tensors.record(name or "tensor", value)
        if isinstance(value, Global | Reference):
            return Opaque(value.name if isinstance(value, Global) else "storage")
        if not isinstance(value, dict | list | tuple | PickledCall):
            return value
        if id(value) in self.ancestors:
            return Opaque(type_name(value))

        self.ancestors.add(id(value))
        check_limit(self.file, "the depth of nesting", len(self.ancestors), MAX_NESTING)
        if isinstance(value, PickledCall):
            node = self._object(value, name)
        else:
            node = self._dict(value.items(), name) if isinstance(value, dict) else self._list(value, name)
        self.ancestors.remove(id(value))
        return node

    def _list(self, elements: Iterable[Any], name: str) -> list[Any]:
        return [self.build(element, child_name(name, index)) for index, element in enumerate(elements)]

    def _dict(self, items: Iterable[Any], name: str) -> dict[Key, Any]:
        node = {}
        for index, (stored_key, value) in enumerate(items):
            plain = isinstance(stored_key, str) or (isinstance(stored_key, int) and stored_key.bit_length() < 64)
            key = stored_key if plain else f"<key {index}>"
            node[key] = self.build(value, child_name(name, key))
        return node

    def _object(self, call: PickledCall, name: str) -> Any:
        match call:
            case PickledCall("collections.OrderedDict", (list(pairs),)) if all(_is_pair(pair) for pair in pairs):
                return self._dict(pairs, name)  # as Python 2 wrote it
            case _ if call.items or call.name == "collections.OrderedDict":
                return self._dict(call.items.items(), name)
            case PickledCall("builtins.set", (list(elements),)) | PickledCall(elements=[_, *_] as elements):
                return self._list(elements, name)
            case PickledCall(state={"_parameters": _, "_modules": _}):
                return self._module(call.state, name)
            case PickledCall(state=dict()) if call.name.startswith("__torch__."):
                attributes = self._dict(call.state.items(), name).items()
                return self._state_dict(item for item in attributes if not isinstance(item[1], Opaque))

        # Other objects often point at each other, so each is opened only where it is first met.
        if id(call) in self.opened_objects:
            return Opaque(call.name)
        self.opened_objects.add(id(call))
        if isinstance(call.state, dict):
            return self._dict(call.state.items(), name)
        tensors_before = self.tensor_count
        contents = self.build(call.args if call.state is None else call.state, name)
        return contents if self.tensor_count > tensors_before else Opaque(call.name)

    def _module(self, state: dict[Any, Any], name: str) -> dict[Key, Any]:
        parameters, buffers, modules, unsaved = (
            self.build(state.get(part), name)
            for part in ("_parameters", "_buffers", "_modules", "_non_persistent_buffers_set")
        )
        skipped = {key for key in unsaved if isinstance(key, str)} if isinstance(unsaved, list) else set()
        parts = [part for part in (parameters, buffers, modules) if isinstance(part, dict)]
        return self._state_dict(item for part in parts for item in part.items() if item[0] not in skipped)

    def _state_dict(self, members: Iterable[tuple[Key, Any]]) -> dict[Key, Any]:
        """A module's own tensors and those of its submodules, under dotted names. Unreadable ones stay in sight."""
        flat: dict[Key, Any] = {}
        for key, member in members:
            if isinstance(member, TensorRecord | Opaque):
                flat[key] = member
            elif isinstance(member, dict | list):
                inner = self._state_dict(member.items() if isinstance(member, dict) else enumerate(member))
                flat |= {child_name(str(key), inner_key): tensor for inner_key, tensor in inner.items()}
        return flat


def _is_pair(value: Any) -> bool:
    return isinstance(value, list | tuple) and len(value) == 2
