"""Keeps torch's attention off cuDNN while our models run.

On an H100 and later, torch tries cuDNN first, which builds a plan for every shape that it has not met. Nearly every
text has a new length. The flash and memory-efficient kernels, which come next, need no plan.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock

from torch.backends import cuda


class _CudnnSwitch:
    """torch has one switch for all threads, so the first caller turns it off and the last turns it on again."""

    def __init__(self) -> None:
        self._lock, self._callers, self._turned_off = Lock(), 0, False

    def hold(self) -> None:
        with self._lock:
            self._callers += 1
            # With no other kernel that takes a mask in little memory, the program has chosen cuDNN itself.
            if cuda.cudnn_sdp_enabled() and cuda.mem_efficient_sdp_enabled():
                cuda.enable_cudnn_sdp(False)
                self._turned_off = True

    def release(self) -> None:
        with self._lock:
            self._callers -= 1
            if self._turned_off and not self._callers:
                cuda.enable_cudnn_sdp(True)
                self._turned_off = False


_switch = _CudnnSwitch()


@contextmanager
def without_cudnn_attention() -> Iterator[None]:
    """Also a decorator. With activation checkpoints, it must span the backward pass too, which repeats the forward."""
    _switch.hold()
    try:
        yield
    finally:
        _switch.release()
