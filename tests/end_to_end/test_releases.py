"""The samples that `scripts/release.py` froze open, and give what they gave then. Never remake these archives."""

import json
import shutil
import zipfile
from functools import cache
from pathlib import PurePosixPath

import pytest

from hub_audit import review_code
from system_one.backends.registry import MODULES, backend_class
from tests.compare import assert_same
from tests.end_to_end import sample_checks as checks
from tests.end_to_end.test_frozen import FROZEN
from tests.end_to_end.test_main_job import LOAD

RELEASES = sorted(path.stem for path in FROZEN.glob("[0-9]*.zip") if path.stem != "0.1.0")  # that has its own layout


def read(release, name):
    with zipfile.ZipFile(FROZEN / f"{release}.zip") as archive:
        return archive.read(name).decode()


def names_in(release):
    with zipfile.ZipFile(FROZEN / f"{release}.zip") as archive:
        return archive.namelist()


def artifacts_of(release):
    return [path.stem for path in map(PurePosixPath, names_in(release)) if str(path.parent) == "artifacts"]


def killed_runs(key):
    runs = ((release, *each) for release in RELEASES for each in json.loads(read(release, "killed.json")).items())
    return [(release, out) for release, out, run in runs if key in run]


ARTIFACTS = [(release, name) for release in RELEASES for name in artifacts_of(release)]
LONE_SAMPLES = [(release, name) for release in RELEASES for name in names_in(release) if name in checks.LONE_SAMPLES]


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
    if name in MODULES and not backend_class(name).is_runnable():
        pytest.skip("This transformers is too old for it.")
    checks.check_artifact(unpacked(release), name)


@pytest.mark.parametrize(("release", "name"), [each for each in ARTIFACTS if each[1] in ("masked_lm", "promise")])
def test_an_artifact_gives_the_same_outputs_with_its_own_code(unpacked, stranger, release, name):
    then = json.loads(read(release, f"artifacts/{name}.json"))
    found = stranger.run(LOAD + then["code"], source=unpacked(release) / "artifacts" / name, options={})
    assert_same(found, then["result"], checks.TOLERANCE)


@pytest.mark.parametrize(("release", "name"), ARTIFACTS)
def test_an_artifacts_code_is_known_as_that_of_its_release(unpacked, release, name):
    review = review_code(unpacked(release) / "artifacts" / name)
    assert (review.release, review.known) == (release, True)


@pytest.mark.parametrize(("release", "out"), killed_runs("result"))
def test_a_killed_training_run_resumes_to_the_same_model(unpacked, monkeypatch, release, out):
    monkeypatch.chdir(unpacked(release))
    checks.check_killed_training(unpacked(release), out)


@pytest.mark.parametrize(("release", "out"), killed_runs("finished"))
def test_a_killed_batch_is_finished(unpacked, monkeypatch, release, out):
    monkeypatch.chdir(unpacked(release))
    checks.check_killed_batch(unpacked(release), out)


@pytest.mark.parametrize(("release", "name"), LONE_SAMPLES)
def test_every_other_sample_is_taken_up_again(unpacked, monkeypatch, release, name):
    monkeypatch.chdir(unpacked(release))
    checks.LONE_SAMPLES[name](unpacked(release))
