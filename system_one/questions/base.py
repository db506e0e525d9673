"""What every question type has in common."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import torch

from system_one.calibration import Calibration
from system_one.prompting.states import State, as_text
from system_one.prompting.tokenizer import PromptTooLong
from system_one.questions.outcome import Claim, Outcome
from system_one.settings import Settings
from system_one.values.ranges import Span

AnswerDict = dict[str, Any]

SCORE_READOUTS = ("median", "mean", "argmax")
FOUND, NOTHING = "(found)", "(none)"
UNDECIDED = 0.499
"""A probability that gives neither an answer nor any confidence that there is none."""


class QuestionError(ValueError):
    """Something is wrong with one question of a request."""

    def __init__(self, question: str, problem: str) -> None:
        super().__init__(question, problem)
        self.question, self.problem = question, problem

    def __str__(self) -> str:
        return f"Question {self.question!r}: {self.problem}"


class ContextExceeded(QuestionError):
    """Its prompt is longer than the backbone can read."""


class question_errors:
    """Within it, a ValueError is the named question's. Each row enters several, and a generator would be slow."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __enter__(self) -> None:
        pass

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        if isinstance(error, ValueError):
            kind = ContextExceeded if isinstance(error, PromptTooLong) else QuestionError
            raise kind(self.name, f"{str(error).rstrip('.')}.") from None


@dataclass(frozen=True)
class Reading:
    """What a readout found for one question: a normalised log-distribution for each of its slots."""

    is_guess: ClassVar[bool] = False
    """Whether the backbone cannot judge such a question, so that the answer abstains."""

    log_probs: tuple[torch.Tensor, ...]
    temperature: float | None = field(default=None, kw_only=True)
    """That of the question's own prior, if one was applied."""
    window: Any = field(default=None, kw_only=True)
    """The part of a long state that it comes from, as an answer reports it."""

    @property
    def evidence(self) -> float:
        """How strongly it speaks for any one answer, to compare it with those of other windows."""
        return float(self.log_probs[0].double().log_softmax(0).max())

    def placed(self, window: Span) -> Self:
        """As a reading of the whole state, of which it read that `window`."""
        return replace(self, window=list(window))

    def warnings(self, name: str) -> list[str]:
        """What a reply should say about the question of that name."""
        return []


@dataclass(frozen=True)
class Answering:
    """What turns a reading into an answer, besides the question."""

    state: State
    calibration: Calibration
    settings: Settings
    score_readout: str = "median"
    abstain_below: float | None = None
    dtype: str | None = None
    """What the model computed in, if the calibration has promises."""


@dataclass(frozen=True)
class Question(ABC):
    """A type of question. Subclass it as a frozen dataclass, and name it to `register_question`.

    A new type needs `readout`, `answer` and `label`, and `label_index` to be calibrated or trained. All else has a
    default that suits one answer among several. `examples/weekday.py` is a whole type.

    Attributes:
        type: The name that questions give as their `type`.
        instructions: What is asked.
    """

    type: ClassVar[str]
    kind: ClassVar[str]
    """What backends know it by. It is the `type`, unless that has several forms, as a choice has."""
    fields: ClassVar[tuple[str, ...]] = ()
    """What it accepts besides `type` and `instructions`."""

    has_prior: ClassVar[bool] = True
    """Whether a calibration fits it a map of its own, rather than a table that its whole type shares."""
    picks_one: ClassVar[bool] = False
    """Whether its answer is exactly one of its options."""
    ranks_options: ClassVar[bool] = False
    """Whether those are the caller's own, so that a set of the likeliest makes sense."""
    may_be_none: ClassVar[bool] = False
    """Whether its last option stands for none of the caller's."""
    each_option_apart: ClassVar[bool] = False
    """Whether its reading has a slot of no and yes for each option."""
    quotes_state: ClassVar[bool] = False
    has_rivals: ClassVar[bool] = False
    """Whether it yields a value to another question of the request which that fits better."""
    has_parsed_value: ClassVar[bool] = False
    """Whether its value is read from the quotation, so that a table shows both."""
    has_mean: ClassVar[bool] = False
    """Whether its answer can lie between its options, so that a table shows both."""
    has_interval: ClassVar[bool] = False
    """Whether its answer has an interval, whose coverage a calibration corrects."""
    needs_picture: ClassVar[bool] = False
    blank_means_absent: ClassVar[bool] = False
    """Whether a blank label says that there is nothing to find. Otherwise such a row is unlabelled."""

    instructions: str
    spoken: Any = field(default=None, kw_only=True, compare=False)
    """The audio item that is heard in place of the instructions."""

    def __init_subclass__(cls) -> None:
        if isinstance(vars(cls).get("type"), str) and "kind" not in vars(cls):
            cls.kind = cls.type

    @classmethod
    def accepted_fields(cls, fields: Mapping[str, Any]) -> tuple[str, ...]:
        return cls.fields

    @classmethod
    def parse(cls, instructions: str, fields: Mapping[str, Any]) -> "Question":
        """Makes one from what the user wrote, or raises a ValueError that says what is wrong with it."""
        return cls(required(instructions))

    @property
    def reads_values(self) -> bool:
        """Whether a locale can change its answer."""
        return self.has_parsed_value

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
    def answer(self, reading: Any, answering: Answering) -> AnswerDict:
        """`type`, the value under the type's name, and its probability as `confidence` or `found`."""

    def sureness(self, answer: AnswerDict) -> float:
        """From 0 to 1. Thresholds for abstaining are set on this."""
        return max(answer["found"], 1 - answer["found"]) if "found" in answer else answer["confidence"]

    def abstains(self, answer: AnswerDict, below: float) -> bool:
        """Whether the answer is less sure than `below`."""
        return self.sureness(answer) < below

    @abstractmethod
    def label(self, given: Any, state: State) -> Any:
        """A labelled row's label, checked and in the form that scoring and training use."""

    def label_in_cell(self, cell: Any, locale: str | None) -> Any:
        """A label as a file holds it, in the form that `label` takes. What cannot be read is left for it to refuse."""
        return cell

    def label_index(self, label: Any) -> int:
        """Which of the reading's scores `label` names."""
        if type(label) is not int:
            raise ValueError(
                f"a {self.type} question can be neither calibrated nor trained, since its class has no label_index to "
                "say which score a label names. Add that, or leave out its labels"
            )
        return label

    def loss(self, reading: Any, label: Any) -> torch.Tensor:
        """The mean negative log-probability of the label, which is one label or an index for each slot."""
        indices = label if isinstance(label, list) else [self.label_index(label)]
        return -torch.stack([slot[index] for slot, index in zip(reading.log_probs, indices, strict=True)]).mean()

    def shuffled(self) -> Self:
        """The same question in a random order, so that training can memorise neither a code nor a place."""
        return self

    def judge(self, answer: AnswerDict, given: Any, state: State) -> list[Outcome]:
        """How `answer` fares against the label that was `given`."""
        right = answer[self.type] == self.label(given, state)
        return [Outcome(right, self.sureness(answer), right)]

    def is_right(self, answer: AnswerDict, given: Any, state: State) -> bool:
        """Whether the answer, as it is reported, is wholly right. A promised error rate counts the others."""
        return all(outcome.correct for outcome in self.judge(answer, given, state))

    def claims(self, reading: Any, label: Any, answering: Answering) -> list[Claim]:
        """What a labelled row tells a calibration's tables."""
        return []

    def without_evidence(self, reading: Any, shares: Sequence[float] | None) -> Reading:
        """The reading of a state that says nothing. `shares` are those of its labels, if they were counted."""
        return reading

    def with_parts_corrected(self, reading: Any, correct: Callable[["Question", Reading], Reading]) -> Reading:
        """For a question that holds others: its reading, with `correct` applied to each of theirs."""
        return reading

    def withheld(self, answer: AnswerDict) -> AnswerDict:
        """The answer to a reading `without_evidence`, less its value and any claim that there is none."""
        blank = {self.type: None, "confidence": 0.0, "found": UNDECIDED, "more": UNDECIDED}
        return {key: blank.get(key, value) for key, value in answer.items()}

    def combine(self, readings: Mapping[Span, Any]) -> Reading:
        """One reading from those of a long state's windows: by default the surest, and of equals the earlier."""
        window = max(readings, key=lambda window: readings[window].evidence)
        return readings[window].placed(window)

    def source(self, reading: Reading) -> AnswerDict:
        """The fields that say which window decided."""
        return {"window": reading.window} if reading.window else {}

    def given_options(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        """Each option as the caller wrote it, such as the number 1, by its key in `option_probabilities`."""
        return {}

    def option_probabilities(self, answer: AnswerDict) -> Mapping[str, float]:
        return answer.get("probabilities", {})

    def option_in_answer(self, key: str) -> str | None:
        """How an answer names the option that has this key in `option_probabilities`."""
        return key

    def option_names(self, options: Mapping[str, Any]) -> dict[str, str]:
        """The `given_options` as distinct words, for the heads of columns."""
        return {key: key for key in options}

    def value(self, answer: AnswerDict, options: Mapping[str, Any]) -> Any:
        """The answer as a plain value, written as its label would be. `options` are the `given_options`."""
        return answer[self.type]

    def categories(self, answer: AnswerDict) -> list[str]:
        """What it counts as among many answers: keys of `option_probabilities`, and never the state's own words."""
        probabilities = self.option_probabilities(answer)
        if probabilities:
            return [max(probabilities, key=probabilities.__getitem__)]
        return [NOTHING if self.value(answer, {}) in (None, []) else FOUND]

    def cell_type(self, options: Mapping[str, Any]) -> Any:
        """The type of a table's column of its values. A value of any other type is written as text."""
        return str

    def quotation(self, answer: AnswerDict) -> Any:
        """The state's own words that the value was read from."""
        return answer.get("text")

    def cell_probability(self, answer: AnswerDict) -> float | None:
        return self.sureness(answer)

    def reporting(self, fields: Mapping[str, Any]) -> Self:
        """For one that was reworded before it was parsed: its answers repeat what `fields` said at first."""
        return self

    def in_protocol(self, answer: AnswerDict, reading: Any, settings: Settings) -> AnswerDict | None:
        """The answer as the System One API words it, or None if the API has no such type."""
        return None


def required(instructions: str) -> str:
    if not instructions.strip():
        raise ValueError("'instructions' is missing or empty")
    return instructions


def is_multiple(fields: Mapping[str, Any]) -> bool:
    return flag(fields, "multiple")


def flag(fields: Mapping[str, Any], name: str) -> bool:
    value = fields.get(name, False)
    if not isinstance(value, bool):
        raise ValueError(f"{name!r} must be true or false, not {value!r}")
    return value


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
