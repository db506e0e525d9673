"""Points in a long reading at which its thread can do other work. No forward pass is under way at one."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_meanwhile: ContextVar[Callable[[], None]] = ContextVar("meanwhile", default=lambda: None)


def pause() -> None:
    _meanwhile.get()()


@contextmanager
def at_pauses(meanwhile: Callable[[], None]) -> Iterator[None]:
    token = _meanwhile.set(meanwhile)
    try:
        yield
    finally:
        _meanwhile.reset(token)
