"""What `predict` and the pipeline take for rows, and what they refuse."""

import csv
import sys

import datasets
import pandas
import polars
import pyarrow
import pytest

from system_one import SystemOneClassifier, predict
from system_one.data.rows import RowFile
from system_one.pipeline import SystemOnePipeline
from tests.compare import assert_same
from tests.system_one.test_frames import TEAM, TEXTS, confidences
from tests.system_one.test_headers import FAR_VALUES

WITH_GOLD = {"body": TEXTS, "department": ["card", "card", "billing"]}


@pytest.mark.parametrize("part", [lambda frame: frame, lambda frame: frame["text"]], ids=["frame", "column"])
def test_a_dask_frame_gives_its_rows(artifact, model, part):
    from dask import config, dataframe

    with config.set(scheduler="synchronous"):
        found = predict(
            artifact, part(dataframe.from_pandas(pandas.DataFrame({"n": 1, "text": TEXTS}), 2)), TEAM
        ).compute()
    assert list(found["team.probability"]) == confidences(model, TEXTS)


class UnknownFrame:
    columns = ("id", "text")

    def __iter__(self):
        return iter(self.columns)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: [path.with_suffix(".parquet")], "is the path"),
        (lambda path: path.parent.glob("*.csv"), "is the path"),
        (lambda path: [str(path)], "is the path"),
        (lambda path: path.open(), "open file"),
        (lambda path: csv.reader(path.read_text().splitlines()), "must be a frame"),
        (lambda path: pandas.read_csv(path, chunksize=1), "must be a frame"),
        (lambda path: pandas.read_csv(path).groupby("text"), "must be a frame"),
        (lambda path: [pandas.read_csv(path)], "whole table"),
        (lambda path: UnknownFrame(), "must be a frame"),
        (lambda path: set(TEXTS), "no order"),
    ],
)
def test_what_holds_no_rows_is_not_taken_for_texts(model, tmp_path, make, message):
    (tmp_path / "rows.csv").write_text("id,text\n1,Late\n")
    with pytest.raises(TypeError, match=message):
        list(predict(model, make(tmp_path / "rows.csv"), TEAM))


@pytest.mark.parametrize(
    "make",
    [
        pandas.DataFrame,
        polars.DataFrame,
        pyarrow.table,
        datasets.Dataset.from_dict,
        lambda columns: pandas.DataFrame(columns).to_dict("records"),
    ],
)
def test_the_model_does_not_read_a_column_of_gold_labels(model, make):
    with pytest.raises(ValueError, match=r"'body', 'department'.*text_column="):
        predict(model, make(WITH_GOLD), TEAM)
    found = predict(model, make(WITH_GOLD), TEAM, text_column="body")
    found = pyarrow.Table.from_pylist(found) if isinstance(found, list) else pyarrow.table(found)
    assert found["team.probability"].to_pylist() == confidences(model, TEXTS)


def test_a_json_object_that_holds_a_label_is_no_state(jsonl):
    (row,) = RowFile(jsonl([{"sentence": "Late", "label": 1}]), TEAM)
    assert "'label' may hold the answer" in row.problem


def test_a_frames_only_other_column_is_its_state(model):
    found = predict(model, pandas.DataFrame({"id": [1], "body": ["Late"], "team": ["card"]}), TEAM)
    assert list(found["team.probability"]) == confidences(model, [{"body": "Late"}])


def test_a_classifier_reads_all_of_its_features(model):
    features = pandas.DataFrame({"subject": "Help", "body": TEXTS})
    classifier = SystemOneClassifier(model, TEAM, calibrate=False).fit(features, ["card", "billing", "card_arrival"])
    assert list(classifier.predict_proba(features).max(1)) == confidences(model, features.to_dict("records"))


@pytest.mark.parametrize("library", [pyarrow.table, polars.DataFrame])
def test_a_frame_with_values_that_python_cannot_hold_is_answered(model, library):
    found = predict(model, library(pyarrow.table({"text": TEXTS[:2], **FAR_VALUES})), TEAM, keep_columns=True)
    assert pyarrow.table(found)["team.probability"].to_pylist() == confidences(model, TEXTS[:2])


def test_a_missing_extra_is_named(model, monkeypatch):
    monkeypatch.setitem(sys.modules, "narwhals.stable", None)
    with pytest.raises(ImportError, match=r"hf-sedd\[frames\]"):
        predict(model, pandas.Series(TEXTS), TEAM)


@pytest.mark.parametrize(
    "make",
    [
        lambda: datasets.Dataset.from_dict({"text": TEXTS})["text"],
        lambda: datasets.Dataset.from_dict({"text": TEXTS}).to_iterable_dataset()["text"],
        lambda: pyarrow.table({"text": TEXTS})["text"],
        lambda: polars.Series(TEXTS),
        lambda: dict(enumerate(TEXTS)).values(),
    ],
)
def test_the_pipeline_gives_a_reply_for_each_row_of_a_column(model, make):
    assert_same(
        list(SystemOnePipeline(model)(make(), questions=TEAM)), [model.system_one(text, TEAM) for text in TEXTS]
    )


@pytest.mark.parametrize("make", [datasets.Dataset.from_dict, pandas.DataFrame])
def test_the_pipeline_refuses_a_whole_table(model, make):
    with pytest.raises(ValueError, match="Give a column"):
        SystemOnePipeline(model, questions=TEAM)(make(WITH_GOLD))
