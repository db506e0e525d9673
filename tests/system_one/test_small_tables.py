"""`read_table`, `write_table` and `LabelQueue`."""

import pandas
import pytest

from system_one import LabelQueue, calibrate, read_table, write_table

ROWS = [{"n": "1", "body": "Late, again; sorry"}, {"n": "2", "body": "Fine"}]
TEAM = {"team": ["billing", "shipping"]}


@pytest.mark.parametrize(
    "text",
    [
        'n,body\n1,"Late, again; sorry"\n2,Fine\n',
        '\ufeffTickets;\r\n;\r\nn;body\r\n1;"Late, again; sorry"\r\n2;Fine\r\n;\r\n',
        "March\n\nn\tbody\n1\tLate, again; sorry\n2\tFine",
        'n,body,,\n1,"Late, again; sorry",,\n2,Fine,,\n',
    ],
)
def test_the_header_is_found_without_knowing_a_column(text, tmp_path):
    (tmp_path / "rows.csv").write_bytes(text.encode())
    assert read_table(tmp_path / "rows.csv") == ROWS


def test_a_text_with_a_separator_is_not_taken_for_the_header(tmp_path):
    (tmp_path / "rows.csv").write_text("body\nLate; sorry\nFine\nGood\n")
    assert [row["body"] for row in read_table(tmp_path / "rows.csv")] == ["Late; sorry", "Fine", "Good"]


def test_a_cell_can_name_no_file_for_the_model_to_open(tmp_path):
    (path := tmp_path / "rows.jsonl").write_text('{"text": "a", "questions": {"q": {"path": "secret.wav"}}}')
    assert read_table(path) == [{"text": "a", "questions": '{"q": {"path": "secret.wav"}}'}]


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".parquet"])
def test_a_table_is_read_back_as_it_was_written(suffix, tmp_path):
    write_table(ROWS, path := tmp_path / f"rows{suffix}")
    assert read_table(path) == ROWS
    assert suffix != ".parquet" or pandas.read_parquet(path).to_dict("records") == ROWS


def started(folder, questions=TEAM):
    sureness = {"sure": 0.9, "unsure": 0.5, "middling": 0.7}
    queue, name = LabelQueue(folder), next(iter(questions))
    queue.start(questions, sureness, ({f"{name}.probability": p, "error": None} for p in sureness.values()))
    return queue


def test_the_queue_keeps_its_order_and_labels_on_disk(tmp_path):
    queue = started(tmp_path)
    queue.skip()
    queue.label("middling", "billing")
    assert LabelQueue(tmp_path).waiting == ["sure", "unsure"]
    with pytest.raises(ValueError, match="not waiting"):
        queue.label("middling", "shipping")

    assert started(tmp_path, {"other": ["a", "b"]}).rows == []
    assert [row["labels"] for row in started(tmp_path).rows] == [{"team": "billing"}]


@pytest.mark.parametrize(
    "question",
    [{"type": "noul", "instructions": "Late?"}, {"type": "score", "criteria": ["1", "2", "3"]}, [10, 20]],
)
def test_calibrate_reads_the_labels_of_every_type(model, question, tmp_path):
    queue = started(tmp_path, {"q": question})
    for text, option in zip(queue.waiting, queue.options, strict=False):
        queue.label(text, option)
    assert calibrate(model, queue.labels_file).after.overall.count == len(queue.options)
