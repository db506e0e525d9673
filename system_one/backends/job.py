"""A request on its way through a backend."""

import hashlib
from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from system_one.prompting.states import State
from system_one.questions.base import ContextExceeded, Question, QuestionError, Reading, question_errors
from system_one.runtime.pauses import pause

Readout = Generator[None, None, Reading]
"""It adds to a job's inputs, yields until the backend has run them, and returns a reading. It may yield again."""


class Input(Protocol):
    """What a backbone is given to read: one sequence of tokens, or a tree of them."""

    text: str
    tokens: list[int]
    tokens_read: int

    @property
    def longest(self) -> int:
        """The length of the longest sequence in it."""


class TokenLimitError(QuestionError):
    """A request would have the backbone read more tokens than it was allowed."""


@dataclass
class Job:
    """Until it is `done`: have the backend run its `inputs`, then `advance`."""

    state: State
    questions: dict[str, Question]
    token_limit: int | None = None
    has_media: bool = False
    is_empty: bool = False
    """Whether its state says nothing, so that it gets the prior in place of a reading."""
    in_windows: bool = False
    inputs: list[Any] = field(default_factory=list)
    """Each is an `Input` of its backend's own kind."""
    waiting: dict[str, Readout] = field(default_factory=dict)
    readings: dict[str, Reading] = field(default_factory=dict)
    first_use_tokens: int = 0
    """Under a limit, what its questions' priors and examples take of it."""
    as_given: dict[str, Question] = field(default_factory=dict)
    """The questions in their caller's spelling, where they are read in a calibration's."""
    refusals: dict[str, QuestionError] = field(default_factory=dict)
    """For the questions that look like calibrated ones and are not."""
    settle: Callable[[Mapping[str, Reading]], Mapping[str, Reading]] | None = None
    """Given all its readings, those of them that change in the light of the others."""

    @property
    def done(self) -> bool:
        return not self.waiting

    @property
    def is_blank(self) -> bool:
        """Whether its questions are about nothing but themselves."""
        return not (self.state.text.strip() or self.has_media)

    @property
    def tokens_read(self) -> int:
        return sum(each.tokens_read for each in self.inputs)

    @property
    def tokens_laid_out(self) -> int:
        return sum(len(each.tokens) for each in self.inputs)

    @property
    def longest_prompt(self) -> int:
        return max(each.longest for each in self.inputs)

    def rivals_of(self, question: Question) -> str | None:
        """A digest of the questions that can move this one's answer, if any can."""
        if not (self.settle and question.has_rivals):
            return None
        fingerprints = sorted({each.fingerprint for each in self.questions.values() if each.has_rivals})
        return hashlib.sha256(" ".join(fingerprints).encode()).hexdigest()

    def start(self, name: str, readout: Readout) -> None:
        """Lets a question's readout lay out its first inputs."""
        self.waiting[name] = readout
        self._step(name)
        if self.token_limit:
            self.require_within_limit(self.tokens_laid_out, name)

    def advance(self) -> None:
        was_waiting = list(self.waiting)
        for name in was_waiting:
            self._step(name)
        if self.settle and was_waiting and not self.waiting:
            self.readings |= self.settle(self.readings)

    def require_within_limit(self, tokens: int, name: str, note: str = "") -> None:
        if self.token_limit and tokens > self.token_limit:
            problem = f"with it the request has {tokens:,} tokens, and the limit is {self.token_limit:,}.{note}"
            raise TokenLimitError(name, problem)

    def _step(self, name: str) -> None:
        try:
            with question_errors(name):
                next(self.waiting[name])
        except StopIteration as finished:
            self.readings[name] = finished.value
            del self.waiting[name]
        pause()


def suggesting_windows(error: ContextExceeded, has_media: bool) -> ContextExceeded:
    how = "To read a long state in windows, pass windows=True, --windows to a command or x_windows to the server."
    return ContextExceeded(error.question, f"{error.problem} {'Windows cannot hold media.' if has_media else how}")
