"""What the speed benchmarks share."""

import ctypes
import re
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import torch

from hf_sedd.network.linear import Linear

CPU_SIDE, GPU_SIDE = 1536, 8192  # of the matrices that measure a device


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter() - start


def in_turns(*works: Callable[[], object], rounds: int) -> list[float]:
    """Each one's median time. Taking turns spreads a busy machine's noise over all of them."""
    turns = [[seconds(work) for work in works] for _ in range(rounds)]
    return [statistics.median(times) for times in zip(*turns, strict=True)]


@torch.no_grad()
def matmul_rate(device: str, dtype: torch.dtype) -> float:
    """Floating-point operations a second, in the best of a few large products."""
    side = CPU_SIDE if device == "cpu" else GPU_SIDE
    a, b = torch.randn(2, side, side, device=device, dtype=dtype)
    layer = Linear(side, side, bias=False, device=device, dtype=dtype)  # on a CPU it may take a faster library
    return 2 * side**3 / min(seconds(work) for work in (lambda: a @ b.T, lambda: layer(a)) * 8)


def resident_mib(field: str = "VmRSS", process: int | str = "self") -> float:
    """On Linux."""
    return int(re.findall(rf"{field}:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[0]) / 1024


def cost(work: Callable[[], object], device: str) -> tuple[float, float]:
    """Seconds, and the most MiB that were in use above what was before."""
    if device != "cpu":
        torch.cuda.reset_peak_memory_stats()
        held = torch.cuda.memory_allocated()
        return seconds(work), (torch.cuda.max_memory_allocated() - held) / 2**20
    ctypes.CDLL(None).malloc_trim(0)  # or freed memory would be used again unseen
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = resident_mib()
    return seconds(work), resident_mib("VmHWM") - before
