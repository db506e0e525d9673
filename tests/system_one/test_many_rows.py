"""What is done once for many rows gives each the answer that it has alone."""

from enum import Enum

import pytest

import system_one
from system_one.questions.choice import Choice
from tests.compare import assert_same
from tests.system_one.tiny import STATE
from tests.system_one.tiny_encoders import embedding_model


@pytest.fixture(scope="module")
def encoder():
    return embedding_model()


def answer(model, question, state=STATE):
    return model.system_one(state, {"q": question})["answers"]["q"]


@pytest.fixture
def parsed(monkeypatch):
    """The fields of each choice that is parsed."""
    seen, parse = [], Choice.parse
    monkeypatch.setattr(
        Choice, "parse", lambda instructions, fields: seen.append(fields) or parse(instructions, fields)
    )
    return seen


def test_a_question_is_parsed_once_for_any_number_of_calls(encoder, parsed):
    for state in STATE.split():
        answer(encoder, {"type": "choice", "instructions": "Asked only here?", "criteria": ["a", "b"]}, state)
    assert len(parsed) == 1


def test_one_that_json_cannot_hold_is_not_parsed_for_each_row(encoder, parsed):
    questions = {"q": {"type": "choice", "criteria": list(Enum("Team", {"a": "billing", "b": "shipping"}))}}
    system_one.predict(encoder, [STATE] * 50, questions, progress=False)
    assert 0 < len(parsed) < 10


def test_a_question_that_is_changed_in_place_is_asked_as_it_stands(encoder):
    question = {"type": "choice", "criteria": {"billing": None, "shipping": None}}
    assert list(answer(encoder, question)["probabilities"]) == ["billing", "shipping"]
    question["criteria"]["billing"] = question["criteria"].pop("billing")
    assert list(answer(encoder, question)["probabilities"]) == ["shipping", "billing"]


def test_questions_that_json_writes_alike_are_told_apart(encoder):
    answer(encoder, {"type": "choice", "criteria": {"null": None, "a": None}})
    with pytest.raises(ValueError, match="not None"):
        answer(encoder, {"type": "choice", "criteria": {None: None, "a": None}})


def test_changing_a_reply_changes_no_later_one(encoder):
    question = {"type": "score", "criteria": [{"mood": "calm"}, {"mood": "angry"}]}
    answer(encoder, question)["legend"]["0"].clear()
    assert answer(encoder, question)["legend"]["0"] == {"mood": "calm"}


def test_options_that_another_caller_left_on_the_tokenizer_are_not_taken():
    question, used = {"type": "choice", "criteria": ["billing", "shipping"]}, embedding_model()
    expected = answer(embedding_model(), question)
    answer(used, question, "Hello")
    used.tokenizer("Hello", truncation=True, padding="max_length", max_length=4)
    assert_same(answer(used, question), expected)
