"""Our calls against the ways of the Hub: pull requests, pages, retries, gates, ignore rules and empty commits."""

import json

import pytest
from huggingface_hub import HfApi

from hub_audit import ArtifactError, diff, lock, publish, verified, verify
from tests.hub_audit.tiny import tiny_model
from tests.loopback_hub import VISITOR, Refusal, read_folder

REPO = "tester/toy"
pytestmark = pytest.mark.usefixtures("project")


@pytest.fixture
def update(tmp_path):
    tiny_model(seed=1).save_pretrained(tmp_path / "update", max_shard_size=300)
    return tmp_path / "update"


def test_someone_without_write_access_proposes_a_release_that_can_be_reviewed(hub, cli, artifact, update, monkeypatch):
    main = publish(artifact, REPO, private=False).commit
    monkeypatch.setenv("HF_TOKEN", VISITOR)
    assert "create a Pull Request" in cli("publish", update, REPO).stderr

    result = cli("publish", update, REPO, "--create-pr")

    assert f"{hub.url}/{REPO}/discussions/1" in result.stdout
    assert "refs/pr/1" in result.stdout
    assert hub.head(REPO) == main
    assert verify(REPO, revision="refs/pr/1", download_weights=False).manifest_sha256 == verify(update).manifest_sha256
    assert diff(REPO, f"{REPO}@refs/pr/1").tensors


def test_a_pull_request_is_updated_by_its_ref_and_is_never_tagged(hub, artifact, update):
    publish(artifact, REPO)
    assert tiny_model(seed=2).push_to_hub(REPO, create_pr=True).endswith("/discussions/1")

    publish(update, REPO, revision="refs/pr/1")

    assert diff(update, f"{REPO}@refs/pr/1").same
    assert list(hub.repos[REPO].branches) == ["main", "refs/pr/1"]
    for target in ({"create_pr": True}, {"revision": "refs/pr/1"}):
        with pytest.raises(ValueError, match="not reviewed"):
            publish(update, REPO, tag="v2", **target)


def test_a_failure_after_the_pull_request_opened_does_not_ask_for_another(hub, artifact):
    hub.fail("/tree/", 503)
    with pytest.raises(OSError, match=r"pull request is open.*refs/pr/1"):
        publish(artifact, REPO, create_pr=True)


@pytest.mark.parametrize("options", [[], ["--create-pr"]])
def test_a_commit_that_changes_nothing_is_not_made_and_not_claimed(hub, cli, artifact, options):
    commit = publish(artifact, REPO).commit
    assert "nothing was committed" in cli("publish", artifact, REPO, *options).stdout
    assert hub.repos[REPO].branches == {"main": commit}


def test_the_repos_ignore_rules_drop_no_file(hub, artifact):
    hub.put(REPO, {".gitignore": b"*.safetensors\ncalibration.json\n"})
    publish(artifact, REPO, private=False)
    assert hub.files(REPO).keys() >= read_folder(artifact).keys()


def test_every_page_of_a_listing_is_read_and_large_files_go_by_their_sha256(hub, update):
    publish(update, REPO)
    hub.put(REPO, hub.files(REPO) | {"part/config.json": b"{}"})
    hub.page_size = 2
    last = max(name for name in hub.files(REPO) if name.endswith(".safetensors"))
    (entry,) = (each for each in HfApi().list_repo_tree(REPO) if each.path == last)
    assert len({entry.blob_id, entry.xet_hash, entry.lfs.sha256}) == 3

    verify(REPO, download_weights=False)
    assert lock(REPO)[0].locked.pin.files.keys() == hub.files(REPO).keys() - {"README.md", ".gitattributes"}

    hub.files(REPO)[last] = hub.files(REPO)[last][:-1] + b"!"
    with pytest.raises(ArtifactError, match=f"{last}: its SHA-256"):
        verify(REPO, download_weights=False)


@pytest.mark.parametrize("status", [429, 503])
def test_a_transfer_that_fails_twice_is_retried(hub, artifact, status):
    for step in ("/preupload/", "PUT /lfs/", "HEAD .*/model.safetensors"):
        hub.fail(step, status, times=2)
    publish(artifact, REPO)
    verified(REPO)
    assert [hook.times for hook in hub.hooks] == [0, 0, 0]


def test_a_download_waits_out_a_rate_limit_and_a_failed_one_is_finished_by_the_next_run(hub, artifact):
    publish(artifact, REPO)
    hub.fail("GET .*/config.json", 429, times=2)
    hub.fail("GET .*/model.safetensors", 503, times=1)
    with pytest.raises(OSError, match="answered 503"):
        verified(REPO)
    hub.requests.clear()
    verified(REPO)
    assert {request.rpartition("/")[2] for request in hub.requests if "/resolve/" in request} == {"model.safetensors"}


def test_a_gateways_error_page_is_told_as_an_outage(hub, artifact):
    hub.fail("/validate-yaml", 504)
    with pytest.raises(OSError, match="Try again later"):
        publish(artifact, REPO)


def test_diff_never_compares_the_cached_commit_in_place_of_the_repos(hub, cli, artifact, update):
    publish(artifact, REPO)
    verify(REPO)
    publish(update, REPO)
    hub.fail("", 503)
    assert cli("diff", artifact, REPO, "--exit-code").exit_code == 2


@pytest.mark.parametrize("token", ["", VISITOR])
@pytest.mark.parametrize(("closed", "message"), [("gated", "is gated. Ask for access"), ("private", "Is it private?")])
def test_a_closed_repo_is_named_as_such_by_every_command(hub, cli, artifact, monkeypatch, token, closed, message):
    publish(artifact, REPO, private=False)
    setattr(hub.repos[REPO], closed, True)
    assert cli("verify", REPO, "--no-download-weights").exit_code == 0
    monkeypatch.setenv("HF_TOKEN", token)
    for command in ("verify", "lock", "code", "bom"):
        assert message in json.loads(cli(command, REPO, "--json").stdout)["error"]


def test_a_refusal_keeps_the_hubs_own_reason(hub, cli, artifact):
    def refuse():
        raise Refusal(403, message="Private repository storage limit reached")

    hub.before("/objects/batch", refuse)
    assert "storage limit reached" in cli("publish", artifact, REPO).stderr
