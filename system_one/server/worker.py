"""The one thread that runs the model. It reads whatever is waiting as one batch."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from itertools import islice

from system_one.engine import Reply, SystemOne
from system_one.server.limits import Limits
from system_one.server.protocol import Call, wire_answer
from system_one.slot_reader import Job

# Clients that were answered together come back within moments of each other, and are worth one batch.
LINGER_SECONDS = 0.005


class Worker:
    def __init__(self, engine: SystemOne, limits: Limits, on_batch: Callable[[int], object]) -> None:
        self.engine, self.limits, self.on_batch = engine, limits, on_batch
        self.waiting: dict[Future[Reply], Call] = {}
        self._changed = threading.Condition()
        self._stopping = False
        self._thread = threading.Thread(target=self._work, name="system-one model", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Finishes what is waiting first."""
        with self._changed:
            self._stopping = True
            self._changed.notify()
        self._thread.join()

    def submit(self, call: Call) -> Future[Reply]:
        """Cancelling the future drops the call, unless it is being read already."""
        future: Future[Reply] = Future()
        future.add_done_callback(self._forget)
        with self._changed:
            self.waiting[future] = call
            self._changed.notify()
        return future

    def _forget(self, future: Future[Reply]) -> None:
        with self._changed:
            self.waiting.pop(future, None)

    def _work(self) -> None:
        crowded = False
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self.waiting or self._stopping)
                if not self.waiting:
                    return
            seen = 0
            while crowded and seen < len(self.waiting) < self.limits.batch:
                seen = len(self.waiting)
                time.sleep(LINGER_SECONDS)
            with self._changed:
                taken = {future: self.waiting.pop(future) for future in list(islice(self.waiting, self.limits.batch))}
            if batch := {future: call for future, call in taken.items() if future.set_running_or_notify_cancel()}:
                self.on_batch(len(batch))
                self._answer(batch)
            crowded = len(batch) > 1

    def _answer(self, batch: dict[Future[Reply], Call]) -> None:
        def prepare(call: Call) -> Job:
            # One question a row, so that under `set` attention no sibling can move an answer.
            return self.engine.reader.prepare(call.state, call.questions, call.media, 1, self.limits.tokens)

        def finish(call: Call, job: Job) -> Reply:
            (reply,) = self.engine.decide([job], "mean", call.abstain_below)
            edges = self.engine.settings.box_edges
            answers = {
                name: wire_answer(answer, job.readings[name], edges) for name, answer in reply["answers"].items()
            }
            warnings = {"x_warnings": reply.pop("warnings")} if "warnings" in reply else {}
            return reply | {"answers": answers} | warnings

        results = self.engine.decide_each(list(batch.values()), prepare, finish)
        for future, result in zip(batch, results, strict=True):
            if isinstance(result, Exception):
                future.set_exception(result)
            else:
                future.set_result(result)
