"""What comes out: the same cells from every entry point, the rows' own as they were, and no earlier result harmed."""

import csv
import json
import os
from datetime import date, datetime
from decimal import Decimal

import openpyxl
import pandas
import pyarrow
import pytest
from pyarrow import parquet

from system_one import extract, predict, read_table, write_table
from tests.end_to_end.test_unfinished_runs import file_size_limit
from tests.system_one.test_batch import as_first_version, interrupt, on_third_chunk  # noqa: F401
from tests.system_one.test_headers import CHANNELS, FAR_VALUES, save, workbook
from tests.system_one.tiny import EVERY_TYPE, QUESTIONS, STATE

TEXTS = [STATE, "The card never arrived.", "Ana paid $5 on 13/04/2026"]
TEAM = {"team": QUESTIONS["team"]}


@pytest.fixture
def batch(cli, model, tmp_path, monkeypatch):
    monkeypatch.setattr("system_one.commands.batch_file.load_model", lambda *arguments, **options: model)

    def run(rows, out, *options, questions=TEAM):
        (tmp_path / "q.json").write_text(json.dumps(questions))
        files = [tmp_path / rows, tmp_path / out, "-q", tmp_path / "q.json"]
        return cli("batch", "model", *files, "--chunk-rows", 2, *options)

    return run


def csv_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_batch_lists_the_columns_of_a_table_whose_row_looks_like_a_header(batch, tmp_path):
    save(tmp_path / "in.csv", CHANNELS)
    refused = batch("in.csv", "out.csv")
    assert (refused.exit_code, "'id', 'channel', 'message'" in refused.stderr) == (2, True)
    assert not (tmp_path / "out.csv").exists()


def test_batch_and_predict_take_a_sheet(batch, model, tmp_path):
    workbook(tmp_path / "in.xlsx", May=[["text"], ["Late"]], June=[["text"], ["Lost"], ["Broken"]])
    assert "Pick one with --sheet" in batch("in.xlsx", "out.csv").stderr
    batch("in.xlsx", "out.csv", "--sheet", "June", "--keep-columns")
    found = predict(model, tmp_path / "in.xlsx", TEAM, sheet="June", keep_columns=True)
    assert (
        [row["text"] for row in csv_rows(tmp_path / "out.csv")] == [row["text"] for row in found] == ["Lost", "Broken"]
    )


@pytest.mark.parametrize(
    ("name", "column"), [("in.csv", "Unnamed: 0"), ("in.xlsx", "Unnamed: 0"), ("in.parquet", "__index_level_0__")]
)
def test_a_column_without_a_heading_is_kept(batch, tmp_path, name, column):
    frame = pandas.DataFrame({"state": TEXTS}, index=["x", "y", "z"])
    {"in.csv": frame.to_csv, "in.xlsx": frame.to_excel, "in.parquet": frame.to_parquet}[name](tmp_path / name)
    batch(name, "out.csv", "--keep-columns")
    assert [(row[column], row["error"]) for row in csv_rows(tmp_path / "out.csv")] == [(key, "") for key in "xyz"]


def test_numbers_and_spaces_come_back_as_they_were_and_formulas_as_text(batch, tmp_path):
    same = ["-12.50", "+3", "-1.250,00", "-5%", "-1e-5", "+44 20 7946 0958", "-", "007", "  padded "]
    formulas = ["=1+1", "-1+1", "+A1", "@SUM(1)", "-2+3+cmd|' /C calc'!A0"]
    save(tmp_path / "in.csv", [["text", "cell"], *(["Late", cell] for cell in same + formulas)])
    batch("in.csv", "out.csv", "--keep-columns")
    assert [row["cell"] for row in csv_rows(tmp_path / "out.csv")] == same + [f"'{cell}" for cell in formulas]


SHOWN = {
    "id": (7, "00000"),
    "invoice": (42, '"INV-"0000'),
    "day": (datetime(2026, 4, 13), "dd/mm/yyyy"),
    "moment": (datetime(2026, 4, 13, 9, 30), "yyyy-mm-dd hh:mm"),
    "sum": (-12.5, "#,##0.00"),
    "share": (0.15, "0%"),
    "markup": ("<r>a & b</r>", "General"),
}


@pytest.fixture
def formatted(tmp_path):
    book = openpyxl.Workbook()
    book.active.append([*SHOWN, "text"])
    book.active.append([*(value for value, _ in SHOWN.values()), "Late"])
    for cell, (_, number_format) in zip(book.active[2], SHOWN.values(), strict=False):
        cell.number_format = number_format
    book.save(tmp_path / "in.xlsx")
    return tmp_path / "in.xlsx"


def test_a_workbooks_cells_keep_their_values_and_formats(batch, formatted, tmp_path):
    batch("in.xlsx", "out.xlsx", "--keep-columns")
    found = {
        head.value: (cell.value, cell.number_format)
        for head, cell in openpyxl.load_workbook(tmp_path / "out.xlsx").active.columns
    }
    assert {name: found[name] for name in SHOWN} == SHOWN


def test_elsewhere_a_padded_id_is_its_text_and_a_date_a_date(batch, formatted, tmp_path):
    expected = {"id": "00007", "invoice": "INV-0042", "day": date(2026, 4, 13), "sum": -12.5}
    for name in ("out.parquet", "out.csv", "out.jsonl"):
        batch("in.xlsx", name, "--keep-columns")
    write_table(read_table(formatted), tmp_path / "copy.xlsx")

    assert parquet.read_table(tmp_path / "out.parquet", columns=list(expected)).to_pylist() == [expected]
    assert [csv_rows(tmp_path / "out.csv")[0][name] for name in expected] == list(map(str, expected.values()))
    assert json.loads((tmp_path / "out.jsonl").read_text())["id"] == "00007"
    assert [cell.value for cell in openpyxl.load_workbook(tmp_path / "copy.xlsx").active[2][:3]] == [
        "00007",
        "INV-0042",
        datetime(2026, 4, 13),
    ]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([1, "", 2.5], [1.0, None, 2.5]),
        ([2**62 + 1, 0.5], [str(2**62 + 1), "0.5"]),
        ([2**70, 1], [str(2**70), "1"]),
        ([date(2026, 4, 13), datetime(2026, 4, 13, 9)], [datetime(2026, 4, 13), datetime(2026, 4, 13, 9)]),
        ([date(2026, 4, 13), "soon"], ["2026-04-13", "soon"]),
        ([Decimal("1.50"), Decimal("100.125")], [Decimal("1.50"), Decimal("100.125")]),
        ([[], ["a"], None], [[], ["a"], None]),
        ([[1], ["a"]], ["[1]", '["a"]']),
        ([True, 2], ["True", "2"]),
    ],
)
def test_a_parquet_column_of_mixed_cells_loses_nothing(tmp_path, cells, expected):
    write_table([{"cell": cell} for cell in cells], tmp_path / "out.parquet")
    assert parquet.read_table(tmp_path / "out.parquet")["cell"].to_pylist() == expected


@pytest.mark.parametrize("out", ["out.parquet", "out.csv", "out.xlsx", "out.jsonl"])
def test_values_that_python_cannot_hold_are_kept(batch, tmp_path, out):
    table = pyarrow.table({"text": ["Late", "Lost"], **FAR_VALUES})
    parquet.write_table(table, tmp_path / "in.parquet")
    assert json.loads(batch("in.parquet", out, "--keep-columns", "--json").stdout)["errors"] == 0
    if out == "out.parquet":
        assert parquet.read_table(tmp_path / out, columns=table.column_names) == parquet.read_table(
            tmp_path / "in.parquet"
        )


WITH_A_BLANK_SECOND_ROW = {
    "in.txt": lambda path: path.write_text("Late\n\nLost\nBroken\n"),
    "in.jsonl": lambda path: path.write_text('"Late"\n\n"Lost"\n"Broken"\n'),
    "in.csv": lambda path: path.write_text("id,text\n1,Late\n,\n3,Lost\n4,Broken\n"),
    "in.xlsx": lambda path: save(path, [["text"], ["Late"], [], ["Lost"], ["Broken"]]),
    "in.parquet": lambda path: pandas.DataFrame({"text": ["Late", None, "Lost", "Broken"]}).to_parquet(path),
}


@pytest.mark.filterwarnings("ignore:1 of the rows")
@pytest.mark.parametrize("name", WITH_A_BLANK_SECOND_ROW)
def test_a_blank_row_keeps_its_place_where_only_position_links_the_answers(batch, model, tmp_path, name):
    WITH_A_BLANK_SECOND_ROW[name](tmp_path / name)
    expected = [
        text and model.system_one(text, TEAM)["answers"]["team"]["choice"] for text in ("Late", "", "Lost", "Broken")
    ]

    batch(name, "out.txt", "--write-as", "lines")
    assert (tmp_path / "out.txt").read_text().splitlines() == expected
    assert [row["team.answer"] or "" for row in predict(model, tmp_path / name, TEAM)] == expected
    assert [any(row.values()) for row in read_table(tmp_path / name)] == [True, False, True, True]


def test_lines_give_no_answer_where_the_model_abstains(batch, tmp_path):
    (tmp_path / "in.txt").write_text("Late\nLost\n")
    batch("in.txt", "out.txt", "--write-as", "lines", "--abstain-below", 0.999)
    assert (tmp_path / "out.txt").read_text() == "\n\n"


def test_a_replys_warning_is_never_dropped(batch, model, tmp_path, monkeypatch):
    monkeypatch.setattr("system_one.engine.warnings_about", lambda *arguments: ["The list is cut."])
    (tmp_path / "in.txt").write_text("Late\n")
    batch("in.txt", "out.txt", "--write-as", "lines")
    assert (tmp_path / "out.txt").read_text() == "\n"
    assert predict(model, ["Late"], TEAM)[0]["error"] == "Warning: The list is cut."
    with pytest.warns(UserWarning, match="The list is cut"):
        extract(model, "Late", TEAM)


def test_lines_that_an_earlier_release_misaligned_are_not_resumed(batch, tmp_path, on_third_chunk):  # noqa: F811
    (tmp_path / "in.txt").write_text("a\n\nb\nc\nd\ne\n")
    on_third_chunk(interrupt)
    batch("in.txt", "out.txt", "--write-as", "lines")
    as_first_version(tmp_path / "out.txt")
    assert "does not match its rows" in batch("in.txt", "out.txt", "--write-as", "lines").stderr


@pytest.mark.parametrize("suffix", [".parquet", ".csv", ".xlsx"])
def test_predict_and_batch_give_the_same_cells(batch, model, tmp_path, suffix):
    asked = EVERY_TYPE | {"stars": {"type": "score", "instructions": "Stars?", "criteria": [1, 2, 3]}}
    (tmp_path / "in.txt").write_text("\n".join(TEXTS))
    batch("in.txt", f"batch{suffix}", "--probabilities", "--abstain-below", 0.5, questions=asked)
    predicted = predict(model, TEXTS, asked, probabilities=True, abstain_below=0.5, batch_size=2)
    write_table(predicted, tmp_path / f"predict{suffix}")

    found, expected = (read_table(tmp_path / f"{name}{suffix}", column="error") for name in ("batch", "predict"))
    assert [dict(list(row.items())[2:]) for row in found] == expected
    if suffix == ".parquet":
        assert parquet.read_table(tmp_path / "batch.parquet").drop(["line", "id"]).to_pylist() == predicted
    answers, first = model.system_one(STATE, asked)["answers"], predicted[0]
    assert first["mood.answer"] == asked["mood"]["criteria"][int(answers["mood"]["score"])]
    assert first["refund.answer"] is (answers["refund"]["noul"] >= 0.5)
    assert 0.5 <= first["topics.probability"] <= 1


def test_a_mean_score_has_a_column_of_its_own(batch, model, tmp_path):
    (tmp_path / "in.txt").write_text(STATE)
    batch("in.txt", "out.csv", "--score-readout", "mean", questions=QUESTIONS)
    mean = model.system_one(STATE, QUESTIONS, score_readout="mean")["answers"]["mood"]["score"]
    assert float(csv_rows(tmp_path / "out.csv")[0]["mood.score"]) == pytest.approx(mean, abs=1e-4)


def test_a_rows_own_levels_are_not_written_as_the_columns(batch, jsonl, tmp_path):
    mood = QUESTIONS["mood"]
    own = [mood | {"instructions": "Is she upset?"}, mood | {"criteria": mood["criteria"][::-1]}]
    jsonl({"text": STATE, "questions": {"mood": each}} for each in own)
    batch("rows.jsonl", "out.csv", questions={"mood": mood})
    assert [(bool(row["mood.answer"]), "other answers" in row["error"]) for row in csv_rows(tmp_path / "out.csv")] == [
        (True, False),
        (False, True),
    ]


EDITS = {
    "a column": lambda data: data.replace(b"\r\n", b',"note"\r\n'),
    "a row moved": lambda data: b"".join((lines := data.splitlines(True))[:1] + lines[:0:-1]),
    "a row added": lambda data: data + b"99,99\r\n",
}


@pytest.fixture
def rows(jsonl):
    return jsonl({"id": n, "text": f"word {n}"} for n in range(9)).name


@pytest.mark.parametrize("edit", EDITS)
def test_a_partial_output_that_was_edited_is_refused_and_left_alone(batch, rows, tmp_path, on_third_chunk, edit):  # noqa: F811
    on_third_chunk(interrupt)
    batch(rows, "out.csv")
    out = tmp_path / "out.csv"
    partial = out.read_bytes()
    out.write_bytes(EDITS[edit](partial))

    refused = batch(rows, "out.csv")
    assert (refused.exit_code, "was changed while unfinished" in refused.stderr) == (2, True)
    assert out.read_bytes() == EDITS[edit](partial)
    out.write_bytes(partial)
    batch(rows, "out.csv")
    assert [int(row["id"]) for row in csv_rows(out)] == list(range(9))


def test_an_output_that_is_edited_during_the_run_stops_it(batch, rows, tmp_path, on_third_chunk):  # noqa: F811
    out = tmp_path / "out.csv"
    on_third_chunk(lambda: out.write_bytes(EDITS["a column"](out.read_bytes())))
    assert "was changed while unfinished" in batch(rows, "out.csv").stderr


@pytest.mark.parametrize("edit", ["a column", "a row moved"])
def test_an_edited_output_of_an_earlier_release_is_refused(batch, rows, tmp_path, on_third_chunk, edit):  # noqa: F811
    on_third_chunk(interrupt)
    batch(rows, "out.csv")
    as_first_version(out := tmp_path / "out.csv")
    out.write_bytes(EDITS[edit](out.read_bytes()))
    assert "does not match its rows" in batch(rows, "out.csv").stderr


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl", "out.parquet"])
def test_an_earlier_result_outlasts_a_full_disk(batch, rows, tmp_path, on_third_chunk, name):  # noqa: F811
    out, full_disk = tmp_path / name, file_size_limit(100)
    out.write_text("the earlier result")
    out.chmod(0o600)
    on_third_chunk(full_disk.__enter__)
    try:
        failed = batch(rows, name, "--overwrite")
    finally:
        full_disk.__exit__(None, None, None)
    assert (failed.exit_code, out.read_text()) == (2, "the earlier result")

    assert batch(rows, name).exit_code == 0
    assert [int(row["id"]) for row in read_table(out, column="id")] == list(range(9))
    assert out.stat().st_mode & 0o777 == 0o600


def test_write_table_spares_an_earlier_file_on_a_full_disk(tmp_path):
    (tmp_path / "out.csv").write_text("the earlier result")
    with file_size_limit(100), pytest.raises(OSError):
        write_table([{"text": "word " * 100}], tmp_path / "out.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["the earlier result"]


def test_a_file_that_took_the_outputs_name_meanwhile_is_not_replaced(batch, rows, tmp_path, on_third_chunk):  # noqa: F811
    on_third_chunk(interrupt)
    batch(rows, "out.parquet")
    (tmp_path / "out.parquet").write_text("another result")
    assert "exists" in batch(rows, "out.parquet").stderr


def test_what_is_not_the_batchs_own_is_not_removed(batch, rows, tmp_path):
    (tmp_path / "out.csv.progress").mkdir()
    (tmp_path / "out.csv.progress" / "notes.txt").write_text("mine")
    os.mkfifo(tmp_path / "pipe")
    assert "holds other files" in batch(rows, "out.csv").stderr
    assert "a device or a pipe" in batch(rows, "pipe", "--overwrite").stderr
