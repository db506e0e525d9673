"""A level on a scale."""

import copy
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import torch

from system_one.prompting.states import State, as_text
from system_one.questions.base import AnswerDict, Answering, Reading, optional_text, quantile
from system_one.questions.cells import plain_number
from system_one.questions.options import Option, OptionQuestion
from system_one.questions.registry import register_question
from system_one.settings import Settings

MAX_LEVELS = 10


@register_question
@dataclass(frozen=True)
class Score(OptionQuestion):
    """Its options are named "0", "1", ..., lowest first."""

    type = "score"
    fields = ("criteria", "examples")
    ranks_options = True
    has_mean = True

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

    def answer(self, reading: Reading, answering: Answering) -> AnswerDict:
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
            "legend": {str(level): copy.deepcopy(text) for level, text in enumerate(self.legend)},
        }

    def sureness(self, answer: AnswerDict) -> float:
        """The median level's probability, whichever level is reported."""
        return answer["probabilities"][self._median(answer)]

    def categories(self, answer: AnswerDict) -> list[str]:
        return [self._median(answer)]

    def _median(self, answer: AnswerDict) -> str:
        probabilities = torch.tensor(list(answer["probabilities"].values()), dtype=torch.float64)
        return list(answer["probabilities"])[quantile(probabilities, 0.5)]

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

    def label_in_cell(self, cell: Any, locale: str | None) -> int:
        return self.level(cell)

    @property
    def option_labels(self) -> list[str]:
        return [str(option.description) for option in self.options]

    def option_texts(self, settings: Settings) -> list[str]:
        return [" ".join(level.split()) for level in self.option_labels]

    def is_right(self, answer: AnswerDict, given: Any, state: State) -> bool:
        """It is reported by its median, which need not be its likeliest level."""
        return answer["score"] == self.label(given, state)

    def given_options(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        return {str(index): level for index, level in enumerate(self.legend)}

    def option_names(self, options: Mapping[str, Any]) -> dict[str, str]:
        levels = {key: as_text(level) for key, level in options.items()}
        return levels if len(set(levels.values())) == len(levels) else super().option_names(options)

    def value(self, answer: AnswerDict, options: Mapping[str, Any]) -> Any:
        return options[str(round(answer["score"]))]

    def reporting(self, fields: Mapping[str, Any]) -> Self:
        return replace(self, legend=tuple(fields["criteria"]))

    def in_protocol(self, answer: AnswerDict, reading: Any, settings: Settings) -> AnswerDict:
        """There, `confidence` is 0 when the levels lie as far from the likeliest as even odds would put them."""
        levels = list(answer["probabilities"].values())
        mode, middle = levels.index(max(levels)), (len(levels) - 1) / 2
        if answer["score"] is None:  # it is withheld, and the protocol has no null
            return answer | {"score": middle}
        spread = sum(p * abs(level - mode) for level, p in enumerate(levels))
        even_spread = sum(abs(level - middle) for level in range(len(levels))) / len(levels)
        return answer | {"confidence": max(0.0, 1 - spread / even_spread)}
