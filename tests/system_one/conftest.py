import json

import pytest

from hub_audit.modeling.output import save_artifact
from system_one.cli import app
from tests.commands import runner
from tests.system_one.tiny import QUESTIONS, tiny_model


@pytest.fixture(scope="session")
def model():
    return tiny_model()


@pytest.fixture(scope="session")
def artifact(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    save_artifact(tiny_model(), folder)
    return folder


@pytest.fixture
def cli():
    return runner(app)


@pytest.fixture
def questions_file(tmp_path):
    (tmp_path / "questions.json").write_text(json.dumps(QUESTIONS))
    return tmp_path / "questions.json"


@pytest.fixture
def jsonl(tmp_path):
    def write(rows, name="rows.jsonl"):
        (tmp_path / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
        return tmp_path / name

    return write
