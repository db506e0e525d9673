"""Questions that pick among given options: yes or no, one of several, any of several, or a level."""

import re
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import torch

from system_one.prompting.states import State, as_text
from system_one.questions.base import Answer, Answering, Question, Reading, is_multiple, optional_text, quantile
from system_one.questions.examples import Shown, labelled_states

MAX_OPTIONS = 255
MAX_LEVELS = 10
ABSTENTION = "i don't know"


@dataclass(frozen=True)
class Option:
    name: str
    description: str | None = None


@dataclass(frozen=True)
class VectorReading(Reading):
    """A sentence encoder's. The scores are `scale` times the cosines of the state's `vector` with the `options`."""

    vector: torch.Tensor
    options: torch.Tensor
    scale: float


def plain_number(label: Any) -> float | None:
    """The value of 3, 3.0, "3" or "3,0": the forms that one number takes in files."""
    return (
        float(text.replace(",", ".")) if re.fullmatch(r"[-+]?\d+(\.\d+|,\d\d?)?", text := str(label).strip()) else None
    )


def _by_name(criteria: Mapping[Any, Any] | list[Any]) -> dict[str, Any]:
    """A number or a boolean is named as JSON writes it."""
    named = {}
    for name in criteria:
        if not isinstance(name, str | int | float) or not optional_text(name, "an option's name"):
            raise ValueError(f"an option's name must be non-empty text or a number, not {name!r}")
        if as_text(name) in named:
            raise ValueError(f"the option {name!r} is given twice")
        named[as_text(name)] = criteria[name] if isinstance(criteria, Mapping) else None
    return named


def chosen_odds(evidence: torch.Tensor, margin: float) -> torch.Tensor:
    """[options, 2] scores for no and yes. Related options rise together, so each needs half of the best evidence."""
    odds = evidence - evidence.logsumexp(0) / 2 - margin
    return torch.stack([torch.zeros_like(odds), odds], 1)


@dataclass(frozen=True)
class OptionQuestion(Question):
    options: tuple[Option, ...]
    """In the order in which they are read."""
    examples: tuple[Shown, ...] = field(default=(), kw_only=True)
    fitted_as: str | None = field(default=None, kw_only=True)
    """The fingerprint of the calibrated question that it stands for, which may have had examples."""

    @cached_property
    def fingerprint(self) -> str:
        return self.fitted_as or super().fingerprint

    def _identity(self) -> list[Any]:
        options = [[option.name, option.description] for option in self.options]
        return [self.bucket, self.instructions, options, *([each.state, each.options] for each in self.examples)]

    def with_examples(self, given: Any) -> Self:
        examples = []
        for number, (state, label) in enumerate(labelled_states(given), 1):
            try:
                examples.append(Shown(state, self._holding(label)))
            except ValueError as error:
                raise ValueError(f"example {number}: {error}") from None
        return replace(self, examples=tuple(sorted(examples)))

    def without_examples(self) -> Self:
        return replace(self, examples=())

    def example_labels(self) -> torch.Tensor:
        """[examples, options], with 1 where the option holds."""
        held = [[option.name in shown.options for option in self.options] for shown in self.examples]
        return torch.tensor(held).view(-1, len(self.options)).float()

    def _holding(self, label: Any) -> tuple[str, ...]:
        return (self.options[self.label(label, State(""))].name,)

    def sureness(self, answer: Answer) -> float:
        return answer["confidence"]

    @property
    @abstractmethod
    def bucket(self) -> str:
        """The calibration that it shares with questions like it."""

    def probabilities(self, reading: Reading, answering: Answering) -> torch.Tensor:
        calibration = answering.calibration
        temperature = reading.temperature or calibration.temperatures.get(self.bucket, calibration.default)
        return (reading.log_probs[0].double() / temperature).softmax(0)


@dataclass(frozen=True)
class Noul(OptionQuestion):
    """Its options are "false", then "true"."""

    type = "noul"
    fields = ("criteria", "examples")

    @classmethod
    def parse(cls, instructions: str, fields: Mapping[str, Any]) -> "Noul":
        criteria = {} if fields.get("criteria") is None else fields["criteria"]
        if not isinstance(criteria, Mapping) or not set(criteria := _by_name(criteria)) <= {"true", "false"}:
            raise ValueError('\'criteria\' of a noul may describe only "true" and "false"')
        options = tuple(
            Option(side, optional_text(criteria.get(side), f"criterion {side!r}")) for side in ("false", "true")
        )
        if not instructions and not any(option.description for option in options):
            raise ValueError("a noul needs 'instructions' or 'criteria'")
        return cls(instructions, options)

    @property
    def bucket(self) -> str:
        return "noul"

    def answer(self, reading: Reading, answering: Answering) -> Answer:
        return {"type": self.type, "noul": float(self.probabilities(reading, answering)[1])}

    def sureness(self, answer: Answer) -> float:
        return max(answer["noul"], 1 - answer["noul"])

    def label(self, given: Any, state: State) -> int:
        if not isinstance(given, bool):
            raise ValueError(f"the label must be true or false, not {given!r}")
        return int(given)


@dataclass(frozen=True)
class Choice(OptionQuestion):
    """Read in sorted order, so that the caller's order cannot matter."""

    type = "choice"
    fields = ("criteria", "multiple", "examples")

    given_order: tuple[str, ...] = field(compare=False)

    @classmethod
    def parse(cls, instructions: str, fields: Mapping[str, Any]) -> "Choice":
        criteria, multiple = fields.get("criteria"), is_multiple(fields)
        if not isinstance(criteria, Mapping | list):
            raise ValueError("'criteria' must list the options' names, or map each to a description or null")
        criteria = _by_name(criteria)
        if not 1 <= len(criteria) <= MAX_OPTIONS:
            raise ValueError(f"a choice takes 1 to {MAX_OPTIONS} options, not {len(criteria)}")
        options = [Option(name, optional_text(criteria[name], f"option {name!r}")) for name in sorted(criteria)]
        return (MultipleChoice if multiple else Choice)(instructions, tuple(options), tuple(criteria))

    @property
    def bucket(self) -> str:
        sizes = {"small": 3, "mid": 8, "large": 26}
        return "choice:" + next((size for size, most in sizes.items() if len(self.options) <= most), "inventory")

    def answer(self, reading: Reading, answering: Answering) -> Answer:
        by_name = dict(zip(self._names, self.probabilities(reading, answering).tolist(), strict=True))
        return {
            "type": self.type,
            "choice": _choose(by_name, answering.abstain_below),
            "confidence": max(by_name.values()),
            "probabilities": {name: by_name[name] for name in self.given_order},
        }

    def abstains(self, answer: Answer, below: float) -> bool:
        if "choice" in answer and any(_plain(name) == ABSTENTION for name in self._names):
            return _plain(answer["choice"]) == ABSTENTION
        return super().abstains(answer, below)

    def label(self, given: Any, state: State) -> Any:
        if (name := as_text(given) if isinstance(given, int | float) else given) not in self._names:
            raise ValueError(f"the label {given!r} is not one of its options")
        return self._names.index(name)

    @property
    def _names(self) -> list[str]:
        return [option.name for option in self.options]


def _choose(probabilities: dict[str, float], abstain_below: float | None) -> str:
    abstention = next((name for name in probabilities if _plain(name) == ABSTENTION), None)
    others = {name: p for name, p in probabilities.items() if name != abstention}
    if abstain_below is None or abstention is None or not others:
        return max(probabilities, key=probabilities.__getitem__)
    best = max(others, key=others.__getitem__)
    return abstention if others[best] < abstain_below * sum(others.values()) else best


def _plain(name: str) -> str:
    return name.strip().rstrip(".").lower().replace("’", "'").replace("_", " ").replace("dont", "don't")


@dataclass(frozen=True)
class MultipleChoice(Choice):
    """One no/yes slot an option."""

    @property
    def bucket(self) -> str:
        return "multiple"

    def answer(self, reading: Reading, answering: Answering) -> Answer:
        raw = dict(zip(self._names, reading.log_probs, strict=True))
        if reading.temperature:
            by_name = {name: float((raw[name] / reading.temperature).softmax(0)[1]) for name in self.given_order}
        else:
            through = answering.calibration.through
            by_name = {name: through("multiple", float(raw[name][1].exp())) for name in self.given_order}
        return {
            "type": self.type,
            "choices": [name for name, p in by_name.items() if p >= 0.5],
            "probabilities": by_name,
        }

    def sureness(self, answer: Answer) -> float:
        return min(max(p, 1 - p) for p in answer["probabilities"].values())

    def _holding(self, label: Any) -> tuple[str, ...]:
        held = self.label([label] if isinstance(label, str | int) else label, State(""))
        return tuple(name for name, holds in zip(self._names, held, strict=True) if holds)

    def label(self, given: Any, state: State) -> list[int]:
        if not isinstance(given, list | None):
            raise ValueError(f"the label must be a list of option names, not {given!r}")
        chosen = {Choice.label(self, name, state) for name in given or []}
        return [int(index in chosen) for index in range(len(self.options))]


@dataclass(frozen=True)
class Score(OptionQuestion):
    """Its options are named "0", "1", ..., lowest first."""

    type = "score"
    fields = ("criteria", "examples")

    legend: tuple[Any, ...] = field(compare=False)

    @classmethod
    def parse(cls, instructions: str, fields: Mapping[str, Any]) -> "Score":
        levels = fields.get("criteria")
        if not isinstance(levels, list | tuple) or not 2 <= len(levels) <= MAX_LEVELS:
            raise ValueError(f"'criteria' of a score must be a list of 2 to {MAX_LEVELS} levels, lowest first")
        options = tuple(
            Option(str(index), optional_text(level, f"level {index}")) for index, level in enumerate(levels)
        )
        if empty := [option.name for option in options if not option.description]:
            raise ValueError(f"level {empty[0]} is empty")
        return cls(instructions, options, tuple(levels))

    @property
    def bucket(self) -> str:
        return f"score:{len(self.options)}"

    def answer(self, reading: Reading, answering: Answering) -> Answer:
        probabilities = self.probabilities(reading, answering)
        scores: dict[str, Any] = {
            "median": quantile(probabilities, 0.5),
            "mean": (probabilities * torch.arange(len(probabilities))).sum(),
            "argmax": probabilities.argmax(),
        }
        return {
            "type": self.type,
            "score": float(scores[answering.score_readout]),
            "confidence": float(probabilities.max()),
            "probabilities": {str(level): p for level, p in enumerate(probabilities.tolist())},
            "legend": {str(level): text for level, text in enumerate(self.legend)},
        }

    def sureness(self, answer: Answer) -> float:
        """The median level's probability, whichever level is reported."""
        probabilities = torch.tensor(list(answer["probabilities"].values()), dtype=torch.float64)
        return float(probabilities[quantile(probabilities, 0.5)])

    def _holding(self, label: Any) -> tuple[str, ...]:
        return super()._holding(self.level(label))

    def level(self, label: Any) -> int:
        """The index of the level that `label` spells or equals. Any other number is an index, if it can only be one."""
        texts, number = [str(option.description) for option in self.options], plain_number(label)
        spelt, folded = (optional_text(label, "the label") or "").strip(), [text.casefold() for text in texts]
        values = list(map(plain_number, texts))
        for wanted, levels in ((spelt, texts), (spelt.casefold(), folded), (number, values)):
            if wanted is not None and wanted in levels:
                return levels.index(wanted)  # type: ignore[arg-type]
        counted = sorted(re.findall(r"\d+", text) for text in texts) == sorted([str(n + 1)] for n in range(len(texts)))
        if counted or any(value != index and value in range(len(texts)) for index, value in enumerate(values)):
            hint = "They hold numbers, so a label must be one of them, never an index"
        elif number is not None and number in range(len(texts)):
            return int(number)
        else:
            hint = f"Give one of them, or a level's index from 0 to {len(texts) - 1}"
        raise ValueError(f"the label {label!r} is none of its levels: {', '.join(map(repr, texts))}. {hint}")

    def label(self, given: Any, state: State) -> int:
        if isinstance(given, bool) or given not in range(len(self.options)):
            raise ValueError(f"the label must be a level's index from 0 to {len(self.options) - 1}, not {given!r}")
        return int(given)
