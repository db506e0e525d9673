"""A locale that comes with a call or a row."""

import json
from datetime import date

import pytest

import system_one
from system_one.pipeline import SystemOneDecisionPipeline, SystemOnePipeline
from tests.system_one.knowing import know
from tests.system_one.server.conftest import serve  # noqa: F401
from tests.system_one.server.test_protocol import post
from tests.system_one.tiny import QUESTIONS, tiny_model

STATE = "It is due on 03/04/2026 at the latest."
ASKED = {"due": {"type": "date", "instructions": "When?"}}
APRIL, MARCH = "2026-04-03", "2026-03-04"
ROWS = [{"state": STATE, "locale": "en-US"}, {"state": STATE, "locale": ""}]


@pytest.fixture
def reader(monkeypatch):
    know(monkeypatch, ["03/04/2026"])
    return tiny_model()


def due(reply):
    return reply.get("answers", reply)["due"]["date"]


def test_a_request_comes_before_the_call_and_the_call_before_the_model(reader):
    assert due(reader.system_one(STATE, ASKED)) is None
    american = tiny_model(locale="en-US")
    assert due(american.system_one(STATE, ASKED)) == MARCH
    assert due(american.system_one(STATE, ASKED, locale="en-GB")) == APRIL
    replies = american.system_one_batch([(STATE, ASKED), (STATE, ASKED, None, "en-US")], locale="en-GB")
    assert list(map(due, replies)) == [APRIL, MARCH]


def test_the_pipelines_extract_and_the_server_take_one(reader, serve):  # noqa: F811
    request = {"state": STATE, "questions": ASKED}
    replies = SystemOnePipeline(reader, device="cpu")([request, request | {"locale": "en-US"}], locale="en-GB")
    assert list(map(due, replies)) == [APRIL, MARCH]
    decide = SystemOneDecisionPipeline(reader, device="cpu")
    assert list(map(due, decide([request, request | {"x_locale": "en-US"}], locale="en-GB"))) == [APRIL, MARCH]
    assert system_one.extract(reader, STATE, ASKED, locale="en-GB").value == {"due": date(2026, 4, 3)}
    url = serve(reader)
    assert due(post(url, json=request | {"x_locale": "en-GB"}).json()) == APRIL
    assert post(url, json=request | {"x_locale": "Narnia"}).status_code == 422


def test_rows_are_answered_and_their_labels_matched_in_their_own_locale(reader):
    answered = system_one.predict(reader, ROWS, ASKED, locale="en-GB")
    assert [str(row["due.answer"]) for row in answered] == [MARCH, APRIL]
    labelled = [ROWS[0] | {"due": MARCH}, ROWS[1] | {"due": APRIL}]
    assert system_one.evaluate(reader, labelled, ASKED, locale="en-GB").mistakes == []
    assert system_one.calibrate(reader, labelled, ASKED, locale="en-GB").before.overall.accuracy.value == 1
    with pytest.raises(ValueError, match=r"Row 1.*Set a locale"):
        system_one.evaluate(reader, labelled, ASKED)


def test_ask_and_batch_take_one(reader, cli, artifact, jsonl, tmp_path):
    (file := tmp_path / "q.json").write_text(json.dumps(ASKED))
    assert due(json.loads(cli("ask", artifact, STATE, "-q", file, "--locale", "en-GB", "--json").stdout)) == APRIL
    cli("batch", artifact, jsonl(ROWS), tmp_path / "out.jsonl", "-q", file, "--locale", "en-GB")
    assert [due(json.loads(line)) for line in (tmp_path / "out.jsonl").read_text().splitlines()] == [MARCH, APRIL]


def test_a_cell_that_is_no_locale_fails_only_a_row_that_needs_one(model):
    rows = [{"text": STATE, "locale": "warehouse"}]
    assert system_one.predict(model, rows, QUESTIONS)[0]["error"] is None
    with pytest.warns(UserWarning, match="'warehouse' is not understood"):
        assert system_one.predict(model, rows, ASKED)[0]["due.answer"] is None
    with pytest.raises(ValueError, match="'Narnia' is not understood"):
        system_one.predict(model, rows, ASKED, locale="Narnia")
