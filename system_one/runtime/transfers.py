"""The host waits for an accelerator at every copy, however small. So copies are gathered and made as one."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

Sent = Callable[[], Tensor]

# Results past this many values are fetched at once, so that a large batch does not fill the device with them.
MOST_WAITING = 2**24


class Uploads:
    """Whole numbers for a device. The first to be used takes along all that have been added."""

    def __init__(self, device: torch.device) -> None:
        self.device = device
        self._waiting: list[Tensor] = []
        self._arrived: list[Tensor] = []

    def add(self, numbers: Any) -> Sent:
        index = len(self._arrived) + len(self._waiting)
        self._waiting.append(torch.as_tensor(numbers, dtype=torch.long))
        return lambda: self._take(index)

    def _take(self, index: int) -> Tensor:
        if self._waiting:
            self._arrived += _moved(self._waiting, self.device)
            self._waiting = []
        return self._arrived[index].clone()  # compiled code would depend on a view's offset


class _Downloads(threading.local):
    def __init__(self) -> None:
        self.waiting: list[tuple[Tensor, Callable[[Tensor], object]]] = []
        self.size = 0


_downloads = _Downloads()


def fetch_later(values: Tensor, receive: Callable[[Tensor], object]) -> None:
    """Gives `receive` the values in float32 on the host, by this thread's next `fetch_all`."""
    if values.is_cpu:
        receive(values.float())
        return
    _downloads.waiting.append((values.float(), receive))
    _downloads.size += values.numel()
    if _downloads.size > MOST_WAITING:
        fetch_all()


def fetch_all() -> None:
    if waiting := _downloads.waiting:
        _downloads.waiting, _downloads.size = [], 0
        device = waiting[-1][0].device
        arrived = _moved([values.to(device) for values, _ in waiting], torch.device("cpu"))
        for (_, receive), values in zip(waiting, arrived, strict=True):
            receive(values)


@contextmanager
def fetching() -> Iterator[None]:
    """Leaves nothing waiting, even after an error."""
    try:
        yield
    finally:
        fetch_all()


def _moved(tensors: list[Tensor], device: torch.device) -> list[Tensor]:
    parts = torch.cat([each.flatten() for each in tensors]).to(device).split([each.numel() for each in tensors])
    return [part.view(each.shape) for part, each in zip(parts, tensors, strict=True)]
