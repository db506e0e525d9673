"""What a release would freeze now passes the checks that every later one must, since it is never made again."""

import pytest

from tests.end_to_end import sample_checks as checks
from tests.end_to_end.samples import write_bundles, write_samples


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Moved after it is made, as a release's archive is unpacked elsewhere."""
    made = tmp_path_factory.mktemp("samples")
    write_samples(made)
    return made.rename(made.with_name(f"{made.name}-moved"))


def test_every_sample_opens(folder, monkeypatch):
    monkeypatch.chdir(folder)
    for use in folder.glob("artifacts/*.json"):
        checks.check_artifact(folder, use.stem)
    for out, killed in checks.stored(folder, "killed.json").items():
        (checks.check_killed_training if "result" in killed else checks.check_killed_batch)(folder, out)
    for check in checks.LONE_SAMPLES.values():
        check(folder)


def test_the_code_of_every_sample_is_recorded(folder, tmp_path):
    write_bundles(tmp_path)
    recorded = {path.read_bytes() for path in tmp_path.glob("*/*.py")}
    assert [path.parent.name for path in folder.glob("artifacts/*/*.py") if path.read_bytes() not in recorded] == []
