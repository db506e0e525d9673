"""Which columns `batch` and the other commands read and write, and the standard input."""

import gzip
import json
from datetime import UTC, datetime
from decimal import Decimal

import pandas
import pyarrow
import pytest
from pyarrow import parquet

from hub_audit.common.records.cells import typed_cell
from tests.system_one.test_batch import READERS, interrupt, on_third_chunk, records  # noqa: F401
from tests.system_one.tiny import QUESTIONS

FRAME = pandas.DataFrame({"Key": list("abcdefg"), "Body": [f"word {n}" for n in range(7)], "Line": range(10, 17)})
CSV = FRAME.to_csv(index=False)
NAMING = ["--text-column", "body", "--id-column", "key"]


@pytest.fixture
def answers(model):
    return [model.system_one(text, QUESTIONS)["answers"] for text in FRAME["Body"]]


@pytest.fixture
def batch(cli, artifact, questions_file, tmp_path):
    def run(rows, out, *options, **more):
        rows = rows if rows == "-" else tmp_path / rows
        return cli("batch", artifact, rows, tmp_path / out, "-q", questions_file, "--chunk-rows", 2, *options, **more)

    (tmp_path / "in.csv").write_text(CSV)
    return run


@pytest.mark.parametrize("name", READERS)
def test_kept_columns_and_probabilities_outlast_an_interruption(batch, answers, tmp_path, on_third_chunk, name):  # noqa: F811
    command = ["-", name, *NAMING, "--keep-columns", "--probabilities"]
    on_third_chunk(interrupt)
    assert batch(*command, input=CSV).exit_code != 0
    assert "begun with other options" in batch(*command[:-1], input=CSV).stderr
    assert batch(*command, input=CSV).exit_code == 0

    table = READERS[name](tmp_path / name)
    assert list(table)[:5] == ["line", "id", "Key", "Body", "input.Line"]
    assert table[["id", "Body", "input.Line"]].astype(str).values.tolist() == FRAME.astype(str).values.tolist()
    for column, expected in {
        "team.probability.card": [each["team"]["probabilities"]["card"] for each in answers],
        "mood.probability.annoyed": [each["mood"]["probabilities"]["1"] for each in answers],
        "refund.probability.no": [1 - each["refund"]["noul"] for each in answers],
    }.items():
        assert list(table[column]) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("name", ["out.json", "out.json.gz"])
def test_an_array_is_written_whole_after_an_interruption(batch, tmp_path, on_third_chunk, name):  # noqa: F811
    command = ["in.csv", name, *NAMING, "--write-as", "array", "--keep-columns"]
    on_third_chunk(interrupt)
    assert (batch(*command).exit_code != 0, (tmp_path / name).exists()) == (True, False)
    batch(*command)
    assert list(pandas.read_json(tmp_path / name)["input"]) == FRAME.astype(str).to_dict("records")


def test_lines_hold_only_the_answers(batch, answers, tmp_path, on_third_chunk):  # noqa: F811
    on_third_chunk(interrupt)
    for _ in range(2):
        batch("-", "out.txt", "--write-as", "lines", input="\n".join(FRAME["Body"]))
    lines = [line.split("\t") for line in (tmp_path / "out.txt").read_text().splitlines()]
    levels = QUESTIONS["mood"]["criteria"]
    assert [line[1:] for line in lines] == [[a["team"]["choice"], levels[int(a["mood"]["score"])]] for a in answers]


def test_parquet_keeps_the_types_of_its_columns(batch, tmp_path, monkeypatch):
    monkeypatch.setattr("system_one.data.parquet.ROW_GROUP", 2)
    monkeypatch.setattr("system_one.data.parquet.ROWS_AT_ONCE", 3)
    row = {"at": datetime(2026, 4, 13, tzinfo=UTC), "sum": Decimal("1.50"), "blob": b"\xff", "tags": [1], "f": 2.0}
    table = pyarrow.Table.from_pylist([{"text": str(n), "id": n} | row if n != 2 else {} for n in range(7)])
    table = table.append_column("kind", pyarrow.array(["a", "b", None, *"abab"]).dictionary_encode())
    parquet.write_table(table, tmp_path / "in.parquet")

    assert batch("in.parquet", "out.parquet", "--keep-columns").exit_code == 0

    written, filled = parquet.read_table(tmp_path / "out.parquet").select(table.column_names), table.drop_null()
    assert (written.schema, written.to_pylist()) == (filled.schema, filled.to_pylist())
    assert batch("in.parquet", "out.xlsx", "--keep-columns").exit_code == 0


def test_rows_with_other_keys_share_a_table(batch, jsonl, tmp_path):
    jsonl([{"text": "a", "x": {"y": 1}}, {"text": "b", "ok": True}])
    batch("rows.jsonl", "out.parquet", "--keep-columns")
    found = parquet.read_table(tmp_path / "out.parquet", columns=["x", "ok"]).to_pydict()
    assert found == {"x": ['{"y": 1}', None], "ok": [None, True]}


def test_a_cell_that_a_workbook_would_cut_is_refused_before_any_work(batch, jsonl, tmp_path):
    jsonl([{"text": "a"}, {"text": "b", "note": "x" * 40_000}])
    assert "line 2: a workbook's cell holds 32,767" in batch("rows.jsonl", "out.xlsx", "--keep-columns").stderr
    assert not list(tmp_path.glob("out.*"))


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (FRAME.to_json(orient="records", lines=True), []),
        (FRAME.to_json(orient="records"), ["--stdin-format", "json"]),
        (gzip.compress(CSV.encode()), ["--stdin-format", "CSV.gz"]),
        (FRAME.to_parquet(), ["--stdin-format", "parquet"]),
    ],
    ids=["lines", "array", "gzip", "parquet"],
)
def test_the_standard_input_holds_any_format(batch, answers, tmp_path, content, options):
    batch("-", "out.jsonl", *NAMING, *options, input=content)
    found = [(each["id"], each["answers"]["team"]["choice"]) for each in records(tmp_path / "out.jsonl")]
    assert found == [(key, each["team"]["choice"]) for key, each in zip(FRAME["Key"], answers, strict=True)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["in.csv", "o.csv", "--text-column", "body", "--id-column", "kee"], "no 'kee', only 'key', 'body'"),
        (["in.csv", "o.csv", *NAMING, "--write-as", "array"], "is named as a table"),
        (["in.csv", "o.txt", *NAMING, "--write-as", "lines", "--keep-columns"], "only the answers"),
        (["in.csv", "o.csv", "--stdin-format", "csv"], "goes with -"),
        (["-", "o.csv", "--stdin-format", "excel"], "a file's ending"),
        (["-", "o.csv", "--stdin-format", "parquet"], "stdin cannot be read"),
    ],
)
def test_options_that_do_not_fit_are_refused(batch, arguments, message):
    result = batch(*arguments, input=CSV)
    assert (result.exit_code, message in result.stderr) == (2, True)


def test_labels_are_read_from_the_columns_that_are_named(cli, artifact, answers, questions_file):
    rows = FRAME.assign(Dept=[each["team"]["choice"] for each in answers], team="not these").to_csv()
    command = ["evaluate", artifact, "-", "-q", questions_file, *NAMING, "--no-card", "--json", "--label-column"]

    assert json.loads(cli(*command, "team=dept", input=rows).stdout)["overall"]["accuracy"]["value"] == 1
    for naming, message in {"dept": "Say which question", "teem=dept": "not among", "team=x": "no 'x'"}.items():
        assert message in cli(*command, naming, input=rows).stderr


@pytest.mark.parametrize(
    "text", ["007", "1.10", "1e3", "+1", "1,250", "12345678901234567890", "2026-13-01 00:00:00", "no"]
)
def test_text_that_no_program_wrote_for_a_value_stays_text(text):
    assert typed_cell(text) == text
