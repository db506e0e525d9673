import json
from collections import Counter

import fsspec
import pandas
import polars
import pyarrow
import pytest
from pyarrow import parquet

from system_one.batch.lake import parts, plan
from system_one.batch.lake.sources import Folder, list_sources
from tests.system_one.lakes import assert_answers_each_once, parts_of, read_answers, text_of, write_lake, write_rows


@pytest.fixture
def out(tmp_path):
    return tmp_path / "answers"


@pytest.fixture
def lake(tmp_path):
    return write_lake(tmp_path / "lake", files=3, rows=4)


@pytest.fixture
def batch(cli, artifact, questions_file, out):
    def run(rows, *options, to=out, exit_code=0):
        result = cli("batch", artifact, rows, to, "-q", questions_file, "--json", *options)
        assert result.exit_code == exit_code, result.stderr
        return json.loads(result.stdout)

    return run


def test_a_folder_gives_a_folder_with_its_partitions_and_a_summary(batch, model, lake, out):
    for name in ("_SUCCESS", ".rows.crc", "README.txt", "LICENSE", "dataset_info.json"):
        (lake / name).write_text("{}")
    write_rows(lake / "_temporary/0/rows.parquet", [99])

    summary = batch(lake)

    assert sorted(parts_of(out)) == [f"day={file % 2}/rows-{file}-00000.parquet" for file in (0, 2, 1)]
    assert_answers_each_once(model, out, range(12))
    frame = pandas.read_parquet(out).set_index("id")
    assert (frame.loc[6, "day"], frame.loc[6, "file"], frame.loc[6, "line"]) == (1, "day=1/rows-1.parquet", 3)
    assert polars.read_parquet(out).height == 12
    assert (summary["rows"], summary["errors"]) == (12, 0)
    assert summary["passed_over"] == ["LICENSE", "README.txt", "dataset_info.json"]
    shares = {team: count / 12 for team, count in Counter(frame["team.answer"]).items()}
    assert summary["questions"]["team"] == {"answered": 12, "abstained": 0, "shares": shares, "drift": None}


def test_a_folder_of_two_formats_is_refused_with_a_glob_that_works(cli, artifact, questions_file, batch, lake, out):
    (lake / "day=1/late.csv").write_text(f"id,text\n77,{text_of(77)}\n")

    result = cli("batch", artifact, lake, out, "-q", questions_file)

    assert result.exit_code == 2
    assert not out.exists()
    said = "".join(result.stderr.split())
    assert "day=1/late.csv" in said
    assert f"'{lake}/**/*.csv'" in said
    batch(f"{lake}/**/*.csv")
    assert read_answers(out)["id"].to_pylist() == ["77"]


def test_the_glob_for_a_url_of_two_formats_is_a_url_too(tmp_path):
    folder = Folder.at(f"memory://{tmp_path.name}")
    folder.fs.pipe({folder.path("a.jsonl"): b'{"text": "the longer file"}', folder.path("b.csv"): b"text\nhi"})
    with pytest.raises(ValueError, match="several formats") as refusal:
        list_sources(folder.url)
    assert list_sources(str(refusal.value).split("'")[-2]).names == ["b.csv"]


def test_what_describes_the_rows_is_not_taken_for_rows(batch, model, tmp_path, out):
    lake = tmp_path / "lake"
    lake.mkdir()
    (lake / "train.jsonl").write_text("".join(json.dumps({"id": n, "text": text_of(n)}) + "\n" for n in range(3)))
    (lake / "dataset_info.json").write_text('{"version": "1.0"}')
    for name in ("README.txt", "LICENSE", "~$book.xlsx"):
        (lake / name).write_text("Longer than the rows.\n" * 100)

    assert batch(lake)["passed_over"] == ["LICENSE", "README.txt", "dataset_info.json"]
    assert read_answers(out)["id"].to_pylist() == ["0", "1", "2"]


@pytest.mark.parametrize(
    ("rows", "numbers"),
    [("{}/*/rows-[01].parquet", range(8)), ("{}/**/*.parquet", range(12)), ("file://{}/day=1*", range(4, 8))],
)
def test_a_glob_picks_files_or_folders(batch, model, lake, out, rows, numbers):
    batch(rows.format(lake))
    assert_answers_each_once(model, out, numbers)
    assert all(name.startswith("day=") for name in parts_of(out))


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_urls_are_read_and_written(batch, model, tmp_path, out, suffix):
    memory, root = fsspec.filesystem("memory"), f"memory://{tmp_path.name}"
    frame = pandas.read_parquet(write_rows(tmp_path / "rows.parquet", range(3)))
    getattr(frame, f"to_{suffix}")(f"{root}/lake/day=[1]/rows.{suffix}", index=False)

    assert batch(f"{root}/lake", to=f"{root}/out")["parts_written"] == 1
    assert batch(f"{root}/lake", to=f"{root}/out")["parts_written"] == 0

    (part,) = memory.find(f"{root}/out")
    out.mkdir()
    memory.get_file(part, str(out / "part.parquet"))
    assert_answers_each_once(model, out, range(3))


def test_every_part_has_one_schema_whatever_its_file_holds(batch, tmp_path, out):
    lake = tmp_path / "lake"
    write_rows(lake / "a.parquet", [0], id=pyarrow.array([0], pyarrow.int32()), note=[None], code=[7])
    write_rows(lake / "b.parquet", [1], id=[2**40], Note=pyarrow.array(["x"]).dictionary_encode(), code=["007"])
    write_rows(lake / "c.parquet", [2], id=[None], text=[None], tags=[["p", "q"]], error=[1.5])
    write_rows(lake / "empty.parquet", [])

    assert batch(lake, "--keep-columns")["errors"] == 1

    found = read_answers(out).select(["id", "note", "code", "tags", "input.error"])
    assert found.to_pydict() == {
        "id": [0, 2**40, None],
        "note": [None, "x", None],
        "code": ["7", "007", None],
        "tags": [None, None, ["p", "q"]],
        "input.error": [None, None, 1.5],
    }
    before = parts_of(out)
    batch(lake, "--keep-columns")
    assert parts_of(out) == before


def test_a_single_files_ids_keep_their_type_even_if_all_are_missing(cli, artifact, questions_file, tmp_path):
    rows = write_rows(tmp_path / "rows.parquet", [0], id=pyarrow.array([None], pyarrow.int32()))
    cli("batch", artifact, rows, tmp_path / "out.parquet", "-q", questions_file)
    assert parquet.read_schema(tmp_path / "out.parquet").field("id").type == pyarrow.int32()


def test_a_long_file_is_cut_into_parts_across_its_row_groups(batch, model, tmp_path, out, monkeypatch):
    for module in (parts, plan):
        monkeypatch.setattr(module, "PART_ROWS", 5)
    monkeypatch.setattr(parts, "BATCH_ROWS", 3)
    batch(write_rows(tmp_path / "lake/rows.parquet", range(23), row_group=8).parent, "--chunk-rows", 2)

    assert len(parts_of(out)) == 5
    assert_answers_each_once(model, out, range(23))
    assert read_answers(out)["line"].to_pylist() == list(range(1, 24))


def test_a_rerun_does_only_what_is_missing_or_changed(batch, model, lake, out):
    batch(lake)
    untouched = parts_of(out)["day=0/rows-0-00000.parquet"]
    (out / "day=1/rows-1-00000.parquet").unlink()
    (out / "day=1/.left-by-a-kill.draft").write_text("half")
    write_rows(lake / "day=0/rows-2.parquet", range(8, 14))
    write_rows(lake / "day=2/rows-3.parquet", range(14, 16))

    summary = batch(lake)

    assert (summary["parts_written"], summary["parts_kept"], summary["rows"]) == (3, 1, 16)
    assert parts_of(out)["day=0/rows-0-00000.parquet"] == untouched
    assert_answers_each_once(model, out, range(16))
    assert not list(out.rglob(".*"))


def test_a_new_file_with_a_wider_type_widens_the_parts_without_answering_them_again(batch, model, lake, out):
    batch(lake)
    write_rows(lake / "day=0/new.parquet", [12], id=["12"])
    assert batch(lake)["parts_written"] == 1
    assert read_answers(out).schema.field("id").type == pyarrow.string()
    assert_answers_each_once(model, out, range(13))
    assert batch(lake)["parts_kept"] == 4


def test_compacted_files_repeat_no_row_and_lose_no_answer(batch, model, lake, out):
    batch(lake)
    for file in (0, 2):
        (lake / f"day=0/rows-{file}.parquet").unlink()
    write_rows(lake / "day=0/both.parquet", [*range(4), *range(8, 12)])

    summary = batch(lake)

    assert_answers_each_once(model, out, range(12))
    assert [parquet.read_table(out / name).num_rows for name in summary["set_aside"]] == [4, 4]


def test_bad_files_are_reported_and_the_others_go_on(batch, model, lake, out):
    whole = write_rows(lake / "day=0/cut.parquet", range(12, 14)).read_bytes()
    (lake / "day=0/cut.parquet").write_bytes(whole[:-20])
    (lake / "day=0/garbled.parquet").write_bytes(whole[:4] + b"\xff" * 60 + whole[64:])
    parquet.write_table(pyarrow.table({"body": ["x"]}), lake / "day=1/other.parquet")

    failed = batch(lake, exit_code=2)["failed"]

    assert list(failed) == ["day=0/cut.parquet", "day=0/garbled.parquet", "day=1/other.parquet"]
    assert "--state-column" in failed["day=1/other.parquet"]
    assert_answers_each_once(model, out, range(12))
    for name in failed:
        (lake / name).unlink()
    (lake / "day=0/cut.parquet").write_bytes(whole)
    assert batch(lake)["parts_written"] == 1


def test_text_files_keep_their_lines_and_their_ids_as_text(batch, model, tmp_path, out):
    (tmp_path / "lake").mkdir()
    (tmp_path / "lake/a.csv").write_text(f"Export\n\nID;Text\n000;{text_of(0)}\n\n001;{text_of(1)}\n")
    (tmp_path / "lake/b.CSV").write_text(f"text,id\n{text_of(2)},2\n")
    batch(tmp_path / "lake")
    assert_answers_each_once(model, out, range(3))
    assert read_answers(out).select(["id", "line"]).to_pydict() == {"id": ["000", "001", "2"], "line": [4, 6, 2]}


def test_a_linked_folder_is_read_and_a_partition_may_be_named_like_a_column(batch, model, tmp_path, out):
    (tmp_path / "lake").mkdir()
    (tmp_path / "lake/line=north").symlink_to(write_rows(tmp_path / "elsewhere/rows.parquet", range(2)).parent)
    batch(tmp_path / "lake")
    assert read_answers(out)["input.line"].to_pylist() == ["north", "north"]


def test_answers_of_another_job_are_neither_mixed_in_nor_lost(batch, model, lake, out):
    batch(lake)
    before = parts_of(out)
    assert "other options" in batch(lake, "--probabilities", exit_code=2)["error"]
    assert "other rows" in batch(lake / "day=0", exit_code=2)["error"]
    assert "cannot be used" in batch(lake, "--overwrite", "--device", "cuda:99", exit_code=2)["error"]
    assert parts_of(out) == before

    batch(lake / "day=1", "--overwrite")
    assert_answers_each_once(model, out, range(4, 8))


def test_the_users_own_files_are_never_replaced(batch, lake, out):
    own = write_rows(out / "day=0/rows-0-00000.parquet", [7])
    before = own.read_bytes()
    assert "no whole parts" in batch(lake, "--overwrite", exit_code=2)["error"]
    assert "among the rows" in batch(lake, to=lake / "answers", exit_code=2)["error"]
    assert "folder of Parquet files" in batch(lake, to=out / "answers.csv", exit_code=2)["error"]
    assert own.read_bytes() == before


@pytest.mark.parametrize("log", ["_delta_log/0.json", ".hoodie/hoodie.properties", "metadata/v1.metadata.json"])
def test_a_table_whose_files_keep_deleted_rows_is_refused(batch, lake, log):
    (lake / log).parent.mkdir()
    (lake / log).write_text("{}")
    assert "deleted or replaced" in batch(lake, exit_code=2)["error"]


def test_launched_processes_share_the_parts(launch, artifact, model, questions_file, lake, out):
    printed = launch("system_one", "batch", artifact, lake, out, "-q", questions_file, "--device", "cpu")
    assert printed.count("holds 12 rows") == 1
    assert_answers_each_once(model, out, range(12))
