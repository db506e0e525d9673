import pytest

from hub_audit.cli import app
from hub_audit.modeling.output import save_artifact
from tests.commands import runner
from tests.hub_audit.libraries import save_language_model
from tests.hub_audit.tiny import tiny_model


@pytest.fixture
def artifact(tmp_path):
    save_artifact(tiny_model(), tmp_path / "artifact")
    return tmp_path / "artifact"


@pytest.fixture
def cli():
    return runner(app)


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty working folder, for a lock file."""
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    return tmp_path / "project"


@pytest.fixture
def plain(tmp_path):
    """A folder as transformers saves it."""
    return save_language_model(tmp_path / "plain")
