"""What is wholly cached loads while the Hub is down or too busy."""

import pytest

from tests.compare import assert_same
from tests.end_to_end.test_main_job import LOAD, REPO

NO_WAITING = """
import time
time.sleep = lambda seconds: None
"""
PIPELINE = """
import transformers
task, *_ = transformers.AutoConfig.from_pretrained(source, trust_remote_code=True, **options).custom_pipelines
model = transformers.pipeline(task, model=source, trust_remote_code=True, **options).model
"""


@pytest.mark.parametrize("pinned", [False, True], ids=["main", "pinned"])
@pytest.mark.parametrize("load", [LOAD, PIPELINE], ids=["AutoModel", "pipeline"])
def test_a_stranger_loads_from_the_cache(hub, stranger, family, pristine, expected, load, pinned):
    commit = hub.put(REPO, pristine(sharded=True))
    variables = {"source": REPO, "options": {"revision": commit} if pinned else {}}
    stranger.run(load, **variables)
    for status in (429, 503):
        hub.hooks.clear()
        hub.fail("", status)
        assert_same(stranger.run(NO_WAITING + load + family.use, **variables), expected)


@pytest.mark.parametrize("status", [429, 500, 503])
def test_the_installed_class_loads_from_the_cache(hub, family, pristine, expected, status):
    commit = hub.put(REPO, pristine())
    family.installed.from_pretrained(REPO)
    hub.fail("", status)
    for revision in (None, "main", commit):
        assert_same(family.outputs(family.installed.from_pretrained(REPO, revision=revision)), expected)
