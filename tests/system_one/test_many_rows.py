"""What is done once for many rows gives each the answer that it has alone."""

import gc
from enum import Enum

import pytest

import system_one
from system_one.batch import run
from system_one.questions.choice import Choice
from system_one.runtime.batching import batches_by_length
from tests.compare import assert_same
from tests.system_one.tiny import QUESTIONS, STATE
from tests.system_one.tiny_encoders import embedding_model

TEAM = {"team": QUESTIONS["team"]}
TEXTS = [STATE[start : start + length] for start in range(10) for length in range(3, 43, 4)]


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


@pytest.fixture
def chunks(encoder, monkeypatch):
    """How many requests each reading of the encoder's had."""
    sizes, read = [], encoder.engine.backend.read_unchecked
    monkeypatch.setattr(encoder.engine.backend, "read_unchecked", lambda jobs: sizes.append(len(jobs)) or read(jobs))
    return sizes


def test_short_rows_are_read_in_large_chunks_and_get_the_answers_that_they_have_alone(encoder, chunks):
    together = system_one.predict(encoder, TEXTS, TEAM, probabilities=True, progress=False)
    assert chunks == [len(TEXTS)]
    assert_same(together, system_one.predict(encoder, TEXTS, TEAM, probabilities=True, progress=False, batch_size=1))


def test_an_iterator_is_not_waited_on_for_a_large_chunk(encoder, chunks):
    next(system_one.predict(encoder, iter(TEXTS), TEAM, progress=False))
    assert chunks == [64]


def test_a_slow_model_shows_its_progress_every_64_rows(encoder, chunks, monkeypatch):
    monkeypatch.setattr("system_one.data.chunks.CHUNK_WORK", 1000)
    system_one.predict(encoder, TEXTS, TEAM, progress=False)
    assert chunks == [64, len(TEXTS) - 64]


def test_a_batch_goes_on_in_the_chunks_that_it_was_begun_with(cli, artifact, jsonl, tmp_path, monkeypatch):
    out, sizes, answer_rows = tmp_path / "out.jsonl", [], run.answer_rows
    command = ["batch", artifact, jsonl({"state": text, "questions": TEAM} for text in TEXTS[:5]), out]

    def failing_once(engine, rows, **options):
        sizes.append(len(rows))
        if len(sizes) == 2:
            raise OSError("The disk is full.")
        return answer_rows(engine, rows, **options)

    monkeypatch.setattr(run, "answer_rows", failing_once)
    assert "The disk is full" in cli(*command, "--chunk-rows", 2).stderr
    assert cli(*command).exit_code == 0
    assert sizes == [2, 2, 2, 1] and len(out.read_text().splitlines()) == 5


def test_batches_keep_within_their_padding_and_lose_no_row():
    rows = [[number] * (5 + number % 9) for number in range(200)]
    batches = list(batches_by_length(rows, 128, most_padding=4))
    assert sorted(row for batch in batches for row in batch) == rows
    for batch in batches:
        filled = len(batch) * len(batch[-1])
        assert filled <= 128 and filled - sum(map(len, batch)) <= 4
    assert len(batches) < 25


@pytest.mark.parametrize("threshold", [(500, 9, 8), (0, 10, 10)])
def test_the_garbage_collector_is_left_as_it_was_even_by_an_error(encoder, threshold):
    before = gc.get_threshold()
    gc.set_threshold(*threshold)
    try:
        with pytest.raises(ValueError, match="Request 1"):
            encoder.system_one_batch([(STATE, TEAM), (STATE, {})])
        assert gc.get_threshold() == threshold
    finally:
        gc.set_threshold(*before)
