"""examples/weekday.py, installed as another package would install it."""

import csv
import json
import shutil
import sys

import pytest

import system_one
from system_one.backends.registry import backend_class
from system_one.questions.registry import KINDS
from tests.stranger import CHECKOUT
from tests.system_one.knowing import know

ASKED = {"day": {"type": "weekday", "instructions": "When?"}}


@pytest.fixture
def asked(tmp_path, monkeypatch):
    shutil.copy(CHECKOUT / "examples/weekday.py", tmp_path)
    (record := tmp_path / "weekday-1.dist-info").mkdir()
    (record / "METADATA").write_text("Name: weekday\nVersion: 1\n")
    (record / "entry_points.txt").write_text("[system_one.questions]\nweekday = weekday:Weekday\n")
    (tmp_path / "q.json").write_text(json.dumps(ASKED))
    monkeypatch.syspath_prepend(tmp_path)
    know(monkeypatch, ["Friday", "Monday"])
    yield "-q", tmp_path / "q.json"
    del KINDS["weekday"], sys.modules["weekday"]


def test_it_works_in_ask_batch_and_evaluate(asked, artifact, cli, tmp_path):
    (rows := tmp_path / "rows.csv").write_text("text,day\nOn Friday,friday\nOn Monday,Tuesday\n")

    assert cli("ask", artifact, "On Friday", *asked).stdout.split()[:2] == ["day", "Friday"]
    cli("batch", artifact, rows, tmp_path / "out.csv", *asked)
    written = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert [(row["day.answer"], round(float(row["day.probability"]))) for row in written] == [
        ("Friday", 1),
        ("Monday", 1),
    ]
    report = json.loads(cli("evaluate", artifact, rows, *asked, "--json", "--no-card").stdout)
    assert report["overall"]["accuracy"]["value"] == 0.5
    assert [(each["label"], each["answer"]) for each in report["mistakes"]] == [("Tuesday", "Monday")]
    assert system_one.predict(artifact, ["On Monday"], ASKED)[0]["day.answer"] == "Monday"


def days(tmp_path):
    """The backbone that knows phrases says Friday, and the label is mostly Monday."""
    lines = [f"On Friday at {n},{'Friday' if n % 4 == 0 else 'Monday'}\n" for n in range(24)]
    (tmp_path / "rows.csv").write_text("text,day\n" + "".join(lines))
    return tmp_path / "rows.csv"


def test_it_is_calibrated(asked, artifact, cli, tmp_path):
    assert cli("calibrate", artifact, days(tmp_path), tmp_path / "fitted", *asked).exit_code == 0
    answer = json.loads(cli("ask", tmp_path / "fitted", "On Friday at 99", "--json").stdout)["answers"]["day"]
    assert (answer["weekday"], answer["confidence"]) == ("Monday", pytest.approx(0.75, abs=0.15))


def test_it_is_trained(asked, artifact, cli, tmp_path, monkeypatch):
    monkeypatch.setattr("system_one.engine.backend_class", backend_class)
    options = ("--full", "--learning-rate", 0.01, "--epochs", 10, "--held-out", 0)
    assert cli("train", artifact, days(tmp_path), tmp_path / "trained", *asked, *options).exit_code == 0
    before, after = (
        json.loads(cli("ask", model, "On Friday at 99", *asked, "--json").stdout)["answers"]["day"]["weekday"]
        for model in (artifact, tmp_path / "trained")
    )
    assert before != after == "Monday"


@pytest.mark.parametrize("command", ["calibrate", "train"])
def test_without_label_index_its_labels_are_refused_by_name(asked, artifact, cli, tmp_path, monkeypatch, command):
    monkeypatch.delattr("weekday.Weekday.label_index")
    result = cli(command, artifact, days(tmp_path), tmp_path / "out", *asked)
    assert (result.exit_code, "Question 'day'" in result.stderr, "label_index" in result.stderr) == (2, True, True)


def test_a_built_in_type_cannot_be_replaced():
    with pytest.raises(ValueError, match="named 'noul' already"):
        system_one.register_question(type("Mine", (system_one.Question,), {"type": "noul"}))
