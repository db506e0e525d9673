import csv
import gzip
import json
import signal
import tracemalloc

import openpyxl
import pandas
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
        os.truncate(self.spool, self.tally.size_bytes - 9)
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
    summary = json.loads(result.stdout)
    assert summary.items() >= {"path": str(tmp_path / "out.jsonl"), "rows": 15, "errors": 3}.items()
    yes = sum(record["answers"]["refund"]["noul"] >= 0.5 for record in found if "answers" in record)
    assert summary["questions"]["refund"]["shares"].get("yes", 0) == yes / 12
    assert not (tmp_path / "out.jsonl.progress").exists()


def test_a_killed_batch_resumes_without_reading_any_row_twice(
    cli, stranger, artifact, model, jsonl, questions_file, tmp_path, monkeypatch
):
    from system_one.batch import run

    out = tmp_path / "out.jsonl"
    command = ["batch", artifact, jsonl(ROWS), out, "-q", questions_file, "--chunk-rows", 2]
    assert stranger.start("-c", KILLED_RUN, *command).wait() == -signal.SIGKILL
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
        "=q": {"type": "choice", "instructions": "?", "criteria": {"+A1": None, "-A1": None}},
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
    monkeypatch.setattr("system_one.commands.batch_file.load_model", lambda *arguments, **options: model)

    def peak(count):
        rows = jsonl(
            {"id": "x" * 100_000, "state": f"Row {n}", "questions": {"q": QUESTIONS["refund"]}} for n in range(count)
        )
        tracemalloc.start()
        cli("batch", artifact, rows, tmp_path / "out.jsonl", "--overwrite", "--chunk-rows", 20)
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert len(records(tmp_path / "out.jsonl")) == count
        return used

    # Any one run may fill a bounded cache or grow a table of the interpreter's. Rows that were held would show in all.
    assert min(peak(400) for _ in range(3)) < 1.2 * min(peak(40) for _ in range(2))


READERS = {
    "out.csv": pandas.read_csv,
    "out.tsv.gz": lambda path: pandas.read_csv(path, sep="\t"),
    "out.parquet": pandas.read_parquet,
    "out.xlsx": lambda path: pandas.read_excel(path, engine="openpyxl"),
}


@pytest.fixture
def on_third_chunk(monkeypatch):
    """Runs an action once, while the third chunk is being answered."""
    from system_one.batch import run

    def arrange(action):
        calls, answer_rows = [], run.answer_rows

        def answering(*arguments, **options):
            calls.append(None)
            if len(calls) == 3:
                action()
            return answer_rows(*arguments, **options)

        monkeypatch.setattr(run, "answer_rows", answering)

    return arrange


def interrupt():
    raise KeyboardInterrupt


def as_first_version(out):
    path = out.with_name(f"{out.name}.progress") / "progress.json"
    record = json.loads(path.read_text())
    first = {"schema_version": "system_one_batch_progress_v1", "job": record["job"], "tally": record["tally"]}
    path.write_text(json.dumps(first))


@pytest.mark.parametrize("name", [*READERS, "out.jsonl.gz", "out.gz"])
def test_an_interrupted_output_ends_in_the_format_that_its_name_says(
    cli, artifact, model, jsonl, questions_file, tmp_path, on_third_chunk, name
):
    command = ["batch", artifact, jsonl(ROWS), tmp_path / name, "-q", questions_file, "--chunk-rows", 2]
    on_third_chunk(interrupt)
    assert cli(*command).exit_code != 0
    assert cli(*command).exit_code == 0

    if name in READERS:
        table = READERS[name](tmp_path / name)
        assert list(table["id"]) == list(range(11))
        confidences = [record["answers"]["team"]["confidence"] for record in expected(model)]
        assert list(table["team.probability"]) == pytest.approx(confidences, abs=1e-4)
    else:
        assert_same(
            list(map(json.loads, gzip.decompress((tmp_path / name).read_bytes()).splitlines())), expected(model)
        )
    assert [path.name for path in tmp_path.glob("*out.*")] == [name]


def test_json_lines_that_an_earlier_release_began_under_another_name_are_kept(
    cli, artifact, jsonl, questions_file, tmp_path, on_third_chunk
):
    rows, options = jsonl(ROWS), ["-q", questions_file, "--chunk-rows", 2]
    on_third_chunk(interrupt)
    cli("batch", artifact, rows, tmp_path / "out.jsonl", *options)
    as_first_version(tmp_path / "out.jsonl")
    for path in tmp_path.glob("out.jsonl*"):
        path.rename(path.with_name(path.name.replace("jsonl", "parquet")))

    assert cli("batch", artifact, rows, tmp_path / "out.parquet", *options).exit_code == 0
    assert list(pandas.read_parquet(tmp_path / "out.parquet")["id"]) == list(range(11))


def test_a_workbook_keeps_text_as_text(cli, artifact, jsonl, questions_file, tmp_path):
    ids = ["=1+1", "{=A1}", "http://example.org", 12345678901234567891]
    cli("batch", artifact, jsonl({"id": each, "state": "a"} for each in ids), tmp_path / "o.xlsx", "-q", questions_file)
    cells = openpyxl.load_workbook(tmp_path / "o.xlsx").active["B"][1:]
    assert [(cell.value, cell.data_type, cell.hyperlink) for cell in cells] == [(str(each), "s", None) for each in ids]


@pytest.mark.parametrize("name", ["out.xls", "out.ods", "out.zip", "out.feather", "out.parquet.gz", "out.jsonl.zst"])
def test_a_format_that_cannot_be_written_is_refused(cli, artifact, jsonl, questions_file, tmp_path, name):
    result = cli("batch", artifact, jsonl(ROWS), tmp_path / name, "-q", questions_file)
    assert (result.exit_code, "cannot be written" in result.stderr, (tmp_path / name).exists()) == (2, True, False)


def test_a_second_writer_is_refused_while_the_first_lives(
    cli, stranger, artifact, model, jsonl, questions_file, tmp_path, on_third_chunk
):
    command = ["batch", artifact, jsonl(ROWS), tmp_path / "out.jsonl", "-q", questions_file, "--chunk-rows", 2]
    second = []

    def write_too():
        second.append(stranger.start("-m", "system_one", *command, "--overwrite"))
        second[-1].wait()

    on_third_chunk(write_too)

    assert cli(*command).exit_code == 0
    assert (second[0].returncode, "Another run is writing" in second[0].stderr) == (2, True)
    assert_same(records(tmp_path / "out.jsonl"), expected(model))


@pytest.mark.parametrize(
    "change", [lambda text: text[:99], lambda text: text + text, lambda text: text.replace("word", "ward")]
)
def test_rows_that_change_stop_the_run_and_it_resumes_once_they_are_back(
    cli, artifact, model, jsonl, questions_file, tmp_path, on_third_chunk, change
):
    rows = jsonl(ROWS)
    text = rows.read_text()
    command = ["batch", artifact, rows, tmp_path / "out.jsonl", "-q", questions_file, "--chunk-rows", 2]
    on_third_chunk(lambda: rows.write_text(change(text)))

    result = cli(*command)
    assert (result.exit_code, "changed while" in result.stderr) == (2, True)
    rows.write_text(text)
    assert cli(*command).exit_code == 0
    assert_same(records(tmp_path / "out.jsonl"), expected(model))


def test_an_output_that_is_removed_during_the_run_is_not_padded(
    cli, artifact, jsonl, questions_file, tmp_path, on_third_chunk
):
    on_third_chunk((tmp_path / "out.jsonl").unlink)
    result = cli("batch", artifact, jsonl(ROWS), tmp_path / "out.jsonl", "-q", questions_file, "--chunk-rows", 2)
    assert (result.exit_code, "cut or removed" in result.stderr) == (2, True)
