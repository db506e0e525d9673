"""`system_one.extract`."""

import json
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar, overload

from rich.table import Table

from system_one.api.models import Model, engine_of
from system_one.engine import SystemOne
from system_one.evaluation.display import Displayed, plain_table
from system_one.questions.base import AnswerDict, Question, is_number
from system_one.questions.forms.any_form import Questions, as_questions
from system_one.questions.forms.schemas import Field, is_schema, schema_fields, schema_of, validator_of
from system_one.questions.records import Records
from system_one.questions.written import WrittenQuestion

T = TypeVar("T")


@dataclass(frozen=True)
class Evidence:
    """What stands behind one field."""

    value: Any
    probability: float | None
    """That the value is right or, for None, that the state holds none. An estimate has an interval instead."""
    text: str | None
    """The state's own words, for a text, number or date."""
    span: tuple[int, int] | None
    """Where they stand in the state, or in the rendering of one that is no string."""
    items: list["Evidence"]
    """For a list, the same for each of its texts, numbers, dates or records."""
    answer: AnswerDict = field(repr=False)
    """As `system_one` gives it."""
    fields: dict[str, "Evidence"] = field(default_factory=dict)
    """For one record, the same for each of its fields."""

    @property
    def unreadable(self) -> bool:
        """Whether the state has the value, in `text`, but writes it in a way that could mean two things."""
        return self.value is None and self.text is not None


@dataclass(frozen=True, repr=False)
class Extraction(Displayed, Generic[T]):
    """What `extract` gives: the `value`, and the evidence for its `fields`. It prints as a table."""

    value: T
    fields: dict[str, Evidence]
    """By name. A nested field's has dots, as in "address.city"."""

    def parts(self) -> list[Table | str]:
        table = plain_table("", "Field", "Value", "Probability", "Quoted", "Span")
        for name, each in _rows(self.fields):
            probability = "" if each.probability is None else f"{each.probability:.3f}"
            value = "(unreadable)" if each.unreadable else each.value
            table.add_texts(name, value, probability, each.text or "", each.span or "")
        return [table]


def _rows(fields: Mapping[str, Evidence]) -> Iterator[tuple[str, Evidence]]:
    for name, whole in fields.items():
        for place, each in enumerate(whole.items or [whole]):
            if each.fields:
                yield from ((f"{name}.{place}.{key}", inner) for key, inner in each.fields.items())
            else:
                yield name, each


class ExtractionError(ValueError):
    """The answers make no valid instance. `fields` holds them all the same."""

    def __init__(self, message: str, fields: Mapping[str, Evidence] | None = None) -> None:
        super().__init__(message)
        self.fields = dict(fields or {})


@overload
def extract(
    model: Model | SystemOne,
    state: Any,
    schema: type[T],
    *,
    media: Any = None,
    abstain_below: float | None = None,
    windows: bool | None = None,
    calibrated: bool = True,
    locale: str | None = None,
) -> Extraction[T]: ...
@overload
def extract(
    model: Model | SystemOne,
    state: Any,
    schema: Questions | None = None,
    *,
    media: Any = None,
    abstain_below: float | None = None,
    windows: bool | None = None,
    calibrated: bool = True,
    locale: str | None = None,
) -> Extraction[Any]: ...
def extract(
    model: Model | SystemOne,
    state: Any,
    schema: Questions | None = None,
    *,
    media: Any = None,
    abstain_below: float | None = None,
    windows: bool | None = None,
    calibrated: bool = True,
    locale: str | None = None,
) -> Extraction[Any]:
    """Fills in a class from a state. Texts, numbers and dates are quoted from it, so none can be invented.

    Args:
        model: A loaded model or engine, or an artifact's folder or Hub repo id.
        state: A text, or any value that `system_one` takes.
        schema: A Pydantic class, a dataclass or a `TypedDict`. Questions in any other form give a dict, unvalidated.
            By default, the questions that the model was calibrated on.
        media: Pictures, sounds or videos that go with the state.
        abstain_below: The confidence below which a field counts as not found.
        windows: Whether to read a state past the context in overlapping windows. By default, as the model is set.
        calibrated: False answers as if the model had no calibration.
        locale: How the state writes numbers and dates, such as "de-DE". By default, as the model is set.

    Returns:
        The validated instance as `value`, and each field's probability and span in `fields`. A field that is not
        found is None if it may be, and otherwise takes its default.

    Raises:
        ExtractionError: If a required field is not found, the class refuses a value, or the backbone cannot
            read the state or a question.
        ValueError: If a field cannot be asked for, or the state cannot be read.
    """
    model = engine_of(model)
    schema = model.given_or_stored(schema)
    questions = as_questions(schema)
    asked = WrittenQuestion.each(questions)
    reply = model.system_one(
        state, questions, media, abstain_below=abstain_below, windows=windows, calibrated=calibrated, locale=locale
    )
    answers: Any = reply["answers"]
    evidence = {name: _evidence(asked[name].question, asked[name].options, answer) for name, answer in answers.items()}
    if any("cannot_read" in answer for answer in answers.values()):  # None, or a default, would pass for an answer
        raise ExtractionError(" ".join(reply["warnings"]), evidence)
    for warning in reply.get("warnings", []):
        warnings.warn(warning, stacklevel=2)
    if not (isinstance(schema, type) or is_schema(schema)):
        return Extraction({name: _sure_value(each) for name, each in evidence.items()}, evidence)
    fields = schema_fields(schema_of(schema))
    document = _document(fields, evidence)
    if isinstance(schema, type):
        return Extraction(_validated(schema, document, evidence), evidence)
    faults = list(_bounds_passed(fields, evidence))
    if faults:
        raise ExtractionError(f"The answers do not fit the schema: {'; '.join(faults)}.", evidence)
    return Extraction(document, evidence)


def _evidence(question: Question, options: Mapping[str, Any], answer: AnswerDict) -> Evidence:
    value, items = question.value(answer, options), []
    for place, each in enumerate(answer.get("values", [])):
        items.append(Evidence(value[place], each["found"], each["text"], _span(each), [], each))
    if isinstance(question, Records):
        for place, record in enumerate(answer["records"]):
            fields = {
                each.name: _evidence(each.question, each.options, record["fields"][each.name])
                for each in question.members
            }
            probability = question.record_probability(record)
            items.append(Evidence(value[place], probability, None, _span(record), [], record, fields))
    return Evidence(value, question.cell_probability(answer), answer.get("text"), _span(answer), items, answer)


def _span(answer: AnswerDict) -> tuple[int, int] | None:
    return (answer["span"][0], answer["span"][1]) if answer.get("span") else None


def _sure_value(evidence: Evidence) -> Any:
    return None if evidence.answer.get("abstained") else evidence.value


def _document(fields: Sequence[Field], evidence: Mapping[str, Evidence]) -> dict[str, Any]:
    """An object that may be null is so when nothing in it was found. A yes/no always has an answer, so a no is none."""
    values = {each.name: _sure_value(evidence[each.name]) for each in fields}
    for each in fields:
        if each.members and values[each.name]:
            values[each.name] = [_document(each.members, record.fields) for record in evidence[each.name].items]
    found = [each.path for each in fields if values[each.name] not in (None, []) and values[each.name] is not False]
    document: dict[str, Any] = {}
    for each in fields:
        empty = [parent for parent in each.optional_parents if all(path[: len(parent)] != parent for path in found)]
        *parents, key = empty[0] if empty else each.path
        holder = document
        for parent in parents:
            holder = holder.setdefault(parent, {})
        if empty or each.node.nullable or values[each.name] is not None:
            holder[key] = None if empty else values[each.name]
    return document


def _bounds_passed(fields: Sequence[Field], evidence: Mapping[str, Evidence]) -> Iterator[str]:
    for each in fields:
        found = _sure_value(evidence[each.name])
        for value in found if isinstance(found, list) else [found]:
            bound = (each.item or each.node).bound_passed(value) if is_number(value) else None
            if bound:
                yield f"{each.name!r} is {value}, and {bound}"
        for record in evidence[each.name].items if each.members else ():
            yield from _bounds_passed(each.members, record.fields)


def _validated(kind: type, document: dict[str, Any], evidence: Mapping[str, Evidence]) -> Any:
    """As JSON, in which even a strict class takes a date's text and an enum's value."""
    from pydantic import ValidationError

    try:
        return validator_of(kind).validate_json(json.dumps(document, default=str), by_alias=False, by_name=True)
    except ValidationError as error:
        faults = [_fault(each, {**dict(_rows(evidence)), **evidence}) for each in error.errors()]
        raise ExtractionError(f"The answers make no {kind.__name__}: {'; '.join(faults)}.", evidence) from error


def _fault(fault: Mapping[str, Any], evidence: Mapping[str, Evidence]) -> str:
    name = ".".join(map(str, fault["loc"]))
    listed = evidence.get(name.rpartition(".")[0])
    if listed and listed.items and fault["input"] is None and isinstance(fault["loc"][-1], int):
        written = listed.items[fault["loc"][-1]].text
        return f"{name!r} is written {written!r}, which has no sure value. Give a locale, or let its items be None"
    if fault["type"] != "missing":
        return f"{name!r} is {fault['input']!r} ({fault['msg']})" if name else fault["msg"]
    if name not in evidence or not (each := evidence[name]).text or each.answer.get("abstained"):
        return f"{name!r} was not found with confidence. If it may be absent, make it optional"
    return f"{name!r} is written {each.text!r}, which has no sure value. A locale may settle it"
