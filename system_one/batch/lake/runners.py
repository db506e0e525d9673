"""Where parts are written: in this process, in those of `accelerate launch`, or on Dask's workers."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from typing import Any, Protocol, TypeVar
from uuid import uuid4

from accelerate.utils import broadcast_object_list, gather_object

from system_one.batch.lake.parts import BadFile, Job, Part
from system_one.batch.resources import CORES
from system_one.batch.summary import Summary

RETRIES = 2
LOOPBACK = "127.0.0.1"
HUSH = "from hub_audit.common.terminal import hush_torchao\nhush_torchao()"
LOCAL_SETTINGS = {
    "distributed.worker.profile.enabled": False,
    # With it, each large tensor is mapped from the system anew.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
}

Outcomes = dict[Part, Summary | BadFile]
Count = Callable[[Part, int], object]
"""Is told how many of a part's rows are done."""
Shared = TypeVar("Shared")


class Runner(Protocol):
    leads: bool
    """Whether this process is the one that plans and reports."""

    def share(self, value: Shared) -> Shared:
        """The leader's value, in every process."""

    def check(self, job: Job) -> None:
        """Loads the model somewhere, so that its faults show before anything is changed."""

    def write(self, job: Job, parts: Sequence[Part], count: Count) -> Outcomes: ...


@dataclass
class Processes:
    """Each takes every n-th part. `state` is accelerate's `PartialState`, which has one process unless launched."""

    state: Any

    def __post_init__(self) -> None:
        self.leads: bool = self.state.is_main_process

    def share(self, value: Shared) -> Shared:
        return broadcast_object_list([value])[0]

    def check(self, job: Job) -> None:
        job.predictor.check()

    def write(self, job: Job, parts: Sequence[Part], count: Count) -> Outcomes:
        own = parts[self.state.process_index :: self.state.num_processes]
        outcomes: list[tuple[Part, Summary | BadFile]] = []
        for part in own:
            try:
                outcomes.append((part, job.write(part, partial(count, part))))
            except BadFile as error:
                outcomes.append((part, error))
        return dict(gather_object(outcomes))


@dataclass
class Cluster:
    """A task for each part. Which worker takes it, and what happens when one dies, is left to Dask."""

    client: Any
    leads: bool = True

    def share(self, value: Shared) -> Shared:
        return value

    def check(self, job: Job) -> None:
        """The other workers load the model meanwhile."""
        from distributed import wait

        workers = self.client.scheduler_info(n_workers=-1)["workers"] or [None]
        submit = partial(self.client.submit, _check, job, pure=False, allow_other_workers=True)
        futures = [submit(workers=[each]) if each else submit(allow_other_workers=False) for each in workers]
        wait(futures, return_when="FIRST_COMPLETED").done.pop().result()

    def write(self, job: Job, parts: Sequence[Part], count: Count) -> Outcomes:
        from distributed import KilledWorker, as_completed

        topic = f"system-one-{uuid4().hex}"
        self.client.subscribe_topic(topic, lambda event: count(parts[event[1][0]], event[1][1]))
        sent = self.client.submit(_same, job, pure=False)  # so that it travels once, and outlives any worker
        keys = [f"answer-{topic}-{number}" for number in range(len(parts))]
        futures = self.client.map(_write, parts, range(len(parts)), job=sent, topic=topic, key=keys, retries=RETRIES)
        waiting, outcomes = dict(zip(keys, parts, strict=True)), Outcomes()
        try:
            for future in as_completed(futures):
                part = waiting[future.key]
                try:
                    outcomes[part] = future.result()
                except BadFile as error:
                    outcomes[part] = error
                except KilledWorker:
                    outcomes[part] = BadFile(f"{part.source} was not answered: each worker that took it died.")
                future.release()
        finally:
            self.client.cancel(futures)
        return outcomes


@contextmanager
def dask_cluster(workers: int | None, scheduler: str | None) -> Iterator[Cluster]:
    """The user's own at the address `scheduler`, or else one of that many `workers` on this machine."""
    if not (find_spec("distributed") and find_spec("cryptography")):
        raise ImportError("Workers need the cluster extra: pip install 'hf-sedd[cluster]'")
    import dask
    from dask.system import CPU_COUNT
    from distributed import Client, LocalCluster

    with ExitStack() as stack:
        address: Any = scheduler
        if workers:
            stack.enter_context(dask.config.set(LOCAL_SETTINGS))
            local = LocalCluster(
                host=LOOPBACK,
                n_workers=workers,
                threads_per_worker=1,
                resources={CORES: max(CPU_COUNT // workers, 1)},
                memory_limit=0,  # it would count the weights that all of them share, and has nothing to spill
                security=True,  # or any user of this machine could run code on it
                dashboard_address=f"{LOOPBACK}:0",
                scheduler_kwargs={"dashboard": False},
                preload=[HUSH],
                silence_logs=logging.CRITICAL,
            )
            address = stack.enter_context(local)
        yield Cluster(stack.enter_context(Client(address)))


def _same(job: Job) -> Job:
    return job


def _check(job: Job) -> None:
    job.predictor.check()


def _write(part: Part, number: int, job: Job, topic: str) -> Summary:
    from distributed import get_worker

    return job.write(part, lambda rows: get_worker().log_event(topic, (number, rows)))
