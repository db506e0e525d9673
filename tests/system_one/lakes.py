"""Folders of Parquet files, and what their answers must be."""

import pyarrow
import pytest
from pyarrow import dataset, parquet

import system_one
from tests.system_one.tiny import QUESTIONS


def text_of(number):
    return f"card {'billing ' * (number % 4)}{number}"


def write_rows(path, numbers, row_group=None, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    table = pyarrow.table({"id": list(numbers), "text": list(map(text_of, numbers))} | columns)
    parquet.write_table(table, path, row_group_size=row_group)
    return path


def write_lake(folder, files, rows):
    for file in range(files):
        write_rows(folder / f"day={file % 2}" / f"rows-{file}.parquet", range(file * rows, (file + 1) * rows))
    return folder


def parts_of(out):
    """Each one's identity on the disk, which changes if it is written again."""
    return {str(path.relative_to(out)): path.stat().st_ino for path in out.rglob("*.parquet")}


def read_answers(out):
    assert len({parquet.read_schema(out / name).to_string(show_schema_metadata=False) for name in parts_of(out)}) == 1
    return dataset.dataset(out, partitioning="hive").to_table()


def assert_answers_each_once(model, out, numbers):
    found = sorted(read_answers(out).to_pylist(), key=lambda row: int(row["id"]))
    assert [int(row["id"]) for row in found] == list(numbers)
    expected = system_one.predict(model, list(map(text_of, numbers)), QUESTIONS, progress=False)
    for row, cells in zip(found, expected, strict=True):
        assert {name: row[name] for name in cells} == pytest.approx(cells, abs=1e-4)
