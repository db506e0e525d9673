"""Loading from a Hub that changes, fails or refuses."""

import pytest

from hub_audit import publish
from hub_audit.cli import app
from tests.commands import runner
from tests.compare import assert_same
from tests.end_to_end.test_main_job import LOAD, REPO
from tests.hub_audit.tiny import tiny_model


@pytest.mark.parametrize("moment", ["GET .*/config.json", r"GET .*/modeling_\w+.py", "GET .*inference_metadata.json"])
def test_a_push_that_lands_mid_load_is_never_mixed_in(hub, stranger, family, pristine, expected, moment):
    first, update = hub.put(REPO, pristine()), pristine(seed=1)
    hub.before(moment, lambda: hub.put(REPO, update))

    assert_same(stranger.run(LOAD + family.use, source=REPO, options={}), expected)
    assert hub.head(REPO) != first


def test_the_installed_class_keeps_to_one_commit_too(hub, family, pristine, expected):
    hub.put(REPO, pristine())
    update = pristine(seed=1)
    hub.before("GET .*inference_metadata.json", lambda: hub.put(REPO, update))
    assert_same(family.outputs(family.installed.from_pretrained(REPO)), expected)


@pytest.mark.parametrize("name", [r"modeling_\w+.py", "model.safetensors"])
def test_a_download_that_fails_once_succeeds_on_retry(hub, stranger, family, pristine, expected, name):
    hub.put(REPO, pristine())
    hub.fail(f"GET .*{name}", 403, times=1)
    with pytest.raises(AssertionError, match=r"403|not allowed"):
        stranger.run(LOAD, source=REPO, options={})
    assert_same(stranger.run(LOAD + family.use, source=REPO, options={}), expected)


def test_eight_processes_cold_load_one_repo(hub, stranger, family, pristine, expected):
    hub.put(REPO, pristine())
    # They share the Hub's cache, but not that of modules, which transformers writes without a lock.
    apart = "import os, transformers.dynamic_module_utils as code; code.HF_MODULES_CACHE += str(os.getpid())\n"
    assert_same(stranger.run_together(apart + LOAD + family.use, 8, source=REPO, options={}), [expected] * 8)


@pytest.mark.parametrize(
    ("token", "status", "message"),
    [
        (None, None, "Is it private?"),
        ("hf_wrong", None, "hf auth login"),
        (..., 404, "Check the name"),
        (..., 429, "Wait a few minutes"),
    ],
)
def test_the_hubs_refusals_of_a_download_are_plain(hub, monkeypatch, tmp_path, token, status, message):
    tiny_model().save_pretrained(tmp_path)
    publish(tmp_path, REPO)
    if status:
        hub.fail(".", status)
    elif token:
        monkeypatch.setenv("HF_TOKEN", token)
    else:
        monkeypatch.delenv("HF_TOKEN")

    result = runner(app)("verify", REPO)

    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr
    with pytest.raises(OSError, match=message):
        type(tiny_model()).from_pretrained(REPO)
