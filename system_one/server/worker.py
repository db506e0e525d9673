"""The one thread that runs the model.

Requests stand in lanes by how many tokens they take. Each starts in the first lane, whose requests are read together,
and moves on if it proves too long for it. A later lane's requests are read one at a time, and at each pause in that
reading, the earlier lanes take a turn.
"""

import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import CancelledError, Future
from dataclasses import dataclass, field
from itertools import islice

from system_one.backends.job import Job, TokenLimitError
from system_one.data.each import decide_each
from system_one.engine import ReplyDict, SystemOne, require_calibrated_wording
from system_one.questions.base import AnswerDict
from system_one.questions.protocol import Call, wire_answers
from system_one.runtime.pauses import at_pauses
from system_one.server.limits import Limits

# Clients that were answered together come back within moments of each other, and are worth one batch.
LINGER_SECONDS = 0.005
LANE_TOKENS = (2048, 8192)  # the last lane takes all that the limits allow


@dataclass(frozen=True)
class Lane:
    tokens: int
    batch: int
    waiting: dict[Future[ReplyDict], Call] = field(default_factory=dict)


class Worker:
    def __init__(
        self,
        engine: SystemOne,
        limits: Limits,
        on_batch: Callable[[int], object],
        on_answers: Callable[[Job, Mapping[str, AnswerDict]], object] = lambda job, answers: None,
    ) -> None:
        """`on_answers` is told those that were given under the calibration."""
        self.engine, self.limits, self.on_batch, self.on_answers = engine, limits, on_batch, on_answers
        first, *later = [*(tokens for tokens in LANE_TOKENS if tokens < limits.tokens), limits.tokens]
        self.lanes = [Lane(first, limits.batch), *(Lane(tokens, 1) for tokens in later)]
        self.waiting = self.lanes[0].waiting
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

    def submit(self, call: Call) -> Future[ReplyDict]:
        """Cancelling the future drops the call: at once if it is waiting, and at its next pause if it is long."""
        future: Future[ReplyDict] = Future()
        future.add_done_callback(self._forget)
        with self._changed:
            self.waiting[future] = call
            self._changed.notify()
        return future

    def _forget(self, future: Future[ReplyDict]) -> None:
        with self._changed:
            for lane in self.lanes:
                lane.waiting.pop(future, None)

    def _work(self) -> None:
        crowded = False
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._stopping or any(lane.waiting for lane in self.lanes))
                if not any(lane.waiting for lane in self.lanes):
                    return
            seen = 0
            while crowded and seen < len(self.waiting) < self.limits.batch:
                seen = len(self.waiting)
                time.sleep(LINGER_SECONDS)
            crowded = len(self.waiting) > 1
            self._take_turns(len(self.lanes))

    def _take_turns(self, lanes: int) -> None:
        for rank, lane in enumerate(self.lanes[:lanes]):
            with self._changed:
                taken = {future: lane.waiting.pop(future) for future in list(islice(lane.waiting, lane.batch))}
            if batch := {future: call for future, call in taken.items() if not future.cancelled()}:
                self.on_batch(len(batch))
                self._answer(batch, rank)

    def _answer(self, batch: dict[Future[ReplyDict], Call], rank: int) -> None:
        def prepare(call: Call) -> Job:
            # One question a row, so that under `set` attention no sibling can move an answer.
            tokens = self.lanes[rank].tokens
            job = self.engine.answering(call.calibrated).prepare(
                call.state, call.questions, call.media, 1, tokens, call.windows, call.locale
            )
            if call.abstain_below is None:
                require_calibrated_wording(job)  # before it is read
            return job

        def give_way() -> None:
            if all(future.cancelled() for future in batch):
                raise CancelledError
            self._take_turns(rank)

        with at_pauses(give_way):
            results = decide_each(self.engine, list(batch.values()), prepare, self._reply)
        for (future, call), result in zip(batch.items(), results, strict=True):
            if isinstance(result, TokenLimitError) and rank + 1 < len(self.lanes):
                with self._changed:
                    self.lanes[rank + 1].waiting[future] = call
            elif not future.set_running_or_notify_cancel():
                continue
            elif isinstance(result, Exception):
                future.set_exception(result)
            else:
                future.set_result(result)

    def _reply(self, call: Call, job: Job) -> ReplyDict:
        (reply,) = self.engine.answering(call.calibrated).decide([job], "mean", call.abstain_below)
        if call.calibrated:
            self.on_answers(job, reply["answers"])
        answers = wire_answers(job.as_given, reply["answers"], job.readings, self.engine.settings)
        warnings = {"x_warnings": reply.pop("warnings")} if "warnings" in reply else {}
        return reply | {"answers": answers} | warnings
