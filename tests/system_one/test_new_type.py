"""examples/weekday.py, installed as another package would install it."""

import csv
import json
import shutil
import sys

import pytest

import system_one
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


def test_a_built_in_type_cannot_be_replaced():
    with pytest.raises(ValueError, match="named 'noul' already"):
        system_one.register_question(type("Mine", (system_one.Question,), {"type": "noul"}))
