"""What every question type has in common."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar

import torch

from system_one.calibration import Calibration
from system_one.prompting.states import State, as_text
from system_one.prompting.tokens import PromptTooLong
from system_one.settings import Settings

Answer = dict[str, Any]

SCORE_READOUTS = ("median", "mean", "argmax")


class QuestionError(ValueError):
    """Something is wrong with one question of a request."""

    def __init__(self, question: str, problem: str) -> None:
        super().__init__(question, problem)
        self.question, self.problem = question, problem

    def __str__(self) -> str:
        return f"Question {self.question!r}: {self.problem}"


class ContextExceeded(QuestionError):
    """Its prompt is longer than the backbone can read."""


@contextmanager
def question_errors(name: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        kind = ContextExceeded if isinstance(error, PromptTooLong) else QuestionError
        raise kind(name, f"{str(error).rstrip('.')}.") from None


@dataclass(frozen=True)
class Reading:
    """What a readout found for one question: a normalised log-distribution for each of its slots."""

    log_probs: tuple[torch.Tensor, ...]
    temperature: float | None = field(default=None, kw_only=True)
    """That of the question's own prior, if one was applied."""
    window: Any = field(default=None, kw_only=True)
    """The part of a long state that it comes from, as an answer reports it."""

    @property
    def source(self) -> Answer:
        return {"window": self.window} if self.window else {}


@dataclass(frozen=True)
class Answering:
    """What turns a reading into an answer, besides the question."""

    state: State
    calibration: Calibration
    settings: Settings
    score_readout: str = "median"
    abstain_below: float | None = None


@dataclass(frozen=True)
class Question(ABC):
    """A type of question. Subclass it as a frozen dataclass, and name it to `register_question`.

    Attributes:
        type: The name that questions give as their `type`.
        instructions: What is asked.
    """

    type: ClassVar[str]
    fields: ClassVar[tuple[str, ...]] = ()
    """What it accepts besides `type` and `instructions`."""

    instructions: str
    spoken: Any = field(default=None, kw_only=True, compare=False)
    """The audio item that is heard in place of the instructions."""

    @classmethod
    def parse(cls, instructions: str, fields: Mapping[str, Any]) -> "Question":
        """Makes one from what the user wrote, or raises a ValueError that says what is wrong with it."""
        return cls(required(instructions))

    @cached_property
    def fingerprint(self) -> str:
        """Stored calibrations find their question by this, so it must never change."""
        return hashlib.sha256(json.dumps(self._identity()).encode()).hexdigest()

    def _identity(self) -> list[Any]:
        return [self.type, *asdict(replace(self, spoken=None)).values()]

    def readout(self, builder: Any) -> Generator[None, None, Reading] | None:
        """How it is put to the backbone, such as by `rank_replies`. None leaves that to the built-in readouts."""
        return None

    @abstractmethod
    def answer(self, reading: Any, answering: Answering) -> Answer:
        """`type`, the value under the type's name, and its probability as `confidence` or `found`."""

    def sureness(self, answer: Answer) -> float:
        """From 0 to 1. Thresholds for abstaining are set on this."""
        return max(answer["found"], 1 - answer["found"]) if "found" in answer else answer["confidence"]

    def abstains(self, answer: Answer, below: float) -> bool:
        """Whether the answer is less sure than `below`."""
        return self.sureness(answer) < below

    @abstractmethod
    def label(self, given: Any, state: State) -> Any:
        """A labelled row's label, checked and in the form that scoring and training use."""

    def loss(self, reading: Any, label: Any) -> torch.Tensor:
        """The mean negative log-probability of the label, which is one index or one for each slot."""
        indices = label if isinstance(label, list) else [label]
        return -torch.stack([slot[index] for slot, index in zip(reading.log_probs, indices, strict=True)]).mean()


def required(instructions: str) -> str:
    if not instructions.strip():
        raise ValueError("'instructions' is missing or empty")
    return instructions


def is_multiple(fields: Mapping[str, Any]) -> bool:
    if not isinstance(multiple := fields.get("multiple", False), bool):
        raise ValueError(f"'multiple' must be true or false, not {multiple!r}")
    return multiple


def optional_text(value: Any, what: str) -> str | None:
    try:
        return None if value is None else as_text(value).strip() or None
    except ValueError as error:
        raise ValueError(f"{what} {error}") from None


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e300


def quantile(probabilities: torch.Tensor, level: float) -> int:
    """The first index at which the cumulative probability reaches `level`."""
    return min(int((probabilities.cumsum(0) < level).sum()), len(probabilities) - 1)
