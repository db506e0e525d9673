"""Long work. It runs in a thread of its own, so it outlives the request and the page that began it."""

import logging
import math
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from threading import Condition, Event, Thread
from typing import Any

import system_one
from playground.problems import Problem, beside
from playground.shelf import Kept

TURN_SECONDS = 0.5  # after it, a job gives way at its next pause


class Turns:
    """A lock that is taken in the order in which it was asked for, so that a long job cannot keep it."""

    def __init__(self) -> None:
        self._line, self._moved = deque[object](), Condition()

    def take(self, holder: object) -> None:
        """Returns once it is `holder`'s turn, or it has left the line."""
        with self._moved:
            self._line.append(holder)
            self._moved.wait_for(lambda: holder not in self._line or self._line[0] is holder)

    def leave(self, holder: object) -> None:
        with self._moved:
            if holder in self._line:
                self._line.remove(holder)
            self._moved.notify_all()

    def stop_waiting(self, holder: object) -> None:
        with self._moved:
            if self._line and self._line[0] is not holder:
                self.leave(holder)


class Stopped(BaseException):
    """No `Exception`, which the packages would take for one row's fault."""


class Job(Kept):
    """Its work sets what the page shows: `doing`, `done` of `total`, the `result` and a file to `download`."""

    def __init__(self, inputs: Any, folder: Path, turns: Turns) -> None:
        self.inputs, self.folder = inputs, folder
        self.doing, self.done, self.total = "", 0, 0
        self.result: Any = None
        self.download: Path | None = None
        self.problem: Problem | None = None
        self.is_busy, self.has_begun = True, False
        self._turns, self._turn_began, self._stopping = turns, -math.inf, Event()

    def start(self, work: Callable[["Job"], None], place: str) -> None:
        """A problem of the work's stands at `place`, unless it names another."""
        Thread(target=self._run, args=(work, place), daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()
        self._turns.stop_waiting(self)

    def discard(self) -> None:
        self.stop()

    @property
    def is_stopped(self) -> bool:
        return self._stopping.is_set()

    def count(self, done: int, total: int) -> None:
        self.done, self.total = done, total
        self.pause()

    def pause(self) -> None:
        """Where the work can be stopped, and other visitors get the model."""
        if self.is_stopped:
            raise Stopped
        if time.monotonic() - self._turn_began > TURN_SECONDS:
            self._take_turn()

    def _take_turn(self) -> None:
        self._turns.leave(self)
        self._turns.take(self)
        if self.is_stopped:
            raise Stopped
        self._turn_began, self.has_begun = time.monotonic(), True

    def _run(self, work: Callable[["Job"], None], place: str) -> None:
        try:
            self.pause()
            with beside(place), system_one.at_pauses(self.pause):
                work(self)
        except Stopped:
            pass
        except Problem as problem:
            self.problem = problem
        except Exception as error:
            logging.getLogger(__name__).exception("A job failed")
            self.problem = Problem(place, f"The model failed with a {type(error).__name__}. The server's log has more.")
        finally:
            self._turns.leave(self)
            self.is_busy = False
