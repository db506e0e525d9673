import json
import runpy
import sys

import pytest
import torch
from huggingface_hub import ModelCard
from transformers import AutoModel

from hub_audit import ArtifactError, publish, verify
from hub_audit.modeling.output import save_artifact
from tests.hub_audit.modeling_toy import ToyModel
from tests.hub_audit.tiny import tiny_model
from tests.loopback_hub import read_folder
from tests.stranger import CHECKOUT

REPO = "tester/toy"


@pytest.fixture
def update(tmp_path):
    tiny_model(seed=1).save_pretrained(tmp_path / "update", max_shard_size=300)
    return tmp_path / "update"


def test_the_command_makes_one_private_tagged_commit_and_prints_a_line_that_loads_it(hub, cli, artifact):
    result = cli("publish", artifact, REPO, "--tag", "v1")

    assert result.exit_code == 0
    assert sum("POST" in request and "/commit/" in request for request in hub.requests) == 1
    assert hub.repos[REPO].private
    assert hub.repos[REPO].tags == {"v1": hub.head(REPO)}
    line = result.stdout.splitlines()[-1].strip()
    assert hub.head(REPO) in line
    assert verify(artifact).manifest_sha256 in line
    assert torch.equal(eval(line, {"AutoModel": AutoModel}).embed.weight, tiny_model().embed.weight)


def test_the_script_is_the_same_command(hub, artifact, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["push_to_hub.py", str(artifact), "toy", "--public", "--json"])
    with pytest.raises(SystemExit, match="0"):
        runpy.run_path(str(CHECKOUT / "scripts" / "push_to_hub.py"), run_name="__main__")

    report = json.loads(capsys.readouterr().out)
    assert (report["repo_id"], report["commit"], report["private"]) == (REPO, hub.head(REPO), False)


def test_only_the_artifact_its_card_and_the_cards_pictures_go_up(hub, artifact):
    expected = {*read_folder(artifact), "curve.png", "LICENSE"}
    for name in ("optimizer.pt", ".env", "notes.txt", "curve.png", "holiday.png", "LICENSE", "../outside.png"):
        (artifact / name).write_bytes(b"content of " + name.encode())
    with (artifact / "README.md").open("a") as card:
        card.write("![Reliability](curve.png) ![](../outside.png)")

    publish(artifact, REPO)

    assert set(hub.files(REPO)) == expected
    assert f'from_pretrained("{REPO}"' in hub.files(REPO)["README.md"].decode()
    assert hub.files(REPO)[".gitattributes"].startswith(b"*.bin filter=lfs")


def test_an_update_removes_stale_files_and_keeps_the_repos_own_and_its_card(hub, artifact, update):
    publish(artifact, REPO)
    card = hub.files(REPO)["README.md"] + b"\nEdited on the Hub.\n"
    hub.put(REPO, hub.files(REPO) | {"paper.pdf": b"%PDF", "README.md": card})

    result = publish(update, REPO)

    assert result.deleted == ["model.safetensors"]
    assert set(hub.files(REPO)) == {*read_folder(update), "paper.pdf", "README.md"}
    assert b"Edited on the Hub." in hub.files(REPO)["README.md"]
    assert verify(REPO).manifest_sha256.encode() in hub.files(REPO)["README.md"]


def test_publishing_again_changes_nothing(hub, artifact):
    first = publish(artifact, REPO, tag="v1")
    assert publish(artifact, REPO, tag="v1").commit == first.commit == hub.head(REPO)


def test_a_branch_is_published_to_without_touching_main(hub, artifact, update):
    main = publish(artifact, REPO).commit
    hub.put(REPO, hub.files(REPO), branch="next")

    publish(update, REPO, revision="next")

    assert hub.head(REPO) == main
    assert verify(REPO, revision="next").manifest_sha256 == verify(update).manifest_sha256


def test_a_dry_run_shows_the_plan_and_writes_nothing(hub, cli, artifact, update, monkeypatch):
    publish(artifact, REPO)
    hub.requests.clear()
    assert "delete  model.safetensors\n" in cli("publish", update, REPO, "--dry-run").stdout

    monkeypatch.delenv("HF_TOKEN")
    result = cli("publish", artifact, "tester/new", "--dry-run")

    assert "upload  model.safetensors\n" in result.stdout
    assert "does not exist yet" in result.stdout
    assert all(request.startswith(("GET", "HEAD")) for request in hub.requests)


def test_an_existing_repo_keeps_its_visibility_and_the_user_is_told(hub, cli, artifact):
    publish(artifact, REPO, private=False)
    assert "stays public" in cli("publish", artifact, REPO).stderr
    publish(artifact, "tester/other")
    assert "stays private" in cli("publish", artifact, "tester/other", "--public").stderr


def test_a_faulty_artifact_never_reaches_the_hub(hub, cli, artifact):
    (artifact / "config.json").write_text("{}")
    result = cli("publish", artifact, REPO)
    assert (result.exit_code, hub.requests) == (1, [])
    assert "config.json" in result.stderr


def test_a_tag_never_moves(hub, artifact, update):
    first = publish(artifact, REPO, tag="v1").commit
    with pytest.raises(FileExistsError, match="already has the tag v1"):
        publish(update, REPO, tag="v1")
    assert hub.head(REPO) == hub.repos[REPO].tags["v1"] == first


def test_another_model_in_the_repo_is_replaced_only_on_request(hub, cli, artifact):
    before = hub.put(REPO, {"pytorch_model.bin": b"weights", "config.json": b"{}"})

    refused = cli("publish", artifact, REPO)
    assert (refused.exit_code, hub.head(REPO)) == (2, before)
    assert "config.json, pytorch_model.bin" in refused.stderr

    assert cli("publish", artifact, REPO, "--overwrite").exit_code == 0
    assert "pytorch_model.bin" not in hub.files(REPO)


@pytest.mark.parametrize("step", ["/preupload/", "/objects/batch", "PUT /lfs/", "/validate-yaml", "POST .*/commit/"])
def test_a_failure_midway_leaves_the_previous_commit_and_a_rerun_succeeds(hub, cli, artifact, update, step):
    before = publish(artifact, REPO).commit
    hub.fail(step, 500)

    result = cli("publish", update, REPO, "--tag", "v2")

    assert (result.exit_code, hub.head(REPO), hub.repos[REPO].tags) == (2, before, {})
    assert "Try again" in result.stderr
    hub.hooks.clear()
    assert publish(update, REPO, tag="v2").commit == hub.repos[REPO].tags["v2"]


def test_losing_a_race_leaves_the_winners_commit(hub, artifact, update):
    publish(artifact, REPO)
    winner = []
    hub.before("POST .*/commit/", lambda: winner.append(hub.put(REPO, hub.files(REPO) | {"notes.txt": b"mine"})))

    with pytest.raises(OSError, match="Someone else pushed"):
        publish(update, REPO, tag="v2")

    assert ([hub.head(REPO)], hub.repos[REPO].tags) == (winner, {})


def test_a_save_into_the_folder_during_the_upload_stops_the_commit(hub, artifact):
    hub.before("PUT /lfs/", lambda: save_artifact(tiny_model(seed=1), artifact, overwrite=True))
    with pytest.raises(ArtifactError, match="changed while"):
        publish(artifact, REPO)
    assert list(hub.files(REPO)) == [".gitattributes"]


def test_a_commit_that_arrives_damaged_is_reported_and_not_tagged(hub, artifact):
    def damage_stored_files():
        hub.large_files = {sha256: content[:-1] + b"!" for sha256, content in hub.large_files.items()}

    hub.before("POST .*/commit/", damage_stored_files)
    with pytest.raises(ArtifactError, match=r"model\.safetensors: its SHA-256"):
        publish(artifact, REPO, tag="v1")
    assert hub.repos[REPO].tags == {}


def test_push_to_hub_takes_the_same_path_and_writes_a_card(hub):
    model = tiny_model()
    url = model.push_to_hub(REPO, tag="v1", max_shard_size=300)

    assert url.endswith(hub.repos[REPO].tags["v1"])
    assert hub.repos[REPO].private
    assert ModelCard(hub.files(REPO)["README.md"].decode()).data.library_name == "transformers"
    assert ToyModel.from_pretrained(REPO, revision="v1").manifest_sha256 == model.manifest_sha256


@pytest.mark.parametrize(
    ("token", "status", "message"),
    [
        (None, None, "No Hub token was found. Run `hf auth login`"),
        ("hf_revoked", None, "did not accept the token"),
        ("hf_loopback", 403, "publishing needs write access"),
        ("hf_loopback", 404, "Check the name"),
        ("hf_loopback", 429, "Wait a few minutes"),
    ],
)
def test_the_hubs_refusals_of_a_publish_are_plain(hub, cli, artifact, monkeypatch, token, status, message):
    monkeypatch.setenv("HF_TOKEN", token or "")
    if status:
        hub.fail("", status)
    result = cli("publish", artifact, REPO)
    assert (result.exit_code, len(result.stderr.splitlines())) == (2, 1)
    assert message in result.stderr
