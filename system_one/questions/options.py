"""What the questions share that pick among given options: yes or no, one of several, any of several, or a level."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import Any, Self, TypeVar

import torch

from system_one.prompting.states import State, as_text
from system_one.questions.base import AnswerDict, Answering, Question, Reading, optional_text
from system_one.questions.examples import Demonstration, labelled_states
from system_one.questions.outcome import Outcome
from system_one.settings import Settings

Key = TypeVar("Key")


@dataclass(frozen=True)
class Option:
    name: str
    description: str | None = None
    words: str | None = None
    """What the backbone reads in place of a name that is only a code."""

    def on_one_line(self, style: str) -> str:
        """So that no description can pass for another option. `style` is the setting `option_style`."""
        if self.description is None:
            text = self.name
        else:
            text = self.description if style == "desc" else f"{self.name}: {self.description}"
        return " ".join(text.split())


@dataclass(frozen=True)
class Spelling:
    """What a question's fingerprint ignores, such as its options' order, for a backend that `reads_given_order`."""

    fields: str
    """Its `instructions` and `criteria` as they were written, in JSON."""
    calibrated_as: str | None = None
    """Its name, if it is calibrated or being calibrated. Neither another name nor a sibling may then move it."""


@dataclass(frozen=True)
class VectorReading(Reading):
    """A sentence encoder's. The scores are `scale` times the cosines of the state's `vector` with the `options`."""

    vector: torch.Tensor
    options: torch.Tensor
    scale: float

    @property
    def evidence(self) -> float:
        return float((self.options @ self.vector).max())


def by_name(criteria: Mapping[Any, Any] | list[Any]) -> dict[str, Any]:
    """A number or a boolean is named as JSON writes it."""
    named = {}
    for name in criteria:
        if not isinstance(name, str | int | float) or not optional_text(name, "an option's name"):
            raise ValueError(f"an option's name must be non-empty text or a number, not {name!r}")
        if as_text(name) in named:
            raise ValueError(f"the option {name!r} is given twice")
        named[as_text(name)] = criteria[name] if isinstance(criteria, Mapping) else None
    return named


def no_and_yes(odds: torch.Tensor) -> torch.Tensor:
    """[options, 2] scores, from each option's log-odds."""
    return torch.stack([torch.zeros_like(odds), odds], 1)


def chosen_odds(evidence: torch.Tensor, margin: float) -> torch.Tensor:
    """[options, 2] scores for no and yes. Related options rise together, so each needs half of the best evidence."""
    return no_and_yes(evidence - evidence.logsumexp(0) / 2 - margin)


@dataclass(frozen=True)
class OptionQuestion(Question):
    picks_one = True

    options: tuple[Option, ...]
    """In the order in which they are read."""
    examples: tuple[Demonstration, ...] = field(default=(), kw_only=True)
    fitted_as: str | None = field(default=None, kw_only=True)
    """The fingerprint of the calibrated question that it stands for, which may have had examples."""
    spelling: Spelling | None = field(default=None, kw_only=True, compare=False)

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.__hash__ = OptionQuestion.__hash__  # type: ignore[method-assign]  # or `dataclass` writes its own

    def __hash__(self) -> int:
        """Each row looks up what is remembered of its questions, and should not go through their options for it."""
        return hash(self.fingerprint)

    @cached_property
    def fingerprint(self) -> str:
        return self.fitted_as or super().fingerprint

    def _identity(self) -> list[Any]:
        options = [[each.name, each.description, *filter(None, [each.words])] for each in self.options]
        return [self.bucket, self.instructions, options, *([each.state, each.options] for each in self.examples)]

    def with_examples(self, given: Any) -> Self:
        examples = []
        for number, (state, label) in enumerate(labelled_states(given), 1):
            try:
                examples.append(Demonstration(state, self._holding(label)))
            except ValueError as error:
                raise ValueError(f"example {number}: {error}") from None
        return replace(self, examples=tuple(sorted(examples)))

    def as_calibrated(self, name: str) -> Self:
        """The question that a calibration knows by `name`, in this spelling."""
        return replace(self, spelling=self.spelling and replace(self.spelling, calibrated_as=name))

    def without_examples(self) -> Self:
        return replace(self, examples=())

    def without_none(self) -> "OptionQuestion":
        """The question among the caller's own options alone."""
        return self

    def example_labels(self) -> torch.Tensor:
        """[examples, options], with 1 where the option holds."""
        held = [[option.name in example.options for option in self.options] for example in self.examples]
        return torch.tensor(held).view(-1, len(self.options)).float()

    def _holding(self, label: Any) -> tuple[str, ...]:
        return (self.options[self.label(label, State(""))].name,)

    def sureness(self, answer: AnswerDict) -> float:
        return answer["confidence"]

    @property
    @abstractmethod
    def bucket(self) -> str:
        """The calibration that it shares with questions like it."""

    def probabilities(self, reading: Reading, answering: Answering) -> torch.Tensor:
        calibration = answering.calibration
        temperature = reading.temperature or calibration.temperatures.get(self.bucket, calibration.default)
        scores = reading.log_probs[0].double()
        if temperature != 1:
            scores = scores / temperature
        return scores.softmax(0)

    @property
    def option_labels(self) -> list[str]:
        """What a label calls each option."""
        return [option.name for option in self.options]

    @abstractmethod
    def option_texts(self, settings: Settings) -> list[str]:
        """What each option says to a backbone, on one line."""

    def asks_yes_or_no(self, settings: Settings) -> bool:
        """Whether a language model is asked to reply yes or no, rather than with an option's own words."""
        return False

    def own_questions(self, settings: Settings) -> list[str]:
        """The yes/no question that a language model is asked for each option, if their author wrote such."""
        return []

    def by_slot(self, held: torch.Tensor) -> torch.Tensor:
        """[rows, options] marks of the options that hold, in the shape of the rows' readings."""
        return held[:, None]

    def in_order(self, answer: AnswerDict) -> list[float]:
        """An answer's probability of each of its `options`."""
        by_name = self.option_probabilities(answer)
        return [by_name[option.name] for option in self.options]

    def judge(self, answer: AnswerDict, given: Any, state: State) -> list[Outcome]:
        return [Outcome.of_pick(self.option_probabilities(answer), self.options[self.label(given, state)].name)]

    def without_evidence(self, reading: Reading, shares: Sequence[float] | None) -> Reading:
        if self.spoken:  # it may be about nothing but itself
            return reading
        probabilities = torch.tensor(shares or [1 / len(self.options)] * len(self.options))
        return Reading((probabilities.log(),), temperature=1.0)

    def cell_type(self, options: Mapping[str, Any]) -> Any:
        types = set(map(type, options.values()))
        return types.pop() if len(types) == 1 and types <= {bool, int, float, date} else str


def with_options(questions: Iterable[Question]) -> list[OptionQuestion]:
    """Those that have options, and so may have examples and a first use."""
    return list(option_questions(dict(enumerate(questions))).values())


def option_questions(questions: Mapping[Key, Question]) -> dict[Key, OptionQuestion]:
    return {key: question for key, question in questions.items() if isinstance(question, OptionQuestion)}
