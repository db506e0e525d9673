"""What users stored with an earlier release opens, and gives what it gave then. Never remake these archives."""

import json
import shutil
from pathlib import Path

import pytest

from hub_audit import ArtifactError, describe, verified
from system_one import SystemOne, SystemOneModel
from system_one.cli import app
from tests.commands import runner
from tests.compare import assert_as_released, assert_same
from tests.end_to_end.test_main_job import LOAD
from tests.system_one.tiny import EVERY_TYPE, STATE

FROZEN = Path(__file__).with_name("frozen")


@pytest.fixture
def stored(tmp_path):
    shutil.unpack_archive(FROZEN / "0.1.0.zip", tmp_path)
    return tmp_path


def test_an_artifact_gives_the_same_outputs_with_its_own_code_and_with_todays(stored, family, stranger):
    then = json.loads((stored / f"{family.name}.json").read_text())
    assert_same(stranger.run(LOAD + then["code"], source=stored / family.name, options={}), then["result"])

    exec(then["code"], variables := {"model": family.installed.from_pretrained(stored / family.name)})
    assert_as_released(variables["result"], then["result"])


def test_a_killed_batch_is_finished(stored):
    files = [stored / name for name in ("system_one", "rows.jsonl", "out.jsonl")]
    result = runner(app)("batch", *files, "-q", stored / "questions.json", "--chunk-rows", 2, "--device", "cpu")

    assert result.exit_code == 0
    found, expected = ((stored / name).read_text().splitlines() for name in ("out.jsonl", "finished.jsonl"))
    assert_same(list(map(json.loads, found)), list(map(json.loads, expected)))


@pytest.mark.parametrize("backend", ["causal", "seq2seq", "embedding"])
def test_a_calibration_of_version_2_gives_the_same_answers(backend, tmp_path):
    shutil.unpack_archive(FROZEN / "calibration-2.zip", tmp_path)
    then = json.loads((tmp_path / "expected.json").read_text())[backend]
    model = SystemOneModel.from_pretrained(tmp_path / backend)
    replies = model.system_one_batch([(state, then["questions"]) for state in then["states"]])
    for answers in then["answers"]:
        for name in answers.keys() & {"refund", "when", "defined"}:  # these have no promise, and the others have
            answers[name]["abstained"] = True
    assert_as_released([reply["answers"] for reply in replies], then["answers"], 1e-3)


def test_a_calibration_of_version_2_keeps_its_readings_on_a_plain_backbone(tmp_path):
    shutil.unpack_archive(FROZEN / "calibration-2.zip", tmp_path)
    model = SystemOneModel.from_pretrained(tmp_path / "seq2seq")
    engine = SystemOne(model.backbone, model.tokenizer, calibration=tmp_path / "seq2seq/calibration.json")
    requests = [(STATE, {"team": EVERY_TYPE["team"]})]
    assert_same(engine.run(requests)[0].probabilities, model.engine.run(requests)[0].probabilities, 1e-6)


def test_a_calibration_of_version_1_keeps_its_readings_on_a_plain_backbone(stored):
    model = SystemOneModel.from_pretrained(stored / "system_one")
    engine = SystemOne(model.backbone, model.tokenizer, calibration=stored / "system_one/calibration.json", codes=2)
    assert_same(engine.system_one(STATE, EVERY_TYPE), model.system_one(STATE, EVERY_TYPE))


def test_a_sealed_folder_and_a_lock_still_vouch_for_their_bytes(tmp_path):
    shutil.unpack_archive(FROZEN / "sealed-2-lock-1.zip", tmp_path)
    locked = {"lock_file": tmp_path / "models.lock", "cache_dir": tmp_path / "cache", "local_files_only": True}
    assert describe(tmp_path / "sealed").manifest.schema == "hub_audit_artifact_v2"
    for name, options in ((tmp_path / "sealed", {}), ("someone/model", locked)):
        with next(Path(verified(name, **options)).rglob("*.safetensors")).open("r+b") as weights:
            weights.seek(-4, 2)
            weights.write(bytes(4))
        with pytest.raises(ArtifactError, match="safetensors"):
            verified(name, **options)
