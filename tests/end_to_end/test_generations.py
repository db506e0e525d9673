import textwrap

import pytest

from tests.compare import assert_same
from tests.end_to_end.test_main_job import LOAD
from tests.loopback_hub import TOKEN
from tests.stranger import CHECKOUT, Stranger

OLD = CHECKOUT / ".venv/old"


@pytest.fixture(scope="module")
def old(hub_server, tmp_path_factory):
    if not OLD.is_dir():
        pytest.skip("`make test` installs the oldest supported libraries")
    stranger = Stranger(tmp_path_factory.mktemp("old"), hub_server.url, TOKEN, OLD)
    versions = "import huggingface_hub, transformers; result = [transformers.__version__, huggingface_hub.__version__]"
    assert stranger.run(versions) == ["5.17.0", "1.33.0"]
    yield stranger
    stranger.close()


def test_an_artifact_saved_under_either_generation_loads_under_the_other(
    old, stranger, family, pristine, expected, tmp_path
):
    assert_same(old.run(LOAD + family.use, source=pristine(), options={}), expected)

    build = """
        from tests.end_to_end.families import FAMILIES
        next(family for family in FAMILIES if family.name == name).build().save_pretrained(folder)
        model = next(family for family in FAMILIES if family.name == name).build()
    """
    saved_there = old.run(textwrap.dedent(build) + family.use, installed=True, name=family.name, folder=tmp_path)
    assert_same(stranger.run(LOAD + family.use, source=tmp_path, options={}), saved_there)
    assert_same(family.outputs(family.installed.from_pretrained(tmp_path)), saved_there)
