"""Read a pickle without importing or calling anything that it names.

A name becomes a `Global` and a call becomes a `PickledCall`: records of what the pickle asked for. This extends the
standard library's Python unpickler because the C one cannot be bounded: one altered byte makes it allocate gigabytes.
"""

import pickle
from _compat_pickle import IMPORT_MAPPING, NAME_MAPPING
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from hub_audit.artifact.tensors import MAX_NAME_LENGTH, CheckpointError, check_limit, cut_off, damaged

MAX_PICKLE_BYTES = 256 * 2**20
MAX_PICKLE_STEPS = 10_000_000  # a tensor takes about thirty


@dataclass(frozen=True)
class Global:
    name: str


@dataclass(eq=False, repr=False, slots=True)
class PickledCall:
    """`name(*args)`, and what the pickle then put into the result."""

    name: str
    args: Any
    state: Any = None
    items: dict[Any, Any] = field(default_factory=dict)
    elements: list[Any] = field(default_factory=list)
    through_new: bool = False  # `name.__new__` gets the arguments, which is how a named tuple is pickled

    def append(self, element: Any) -> None:
        self.elements.append(element)


@dataclass(frozen=True, eq=False, repr=False)
class Reference:
    """Something kept outside the pickle. In a torch file it is a storage."""

    fields: Any


@dataclass(frozen=True, eq=False, repr=False)
class Pickle:
    root: Any
    globals: tuple[str, ...]
    references: tuple[Reference, ...]
    steps: int


def read_pickle(file: Path, stream: IO[bytes], available: int) -> Pickle:
    """Reads one pickle from the next `available` bytes, and leaves the stream just after it."""
    unpickler = _InertUnpickler(file, _BoundedStream(file, stream, available))
    try:
        root = unpickler.load()
    except CheckpointError:
        raise
    except (pickle.UnpicklingError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise damaged(file, f"its pickle breaks at step {unpickler.dispatch.steps:,}") from error
    return Pickle(root, tuple(sorted(unpickler.globals)), tuple(unpickler.references), unpickler.dispatch.steps)


class _BoundedStream:
    """Checks each length that the pickle claims before anything is allocated for it."""

    def __init__(self, file: Path, stream: IO[bytes], available: int) -> None:
        self.file, self.stream, self.available = file, stream, available
        self.position = 0

    def read(self, count: int) -> bytes:
        self.position += count
        if self.position > self.available:
            raise cut_off(self.file, "it ends inside its pickle")
        check_limit(self.file, "the pickle's size in bytes", self.position, MAX_PICKLE_BYTES)
        data = self.stream.read(count)
        if len(data) < count:
            raise cut_off(self.file, "it ends inside its pickle")
        return data

    def readline(self) -> bytes:
        line = self.stream.readline(MAX_NAME_LENGTH)
        self.position += len(line)
        return line


class _CountedSteps:
    """The unpickler's table of opcodes, which it consults once a step."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self.steps = 0

    def __getitem__(self, opcode: int) -> Callable[[Any], None]:
        self.steps += 1
        check_limit(self.file, "the number of steps in the pickle", self.steps, MAX_PICKLE_STEPS)
        return _OPCODES[opcode]


class _InertUnpickler(pickle._Unpickler):
    dispatch: Any  # type: ignore[misc]
    stack: list[Any]
    pop_mark: Callable[[], list[Any]]

    def __init__(self, file: Path, stream: Any) -> None:
        super().__init__(stream, encoding="utf-8", errors="replace")
        self.dispatch = _CountedSteps(file)
        self.globals: set[str] = set()
        self.references: list[Reference] = []

    def find_class(self, module: str, name: str) -> Global:
        # Protocol 2 writes Python 2's names, such as `__builtin__.set`.
        module, name = NAME_MAPPING.get((module, name), (IMPORT_MAPPING.get(module, module), name))
        named = Global(f"{module[:MAX_NAME_LENGTH]}.{name[:MAX_NAME_LENGTH]}")
        self.globals.add(named.name)
        return named

    def persistent_load(self, fields: Any) -> Any:
        match fields:
            case ("module", Global() as module_class, *_):  # the legacy format keeps a class's source beside it
                return module_class
        self.references.append(Reference(fields))
        return self.references[-1]

    def _instantiate(self, callee: Any, args: Any) -> None:
        self.stack.append(PickledCall(callee.name if isinstance(callee, Global) else "object", args))

    def record_call(self) -> None:
        args = self.stack.pop()
        self._instantiate(self.stack.pop(), args)

    def record_new(self) -> None:
        self.record_call()
        self.stack[-1].through_new = True

    def record_call_with_keywords(self) -> None:
        self.stack.pop()
        self.record_call()

    def record_state(self) -> None:
        state = self.stack.pop()
        self.stack[-1].state = state  # only a Call accepts this

    def set_item(self) -> None:
        value = self.stack.pop()
        self._store([self.stack.pop(), value])

    def set_items(self) -> None:
        self._store(self.pop_mark())

    def _store(self, keys_and_values: Sequence[Any]) -> None:
        target = self.stack[-1].items if isinstance(self.stack[-1], PickledCall) else self.stack[-1]
        for key, value in zip(keys_and_values[::2], keys_and_values[1::2], strict=True):
            # Hashing a nested tuple can overflow the stack, so other keys are kept apart by identity.
            plain = isinstance(key, str) or (isinstance(key, int) and key.bit_length() < 64)
            target[key if plain else PickledCall("key", (key,))] = value


_STOCK: dict[int, Callable[[Any], None]] = dict(pickle._Unpickler.dispatch)
# torch.save writes none of these. The EXT family would hand over real objects from `copyreg`.
_REFUSED = pickle.EXT1 + pickle.EXT2 + pickle.EXT4 + pickle.PUT + pickle.GET + pickle.DICT + pickle.READONLY_BUFFER
_OPCODES = {opcode: step for opcode, step in _STOCK.items() if opcode not in _REFUSED} | {
    ord(pickle.REDUCE): _InertUnpickler.record_call,
    ord(pickle.NEWOBJ): _InertUnpickler.record_new,
    ord(pickle.NEWOBJ_EX): _InertUnpickler.record_call_with_keywords,
    ord(pickle.BUILD): _InertUnpickler.record_state,
    ord(pickle.SETITEM): _InertUnpickler.set_item,
    ord(pickle.SETITEMS): _InertUnpickler.set_items,
    # Sets are read as lists, which hash nothing, and a bytearray as bytes, whose length is checked first.
    ord(pickle.EMPTY_SET): _STOCK[ord(pickle.EMPTY_LIST)],
    ord(pickle.ADDITEMS): _STOCK[ord(pickle.APPENDS)],
    ord(pickle.FROZENSET): _STOCK[ord(pickle.LIST)],
    ord(pickle.BYTEARRAY8): _STOCK[ord(pickle.BINBYTES8)],
}
