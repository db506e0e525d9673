"""A lock takes only what a loader takes, holds from any working folder, and tells how to mend the cache."""

import runpy
import shutil
from pathlib import Path

import pytest
import torch
from huggingface_hub import constants, snapshot_download

from hub_audit import ArtifactError, check_lock, lock, publish, seal, verified
from tests.hub_audit.libraries import DIFFUSERS, TRANSFORMERS, flip_a_byte, write_files
from tests.loopback_hub import read_folder

REPO = "tester/model"
GGUFS = ["m-Q4_K_M.gguf", "m-Q8_0.gguf", "F16/m-F16-00001-of-00002.gguf", "F16/m-F16-00002-of-00002.gguf"]
pytestmark = pytest.mark.usefixtures("project")


def placeholders(*names):
    return {name: name.encode() for name in names}


def downloaded(hub):
    return {each.split("/resolve/")[1].partition("/")[2] for each in hub.requests if "/resolve/" in each}


@pytest.mark.parametrize(
    ("library", "copies"),
    [
        (TRANSFORMERS, ["original/consolidated.00.pth", "original/params.json", "original/tokenizer.model"]),
        (TRANSFORMERS, ["consolidated.safetensors", "params.json"]),
        (TRANSFORMERS, ["consolidated-00001-of-00001.safetensors", "consolidated.safetensors.index.json"]),
        (TRANSFORMERS, ["model.fp16.safetensors", "pytorch_model.fp16.bin", "model.safetensors.index.bf16.json"]),
        (TRANSFORMERS, [*GGUFS, "metal/model.bin", "model.nemo", "last-checkpoint/model.safetensors"]),
        (DIFFUSERS, ["unet/diffusion_pytorch_model.fp16.safetensors", "unet/diffusion_pytorch_model.non_ema.bin"]),
        (DIFFUSERS, ["v1-pruned.safetensors", "v1-pruned.ckpt", "vae_old/diffusion_pytorch_model.safetensors"]),
    ],
)
def test_further_copies_of_the_weights_are_not_downloaded(hub, tmp_path, library, copies):
    folder = library.save(tmp_path / "model")
    hub.put(REPO, read_folder(folder) | placeholders(*copies))

    (change,) = lock(REPO)

    assert downloaded(hub) == set(change.locked.pin.files) == set(read_folder(folder))
    assert min(copies) in change.notes[0]
    assert torch.equal(library.outputs(verified(REPO)), library.outputs(folder))


@pytest.mark.parametrize(
    ("files", "copies"),
    [
        (["config.json", "model.fp16.safetensors"], []),
        (["params.json", "consolidated.safetensors", "tekken.json"], []),
        (["only.gguf"], []),
        (["config.json", "model.bin", "vocabulary.txt"], []),
        (["config.json", "onnx/model.onnx"], ["onnx/model_fp16.onnx", "onnx/model_q4f16.onnx"]),
    ],
)
def test_a_repo_with_no_other_form_keeps_the_one_that_it_has(hub, files, copies):
    hub.put(REPO, placeholders(*files, *copies))
    assert set(lock(REPO)[0].locked.pin.files) == set(files)


def test_a_model_with_its_own_code_keeps_whatever_that_may_read(hub):
    files = placeholders("model.safetensors", "own.py", "assets/means.npy")
    files["config.json"] = b'{"auto_map": {"AutoModel": "own.Model"}}'
    hub.put(REPO, files | placeholders("original/weights.pth"))
    assert set(lock(REPO)[0].locked.pin.files) == set(files)


@pytest.mark.parametrize(("pattern", "taken"), [("*Q4_K_M*", GGUFS[:1]), ("F16/m-F16.gguf", GGUFS[2:])])
def test_one_of_many_gguf_files_is_chosen_before_any_is_downloaded(hub, cli, pattern, taken):
    hub.put(REPO, placeholders(*GGUFS))
    refusal = cli("lock", REPO)
    assert (refusal.exit_code, downloaded(hub)) == (2, set())
    assert "m-Q4_K_M.gguf, m-Q8_0.gguf" in refusal.stderr and "--include" in refusal.stderr

    cli("lock", REPO, "--include", pattern)
    hub.put(REPO, dict.fromkeys(GGUFS, b"newer"))
    lock(update=True)

    assert downloaded(hub) == set(taken)
    assert read_folder(Path(verified(REPO))) == dict.fromkeys(taken, b"newer")


def test_a_variant_is_added_to_a_lock_without_moving_it(hub, cli, plain):
    commit = hub.put(REPO, read_folder(plain) | placeholders("model.fp16.safetensors"))
    lock(REPO)
    hub.put(REPO, plain)
    assert "matches no file" in cli("lock", REPO, "--include", "*.bf16.*").stderr

    hub.files(REPO, commit)["model.fp16.safetensors"] = (plain / "model.safetensors").read_bytes()
    lock(REPO, include="*.fp16.*")

    (entry,) = check_lock()
    assert (entry.pin.commit, entry.revision, "model.fp16.safetensors" in entry.pin.files) == (commit, "main", True)


@pytest.mark.parametrize(
    ("files", "include"),
    [(["config.json", "model.safetensors", "convert.py", "rows.zip"], ()), ([*GGUFS, "imatrix.dat"], "*Q8_0*")],
)
def test_neither_a_fuller_cache_nor_an_update_changes_what_is_locked(hub, files, include):
    hub.put(REPO, placeholders(*files))
    (first,) = lock(REPO, include=include)
    snapshot_download(REPO)
    assert files[-1] not in first.locked.pin.files
    assert check_lock() == [first.locked] == [change.locked for change in lock(update=True)]


def test_a_sealed_repo_is_locked_with_all_that_its_author_included(hub, plain):
    digest = seal(write_files(plain, {"labels.csv": b"0,a"}), include="labels.csv").manifest.sha256
    publish(plain, REPO)
    assert "labels.csv" in lock(REPO)[0].locked.pin.files
    verified(REPO, manifest_sha256=digest)


def follow_advice(message):
    for line in message.splitlines()[1:]:
        Path(line.partition("delete ")[2].partition(" (expected")[0]).unlink()


@pytest.mark.parametrize("name", ["model.safetensors", "config.json", "adapter_config.json"])
def test_following_the_advice_cures_a_damaged_cache(hub, cli, plain, name):
    hub.put(REPO, plain)
    lock(REPO)
    with (Path(verified(REPO)) / name).open("ab") as stream:
        stream.write(b"{}")

    follow_advice(cli("lock", "--check").stderr)

    assert read_folder(Path(verified(REPO))) == read_folder(plain)


@pytest.mark.parametrize("name", ["model.safetensors", "config.json"])
def test_following_the_advice_cures_a_published_artifacts_cache(hub, artifact, name):
    publish(artifact, REPO)
    flip_a_byte(Path(verified(REPO)) / name)
    with pytest.raises(ArtifactError) as refusal:
        verified(REPO)
    follow_advice(str(refusal.value))
    assert (Path(verified(REPO)) / name).read_bytes() == (artifact / name).read_bytes()


@pytest.fixture
def locked_commit(hub, plain, project, tmp_path, monkeypatch):
    """The project locks a sealed repo. Then its branch moves, and the working folder is another."""
    seal(plain)
    commit = publish(plain, REPO).commit
    lock(REPO)
    flip_a_byte(plain / "tokenizer.json")
    seal(plain, overwrite=True)
    publish(plain, REPO)
    (tmp_path / "home").mkdir()
    monkeypatch.chdir(tmp_path / "home")
    return commit


def run_job(path, name=f"{REPO!r}"):
    write_files(path.parent, {path.name: f"import hub_audit, pathlib\nfound = hub_audit.verified({name})".encode()})
    return Path(runpy.run_path(str(path))["found"]).name


@pytest.mark.parametrize("name", [f"{REPO!r}", f"pathlib.Path({REPO!r})"])
def test_a_job_started_elsewhere_finds_the_lock_above_its_code(locked_commit, project, name):
    shutil.rmtree(constants.HF_HUB_CACHE)  # as on another machine
    assert run_job(project / "jobs/nightly.py", name) == locked_commit


def test_a_job_that_cannot_find_the_lock_is_refused_until_it_says_what_it_wants(hub, locked_commit, project):
    with pytest.raises(ValueError, match=f"is locked in {project / 'models.lock'}"):
        verified(REPO)
    assert Path(verified(REPO, lock_file=project / "models.lock")).name == locked_commit
    assert Path(verified(REPO, revision="main")).name == hub.head(REPO)
    (project / "models.lock").unlink()
    assert Path(verified(REPO)).name == hub.head(REPO)


def test_two_locks_that_disagree_are_refused(locked_commit, project):
    lock(REPO)
    with pytest.raises(ValueError, match="to different commits"):
        run_job(project / "nightly.py")


def test_a_nearer_lock_of_other_repos_hides_none_above_it(hub, locked_commit, plain, project, monkeypatch):
    hub.put("someone/else", plain)
    (project / "part").mkdir()
    lock("someone/else", lock_file=project / "part/models.lock")
    monkeypatch.chdir(project / "part")
    assert Path(verified(REPO)).name == locked_commit
