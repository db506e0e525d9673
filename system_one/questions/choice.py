"""One of several options, perhaps none of them, or any of them."""

import random
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import torch

from system_one.prompting.states import State, as_text
from system_one.questions.base import NOTHING, UNDECIDED, AnswerDict, Answering, Reading, flag, optional_text
from system_one.questions.cells import TRUTH, literal, plain_number
from system_one.questions.options import Option, OptionQuestion, by_name
from system_one.questions.outcome import Claim, Outcome, yes_no_outcome
from system_one.questions.registry import register_question
from system_one.settings import Settings
from system_one.values.ranges import Span
from system_one.wording import NONE_OF_THESE

MAX_OPTIONS = 255
ABSTENTION = "i don't know"


@register_question
@dataclass(frozen=True)
class Choice(OptionQuestion):
    """Read in sorted order, so that the caller's order cannot matter."""

    type = "choice"
    fields: ClassVar[tuple[str, ...]] = ("criteria", "multiple", "optional", "examples", "words")
    ranks_options = True

    given_order: tuple[str, ...] = field(compare=False)

    @classmethod
    def parse(cls, instructions: str, fields: Mapping[str, Any]) -> "Choice":
        criteria = fields.get("criteria")
        if not isinstance(criteria, Mapping | list):
            raise ValueError("'criteria' must list the options' names, or map each to a description or null")
        criteria = by_name(criteria)
        if not 1 <= len(criteria) <= MAX_OPTIONS:
            raise ValueError(f"a choice takes 1 to {MAX_OPTIONS} options, not {len(criteria)}")
        words = _words_of(fields, criteria)
        options = [
            Option(name, optional_text(criteria[name], f"option {name!r}"), words.get(name))
            for name in sorted(criteria)
        ]
        if not flag(fields, "optional"):
            return cls(instructions, tuple(options), tuple(criteria))
        for name in criteria:
            if _plain(name) == NONE_OF_THESE:
                raise ValueError(f"'optional' gives it the option {name!r} already. Leave out one of the two")
        return OptionalChoice(instructions, (*options, Option(NONE_OF_THESE)), tuple(criteria))

    @property
    def bucket(self) -> str:
        sizes = {"small": 3, "mid": 8, "large": 26}
        return "choice:" + next((size for size, most in sizes.items() if len(self.options) <= most), "inventory")

    def answer(self, reading: Reading, answering: Answering) -> AnswerDict:
        probabilities = self.probabilities(reading, answering).numpy()
        return {
            "type": self.type,
            "choice": self.options[self._choose(probabilities, answering.abstain_below)].name,
            "confidence": float(probabilities[probabilities.argmax()]),
            "probabilities": dict(zip(self.given_order, probabilities[self._given_places].tolist(), strict=True)),
        }

    def _choose(self, probabilities: np.ndarray, abstain_below: float | None) -> int:
        """Under a threshold, "I don't know" is chosen only if no other option stands out from the rest."""
        if abstain_below is None or self._abstention is None or len(self.options) == 1:
            return int(probabilities.argmax())
        others = np.delete(np.arange(len(self.options)), self._abstention)
        best = int(others[probabilities[others].argmax()])
        return self._abstention if probabilities[best] < abstain_below * probabilities[others].sum() else best

    @cached_property
    def _given_places(self) -> np.ndarray:
        places = {name: place for place, name in enumerate(self.option_labels)}
        return np.array([places[name] for name in self.given_order])

    @cached_property
    def _abstention(self) -> int | None:
        """The place of the option "I don't know"."""
        return next((place for place, name in enumerate(self.option_labels) if _plain(name) == ABSTENTION), None)

    def abstains(self, answer: AnswerDict, below: float) -> bool:
        if "choice" in answer and self._abstention is not None:
            return _plain(answer["choice"] or NONE_OF_THESE) == ABSTENTION
        return super().abstains(answer, below)

    def label(self, given: Any, state: State) -> Any:
        if (name := as_text(given) if isinstance(given, int | float) else given) not in self.option_labels:
            raise ValueError(f"the label {given!r} is not one of its options")
        return self.option_labels.index(name)

    def label_in_cell(self, cell: Any, locale: str | None) -> Any:
        """The one option that it spells, else the one that it equals as a number or as true or false."""
        names, text, number = self.option_labels, str(cell).strip(), plain_number(cell)
        for alike in (
            [name for name in names if name == text],
            [name for name in names if _folded(name) == _folded(text)],
            [name for name in names if number is not None and plain_number(name) == number],
            [name for name in names if TRUTH.get(name.lower(), ...) is TRUTH.get(text.lower())],
        ):
            if len(alike) == 1:
                return alike[0]
        return cell

    @property
    def options_in_words(self) -> list[Option]:
        """card_arrival reads as "card arrival", unless that would make two options one."""
        names = (" ".join((each.words or each.name).replace("_", " ").split()) for each in self.options)
        worded = [Option(name, each.description) for name, each in zip(names, self.options, strict=True)]
        return worded if len({option.name for option in worded}) == len(worded) else list(self.options)

    def option_texts(self, settings: Settings) -> list[str]:
        return [option.on_one_line(settings.option_style) for option in self.options_in_words]

    def shuffled(self) -> Self:
        return replace(self, options=tuple(random.sample(self.options, len(self.options))))

    def given_options(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        return dict(zip(self.given_order, fields.get("criteria", self.given_order), strict=True))

    def value(self, answer: AnswerDict, options: Mapping[str, Any]) -> Any:
        return options[answer["choice"]]

    def categories(self, answer: AnswerDict) -> list[str]:
        return [answer["choice"] or NOTHING]

    def in_protocol(self, answer: AnswerDict, reading: Any, settings: Settings) -> AnswerDict:
        """There, `confidence` is 0 at even odds, and even an answer that is withheld names an option."""
        if answer["choice"] is None and not self.may_be_none:
            answer = answer | {"choice": self.given_order[0]}
        even = 1 / len(self.options)
        if even == 1:
            return answer
        return answer | {"confidence": max(0.0, (answer["confidence"] - even) / (1 - even))}


@dataclass(frozen=True)
class OptionalChoice(Choice):
    """Its last option is `NONE_OF_THESE`, which is fitted and judged like any other, and is null in an answer."""

    may_be_none = True

    @property
    def bucket(self) -> str:
        return "choice:optional"

    def answer(self, reading: Reading, answering: Answering) -> AnswerDict:
        answer = super().answer(reading, answering)
        none = float(self.probabilities(reading, answering)[-1])
        return answer | {"choice": self.option_in_answer(answer["choice"]), "none": none}

    def label(self, given: Any, state: State) -> int:
        if given is None or given == []:
            return len(self.options) - 1
        try:
            return super().label(given, state)
        except ValueError as error:
            raise ValueError(f"{error}. A row that none of them fits has the label []") from None

    def label_in_cell(self, cell: Any, locale: str | None) -> Any:
        label = super().label_in_cell(cell, locale)
        if label not in self.option_labels and label in ([], "[]"):
            return NONE_OF_THESE
        return label

    def without_none(self) -> Choice:
        examples = tuple(each for each in self.examples if NONE_OF_THESE not in each.options)
        return Choice(self.instructions, self.options[:-1], self.given_order, examples=examples, spoken=self.spoken)

    def shuffled(self) -> Self:
        *given, none = self.options
        return replace(self, options=(*random.sample(given, len(given)), none))

    def without_evidence(self, reading: Reading, shares: Sequence[float] | None) -> Reading:
        """No option fits a state that says nothing, so together they get less than half."""
        if self.spoken:
            return reading
        probabilities = super().without_evidence(reading, shares).log_probs[0].exp() / 2
        probabilities[-1] += 0.5
        return Reading((probabilities.log(),), temperature=1.0)

    def withheld(self, answer: AnswerDict) -> AnswerDict:
        even = 1 / len(self.options)
        return super().withheld(answer) | {"probabilities": dict.fromkeys(self.given_order, even), "none": even}

    def combine(self, readings: Mapping[Span, Reading]) -> Reading:
        """The window in which an option stands furthest above none: most windows are about something else."""

        def lead(window: Span) -> float:
            scores = readings[window].log_probs[0]
            return float(scores[:-1].max() - scores[-1])

        window = max(readings, key=lead)
        return readings[window].placed(window)

    def given_options(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        return super().given_options(fields) | {NONE_OF_THESE: None}

    def option_probabilities(self, answer: AnswerDict) -> Mapping[str, float]:
        return answer["probabilities"] | {NONE_OF_THESE: answer["none"]}

    def option_in_answer(self, key: str) -> str | None:
        return None if key == NONE_OF_THESE else key

    def value(self, answer: AnswerDict, options: Mapping[str, Any]) -> Any:
        return options[answer["choice"] or NONE_OF_THESE]

    def cell_type(self, options: Mapping[str, Any]) -> Any:
        return super().cell_type({name: options[name] for name in self.given_order})


@register_question
@dataclass(frozen=True)
class MultipleChoice(Choice):
    """One no/yes slot an option."""

    kind = "multiple choice"
    fields = ("criteria", "multiple", "examples")
    each_option_apart = True
    picks_one = ranks_options = False

    @property
    def bucket(self) -> str:
        return "multiple"

    def answer(self, reading: Reading, answering: Answering) -> AnswerDict:
        slots = torch.stack([reading.log_probs[place] for place in self._given_places])
        if reading.temperature:
            chosen = (slots / reading.temperature).softmax(1)[:, 1].tolist()
        else:
            chosen = [answering.calibration.through("multiple", raw) for raw in slots[:, 1].exp().tolist()]
        each = dict(zip(self.given_order, chosen, strict=True))
        return {
            "type": self.type,
            "choices": [name for name, p in each.items() if p >= 0.5],
            "probabilities": each,
        }

    def sureness(self, answer: AnswerDict) -> float:
        return min(max(p, 1 - p) for p in answer["probabilities"].values())

    def _holding(self, label: Any) -> tuple[str, ...]:
        held = self.label([label] if isinstance(label, str | int) else label, State(""))
        return tuple(name for name, holds in zip(self.option_labels, held, strict=True) if holds)

    def label(self, given: Any, state: State) -> list[int]:
        if not isinstance(given, list | None):
            raise ValueError(f"the label must be a list of option names, not {given!r}")
        chosen = {Choice.label(self, name, state) for name in given or []}
        return [int(index in chosen) for index in range(len(self.options))]

    def label_in_cell(self, cell: Any, locale: str | None) -> list[Any]:
        return [Choice.label_in_cell(self, name, locale) for name in self._names_in_cell(cell)]

    def _names_in_cell(self, cell: Any) -> list[Any]:
        if isinstance(cell, list):
            return cell
        if not isinstance(cell, str) or Choice.label_in_cell(self, cell, None) in self.option_labels:
            return [cell]
        listed = literal(cell)
        return listed if isinstance(listed, list) else [name for name in re.split("[;,|]", cell) if name.strip()]

    def asks_yes_or_no(self, settings: Settings) -> bool:
        return settings.multiple == "yes_no" or not settings.content_free  # a name's score means nothing on its own

    def own_questions(self, settings: Settings) -> list[str]:
        descriptions = [" ".join((option.description or "").split()) for option in self.options]
        if settings.multiple == "listed" and all(each.endswith("?") for each in descriptions):
            return descriptions
        return []

    def by_slot(self, held: torch.Tensor) -> torch.Tensor:
        return torch.stack([1 - held, held], -1)

    def judge(self, answer: AnswerDict, given: Any, state: State) -> list[Outcome]:
        """One outcome for each option."""
        truths = zip(self.option_labels, self.label(given, state), strict=True)
        return [yes_no_outcome(answer["probabilities"][name], truth) for name, truth in truths]

    def claims(self, reading: Reading, label: list[int], answering: Answering) -> list[Claim]:
        slots = zip(reading.log_probs, label, strict=True)
        return [Claim("multiple", float(slot[1].exp()), bool(truth)) for slot, truth in slots]

    def without_evidence(self, reading: Reading, shares: Sequence[float] | None) -> Reading:
        """Uncounted, all are alike and none is chosen."""
        if self.spoken:
            return reading
        chosen = torch.tensor(shares or [1 / (len(self.options) + 2)] * len(self.options))
        return Reading(tuple(self.by_slot(chosen).log()), temperature=1.0)

    def withheld(self, answer: AnswerDict) -> AnswerDict:
        return answer | {"probabilities": dict.fromkeys(self.given_order, UNDECIDED)}

    def combine(self, readings: Mapping[Span, Reading]) -> Reading:
        """For each option, the window that is surest of yes."""
        odds = torch.stack([torch.stack(reading.log_probs).diff()[:, 0] for reading in readings.values()])
        best = [list(readings)[place] for place in odds.argmax(0).tolist()]
        slots = tuple(readings[window].log_probs[slot] for slot, window in enumerate(best))
        return Reading(slots, temperature=readings[best[0]].temperature, window=list(map(list, best)))

    def source(self, reading: Reading) -> AnswerDict:
        return {"window": dict(zip(self.option_labels, reading.window, strict=True))} if reading.window else {}

    def value(self, answer: AnswerDict, options: Mapping[str, Any]) -> list[Any]:
        return [options[name] for name in answer["choices"]]

    def categories(self, answer: AnswerDict) -> list[str]:
        return answer["choices"] or [NOTHING]

    def cell_type(self, options: Mapping[str, Any]) -> Any:
        return list[super().cell_type(options)]  # type: ignore[misc]

    def in_protocol(self, answer: AnswerDict, reading: Any, settings: Settings) -> AnswerDict:
        """The API has one `choice`, so that is the likeliest, and all of them go beside it."""
        each = answer["probabilities"]
        best = max(each, key=each.get)
        fields = {"choice": best, "confidence": each[best], "probabilities": each, "x_choices": answer["choices"]}
        return {"type": self.type, **fields}


def _words_of(fields: Mapping[str, Any], criteria: Mapping[str, Any]) -> dict[str, str | None]:
    given = fields.get("words") or []
    if given and not (isinstance(given, list) and len(given) == len(criteria)):
        raise ValueError("'words' must list a text for each option, in the order of 'criteria'")
    return {name: optional_text(text, f"the words of {name!r}") for name, text in zip(criteria, given, strict=False)}


def _plain(name: str) -> str:
    return name.strip().rstrip(".").lower().replace("’", "'").replace("_", " ").replace("dont", "don't")


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()
