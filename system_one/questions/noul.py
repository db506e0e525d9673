"""Yes or no. The System One API calls such a question a noul."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from system_one.prompting.states import State
from system_one.questions.base import AnswerDict, Answering, Reading, optional_text
from system_one.questions.cells import TRUTH, plain_number
from system_one.questions.options import Option, OptionQuestion, by_name
from system_one.questions.outcome import Outcome, yes_no_outcome
from system_one.questions.registry import register_question
from system_one.settings import Settings
from system_one.values.ranges import Span

_SPELLINGS = TRUTH | {"y": True, "n": False, "t": True, "f": False}


@register_question
@dataclass(frozen=True)
class Noul(OptionQuestion):
    """Its options are "false", then "true"."""

    type = "noul"
    fields = ("criteria", "examples")

    @classmethod
    def parse(cls, instructions: str, fields: Mapping[str, Any]) -> "Noul":
        criteria = {} if fields.get("criteria") is None else fields["criteria"]
        if not isinstance(criteria, Mapping) or not set(criteria := by_name(criteria)) <= {"true", "false"}:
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

    def answer(self, reading: Reading, answering: Answering) -> AnswerDict:
        return {"type": self.type, "noul": float(self.probabilities(reading, answering)[1])}

    def sureness(self, answer: AnswerDict) -> float:
        return max(answer["noul"], 1 - answer["noul"])

    def label(self, given: Any, state: State) -> int:
        if not isinstance(given, bool):
            raise ValueError(f"the label must be true or false, not {given!r}")
        return int(given)

    def label_in_cell(self, cell: Any, locale: str | None) -> Any:
        if plain_number(cell) in (0, 1):
            return bool(plain_number(cell))
        return _SPELLINGS.get(cell.lower(), cell) if isinstance(cell, str) else cell

    def option_texts(self, settings: Settings) -> list[str]:
        bare = (settings.wording.no, settings.wording.yes)
        return [" ".join((option.description or word).split()) for option, word in zip(self.options, bare, strict=True)]

    def asks_yes_or_no(self, settings: Settings) -> bool:
        """Small backbones say yes about as often whatever a criterion means, so its own words tell more."""
        return settings.criteria == "prompt" or not any(option.description for option in self.options)

    def judge(self, answer: AnswerDict, given: Any, state: State) -> list[Outcome]:
        return [yes_no_outcome(answer["noul"], self.label(given, state))]

    def withheld(self, answer: AnswerDict) -> AnswerDict:
        return answer | {"noul": 0.5}

    def combine(self, readings: Mapping[Span, Reading]) -> Reading:
        """The window that is surest of yes."""
        window = max(readings, key=lambda window: float(readings[window].log_probs[0].diff()))
        return readings[window].placed(window)

    def given_options(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        return {"yes": True, "no": False}

    def option_probabilities(self, answer: AnswerDict) -> Mapping[str, float]:
        return {"yes": answer["noul"], "no": 1 - answer["noul"]}

    def in_order(self, answer: AnswerDict) -> list[float]:
        return [1 - answer["noul"], answer["noul"]]

    def value(self, answer: AnswerDict, options: Mapping[str, Any]) -> bool:
        return answer["noul"] >= 0.5

    def in_protocol(self, answer: AnswerDict, reading: Any, settings: Settings) -> AnswerDict:
        return answer
