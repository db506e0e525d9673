"""Questions and states in the forms that programs hold them."""

import json
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from typing import Literal
from uuid import UUID

import numpy
import pandas
import pytest
import typesafe_sdk as sdk
import yaml
from pydantic import BaseModel, Field, create_model
from transformers import pipeline

from system_one import as_questions
from system_one.prompting.states import render_state
from tests.compare import assert_same
from tests.system_one.tiny import QUESTIONS, STATE


class Team(Enum):
    BILLING = "billing"
    CARD = "card"


class Ticket(BaseModel):
    refund: bool = Field(description="Does she want a refund?")
    team: Team = Field(description="Which team?")


SPELT_OUT = {
    "refund": QUESTIONS["refund"],
    "team": {"type": "choice", "instructions": "Which team?", "criteria": {"billing": None, "card": None}},
}
FORMS = {
    "class": Ticket,
    "schema": Ticket.model_json_schema(),
    "list": SPELT_OUT | {"team": SPELT_OUT["team"] | {"criteria": ["billing", "card"]}},
    "array": SPELT_OUT | {"team": SPELT_OUT["team"] | {"criteria": pandas.Series(["billing", "card"] * 2).unique()}},
    "members": SPELT_OUT | {"team": SPELT_OUT["team"] | {"criteria": list(Team)}},
    "client's": {"refund": sdk.Noul(**SPELT_OUT["refund"]), "team": sdk.Choice(**SPELT_OUT["team"])},
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_questions_gives_the_same_answers(model, form):
    assert model.system_one(STATE, FORMS[form]) == model.system_one(STATE, SPELT_OUT)


@pytest.mark.parametrize("form", ["schema", "list"])
@pytest.mark.parametrize(("name", "dump"), [("q.json", json.dumps), ("q.yaml", yaml.safe_dump)])
def test_a_file_holds_questions_or_a_schema(cli, artifact, model, tmp_path, form, name, dump):
    (tmp_path / name).write_text(dump(FORMS[form]))
    expected = model.system_one(STATE, SPELT_OUT)
    assert model.system_one(STATE, tmp_path / name) == model.system_one(STATE, str(tmp_path / name)) == expected
    assert_same(json.loads(cli("ask", artifact, STATE, "-q", tmp_path / name, "--json").stdout), expected)


def test_options_alone_are_a_choice(model):
    expected = model.system_one(STATE, {"label": {"type": "choice", "criteria": {"a": None, "b": None}}})
    for questions in (["a", "b"], {"label": ("a", "b")}, {"type": "choice", "criteria": ["a", "b"]}):
        assert model.system_one(STATE, questions) == expected


@pytest.mark.parametrize("criteria", [[1, 2], range(1, 3), numpy.array([1, 2]), {numpy.int64(1): None, 2: None}])
def test_integer_options_are_named_by_their_digits(model, criteria):
    def asked(criteria, label):
        return {"q": {"type": "choice", "criteria": criteria, "examples": [{"state": "two", "label": label}]}}

    assert model.system_one(STATE, asked(criteria, 2)) == model.system_one(STATE, asked({"1": None, "2": None}, "2"))


@pytest.mark.parametrize(
    ("questions", "message"),
    [
        ({"q": [1, "1"]}, "'1' is given twice"),
        ({"q": ["a", float("nan")]}, "must be non-empty text or a number, not None"),
        ({"q": "Which team?"}, "Question 'q': it must be a mapping"),
        ("Which team? " * 99, "are not a file"),
        (7, "must be a mapping, a list of options, a class or a path"),
        (object, "must be an object with at least one property"),
        (pandas.DataFrame, "DataFrame has no schema"),
        ({"type": "object", "properties": {"a": {"$ref": "other.json#/a"}}}, "'a' .* not within the schema"),
        ({"type": "object", "properties": {"a": {"$ref": "#"}}}, "within itself"),
        ({"type": "object", "properties": {"a": True}}, "'a' .* has no type"),
    ],
)
def test_questions_in_no_known_form_are_refused(model, questions, message):
    with pytest.raises(ValueError, match=message):
        model.system_one(STATE, questions)


@pytest.mark.parametrize(
    ("kind", "limits", "question"),
    [
        (bool, {}, {"type": "noul"}),
        (bool | None, {}, {"type": "choice", "criteria": [True, False], "words": ["yes", "no"], "optional": True}),
        (Literal["a", 2, None], {}, {"type": "choice", "criteria": {"a": None, 2: None}, "optional": True}),
        (Team | None, {}, {"type": "choice", "criteria": {"billing": None, "card": None}, "optional": True}),
        (set[Team], {}, {"type": "choice", "criteria": {"billing": None, "card": None}, "multiple": True}),
        (int, {"ge": 1, "le": 5}, {"type": "score", "criteria": [1, 2, 3, 4, 5]}),
        (int | None, {"gt": 0, "lt": 3}, {"type": "choice", "criteria": [1, 2], "optional": True}),
        (int, {"ge": 0, "le": 100}, {"type": "number"}),
        (int, {"ge": 0, "le": 10**30}, {"type": "number"}),
        (int, {"ge": 0}, {"type": "number"}),
        (Decimal | None, {}, {"type": "number"}),
        (float, {"json_schema_extra": {"x-question": {"unit": "USD"}}}, {"type": "number", "unit": "USD"}),
        (date, {}, {"type": "date"}),
        (str | None, {}, {"type": "text"}),
        (list[str], {}, {"type": "text", "multiple": True}),
        (list[float] | None, {}, {"type": "number", "multiple": True}),
        (list[date], {}, {"type": "date", "multiple": True}),
    ],
)
def test_a_fields_type_decides_its_question(kind, limits, question):
    form = create_model("Form", field=(kind, Field(description="Well?", alias="other", **limits)))
    assert as_questions(form) == {"field": question | {"instructions": "Well?"}}


@pytest.mark.parametrize("kind", [datetime, list[bool], list[list[str]], dict[str, int], int | date])
def test_a_field_that_no_question_gives_is_named(kind):
    with pytest.raises(ValueError, match="The field 'odd' cannot be asked for"):
        as_questions(create_model("Form", odd=(kind, ...)))


def test_a_field_without_a_description_is_asked_by_its_name():
    @dataclass
    class Address:
        post_code: str

    @dataclass
    class Order:
        is_late: bool
        billing: Address
        dueDates: list[date]

    assert {name: question["instructions"] for name, question in as_questions(Order).items()} == {
        "is_late": "Is late?",
        "billing.post_code": "What is the post code of the billing?",
        "dueDates": "What are the due dates?",
    }


def test_constants_describe_their_options():
    options = [{"const": "a", "description": "the first"}, {"const": "b"}, {"type": "null"}]
    schema = {"type": "object", "properties": {"type": {"oneOf": options}, "n": {"type": ["integer", "null"]}}}
    found = as_questions(schema)
    assert (found["type"]["criteria"], found["n"]["type"]) == ({"a": "the first", "b": None}, "number")


def test_questions_may_be_named_like_a_schemas_keys():
    questions = {"properties": QUESTIONS["refund"], "type": QUESTIONS["team"]}
    assert as_questions(questions) == questions


@dataclass
class Line:
    due: date
    team: Team


VALUES = [
    (date(2026, 4, 13), "2026-04-13"),
    (pandas.Timestamp("2026-04-13"), "2026-04-13"),
    (datetime(2026, 4, 13, tzinfo=UTC), "2026-04-13T00:00:00+00:00"),
    (numpy.array(["2026-04-13T09:30"], "datetime64[ns]"), ["2026-04-13T09:30:00"]),
    (time(9, 30), "09:30:00"),
    ([timedelta(hours=26), pandas.Timedelta(hours=26), numpy.timedelta64(26, "h")], ["1 day, 2:00:00"] * 3),
    ([numpy.int64(7), numpy.float32(0.1), numpy.bool_(True), numpy.str_("a"), numpy.array(3)], [7, 0.1, True, "a", 3]),
    ([Decimal("49.90"), Decimal(3), Decimal("0.12345678901234567890")], [49.9, 3, "0.12345678901234567890"]),
    ([float("nan"), pandas.NA, pandas.NaT, numpy.datetime64("NaT", "D"), Decimal("NaN")], [None] * 5),
    (Line(date(2026, 4, 13), Team.CARD), {"due": "2026-04-13", "team": "card"}),
    (Ticket(refund=True, team="card"), {"refund": True, "team": "card"}),
    ({numpy.int64(1): {"b", "a"}, "id": UUID(int=0)}, {"1": ["a", "b"], "id": str(UUID(int=0))}),
    (7.0, 7.0),
]


@pytest.mark.parametrize(("value", "expected"), VALUES, ids=range(len(VALUES)))
def test_a_state_holds_pythons_values_as_json(value, expected):
    assert render_state({"a": value}, "json_only").text == json.dumps({"a": expected}, indent=2)


def test_a_frames_rows_are_states_and_its_column_is_many(model, artifact):
    frame = pandas.DataFrame({"text": ["Late", None], "on": pandas.to_datetime([None, "2026-04-13"]), "n": [1, 2]})
    states = [{"text": "Late", "on": None, "n": 1}, {"text": None, "on": "2026-04-13", "n": 2}]
    expected = model.system_one_batch([(state, QUESTIONS) for state in states])

    assert model.system_one_batch([(row, QUESTIONS) for row in frame.to_dict("records")]) == expected
    assert model.system_one_batch([(row, QUESTIONS) for _, row in frame.iterrows()]) == expected
    texts = pipeline("system-one", artifact, trust_remote_code=True)(frame.text, questions=QUESTIONS)
    assert_same(texts[0], model.system_one("Late", QUESTIONS))
    assert texts[1]["answers"]["refund"]["noul"] == pytest.approx(0.5)  # a missing text gets the prior
    for many in (frame, frame.text):
        with pytest.raises(ValueError, match=r"system_one\.predict"):
            model.system_one(many, QUESTIONS)


def test_what_json_cannot_hold_is_still_refused(model):
    (loop := []).append(loop)
    for state, message in [({"a": b"\xff"}, "not a JSON"), ([float("inf")], "not a JSON"), (loop, "nested more")]:
        with pytest.raises(ValueError, match=message):
            model.system_one(state, QUESTIONS)


def test_an_artifacts_own_code_takes_the_small_forms_and_names_the_way_for_the_others(artifact, model):
    remote = pipeline("system-one", artifact, trust_remote_code=True).model
    assert "schema_fields" not in (artifact / "modeling_system_one.py").read_text()
    for form in ("list", "client's"):
        assert_same(remote.system_one(STATE, FORMS[form]), model.system_one(STATE, SPELT_OUT))
    for form in ("class", "schema"):
        with pytest.raises(ValueError, match="as_questions"):
            remote.system_one(STATE, FORMS[form])
