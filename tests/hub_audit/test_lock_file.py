"""A locked model stays the bytes that were locked, whatever happens to its repo or to the cache."""

import hashlib
import json
from pathlib import Path

import pytest
import torch
from huggingface_hub import constants, snapshot_download
from safetensors.torch import load, save

from hub_audit import ArtifactError, check_lock, lock, publish, verified, verified_base
from tests.hub_audit.libraries import BASE, flip_a_byte, language_model_outputs, save_adapter
from tests.hub_audit.modeling_toy import ToyModel
from tests.loopback_hub import read_folder

REPO = "someone/model"
SPARE = dict.fromkeys(["pytorch_model.bin", "tf_model.h5", "onnx/model.onnx", "onnx/config.json", "README.md"], b"x")
pytestmark = pytest.mark.usefixtures("project")


@pytest.fixture
def files(hub, plain):
    files = read_folder(plain) | {"helper.py": b"SCALE = 1\n"}
    hub.put(REPO, files | SPARE)
    return files


def stored():
    return json.loads(Path("models.lock").read_bytes())["models"]


def move_branch(hub, files):
    tensors = load(files["model.safetensors"])
    tensors["model.norm.weight"] += 0.5
    changes = {"model.safetensors": save(tensors, {"format": "pt"}), "helper.py": b"SCALE = 2\n"}
    return hub.put(REPO, files | changes)


def test_the_lock_holds_the_commit_and_each_needed_files_hash(hub, cli, files):
    assert cli("lock", REPO).exit_code == 0

    hashes = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    assert stored() == {REPO: {"revision": "main", "commit": hub.head(REPO), "files": hashes}}
    assert not any(request.endswith(tuple(SPARE)) for request in hub.requests)
    snapshot_download(REPO)  # the spare copies in the cache are no fault
    assert f"{REPO} passed" in cli("lock", "--check").stdout


def test_after_the_branch_moves_the_old_bytes_load_until_an_update_that_names_the_changes(hub, cli, files, plain):
    lock(REPO)
    before, moved = stored(), move_branch(hub, files)

    assert torch.equal(language_model_outputs(verified(REPO)), language_model_outputs(plain))
    assert verified(REPO.upper()) == verified(REPO)
    assert "stays at" in cli("lock", REPO).stdout
    shown = cli("lock", "--update", "--dry-run").stdout
    assert stored() == before
    assert "Tensors (1)\n  ~ model.norm.weight: float32" in shown
    assert "differ by up to 0.5" in shown
    assert "-SCALE = 1\n+SCALE = 2\n" in shown

    seen = []
    lock(update=True, on_change=lambda change: seen.append(stored()))
    assert (seen, stored()[REPO]["commit"]) == ([before], moved)
    assert (Path(verified(REPO)) / "helper.py").read_bytes() == b"SCALE = 2\n"


def test_a_check_needs_no_hub_once_the_files_are_cached(hub, cli, files, monkeypatch, tmp_path):
    lock(REPO)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "empty"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert "not wholly in the local cache" in cli("lock", "--check").stderr
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    check_lock()
    hub.requests.clear()

    check_lock()
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)

    assert (cli("lock", "--check").exit_code, hub.requests) == (0, [])
    assert read_folder(Path(verified(REPO))) == files
    assert "HF_HUB_OFFLINE" in cli("lock", "--update").stderr


def test_a_changed_or_added_file_in_the_cache_is_refused_by_name(cli, files):
    lock(REPO)
    folder = Path(verified(REPO))
    flip_a_byte(folder / "model.safetensors")
    (folder / "adapter_config.json").write_text("{}")

    result = cli("lock", "--check", "--json")

    named = [fault["file"] for fault in json.loads(result.stdout)["faults"]]
    assert (result.exit_code, named) == (1, [f"{REPO}/model.safetensors", f"{REPO}/adapter_config.json"])
    with pytest.raises(ArtifactError, match=r"model\.safetensors: its SHA-256"):
        verified(REPO)


def test_a_hub_that_serves_other_bytes_for_the_commit_is_refused(hub, files, tmp_path):
    lock(REPO)
    hub.files(REPO)["helper.py"] = b"SCALE = 3\n"
    del hub.files(REPO)["config.json"]
    with pytest.raises(ArtifactError, match=r"config\.json: the file is missing\n.*helper\.py: its SHA-256"):
        verified(REPO, cache_dir=tmp_path / "fresh")


@pytest.mark.parametrize("name", ["config.json", "model.safetensors"])
def test_a_damaged_cache_is_never_locked_in(files, name):
    flip_a_byte(Path(snapshot_download(REPO)) / name)
    with pytest.raises(ArtifactError, match=f"{name}: the cached copy is not what the Hub lists"):
        lock(REPO)
    assert not Path("models.lock").exists()


def test_one_repo_that_fails_leaves_the_lock_as_it_was(hub, cli, files):
    hub.put("someone/else", files)
    lock(REPO)
    assert (cli("lock", "someone/else", "someone/absent").exit_code, list(stored())) == (2, [REPO])
    assert [path.name for path in Path().iterdir()] == ["models.lock"]


def test_an_update_follows_the_locked_revision_and_survives_a_rewritten_history(hub, cli, files, monkeypatch, tmp_path):
    old = hub.put(REPO, files, branch="stable")
    lock(f"{REPO}@stable")
    with pytest.raises(ValueError, match="at stable, not main"):
        verified(REPO, revision="main")
    assert "--update" in cli("lock", f"{REPO}@main").stderr
    new = hub.put(REPO, files | {"helper.py": b""}, branch="stable")
    del hub.repos[REPO].commits[old]
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "empty"))

    result = cli("lock", "--update")

    assert ("~ helper.py" in result.stdout, "commit is gone" in result.stderr) == (True, True)
    assert stored()[REPO]["commit"] == new


def test_an_adapters_base_is_locked_with_it(hub, plain, tmp_path):
    hub.put(BASE, plain)
    hub.put(REPO, save_adapter(tmp_path / "adapter"))
    lock(REPO)
    hub.put(BASE, {"config.json": b"{}"})
    assert read_folder(Path(verified_base(verified(REPO)))) == read_folder(plain)


def test_a_repo_of_pickles_is_locked_with_a_warning(hub):
    hub.put(REPO, {"config.json": b"{}", "pytorch_model.bin": b"x", "tf_model.h5": b"x"})
    (change,) = lock(REPO)
    assert list(change.locked.pin.files) == ["config.json", "pytorch_model.bin"]
    assert "can run code" in change.notes[0]


def test_a_locked_artifact_of_ours_loads_and_still_honours_a_digest(hub, artifact):
    digest = publish(artifact, "tester/toy").manifest_sha256
    lock("tester/toy")
    assert ToyModel.from_pretrained(verified("tester/toy", manifest_sha256=digest)).manifest_sha256 == digest
    with pytest.raises(ArtifactError, match="not the pinned one"):
        verified("tester/toy", manifest_sha256="0" * 64)


def test_the_nearest_lock_holds_and_a_named_one_must_list_the_repo(hub, files, project, monkeypatch):
    with pytest.raises(ArtifactError, match=f"hub-audit lock {REPO}"):
        verified(REPO)
    lock(REPO)
    (project / "src").mkdir()
    monkeypatch.chdir(project / "src")
    assert verified(REPO).endswith(hub.head(REPO))
    with pytest.raises(ValueError, match="is not in"):
        verified("someone/else", lock_file=project / "models.lock")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_lock_saved_on_windows_is_read(files, encoding):
    lock(REPO)
    Path("models.lock").write_text(Path("models.lock").read_text(), encoding, newline="\r\n")
    assert [entry.repo_id for entry in check_lock()] == [REPO]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("{", "<<<<<<< HEAD\n{", "merge"),
        ("lock_v1", "lock_v2", "newer hf-sedd"),
        ('"helper.py"', '"../helper.py"', "malformed"),
        ('"commit": "', '"commit": "main', "malformed"),
    ],
)
def test_a_damaged_lock_stops_every_use(cli, files, old, new, message):
    lock(REPO)
    Path("models.lock").write_text(Path("models.lock").read_text().replace(old, new, 1))
    assert all(message in cli("lock", option).stderr for option in ("--check", "--update", REPO))
    with pytest.raises(ValueError, match=message):
        verified(REPO)
