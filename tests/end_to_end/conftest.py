import shutil
from functools import cache

import pytest

from hub_audit.hub.cards import write_card
from tests.end_to_end.families import FAMILIES, SHARDED


@pytest.fixture(scope="session", params=FAMILIES, ids=lambda family: family.name)
def family(request):
    return request.param


@pytest.fixture(scope="session")
def pristine(family, tmp_path_factory):
    """Saved artifacts of the family, which no test may change."""

    @cache
    def saved(sharded=False, seed=0):
        folder = tmp_path_factory.mktemp(family.name)
        family.build(seed).save_pretrained(folder, **(SHARDED if sharded else {}))
        write_card(folder)
        return folder

    return saved


@pytest.fixture
def artifact(pristine, tmp_path):
    return shutil.copytree(pristine(), tmp_path / "artifact")


@pytest.fixture(scope="session")
def expected(family):
    return family.outputs(family.build())
