import csv
import json
import signal
import subprocess
import sys
import tracemalloc

import pytest

from tests.compare import assert_same
from tests.system_one.tiny import QUESTIONS

# Dies without any clean-up, having half written its third chunk.
KILLED_RUN = """
import os, signal
from system_one.batch.progress import Progress
from system_one.cli import app
save = Progress._save
def save_or_die(self):
    if self.tally.chunks == 3:
        os.truncate(self.out, self.tally.size_bytes - 9)
        os.kill(os.getpid(), signal.SIGKILL)
    save(self)
Progress._save = save_or_die
app()
"""
ROWS = [{"id": n, "state": "word " * (n * 7 % 11) + str(n)} for n in range(11)]


def records(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def expected(model):
    return [{"line": row["id"] + 1, "id": row["id"], **model.system_one(row["state"], QUESTIONS)} for row in ROWS]


def test_a_bad_row_gets_an_error_record_and_the_rest_go_on_in_order(
    cli, artifact, model, jsonl, questions_file, tmp_path
):
    bad = [
        {"state": "x y " * 3000},
        {"state": "a", "questions": {"q": {"type": "essay"}}},
        {"state": "a", "media": "a.png"},
    ]
    rows = jsonl([*ROWS, *bad, ROWS[0]])

    result = cli("batch", artifact, rows, tmp_path / "out.jsonl", "-q", questions_file, "--chunk-rows", 4, "--json")

    found = records(tmp_path / "out.jsonl")
    assert_same(found[:11], expected(model))
    for record, line, cause in zip(
        found[11:], (12, 13, 14), ("context is 2048", "'type' must", "cannot take image"), strict=False
    ):
        assert (record["line"], cause in record["error"]) == (line, True)
    assert_same(found[14]["answers"], found[0]["answers"])
    assert json.loads(result.stdout) == {"path": str(tmp_path / "out.jsonl"), "rows": 15, "errors": 3}
    assert not (tmp_path / "out.jsonl.progress").exists()


def test_a_killed_batch_resumes_without_reading_any_row_twice(
    cli, artifact, model, jsonl, questions_file, tmp_path, monkeypatch
):
    from system_one.batch import run

    out = tmp_path / "out.jsonl"
    command = ["batch", artifact, jsonl(ROWS), out, "-q", questions_file, "--chunk-rows", 2]
    assert subprocess.run([sys.executable, "-c", KILLED_RUN, *map(str, command)]).returncode == -signal.SIGKILL
    assert "begun with other options" in cli(*command, "--score-readout", "mean").stderr

    read, answer_rows = [], run.answer_rows
    monkeypatch.setattr(
        run, "answer_rows", lambda engine, rows, **more: read.extend(rows) or answer_rows(engine, rows, **more)
    )
    assert cli(*command).exit_code == 0

    assert [row.id for row in read] == [6, 7, 8, 9, 10]
    assert_same(records(out), expected(model))
    assert "exists" in cli(*command).stderr


def test_two_processes_write_one_ordered_file(launch, artifact, model, jsonl, questions_file, tmp_path):
    launch(
        "system_one", "batch", artifact, jsonl(ROWS), tmp_path / "out.jsonl", "-q", questions_file, "--chunk-rows", 2
    )
    assert_same(records(tmp_path / "out.jsonl"), expected(model))


def test_a_spreadsheet_holds_no_formula(cli, artifact, model, jsonl, tmp_path):
    asked = {
        "=q": {"type": "choice", "instructions": "?", "criteria": {"+1": None, "-1": None}},
        "r": QUESTIONS["refund"],
    }
    (tmp_path / "q.json").write_text(json.dumps(asked))
    rows = jsonl([{"id": name, "state": "a"} for name in ("=1+1", " @x", "a;=b", -3)])

    cli("batch", artifact, rows, tmp_path / "out.csv", "-q", tmp_path / "q.json")

    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        table = list(csv.DictReader(file))
    answers = model.system_one("a", asked)["answers"]
    assert [row["id"] for row in table] == ["'=1+1", "' @x", "a;=b", "-3"]
    assert table[0]["'=q.answer"] == "'" + answers["=q"]["choice"]
    assert float(table[0]["r.probability"]) == pytest.approx(
        max(answers["r"]["noul"], 1 - answers["r"]["noul"]), abs=1e-4
    )


def test_the_rows_are_never_overwritten(cli, artifact, jsonl, questions_file):
    rows = jsonl(ROWS)
    assert cli("batch", artifact, rows, rows, "-q", questions_file, "--overwrite").exit_code == 2
    assert records(rows) == ROWS


def test_ten_times_the_rows_take_no_more_memory(cli, artifact, model, jsonl, tmp_path, monkeypatch):
    monkeypatch.setattr("system_one.commands.batch.load_model", lambda *arguments, **options: model)

    def peak(count):
        rows = jsonl(
            {"id": "x" * 20_000, "state": f"Row {n}", "questions": {"q": QUESTIONS["refund"]}} for n in range(count)
        )
        tracemalloc.start()
        cli("batch", artifact, rows, tmp_path / "out.jsonl", "--overwrite", "--chunk-rows", 20)
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert len(records(tmp_path / "out.jsonl")) == count
        return used

    peak(400)  # fills the bounded caches
    assert peak(400) < 1.2 * peak(40)
