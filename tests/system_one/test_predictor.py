import pickle

import pandas
import pyarrow
import pytest
import torch
from dask import dataframe

import system_one
from hub_audit import ArtifactError
from system_one import Predictor
from system_one.batch import resources
from tests.system_one.lakes import text_of
from tests.system_one.tiny import EVERY_TYPE, QUESTIONS, tiny_model

TEXTS = [text_of(number) for number in range(3)]
ROWS = pyarrow.record_batch({"id": [7, 8, 9], "text": TEXTS, "blob": [b"\xff"] * 3})


def test_its_results_have_the_declared_schema_and_predicts_cells(artifact, model):
    predictor = Predictor(artifact, EVERY_TYPE, keep_columns=["id"], probabilities=True, abstain_below=0.5)
    schema = predictor.schema(ROWS.schema)
    unanswerable = ROWS.set_column(1, "text", pyarrow.nulls(3, pyarrow.string()))

    found, empty, failed = predictor(iter([ROWS, ROWS[:0], unanswerable]))

    assert found.schema == empty.schema == failed.schema == predictor(pyarrow.table(ROWS[:0])).schema == schema
    assert (found["id"].to_pylist(), len(empty), failed["error"].null_count) == ([7, 8, 9], 0, 0)
    expected = system_one.predict(model, TEXTS, EVERY_TYPE, probabilities=True, abstain_below=0.5, progress=False)
    assert found.drop_columns("id").to_pylist() == expected


def test_it_pickles_small_and_pins_the_commit_for_another_process(artifact, hub, stranger, model, tmp_path):
    from transformers import AutoModel

    hub.put("team/support", artifact)
    predictor = Predictor(AutoModel.from_pretrained("team/support", trust_remote_code=True), QUESTIONS)
    tiny_model(seed=1).save_pretrained(tmp_path / "newer")
    hub.put("team/support", tmp_path / "newer")
    (tmp_path / "sent").write_bytes(pickle.dumps((predictor, ROWS)))

    code = """
    import pickle
    predictor, rows = pickle.load(open(sent, "rb"))
    result = predictor(rows)["team.probability"].to_pylist()
    """
    found = stranger.run(code, installed=True, sent=tmp_path / "sent")

    expected = system_one.predict(model, TEXTS, QUESTIONS, progress=False)
    assert found == pytest.approx([row["team.probability"] for row in expected], abs=1e-4)
    assert len(pickle.dumps(Predictor("team/support", QUESTIONS))) < 3000


def test_a_folder_that_was_replaced_since_is_refused(tmp_path):
    tiny_model().save_pretrained(tmp_path)
    predictor = Predictor(tmp_path, QUESTIONS)
    tiny_model(seed=1).save_pretrained(tmp_path)
    with pytest.raises(ArtifactError, match="inference_metadata"):
        predictor(ROWS)


def test_a_model_that_its_files_do_not_hold_is_refused(artifact):
    with pytest.raises(ValueError, match="Save it"):
        Predictor(tiny_model(), QUESTIONS)
    trained, recalibrated = system_one.load(artifact), system_one.load(artifact)
    with torch.no_grad():
        next(trained.parameters()).add_(1)
    recalibrated.calibration = system_one.Calibration(default=2.0)
    for changed in (trained, recalibrated):
        with pytest.raises(ValueError, match="has changed since it was loaded"):
            Predictor(changed, QUESTIONS)(ROWS)


def test_unclear_columns_are_refused_before_a_dask_frame_is_computed(artifact):
    frame = dataframe.from_pandas(pandas.DataFrame({"body": TEXTS, "team name": "card"}), 2)
    with pytest.raises(ValueError, match="text_column="):
        system_one.predict(artifact, frame, QUESTIONS)
    with pytest.raises(ValueError, match="text_column="):
        Predictor(artifact, QUESTIONS)(pyarrow.table(frame.compute()))


def test_workers_take_different_gpus_before_they_share_any(monkeypatch, tmp_path):
    monkeypatch.setattr(torch.accelerator, "device_count", lambda: 2)
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda: torch.device("xpu"))
    monkeypatch.setattr(resources.tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(resources, "_claims", [])
    as_another_worker = resources.own_device.__wrapped__

    assert [as_another_worker() for _ in range(3)] == ["xpu:0", "xpu:1", "xpu:0"]
    resources._claims[1].release()
    assert as_another_worker() == "xpu:1"
