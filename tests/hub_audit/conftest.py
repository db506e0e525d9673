import pytest

from hub_audit.cli import app
from hub_audit.modeling.output import save_artifact
from tests.commands import runner
from tests.hub_audit.tiny import tiny_model


@pytest.fixture
def artifact(tmp_path):
    save_artifact(tiny_model(), tmp_path / "artifact")
    return tmp_path / "artifact"


@pytest.fixture
def cli():
    return runner(app)
