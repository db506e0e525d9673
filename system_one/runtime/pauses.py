"""Points in a long reading at which its thread can do other work. No forward pass is under way at one."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_meanwhile: ContextVar[Callable[[], None]] = ContextVar("meanwhile", default=lambda: None)


def pause() -> None:
    _meanwhile.get()()


@contextmanager
def at_pauses(meanwhile: Callable[[], None]) -> Iterator[None]:
    """Within it, this thread calls `meanwhile` between a model's passes, to give way to other work or to stop.

    Args:
        meanwhile: It may use the model too. To stop the reading, raise a `BaseException`, as an interrupt does.
    """
    token = _meanwhile.set(meanwhile)
    try:
        yield
    finally:
        _meanwhile.reset(token)
