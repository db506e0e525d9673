"""What one of several worker processes takes of its machine: a GPU of its own, and its share of the cores."""

import getpass
import sys
import tempfile
from contextlib import suppress
from functools import cache
from itertools import count
from pathlib import Path

import torch
from filelock import FileLock, Timeout

CORES = "cores"  # the Dask resource that gives a worker more cores than it has threads for tasks

_claims: list[FileLock] = []


@cache
def own_device() -> str | None:
    """A GPU that no other worker has, or else one that fewest have. None if there is no choice to make.

    A claim is a lock on a file, so it needs no word between the workers, and a killed one frees its GPU.
    """
    gpus = torch.accelerator.device_count()
    if gpus < 2:
        return None
    kind = torch.accelerator.current_accelerator()
    assert kind
    for sharers in count():
        for index in range(gpus):
            name = f"system-one-{getpass.getuser()}-{_identity(kind.type, index)}-{sharers}.lock"
            claim = FileLock(Path(tempfile.gettempdir(), name), timeout=0, thread_local=False)
            with suppress(Timeout):
                claim.acquire()
                _claims.append(claim)
                return f"{kind.type}:{index}"
    raise AssertionError


def take_share_of_cores() -> None:
    """Dask starts a worker on one core, for a task in each of its threads. Ours run in turn, so each takes them all."""
    if "distributed" not in sys.modules:
        return
    try:
        state = sys.modules["distributed"].get_worker().state
    except ValueError:  # this is not a worker
        return
    cores = int(state.total_resources.get(CORES, state.nthreads))
    if cores != torch.get_num_threads():
        torch.set_num_threads(cores)


def _identity(kind: str, index: int) -> str:
    """Workers may see the same GPUs in different orders."""
    return str(torch.cuda.get_device_properties(index).uuid) if kind == "cuda" else f"{kind}-{index}"
