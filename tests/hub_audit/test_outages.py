"""A Hub that is down or too busy is never taken for an empty repo, and never keeps a cached model from loading."""

import copy
import re
from collections import Counter
from contextlib import suppress

import pytest
from huggingface_hub import constants

from hub_audit import ArtifactError, publish, verify
from hub_audit.artifact.sources import open_repo
from tests.hub_audit.modeling_toy import ToyModel
from tests.hub_audit.tiny import tiny_model
from tests.loopback_hub import Refusal

REPO = "tester/toy"
THEIR_RULES = b"*.onnx filter=lfs diff=lfs merge=lfs -text\n"
outages = pytest.mark.parametrize("status", [429, 503])


def kind(request):
    """Requests that differ only in a hash or in the name of a module go one way."""
    return re.sub(r"[0-9a-f]{40,}|\w+\.py", "*", request)


def each_failure(hub, status, action):
    """Runs `action` from the same start with each of its requests failing in turn: once, and from then on."""
    start = copy.deepcopy((hub.repos, hub.large_files))

    def run(failing=None, first=0, last=0):
        hub.reset()
        hub.repos, hub.large_files = copy.deepcopy(start)

        def refuse():
            seen = [kind(request) for request in hub.requests]
            if seen[-1] == failing and first <= seen.count(failing) <= last:
                raise Refusal(status)

        hub.before("", refuse, times=float("inf"))
        try:
            action()
        except OSError as error:
            return error
        finally:
            hub.hooks.clear()

    run()
    for failing, count in Counter(map(kind, hub.requests)).items():
        for first in range(1, 2 if "/resolve/" in failing else count + 1):
            yield run(failing, first, first)
            yield run(failing, first, float("inf"))


@outages
def test_no_failure_lets_a_publish_replace_another_model(hub, artifact, status):
    before = hub.put(REPO, {"model.safetensors": b"theirs", "config.json": b"{}", ".gitattributes": THEIR_RULES})
    errors = []
    for error in each_failure(hub, status, lambda: publish(artifact, REPO, tag="v1")):
        assert (hub.head(REPO), hub.repos[REPO].tags) == (before, {})
        errors.append(str(error))
    assert len(errors) > 8
    assert all(re.search("Try again|try again|--overwrite", error) for error in errors), errors


@outages
def test_a_failed_update_leaves_the_old_commit_or_the_whole_new_one_and_says_which(hub, artifact, tmp_path, status):
    publish(artifact, REPO, tag="v1")
    theirs = {".gitattributes": THEIR_RULES, "README.md": b"Our card.\n", "paper.pdf": b"%PDF", "model.sig": b"old"}
    before = hub.put(REPO, hub.files(REPO) | theirs)
    tiny_model(seed=1).save_pretrained(tmp_path / "update", max_shard_size=300)
    digest, landed = verify(tmp_path / "update").manifest_sha256, Counter()

    for error in each_failure(hub, status, lambda: publish(tmp_path / "update", REPO, tag="v2")):
        head, files = hub.head(REPO), hub.files(REPO)
        landed[head != before, error is None] += 1
        if head == before:
            assert "landed" not in str(error)
            assert "v2" not in hub.repos[REPO].tags
            continue
        assert files[".gitattributes"].startswith(THEIR_RULES)
        assert (files["README.md"], files["paper.pdf"]) == (theirs["README.md"], theirs["paper.pdf"])
        assert not files.keys() & {"model.safetensors", "model.sig"}
        if error:
            assert f"The commit {head} landed" in str(error)
            assert publish(tmp_path / "update", REPO, tag="v2").manifest_sha256 == digest
        assert hub.head(REPO) == hub.repos[REPO].tags["v2"] == head
    assert landed[False, False] and landed[True, False] and not landed[False, True]


@outages
def test_a_dry_run_shows_no_plan_for_a_repo_that_it_could_not_read(hub, artifact, status):
    hub.put(REPO, {"pytorch_model.bin": b"theirs"})
    errors = list(each_failure(hub, status, lambda: publish(artifact, REPO, dry_run=True)))
    assert errors and None not in errors


def test_a_dry_run_needs_no_connection(hub, artifact, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert publish(artifact, REPO, dry_run=True).parent_commit is None


@outages
@pytest.mark.parametrize("download_weights", [True, False])
def test_no_failure_lets_verify_pass_a_repo_with_a_stray_file(hub, artifact, status, download_weights):
    publish(artifact, REPO)
    verify(REPO)  # so the cache holds an earlier commit, which is sound
    hub.put(REPO, hub.files(REPO) | {"adapter_config.json": b"{}"})

    def audit():
        with suppress(ArtifactError):
            verify(REPO, download_weights=download_weights)
            pytest.fail("the repo passed")

    assert any(list(each_failure(hub, status, audit)))


@outages
def test_verify_never_judges_the_cached_commit_in_place_of_the_repos(hub, artifact, status):
    publish(artifact, REPO)
    verify(REPO)
    hub.put(REPO, hub.files(REPO) | {"config.json": b"{}"})
    hub.fail(f"GET /api/models/{REPO}(/revision/main)?$", status)
    with pytest.raises(OSError, match="ry again"):
        verify(REPO)


@outages
def test_a_cached_model_is_still_audited_in_an_outage(hub, artifact, status):
    publish(artifact, REPO)
    ToyModel.from_pretrained(REPO)
    weights = open_repo(REPO).folder / "model.safetensors"
    hub.fail("", status)
    assert ToyModel.from_pretrained(REPO).manifest_sha256 == verify(artifact).manifest_sha256

    weights.write_bytes(weights.read_bytes()[:-4] + bytes(4))
    with pytest.raises(ArtifactError, match="SHA-256"):
        ToyModel.from_pretrained(REPO)

    weights.unlink()
    with pytest.raises(OSError, match="ry again"):
        ToyModel.from_pretrained(REPO)


@outages
def test_a_failed_listing_hides_no_file(hub, status):
    commit = hub.put(REPO, {"modules.json": b"[]"})
    hub.fail("GET /api/", status)
    source = open_repo(REPO, revision=commit)
    assert (source.has("modules.json"), source.has("other.json")) == (True, False)

    hub.fail("", status)
    with pytest.raises(OSError, match="ry again"):
        source.has("modules.json")


def test_a_refusal_is_no_outage(hub, artifact):
    publish(artifact, REPO)
    ToyModel.from_pretrained(REPO)
    hub.fail("", 403)
    with pytest.raises(OSError, match="not allowed"):
        ToyModel.from_pretrained(REPO)
