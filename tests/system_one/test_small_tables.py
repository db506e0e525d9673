"""`read_table`, `write_table` and `LabelQueue`."""

import pandas
import pytest

from system_one import LabelQueue, calibrate, read_table, table_separator, write_table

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


@pytest.mark.parametrize("separator", [";", "|", "\t"])
def test_a_file_can_be_written_back_with_its_own_separator(separator, tmp_path):
    write_table(ROWS, path := tmp_path / "rows.csv", separator=separator)
    assert pandas.read_csv(path, sep=separator, dtype=str).to_dict("records") == ROWS
    assert table_separator(path) == separator


def started(folder, questions=TEAM):
    sureness = {"sure": 0.9, "unsure": 0.5, "middling": 0.7}
    queue, name = LabelQueue(folder), next(iter(questions))
    queue.start(questions, sureness, ({f"{name}.probability": p, "error": None} for p in sureness.values()))
    return queue


def test_the_queue_keeps_its_order_and_labels_on_disk(tmp_path):
    queue = started(tmp_path)
    first, second, third = queue.waiting
    queue.skip()
    queue.label(second, "billing")
    assert LabelQueue(tmp_path).waiting == [third, first]
    with pytest.raises(ValueError, match="not waiting"):
        queue.label(second, "shipping")

    assert started(tmp_path, {"other": ["a", "b"]}).rows == []
    assert [(*each.questions, each.waiting[-1:]) for each in LabelQueue.all_in(tmp_path)] == [
        ("other", [third]),
        ("team", [first]),
    ]
    assert [row["labels"] for row in started(tmp_path).rows] == [{"team": "billing"}]


def test_any_label_can_be_corrected_or_taken_back(tmp_path):
    queue = started(tmp_path)
    for text in ("sure", "unsure", "middling"):
        queue.label(text, "billing")
    queue.relabel("sure", "shipping")
    queue.undo("unsure")
    again = LabelQueue(tmp_path)
    assert (again.labels, again.waiting) == ({"sure": "shipping", "middling": "billing"}, ["unsure"])


def test_the_least_certain_texts_take_turns_with_a_fair_sample(tmp_path):
    def drawn_from(prefix):
        queue, texts = LabelQueue(tmp_path), [f"{prefix} {rank}" for rank in range(200)]
        queue.start(TEAM, texts, ({"team.probability": rank / 200, "error": None} for rank in range(200)))
        for text in queue.waiting[:100]:
            queue.label(text, "billing")
        assert set(texts[:50]) <= set(queue.labels)
        return [rank for rank, text in enumerate(texts) if text in queue.drawn]

    ranks = [*drawn_from("March"), *drawn_from("April")]
    assert len(ranks) >= 100 and sum(ranks) / len(ranks) == pytest.approx(99.5, abs=15)  # three standard errors
    marks = [row.get("picked") for row in LabelQueue(tmp_path).examples(unlabelled=7)]
    assert (marks.count("at random"), marks.count(None), len(marks)) == (len(ranks), 7, 207)


@pytest.mark.parametrize(
    "question",
    [{"type": "noul", "instructions": "Late?"}, {"type": "score", "criteria": ["1", "2", "3"]}, [10, 20]],
)
def test_calibrate_reads_the_labels_of_every_type(model, question, tmp_path):
    queue = started(tmp_path, {"q": question})
    for text, option in zip(queue.waiting, queue.options, strict=False):
        queue.label(text, option)
    assert calibrate(model, queue.labels_file).after.overall.count == len(queue.options)
