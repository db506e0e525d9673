"""Every way in tells a value that is absent from one that was found and could not be read."""

import csv
import json

import pytest

import system_one
from tests.system_one.knowing import know
from tests.system_one.server.conftest import serve  # noqa: F401
from tests.system_one.server.test_protocol import post
from tests.system_one.tiny import tiny_model

STATES = ["Total: 1250", "Total: 1.250", "Thank you"]
ASKED = {"total": {"type": "number", "instructions": "What is the total?"}}
EXPECTED = [(1250, "1250"), (None, "1.250"), (None, None)]


@pytest.fixture
def reader(monkeypatch):
    know(monkeypatch, ["1250", "1.250"])
    return tiny_model()


def test_the_server_and_a_table_keep_the_text(reader, serve):  # noqa: F811
    url = serve(reader)
    answers = [post(url, json={"state": state, "questions": ASKED}).json()["answers"]["total"] for state in STATES]
    assert [(answer["number"], answer["text"]) for answer in answers] == EXPECTED
    assert [(row["total.answer"], row["total.text"]) for row in system_one.predict(reader, STATES, ASKED)] == EXPECTED


def test_the_lines_of_ask_say_which(reader):
    answers = [reader.system_one(state, ASKED)["answers"]["total"] for state in STATES]
    labels = [line.label for answer in answers for line in system_one.answer_lines(answer)]
    assert labels == ['"1250"', '"1.250" (found, but unreadable)', "not found"]


@pytest.mark.usefixtures("reader")
def test_a_file_from_batch_keeps_the_text(cli, artifact, jsonl, tmp_path):
    listed = {"all": ASKED["total"] | {"multiple": True}}
    rows = jsonl([{"state": state} for state in [*STATES, "Either 1.250 or 1250"]])
    cli("batch", artifact, rows, tmp_path / "out.csv", "--questions", jsonl([ASKED | listed], "questions.json"))
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        *single, both = csv.DictReader(file)
    assert [(bool(row["total.answer"]), row["total.text"]) for row in single] == [
        (True, "1250"),
        (False, "1.250"),
        (False, ""),
    ]
    assert (json.loads(both["all.answer"]), json.loads(both["all.text"])) == ([None, 1250], ["1.250", "1250"])
