"""`predict`, and the same rows in every format and library."""

import gzip
import json
import random
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal

import numpy
import openpyxl
import pandas
import polars
import pyarrow
import pytest
from pyarrow import parquet
from transformers import AutoModel

from hub_audit.common.records.values import json_value
from system_one import Calibration, predict
from system_one.api.models import sharing_weights
from tests.system_one.multimodal import noise_picture, seeing_model
from tests.system_one.tiny import EVERY_TYPE, QUESTIONS, STATE

TEXTS = [STATE, "The card never arrived.", "Ana paid $5 on 13/04/2026"]
TEAM = {"team": QUESTIONS["team"]}


def confidences(model, states):
    replies = model.system_one_batch([(state, TEAM) for state in states])
    return pytest.approx([reply["answers"]["team"]["confidence"] for reply in replies], abs=1e-5)


def tickets(count):
    """With dates, missing cells, integers that pandas turns into floats, and text that looks like a formula."""
    draw, words = random.Random(0), STATE.split()
    return [
        {
            "ticket": f"T{n}",
            "subject": draw.choice([None, "=1+1", "Zoë, again"]),
            "body": " ".join(draw.choices(words, k=3)),
            "opened": datetime(2026, 1, 1) + timedelta(hours=6 * n),
            "items": draw.choice([None, 1, 20]),
            "total": draw.choice([12.0, 49.9, -0.25]),
            "paid": n % 3 == 0,
        }
        for n in range(count)
    ]


def test_a_thousand_rows_give_the_same_answers_in_every_format_and_library(cli, artifact, model, tmp_path):
    records = tickets(1000)
    frame, columns = pandas.DataFrame(records), list(records[0])[1:]
    (tmp_path / "q.json").write_text(json.dumps(TEAM))
    frame.to_csv(tmp_path / "in.csv", index=False)
    frame.to_excel(tmp_path / "in.xlsx", index=False, engine_kwargs={"options": {"strings_to_formulas": False}})
    polars.DataFrame(records).write_parquet(tmp_path / "in.parquet")
    frame.to_json(tmp_path / "in.jsonl.gz", orient="records", lines=True, date_format="iso")
    readers = {
        "csv": pandas.read_csv,
        "xlsx": lambda path: pandas.read_excel(path, engine="openpyxl"),
        "parquet": lambda path: parquet.read_table(path).to_pandas(),
    }

    options = ["-q", tmp_path / "q.json", *(each for name in columns for each in ("--text-column", name))]
    for suffix in (*readers, "jsonl.gz"):
        paths = [tmp_path / f"{name}.{suffix}" for name in ("in", "out")]
        assert cli("batch", artifact, *paths, *options, "--id-column", "ticket", "--keep-columns").exit_code == 0
    tables = [read(tmp_path / f"out.{suffix}") for suffix, read in readers.items()]
    assert all(list(table["id"]) == list(frame["ticket"]) for table in tables)
    tables += [predict(model, each, TEAM, text_column=columns) for each in (frame, polars.DataFrame(records))]

    lines = gzip.decompress((tmp_path / "out.jsonl.gz").read_bytes()).splitlines()
    expected = [json.loads(line)["answers"]["team"] for line in lines]
    assert len({each["confidence"] for each in expected}) == 1000
    for table in tables:
        assert list(table["team.answer"]) == [each["choice"] for each in expected]
        assert list(table["team.probability"]) == pytest.approx([each["confidence"] for each in expected], abs=1e-6)
    subjects = openpyxl.load_workbook(tmp_path / "out.xlsx").active["D"][1:]
    assert {cell.data_type for cell in subjects if cell.value == "=1+1"} == {"s"}


def test_a_pandas_frame_keeps_its_index_and_gets_answers_written_as_labels(model):
    index = pandas.MultiIndex.from_tuples([("a", 1), ("a", 1), ("b", 0)], names=["shop", "n"])
    asked = EVERY_TYPE | {"floor": {"type": "choice", "instructions": "Which floor?", "criteria": [1, 2]}}

    found = predict(model, pandas.DataFrame({"Text": TEXTS, "other": 1}, index), asked, probabilities=True)

    assert found.index.equals(index) and found["error"].isna().all()
    for (_, row), text in zip(found.iterrows(), TEXTS, strict=True):
        answers = model.system_one(text, asked)["answers"]
        assert row["refund.answer"] == (answers["refund"]["noul"] >= 0.5)
        assert row["refund.probability.yes"] == pytest.approx(answers["refund"]["noul"], abs=1e-5)
        assert row["mood.answer"] == asked["mood"]["criteria"][int(answers["mood"]["score"])]
        assert row["mood.probability.furious"] == pytest.approx(answers["mood"]["probabilities"]["2"], abs=1e-5)
        assert (row["floor.answer"], row["topics.answer"]) == (
            int(answers["floor"]["choice"]),
            answers["topics"]["choices"],
        )
        assert row["age.answer"] == answers["age"]["number"]
    assert [found[f"{name}.answer"].dtype.kind for name in ("refund", "floor", "paid", "when")] == list("bifM")


@pytest.mark.parametrize(
    ("make", "kind"),
    [
        (lambda: pandas.Series(TEXTS, list("xyz")), pandas.DataFrame),
        (lambda: polars.Series("body", TEXTS), polars.DataFrame),
        (lambda: polars.LazyFrame({"text": TEXTS}), polars.DataFrame),
        (lambda: pyarrow.table({"text": TEXTS}), pyarrow.Table),
        (lambda: pyarrow.record_batch({"text": TEXTS}), pyarrow.Table),
        (lambda: pyarrow.chunked_array([TEXTS[:1], TEXTS[1:]]), pyarrow.Table),
    ],
)
def test_the_result_is_a_table_of_the_callers_library(model, make, kind):
    found = predict(model, make(), EVERY_TYPE, keep_columns=True)
    assert type(found) is kind
    table = pyarrow.table(found).to_pydict()
    assert (table["text"], table["team.probability"]) == (TEXTS, confidences(model, TEXTS))


@pytest.mark.parametrize("library", [polars.DataFrame, pyarrow.table])
def test_the_types_of_the_columns_do_not_depend_on_the_rows(model, library):
    full, empty = (predict(model, library({"text": TEXTS})[:n], EVERY_TYPE, abstain_below=0.9) for n in (3, 0))
    assert (len(empty), empty.schema) == (0, full.schema)
    types = pyarrow.table(empty).schema
    assert [str(types.field(name).type) for name in ("when.answer", "who.abstained")] == ["date32[day]", "bool"]


@pytest.mark.parametrize("library", [pandas.DataFrame, polars.DataFrame, pyarrow.table])
def test_lists_of_values_are_lists_in_a_cell(model, library):
    asked = {name: EVERY_TYPE[name] | {"multiple": True} for name in ("paid", "when")}
    for name in asked:  # so that a backbone with random weights finds something
        (calibrated := sharing_weights(model)).calibration = Calibration(
            tables={f"listed:{asked[name]['type']}": [[0, 0.9], [1, 1]]}
        )
        (row,) = pyarrow.table(predict(calibrated, library({"text": [STATE]}), {name: asked[name]})).to_pylist()
        values = calibrated.system_one(STATE, asked)["answers"][name]["values"]
        assert values and row[f"{name}.text"] == [each["text"] for each in values]
        assert [json_value(each) for each in row[f"{name}.answer"]] == [each[each["type"]] for each in values]


def test_an_iterator_is_answered_on_demand(model, capsys):
    taken = []
    answers = predict(model, (taken.append(text) or text for text in TEXTS * 2), TEAM, batch_size=2)
    first = next(answers)
    assert len(taken) == 2
    assert [each["team.probability"] for each in (first, *answers)] == confidences(model, TEXTS * 2)
    assert "Answering: 6row" in capsys.readouterr().err


@dataclass
class Order:
    note: str
    due: date
    total: Decimal


def test_lists_arrays_objects_and_paths_give_a_list(model, artifact, tmp_path):
    (tmp_path / "rows.txt").write_text("\n".join(TEXTS))
    for rows in (TEXTS, numpy.array(TEXTS), [{"id": 1, "text": text} for text in TEXTS], tmp_path / "rows.txt"):
        assert [each["team.probability"] for each in predict(artifact, rows, TEAM)] == confidences(model, TEXTS)
    (found,) = predict(model, [Order("Late", date(2026, 4, 13), Decimal("1.50"))], TEAM)
    assert [found["team.probability"]] == confidences(model, [{"note": "Late", "due": "2026-04-13", "total": 1.5}])


def test_a_record_without_a_text_is_read_whole_but_for_its_id_and_labels(model):
    record = {"ID": 7, "body": "Late", "n": numpy.nan, "Team": "card", "error": "none"}
    (found,) = predict(model, [record], TEAM, keep_columns=True)
    assert [found["team.probability"]] == confidences(model, [{"body": "Late", "n": None, "error": "none"}])
    assert list(found)[:5] == ["ID", "body", "n", "Team", "input.error"]


def test_a_bad_row_gets_an_error_and_a_warning(model):
    with pytest.warns(UserWarning, match="2 of the rows .* Row 'b': .* empty"):
        found = predict(model, pandas.Series([STATE, None, "x y " * 3000], list("abc")), QUESTIONS)
    assert list(found["team.answer"].isna()) == list(found["error"].notna()) == [False, True, True]
    assert "context is 2048" in found["error"]["c"]


@pytest.mark.parametrize(
    ("rows", "options", "error", "message"),
    [
        (pandas.DataFrame({"body": TEXTS}), {"text_column": "bdy"}, ValueError, "no 'bdy', only 'body'"),
        (pandas.DataFrame({"city": ["Austin"], "state": ["TX"]}), {}, ValueError, "with text_column="),
        (pandas.DataFrame([["a", "b"]], columns=["text", "Text"]), {}, ValueError, "two columns"),
        ("Where is my parcel?", {}, FileNotFoundError, "is not a file"),
        ({"text": TEXTS}, {}, TypeError, "must be a frame"),
        (TEXTS, {"text": "body"}, TypeError, "no option 'text'"),
    ],
)
def test_rows_that_are_ambiguous_are_refused(model, rows, options, error, message):
    with pytest.raises(error, match=message):
        predict(model, rows, TEAM, **options)


def test_a_model_from_auto_model_answers_alike(model, artifact):
    remote = AutoModel.from_pretrained(artifact, trust_remote_code=True)
    assert [each["team.probability"] for each in predict(remote, TEXTS, TEAM)] == confidences(model, TEXTS)


def test_a_media_column_holds_pictures():
    model, pictures = seeing_model(), [noise_picture(0), noise_picture(1)]
    found = predict(model, [{"text": "Look", "media": picture} for picture in pictures], TEAM)
    expected = [model.system_one("Look", TEAM, picture)["answers"]["team"]["confidence"] for picture in pictures]
    assert [each["team.probability"] for each in found] == pytest.approx(expected, abs=1e-5)
