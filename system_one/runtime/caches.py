"""Keeping what was measured on a backbone for as long as the backbone stays the same."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

import torch

from system_one.runtime.exported import graphs_of
from system_one.runtime.transfers import fetch_later

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")

REMEMBERED_QUESTIONS = 1024
SAMPLED_VALUES = 16  # of each tensor
_ADAPTER_SWITCHES = ("_active_adapter", "_disable_adapters", "merged_adapters", "scaling")


class Memo(Generic[Key, Value]):
    """A function's most recently used results. Unlike `lru_cache`, it can say which calls would cost nothing."""

    def __init__(
        self,
        function: Callable[[Key], Value],
        identity: Callable[[Key], Hashable] = lambda key: key,
        size: int = REMEMBERED_QUESTIONS,
    ) -> None:
        """Two arguments share a result if their `identity` is equal. That may be `id`, since the argument is kept."""
        self._function, self._identity, self._size, self._lock = function, identity, size, threading.Lock()
        self._results: dict[Hashable, tuple[Key, Value]] = {}
        self._latest: tuple[Key, Value] | None = None

    def __contains__(self, argument: Key) -> bool:
        return self._identity(argument) in self._results

    def __call__(self, argument: Key) -> Value:
        latest = self._latest
        if latest and latest[0] is argument:  # as for row after row with the same question
            return latest[1]
        key = self._identity(argument)
        known = self._results.get(key)
        result = self._function(argument) if known is None else known[1]
        with self._lock:
            self._results.pop(key, None)
            self._results[key] = self._latest = argument, result
            if len(self._results) > self._size:
                del self._results[next(iter(self._results))]
        return result

    def clear(self) -> None:
        with self._lock:
            self._results.clear()
            self._latest = None


@dataclass(frozen=True)
class Stamp:
    """It changes with a model's weights, adapters or precision, and costs far less than a forward pass.

    torch counts the writes to a tensor, except those through `.data` or in inference mode. The samples show those.
    """

    outline: list[Any]
    samples: list[torch.Tensor]
    """Some bytes of each weight, in a tensor for each device and dtype."""

    def check(self, model: torch.nn.Module, changed: Callable[[], None]) -> None:
        """Calls `changed` if the model has. An accelerator's samples come back with its next results."""

        def compare(before: torch.Tensor, now: torch.Tensor) -> None:
            if not torch.equal(before, now):
                changed()

        outline, samples = _inspect(model)
        if outline != self.outline:
            changed()
            return
        for before, now in zip(self.samples, samples, strict=True):
            fetch_later(now, partial(compare, before))


def weights_stamp(model: torch.nn.Module) -> Stamp:
    outline, samples = _inspect(model)
    return Stamp(outline, [each.cpu().float() for each in samples])


def _inspect(model: torch.nn.Module) -> tuple[list[Any], list[torch.Tensor]]:
    """What the host knows of the weights, and samples of them that are still on their devices."""
    outline: list[Any] = []
    samples: dict[tuple[torch.device, torch.dtype], list[torch.Tensor]] = {}
    is_sampled = not graphs_of(model)  # nothing trains an export, and its graph may take less time than the samples
    for module in model.modules():
        fields = vars(module)
        outline += [repr(fields[name]) for name in _ADAPTER_SWITCHES if name in fields]
        for tensor in (*module._parameters.values(), *module._buffers.values()):
            if tensor is None or tensor.is_meta:  # an offloaded weight is a new object after each pass
                continue
            outline.append((tensor.data_ptr(), tensor.is_inference() or tensor._version))
            if is_sampled and not hasattr(tensor.data, "__tensor_flatten__"):  # a quantised subclass may not be sliced
                values = tensor.data
                step = values.numel() // SAMPLED_VALUES + 1
                samples.setdefault((values.device, values.dtype), []).append(values.reshape(-1)[::step])
    for device, dtype in samples:
        autocast = torch.is_autocast_enabled(device.type) and torch.get_autocast_dtype(device.type)
        outline.append((device, dtype, autocast))
    return outline, [torch.cat(parts).view(torch.uint8) for parts in samples.values()]
