from functools import cache

import pytest

from hf_sedd import convert
from hf_sedd.cli import app
from tests.commands import runner
from tests.hf_sedd.reference import FIXTURES, TOKENIZER


@pytest.fixture(scope="session")
def converted(tmp_path_factory):
    """The artifact of the fixture that a reference file is named after."""

    @cache
    def artifact(name):
        layout, weights = ("training-run", name.rpartition("-")[2]) if name.startswith("training-run") else (name, None)
        out = tmp_path_factory.mktemp(name.replace("/", "-"))
        convert(FIXTURES / layout, out, tokenizer=None if name.startswith("large/") else TOKENIZER, weights=weights)
        return out

    return artifact


@pytest.fixture
def cli():
    return runner(app)


@pytest.fixture(scope="session")
def held_out_shakespeare(shared, tmp_path_factory):
    text = (shared / "data/tinyshakespeare.txt").read_text()
    path = tmp_path_factory.mktemp("shakespeare") / "held-out.txt"
    path.write_text(text[int(0.9 * len(text)) :])
    return path
