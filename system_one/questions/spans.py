"""Questions answered by a stretch of the state itself: text, a number or a date."""

import math
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any, ClassVar, Self

import torch

from system_one.prompting.states import State
from system_one.questions.base import (
    UNDECIDED,
    AnswerDict,
    Answering,
    Question,
    Reading,
    flag,
    is_number,
    optional_text,
    required,
)
from system_one.questions.occurrences import best_named
from system_one.questions.outcome import Claim, Outcome
from system_one.questions.registry import register_question
from system_one.questions.values import amounts_at, amounts_in, date_at, date_of, dates_in, in_name, number_at
from system_one.values.amounts import parse_number
from system_one.values.dates import find_dates, possible_dates
from system_one.values.ranges import Span, overlaps
from system_one.values.signs import Sign
from system_one.values.words import find_whole

UNLIKE_A_COUNT = 5.0


@dataclass(frozen=True)
class Quote:
    """One value that a language model may quote."""

    span: Span
    places: tuple[Span, ...]
    """Wherever the question may mean by it. For a number or date these hold no other words."""
    strength: float
    """The backbone's own log-odds for it, against a reply that there is none."""
    bias: float = 0.0
    is_figure: bool = False
    has_rivals: bool = False

    @property
    def log_odds(self) -> float:
        return self.strength - self.bias


@dataclass(frozen=True)
class SpanReading(Reading):
    found: float
    span: Span | None
    """The best span, however unlikely it is that the state holds an answer."""
    share: float = field(default=1.0, kw_only=True)
    """The probability that it is this one, if the state holds any."""
    quotes: tuple[Quote, ...] = field(default=(), kw_only=True)
    """All that it was chosen from, until its request's questions have been settled."""
    has_rivals: bool = field(default=False, kw_only=True)
    """Whether other fields of a JSON state say the same, and fit the question as well."""
    mentions: Mapping[Span, Any] = field(default_factory=dict, kw_only=True)
    """From a backbone that finds all the values of a kind and cannot choose among them: each, by its place."""

    @property
    def is_undecided(self) -> bool:
        return len(set(self.mentions.values())) > 1

    def warnings(self, name: str) -> list[str]:
        if not self.is_undecided:
            return []
        return [f"The state has several values for {name!r}, so none is given. With 'multiple' it lists them all."]

    @property
    def evidence(self) -> float:
        return self.found if self.span else -1

    def placed(self, window: Span) -> Self:
        def moved(span: Span) -> Span:
            return window[0] + span[0], window[0] + span[1]

        mentions = {moved(span): value for span, value in self.mentions.items()}
        return replace(self, span=self.span and moved(self.span), mentions=mentions, window=list(window))


@register_question
@dataclass(frozen=True)
class Text(Question):
    type = "text"
    fields: ClassVar[tuple[str, ...]] = ("multiple",)
    max_tokens: ClassVar[int] = 512
    max_words: ClassVar[int] = 512
    """Of a quotation that a language model is scored on."""
    lure: ClassVar[float] = 1.0
    """How readily a language model takes another of a document's figures for a missing one of this type."""
    has_free_form: ClassVar[bool] = True
    """Whether an answer may lie outside its `candidates`, as "tomorrow" does for a date."""
    has_prior = False
    quotes_state = blank_means_absent = has_rivals = True

    def answer(self, reading: SpanReading, answering: Answering) -> AnswerDict:
        if reading.is_undecided:
            return self.quoted(reading, UNDECIDED, answering)
        found = answering.calibration.through(f"found:{self.type}", reading.found) if reading.span else 0.0
        return self.quoted(reading, found, answering)

    def quoted(self, reading: SpanReading, found: float, answering: Answering) -> AnswerDict:
        """The answer, once `found` is calibrated."""
        state = answering.state
        span = state.with_whole_escapes(*reading.span) if reading.span and found >= 0.5 else None
        span, value = self.read(span, state)
        return {
            "type": self.type,
            **value,
            "text": state.quote(*span) if span else None,
            "span": list(span) if span else None,
            "found": found,
            "confidence": found * reading.share if span else max(found, 1 - found),
            "path": state.pointer(*span) if span and not reading.has_rivals else None,
        }

    def sureness(self, answer: AnswerDict) -> float:
        """A batch that is resumed may hold answers from before they had a `confidence`."""
        return answer.get("confidence", super().sureness(answer))

    def read(self, span: Span | None, state: State) -> tuple[Span | None, AnswerDict]:
        """The span to report, and the fields that its value gives."""
        return span, {}

    def identity(self, answer: AnswerDict) -> Any:
        """What two mentions of one value share."""
        value = answer["text"] if answer[self.type] is None else answer[self.type]
        return " ".join(value.casefold().split()) if isinstance(value, str) else value

    def value_at(self, span: Span, state: State) -> Any:
        """The `identity` of what the state says there."""
        whole, fields = self.read(span, state)
        return self.identity({"text": state.quote(*whole or span), **fields})

    def candidates(self, state: State) -> list[Span]:
        """The spans that have this type's form."""
        return []

    def values_held(self, span: Span, state: State) -> list[Span]:
        """Those of this type's values that a quotation touches."""
        return [each for each in self.candidates(state) if overlaps(each, [span])]

    def misfit(self, value: Span, state: State) -> float:
        """What it takes from the log-odds of one of the `values_held`, to be written as it is."""
        return 0

    def occurrences(self, span: Span, state: State, is_shown: Callable[[Span], Any] | None = None) -> list[Span]:
        """The places that the question may mean by a quotation of `span`, among those that the backbone saw."""
        same = list(filter(is_shown, find_whole(state.plain[slice(*span)], state.plain)))
        return best_named(same if span in same else [span, *same], state, self.instructions)

    def label(self, given: Any, state: State) -> Span | None:
        """Where the state says it, or None for absent. Of several places, the first that the question's words fit."""
        if given is None:
            return None
        if places := self.places(given, state):
            return best_named(places, state, self.instructions)[0]
        raise ValueError(f"the label {given!r} is not in the state")

    def places(self, given: Any, state: State) -> list[Span]:
        if not (isinstance(given, str) and given.strip()):
            return []
        part = state.spelling(given.strip())
        inside = [match.span() for match in re.finditer(re.escape(part), state.plain)]
        as_rendered = find_whole(given.strip(), state.text)
        return find_whole(part, state.plain) or inside or as_rendered or _anywhere(part, state.plain)

    def means(self, text: str, value: Any, state: State) -> bool:
        return False

    def loss(self, reading: Any, label: Span | None) -> torch.Tensor:
        return super().loss(reading, reading.candidates_of(label))

    def label_in_cell(self, cell: Any, locale: str | None) -> Any:
        if is_number(cell):
            return str(int(cell) if cell == int(cell) else cell)
        return cell

    def judge(self, answer: AnswerDict, given: Any, state: State) -> list[Outcome]:
        label, text = self.label(given, state), answer["text"] or ""
        if not label:
            return [Outcome.of_search(answer["found"], None)]
        overlap = 1.0 if self.means(text, given, state) else _word_f1(text, state.quote(*label))
        return [Outcome.of_search(answer["found"], overlap)]

    def claims(self, reading: SpanReading, label: Span | None, answering: Answering) -> list[Claim]:
        if not reading.span or reading.is_undecided:  # its answer does not go through the table
            return []
        return [Claim(f"found:{self.type}", reading.found, label is not None)]

    def combine(self, readings: Mapping[Span, SpanReading]) -> SpanReading:
        """The surest window's, with the mentions of all. Of two that overlap, the shorter was cut by an edge."""
        placed = [reading.placed(window) for window, reading in readings.items()]
        every = {span: value for reading in placed for span, value in reading.mentions.items()}
        whole: dict[Span, Any] = {}
        for span in sorted(every, key=lambda span: span[0] - span[1]):
            if not overlaps(span, list(whole)):
                whole[span] = every[span]
        uncut = [reading for reading in placed if reading.span in whole]
        return replace(max(uncut or placed, key=lambda reading: reading.evidence), mentions=whole)

    def without_evidence(self, reading: SpanReading, shares: Sequence[float] | None) -> SpanReading:
        """A JSON state's keys are no answer."""
        return replace(reading, found=0.0, span=None, mentions={})


@register_question
@dataclass(frozen=True)
class Number(Text):
    type = "number"
    fields = ("unit", "multiple", "integer")
    max_tokens, max_words = 32, 6
    lure = 0.45
    has_free_form = False
    has_parsed_value = True

    unit: str | None = None

    @classmethod
    def parse(cls, instructions: str, fields: Mapping[str, Any]) -> "Number":
        kind = Integer if flag(fields, "integer") else Number
        return kind(required(instructions), optional_text(fields.get("unit"), "'unit'"))

    def read(self, span: Span | None, state: State) -> tuple[Span | None, AnswerDict]:
        span, number = number_at(span, state) if span else (None, None)
        return span, {"number": number, "unit": self.unit}

    def candidates(self, state: State) -> list[Span]:
        return [amount.span for amount in amounts_in(state) if not in_name(amount, state.plain)]

    def values_held(self, span: Span, state: State) -> list[Span]:
        """A number within a name counts too, if the backbone asks for it."""
        return [amount.span for amount in amounts_at(span, state)]

    def occurrences(self, span: Span, state: State, is_shown: Callable[[Span], Any] | None = None) -> list[Span]:
        """A backbone that quotes 18 from "-18 at night and 18 by day" means the one that is whole."""
        places, amounts = super().occurrences(span, state, is_shown), amounts_in(state)
        signed = {each.numeral[0] for each in amounts if each.sign is not Sign.NONE}
        scaled = {each.numeral[1] for each in amounts if each.power != 0}
        whole = [place for place in places if place[0] not in signed and place[1] not in scaled]
        free = [place for place in whole if not any(in_name(each, state.plain) for each in amounts_at(place, state))]
        return free or whole or places

    def places(self, given: Any, state: State) -> list[Span]:
        amounts = amounts_in(state)
        amounts += [either for each in amounts for either in each.with_either_sign()]
        numbers = _numbers_meant(given, state)
        for number in numbers:
            if equal := [each for each in amounts if each.value == number]:
                dates = find_dates(state.plain)
                free = [each for each in equal if not (in_name(each, state.plain) or overlaps(each.numeral, dates))]
                return [each.span for each in free or equal]
        for each in amounts:
            spelt = state.plain[slice(*each.span)]
            may_be = each.value is None and any(parse_number(spelt, locale) in numbers for locale in ("en", "de"))
            if may_be and spelt != given:
                raise ValueError(f"the state's {spelt} may be the label {given!r} or not. Set a locale")
        # A label may also copy what has no sure value, such as "two dozen".
        return _uncut(given, state, [each.span for each in amounts if each.value is not None or numbers])

    def means(self, text: str, value: Any, state: State) -> bool:
        meant = _numbers_meant(value, state)[:1]
        places = find_whole(state.spelling(text), state.plain) if text else []
        return any(number_at(place, state)[1] in meant for place in places)

    def label_in_cell(self, cell: Any, locale: str | None) -> Any:
        return cell

    def cell_type(self, options: Mapping[str, Any]) -> Any:
        return float


@dataclass(frozen=True)
class Integer(Number):
    """A whole number. One that is written with decimals or a currency is seldom a count, and so comes last."""

    def _identity(self) -> list[Any]:
        return [*super()._identity(), "integer"]

    def misfit(self, value: Span, state: State) -> float:
        (amount,) = amounts_at(value, state)
        if isinstance(amount.value, float):
            return math.inf
        has_decimals = re.search(r"[.,]\d\d?\Z", state.plain[slice(*amount.numeral)])
        return UNLIKE_A_COUNT if amount.currency or amount.is_percentage or has_decimals else 0


@register_question
@dataclass(frozen=True)
class Date(Text):
    type = "date"
    max_tokens, max_words = 32, 8
    lure = 0.85
    has_parsed_value = True

    def read(self, span: Span | None, state: State) -> tuple[Span | None, AnswerDict]:
        span, day = date_at(span, state) if span else (None, None)
        return span, {"date": day}

    def candidates(self, state: State) -> list[Span]:
        return [each.span for each in dates_in(state)]

    def places(self, given: Any, state: State) -> list[Span]:
        dates, meant = find_dates(state.plain), possible_dates(str(given), state.locale)
        if copied := _uncut(given, state, dates if meant else []):
            return copied
        days = {span: day for span in dates if (day := date_of(state.quote(*span), state)) in meant}
        unsettled = (span for span in dates if meant & possible_dates(state.quote(*span), state.locale))
        if len(set(days.values())) > 1:
            raise ValueError(f"the label {given!r} fits several dates of the state. Write it as YYYY-MM-DD")
        if not days and (span := next(unsettled, None)) and not date_of(state.quote(*span), state):
            raise ValueError(f"the state's {state.quote(*span)} may be the label {given!r} or not. Set a locale")
        return list(days)

    def means(self, text: str, value: Any, state: State) -> bool:
        if not (days := possible_dates(str(value), state.locale)):
            return False
        if len(days) > 1:  # the state says which
            days &= {date_of(state.quote(*span), state) for span in self.places(value, state)}
        return date_of(text, state) in days

    def value(self, answer: AnswerDict, options: Mapping[str, Any]) -> date | None:
        return date.fromisoformat(answer["date"]) if answer["date"] else None

    def cell_type(self, options: Mapping[str, Any]) -> Any:
        return date


def _word_f1(text: str, truth: str) -> float:
    ours, theirs = (Counter(re.findall(r"\w+", each.casefold()) or each.split()) for each in (text, truth))
    return 2 * (ours & theirs).total() / (ours.total() + theirs.total())


def _anywhere(part: str, text: str) -> list[Span]:
    inside = [match.span() for match in re.finditer(re.escape(part), text, re.IGNORECASE)]
    return find_whole(part, text, re.IGNORECASE) or inside


def _uncut(given: Any, state: State, wholes: list[Span]) -> list[Span]:
    """Where the state says a label word for word, other than as a part of one of `wholes`."""
    if not (isinstance(given, str) and given.strip()):
        return []
    copies = find_whole(state.spelling(given.strip()), state.plain, re.IGNORECASE)
    return [(a, b) for a, b in copies if not any(low < a < high or low < b < high for low, high in wholes)]


def _numbers_meant(label: Any, state: State) -> list[int | float]:
    """A label's value in the locale, then as a program would have written it."""
    numbers = [parse_number(label, state.locale), parse_number(label)] if isinstance(label, str) else [label]
    return [number for number in numbers if number is not None and is_number(number)]
