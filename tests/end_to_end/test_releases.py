"""The samples that `scripts/release.py` froze open, and give what they gave then. Never remake these archives."""

import json
import shutil
import zipfile
from functools import cache
from pathlib import PurePosixPath

import pandas as pd
import pytest

import system_one
from hub_audit import review_code
from tests.compare import assert_as_released, assert_same
from tests.end_to_end.samples import result_of, run
from tests.end_to_end.test_frozen import FROZEN
from tests.end_to_end.test_main_job import LOAD

RELEASES = sorted(path.stem for path in FROZEN.glob("[0-9]*.zip") if path.stem != "0.1.0")  # that has its own layout
TOLERANCE = 1e-3  # between processors


def read(release, name):
    with zipfile.ZipFile(FROZEN / f"{release}.zip") as archive:
        return archive.read(name).decode()


def artifacts_of(release):
    with zipfile.ZipFile(FROZEN / f"{release}.zip") as archive:
        paths = map(PurePosixPath, archive.namelist())
        return [path.stem for path in paths if str(path.parent) == "artifacts"]


def killed_runs(key):
    runs = ((release, *each) for release in RELEASES for each in json.loads(read(release, "killed.json")).items())
    return [pytest.param(release, out, run, id=f"{release}-{out}") for release, out, run in runs if key in run]


ARTIFACTS = [(release, name) for release in RELEASES for name in artifacts_of(release)]


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    @cache
    def folder_of(release):
        folder = tmp_path_factory.mktemp("release")
        shutil.unpack_archive(FROZEN / f"{release}.zip", folder)
        return folder

    return folder_of


@pytest.mark.parametrize(("release", "name"), ARTIFACTS)
def test_an_artifact_gives_the_same_outputs_with_todays_code(unpacked, release, name):
    then = json.loads(read(release, f"artifacts/{name}.json"))
    assert_as_released(result_of(then["code"], unpacked(release) / "artifacts" / name), then["result"], TOLERANCE)


@pytest.mark.parametrize(("release", "name"), [each for each in ARTIFACTS if each[1] in ("masked_lm", "promise")])
def test_an_artifact_gives_the_same_outputs_with_its_own_code(unpacked, stranger, release, name):
    then = json.loads(read(release, f"artifacts/{name}.json"))
    found = stranger.run(LOAD + then["code"], source=unpacked(release) / "artifacts" / name, options={})
    assert_same(found, then["result"], TOLERANCE)


@pytest.mark.parametrize(("release", "name"), ARTIFACTS)
def test_an_artifacts_code_is_known_as_that_of_its_release(unpacked, release, name):
    review = review_code(unpacked(release) / "artifacts" / name)
    assert (review.release, review.known) == (release, True)


@pytest.mark.parametrize(("release", "out", "killed"), killed_runs("result"))
def test_a_killed_training_run_resumes_to_the_same_model(unpacked, monkeypatch, release, out, killed):
    monkeypatch.chdir(unpacked(release))
    assert list(unpacked(release).glob(f"{out}/checkpoints/checkpoint-2"))
    run(*killed["command"])
    assert_as_released(result_of(killed["code"], unpacked(release) / out), killed["result"], TOLERANCE)


@pytest.mark.parametrize(("release", "out", "killed"), killed_runs("finished"))
def test_a_killed_batch_is_finished(unpacked, monkeypatch, release, out, killed):
    monkeypatch.chdir(unpacked(release))
    run(*killed["command"])
    readers = {"jsonl": lambda path: pd.read_json(path, lines=True), "csv": pd.read_csv, "parquet": pd.read_parquet}
    found, expected = (readers[out.rpartition(".")[2]](name) for name in (out, killed["finished"]))
    assert_as_released(json.loads(found.to_json()), json.loads(expected.to_json()), TOLERANCE)


@pytest.mark.parametrize("release", RELEASES)
def test_the_playgrounds_labels_are_taken_up_again(unpacked, release):
    then = json.loads(read(release, "labels/expected.json"))
    queue = system_one.LabelQueue(unpacked(release) / "labels" / "visitor")
    assert (queue.questions, queue.rows, sorted(queue.waiting)) == (
        then["questions"],
        then["rows"],
        sorted(then["waiting"]),
    )

    evaluation = system_one.evaluate(unpacked(release) / "artifacts" / "causal", queue.labels_file, progress=False)
    assert evaluation.overall.count == len(then["rows"])
