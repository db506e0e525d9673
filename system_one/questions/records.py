"""Several things of one kind, such as an invoice's line items, each with its own answers to the same questions."""

import json
import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from system_one.prompting.states import State
from system_one.questions.base import AnswerDict, Answering, Question, QuestionError, Reading, required
from system_one.questions.cells import literal
from system_one.questions.outcome import Claim, Outcome, surprisal
from system_one.questions.registry import parse_questions, register_question
from system_one.questions.spans import Text
from system_one.values.ranges import Span, overlaps

MAX_RECORDS, MAX_FIELDS = 256, 32
TABLE = "listed:records"
FIELD_KINDS = ("text", "number", "date", "noul", "choice", "multiple choice", "score")


@dataclass(frozen=True)
class RecordReading:
    span: Span
    found: float
    fields: Mapping[str, Reading]

    def placed(self, window: Span) -> Self:
        fields = {name: reading.placed(window) for name, reading in self.fields.items()}
        return replace(self, span=(window[0] + self.span[0], window[0] + self.span[1]), fields=fields)


@dataclass(frozen=True)
class RecordsReading(Reading):
    records: Sequence[RecordReading]
    """Those that were turned down too."""
    more: float = 0.0
    """The probability of a further one that could not be read."""
    is_cut: bool = False

    def warnings(self, name: str) -> list[str]:
        return [f"The records {name!r} stopped after {MAX_RECORDS}, and there are more."] if self.is_cut else []


@dataclass(frozen=True)
class RecordField:
    name: str
    question: Question
    is_required: bool
    options: Any = None
    """As the caller wrote them, which `Question.value` gives back."""

    @property
    def is_figure(self) -> bool:
        return self.question.has_parsed_value

    def __hash__(self) -> int:
        return hash(self.name)


@register_question
@dataclass(frozen=True)
class Records(Question):
    """Its instructions ask which things there are. Each of its `members` is asked about one thing's own words."""

    type = "records"
    fields = ("fields", "required")
    has_prior = False
    quotes_state = blank_means_absent = True

    members: tuple[RecordField, ...]

    @classmethod
    def parse(cls, instructions: str, fields: Mapping[str, Any]) -> "Records":
        given, needed = fields.get("fields"), fields.get("required", [])
        if not isinstance(given, Mapping) or not 1 <= len(given) <= MAX_FIELDS:
            raise ValueError(f"'fields' must map 1 to {MAX_FIELDS} names to a question each")
        if not isinstance(needed, list) or not all(isinstance(name, str) and name in given for name in needed):
            raise ValueError(f"'required' must list some of its fields' names, not {needed!r}")
        for name, each in given.items():
            if not isinstance(each, Mapping) or each.get("type") == cls.type:
                raise ValueError(f"its field {name!r} must be a question, and no further records")
        try:
            questions = parse_questions(given)
        except QuestionError as error:
            raise ValueError(f"for its field {error.question!r}, {error.problem}") from None
        for name, question in questions.items():
            if question.kind not in FIELD_KINDS or question.spoken:
                raise ValueError(f"its field {name!r} must be one text, number or date, or a yes/no, choice or score")
        members = tuple(
            RecordField(name, question, name in needed, question.given_options(given[name]))
            for name, question in questions.items()
        )
        if not any(each.question.quotes_state for each in members):
            raise ValueError("at least one of its fields must be a text, number or date, by which a record is found")
        return cls(required(instructions), members)

    def _identity(self) -> list[Any]:
        members = sorted([each.name, each.question.fingerprint, each.is_required] for each in self.members)
        return [self.type, self.instructions, members]

    @property
    def reads_values(self) -> bool:
        return any(each.is_figure for each in self.members)

    @property
    def quoting(self) -> dict[str, Text]:
        return {each.name: each.question for each in self.members if isinstance(each.question, Text)}

    def with_parts_corrected(self, reading: RecordsReading, correct: Callable[[Question, Reading], Reading]) -> Reading:
        def corrected(record: RecordReading) -> RecordReading:
            fields = {each.name: correct(each.question, record.fields[each.name]) for each in self.members}
            return replace(record, fields=fields)

        return replace(reading, records=[corrected(record) for record in reading.records])

    def answer(self, reading: RecordsReading, answering: Answering) -> AnswerDict:
        records, taken, more = list[AnswerDict](), list[Span](), reading.more
        # Of two that overlap, the shorter was cut by the edge of a window.
        for record in sorted(reading.records, key=lambda each: (each.found < 0.5, each.span[0] - each.span[1])):
            if overlaps(record.span, taken):
                continue
            found = answering.calibration.through(TABLE, record.found)
            if found < 0.5:
                more = max(more, found)
                continue
            taken.append(record.span)
            records.append({"fields": self._answers(record, answering), "span": list(record.span), "found": found})
        records.sort(key=lambda record: record["span"])
        found = max([more, *(record["found"] for record in records)])
        return {"type": self.type, "records": records, "found": found, "more": more}

    def _answers(self, record: RecordReading, answering: Answering) -> dict[str, AnswerDict]:
        return {each.name: each.question.answer(record.fields[each.name], answering) for each in self.members}

    def record_probability(self, record: AnswerDict) -> float:
        """That it is one of the things asked for, and that all its fields are right."""
        return record["found"] * math.prod(each.question.sureness(record["fields"][each.name]) for each in self.members)

    def sureness(self, answer: AnswerDict) -> float:
        return min([1 - answer["more"], *map(self.record_probability, answer["records"])])

    def withheld(self, answer: AnswerDict) -> AnswerDict:
        return super().withheld(answer) | {"records": []}

    def label(self, given: Any, state: State) -> list[dict[str, Any]]:
        given = given or []
        if not isinstance(given, list) or not all(isinstance(record, Mapping) for record in given):
            raise ValueError(f"the label must be a list of objects, one for each record, not {given!r}")
        names = [each.name for each in self.members]
        for record in given:
            for name in record.keys() - names:
                raise ValueError(f"the label has {name!r}, and a record's fields are {', '.join(names)}")
            for each in self._labelled(record):
                each.question.label(record.get(each.name), state)
        return [dict(record) for record in given]

    def _labelled(self, record: Mapping[str, Any]) -> list[RecordField]:
        return [each for each in self.members if each.question.blank_means_absent or record.get(each.name) is not None]

    def label_in_cell(self, cell: Any, locale: str | None) -> Any:
        records = _from_json(cell)
        if not isinstance(records, list | tuple):
            return records
        questions = {each.name: each.question for each in self.members}

        def typed(name: str, value: Any) -> Any:
            return questions[name].label_in_cell(value, locale) if name in questions and value is not None else value

        records = map(_from_json, records)
        return [
            {name: typed(name, each[name]) for name in each} if isinstance(each, dict) else each for each in records
        ]

    def _matches(self, said: Sequence[Mapping[str, AnswerDict]], true: Sequence[Any], state: State) -> list[bool]:
        """Whether each record is wholly right. One of the label's serves one record at most."""
        left, matches = Counter(range(len(true))), []
        for fields in said:
            match = next((index for index in +left if self._is_whole(fields, true[index], state)), None)
            left[match] -= 1  # type: ignore[index]
            matches.append(match is not None)
        return matches

    def _is_whole(self, fields: Mapping[str, AnswerDict], record: Mapping[str, Any], state: State) -> bool:
        labelled = self._labelled(record)
        return all(each.question.is_right(fields[each.name], record.get(each.name), state) for each in labelled)

    def judge(self, answer: AnswerDict, given: Any, state: State) -> list[Outcome]:
        """Its claim is that every record is there and whole. Two empty lists have no F1."""
        true, said = self.label(given, state), [record["fields"] for record in answer["records"]]
        whole = sum(self._matches(said, true, state))
        shared = 2 * whole / (len(said) + len(true)) if said or true else None
        chance = (1 - answer["more"]) * math.prod(map(self.record_probability, answer["records"]))
        right, found = whole == len(said) == len(true), (answer["found"], bool(true))
        return [Outcome(right, chance, right, surprisal(chance if right else 1 - chance), None, shared, found)]

    def claims(self, reading: RecordsReading, label: list[dict[str, Any]], answering: Answering) -> list[Claim]:
        """A record is real if one of the label's is named within it, whether or not its other fields are right."""
        (name, question), state = next(iter(self.quoting.items())), answering.state
        places = [place for record in label for place in question.places(record.get(name), state)]
        return [Claim(TABLE, record.found, overlaps(record.span, places)) for record in reading.records]

    def without_evidence(self, reading: RecordsReading, shares: Sequence[float] | None) -> RecordsReading:
        return RecordsReading((), [])

    def combine(self, readings: Mapping[Span, RecordsReading]) -> RecordsReading:
        records = [record.placed(window) for window, reading in readings.items() for record in reading.records]
        more, is_cut = max(each.more for each in readings.values()), any(each.is_cut for each in readings.values())
        return RecordsReading((), records, more, is_cut)

    def value(self, answer: AnswerDict, options: Mapping[str, Any]) -> list[dict[str, Any]]:
        return [
            {each.name: each.question.value(record["fields"][each.name], each.options) for each in self.members}
            for record in answer["records"]
        ]


def _from_json(cell: Any) -> Any:
    """A list or an object in one cell, as JSON or pandas writes it."""
    if not isinstance(cell, str):
        return cell
    try:
        return json.loads(cell)
    except ValueError:
        return literal(cell)
