"""Other libraries' folders are sealed, published and loaded by those libraries, and any change in them is refused."""

import hashlib
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from huggingface_hub import ModelCard, snapshot_download
from safetensors.torch import load_file, save_file

import hub_audit
from hub_audit import ArtifactError, diff, publish, seal, verified, verified_base, verify
from tests.hub_audit.libraries import (
    BASE,
    DIFFUSERS,
    LIBRARIES,
    PEFT,
    V1,
    V2,
    adapter_outputs,
    flip_a_byte,
    save_adapter,
    save_language_model,
    save_pipeline,
    write_files,
)
from tests.loopback_hub import read_folder

REPO = "tester/model"
MANIFEST = "inference_metadata.json"
LITTER = [
    *(".DS_Store", "Thumbs.db", "desktop.ini", "._model.safetensors", "config.json~", "__pycache__/a.cpython-311.pyc"),
    *(".ipynb_checkpoints/config-checkpoint.json", "custom_generate/.ipynb_checkpoints/generate-checkpoint.py"),
    *("additional_chat_templates/Thumbs.db", "unet/.DS_Store", ".git/config", "README.md", "notes.ipynb", "curve.png"),
]
each_library = pytest.mark.parametrize("library", LIBRARIES, ids=lambda library: library.name)


@pytest.fixture
def base(hub, tmp_path):
    hub.put(BASE, save_language_model(tmp_path / "base"))
    return tmp_path / "base"


def refused(action, *arguments, **options):
    with pytest.raises(ArtifactError) as refusal:
        action(*arguments, **options)
    return {fault.file: fault.cause for fault in refusal.value.faults}


def assert_every_change_is_refused(folder, strays):
    names = list(json.loads((folder / MANIFEST).read_bytes())["files"])
    for name in names:
        flip_a_byte(folder / name)
        assert list(refused(verified, folder)) == [name]
        flip_a_byte(folder / name)
        (folder / name).rename(folder / ".away")
        assert refused(verified, folder) == {name: "the file is missing"}
        (folder / ".away").rename(folder / name)
    write_files(folder, dict.fromkeys(strays, b"{}"))
    assert refused(verified, folder).keys() == set(strays)


@each_library
def test_a_sealed_model_is_published_and_gives_its_library_the_same_outputs(library, hub, base, cli, tmp_path):
    folder = library.save(tmp_path / "model")
    before = read_folder(folder)
    expected = adapter_outputs(folder, base) if library is PEFT else library.outputs(folder)

    assert f"a {library.name} model" in cli("seal", folder).stdout

    manifest = json.loads((folder / MANIFEST).read_bytes())
    assert read_folder(folder) == before | {MANIFEST: (folder / MANIFEST).read_bytes()}
    assert manifest["schema_version"] == library.schema
    assert {name: entry["sha256"] for name, entry in manifest["files"].items()} == {
        name: hashlib.sha256(content).hexdigest() for name, content in before.items() if name != "README.md"
    }
    line = cli("publish", folder, REPO).stdout.splitlines()[-1]
    assert torch.equal(library.outputs(eval(line.strip(), {"hub_audit": hub_audit})), expected)
    assert ModelCard(hub.files(REPO)["README.md"].decode()).data.library_name == library.name
    assert verify(REPO, download_weights=False).family == library.name
    assert diff(folder, REPO).same


@each_library
def test_a_changed_missing_or_added_file_is_refused_by_name(library, hub, base, tmp_path):
    folder = library.save(tmp_path / "model")
    seal(folder)
    hub.put(REPO, read_folder(folder) | dict.fromkeys(library.strays, b"{}"))

    assert_every_change_is_refused(folder, library.strays)
    assert refused(verified, REPO).keys() == set(library.strays)


@pytest.mark.parametrize("kind", ["sealed", "our own"])
def test_ordinary_life_fails_no_audit(kind, hub, artifact, tmp_path):
    folder = artifact if kind == "our own" else save_pipeline(tmp_path / "model")
    digest = seal(folder).manifest.sha256
    publish(folder, REPO)
    hub.put(REPO, hub.files(REPO) | {"README.md": b"Edited on the Hub.", "paper.pdf": b"%PDF"})
    (tmp_path / "links").mkdir()
    for path in folder.iterdir():
        (tmp_path / "links" / path.name).symlink_to(path)
    read_only = shutil.copytree(folder, tmp_path / "read only")
    for path in (*read_only.rglob("*"), read_only):
        path.chmod(0o555)
    before = read_folder(read_only)
    downloaded = snapshot_download(REPO, local_dir=tmp_path / "downloaded")
    littered = write_files(shutil.copytree(folder, tmp_path / "littered"), dict.fromkeys(LITTER, b"x"))

    for copy in (REPO, tmp_path / "links", read_only, downloaded, littered):
        assert verify(copy).manifest_sha256 == digest
    assert read_folder(read_only) == before


def test_a_stray_in_a_linked_folder_is_seen_and_a_link_to_a_parent_is_not_followed(tmp_path):
    folder = save_pipeline(tmp_path / "model")
    (folder / "scheduler/up").symlink_to(folder)
    assert "unet/config.json" in seal(folder).manifest.files
    (folder / "unet").rename(tmp_path / "unet")
    (folder / "unet").symlink_to(tmp_path / "unet")
    (tmp_path / "unet/code.py").touch()
    assert list(refused(verify, folder)) == ["unet/code.py"]


def test_git_changing_the_bytes_is_named_with_its_cure(tmp_path):
    folder = save_pipeline(tmp_path / "model")
    seal(folder)
    config, weights = "unet/config.json", "unet/diffusion_pytorch_model.safetensors"
    pointer = b"version https://git-lfs.github.com/spec/v1\n"
    write_files(folder, {config: (folder / config).read_bytes().replace(b"\n", b"\r\n"), weights: pointer})

    faults = refused(verify, folder)

    assert "core.autocrlf=false" in faults[config]
    assert "git lfs pull" in faults[weights]
    assert "git lfs pull" in refused(seal, folder, overwrite=True)[weights]


def test_a_trainers_files_and_keys_are_neither_listed_nor_published(hub, cli, plain):
    others = ["training_args.bin", "checkpoint-5/optimizer.pt", "runs/events", "train.csv", "key.pem", ".env"]
    expected = {*read_folder(plain), MANIFEST, "README.md", ".gitattributes"}

    assert (
        "checkpoint-5/, key.pem, runs/, train.csv" in cli("seal", write_files(plain, dict.fromkeys(others, b""))).stdout
    )
    publish(plain, REPO)

    assert set(hub.files(REPO)) == expected


def test_a_pickle_is_refused_unless_loaders_prefer_its_safetensors(cli, plain):
    torch.save(load_file(plain / "model.safetensors"), plain / "pytorch_model.bin")
    (plain / "model.safetensors").rename(plain / "model.fp16.safetensors")
    result = cli("seal", plain)
    assert (result.exit_code, (plain / MANIFEST).exists()) == (1, False)
    assert "pytorch_model.bin" in result.stderr and "hub-audit convert" in result.stderr

    (plain / "model.fp16.safetensors").rename(plain / "model.safetensors")
    assert "Loaders prefer the safetensors to pytorch_model.bin" in cli("seal", plain).stderr
    flip_a_byte(plain / "pytorch_model.bin")
    assert list(refused(verify, plain)) == ["pytorch_model.bin"]


def test_the_first_schema_is_kept_until_it_cannot_describe_the_folder(tmp_path):
    folder = save_language_model(tmp_path / "model", max_shard_size="20KB")
    assert seal(folder).manifest.schema == V1
    save_file({"head": torch.ones(2)}, folder / "value_head.safetensors")
    assert seal(folder, overwrite=True).manifest.schema == V2
    assert verify(folder).file_count == len(read_folder(folder)) - 1


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("model.safetensors.index.json", {"weight_map": {"w": "../elsewhere.safetensors"}}),
        ("modules.json", [{"path": "../pooling"}]),
        ("modules.json", [{"path": ".hidden"}]),
        ("config.json", {"transformers_weights": "logs/other.safetensors"}),
    ],
)
def test_settings_that_point_outside_the_listed_files_are_refused(plain, name, content):
    (plain / name).write_text(json.dumps(content))
    assert "points to" in refused(seal, plain)[name]


def test_code_from_another_repo_is_pointed_out(plain):
    (plain / "config.json").write_text(json.dumps({"auto_map": {"AutoModel": "other/repo--modeling.Model"}}))
    assert "other/repo--modeling.Model comes from another repo" in seal(plain).notes[0]


def test_infinite_values_are_sealed_only_on_request(cli, plain):
    save_file({"mask": torch.tensor([0, -torch.inf])}, plain / "mask.safetensors")
    assert "--allow-non-finite" in refused(seal, plain)["mask.safetensors"]
    assert cli("seal", plain, "--allow-non-finite").exit_code == 0
    assert "sealed with NaNs or infinities" in cli("verify", plain).stdout
    assert not seal(plain).written


def test_sealing_again_never_accepts_a_change_silently(plain):
    first = seal(plain).manifest
    (plain / "model.sig").write_text("of the first")
    assert (seal(plain).manifest, seal(plain).written) == (first, False)

    flip_a_byte(plain / "tokenizer.json")
    with pytest.raises(FileExistsError, match=r"has changed since it was sealed, in tokenizer\.json"):
        seal(plain)
    assert seal(plain, overwrite=True).manifest.sha256 == verify(plain).manifest_sha256 != first.sha256
    assert not (plain / "model.sig").exists()


def test_our_own_artifact_stays_ours_when_it_is_sealed_again(artifact):
    write_files(artifact, {"calibration.json": b"2.0", "notes.txt": b""})
    manifest = seal(artifact, overwrite=True).manifest
    assert (manifest.family, manifest.schema, "notes.txt" in manifest.files) == ("toy", V1, False)


def test_what_is_no_model_is_told_so(cli, tmp_path):
    assert "holds no safetensors" in cli("seal", tmp_path).stderr
    assert "hub-audit lock" in cli("seal", "owner/name").stderr
    assert "hub-audit seal" in refused(verified, tmp_path)[MANIFEST]
    (tmp_path / "model.safetensors").write_bytes(b"not weights")
    assert "safetensors header" in refused(seal, tmp_path)["model.safetensors"]


def test_an_adapter_keeps_to_the_base_that_it_was_sealed_with(hub, base, tmp_path):
    folder, commit = save_adapter(tmp_path / "adapter"), hub.head(BASE)
    listing = subprocess.run(["sha256sum", *sorted(read_folder(base))], cwd=base, capture_output=True).stdout
    hub.requests.clear()

    origin = seal(folder).manifest.provenance

    assert (origin["source"], origin["revision"]) == (BASE, commit)
    assert origin["base_sha256"] == hashlib.sha256(listing).hexdigest()
    assert not any(request.endswith(".safetensors") for request in hub.requests)
    hub.put(BASE, save_language_model(tmp_path / "moved", seed=1))
    assert read_folder(Path(verified_base(folder))) == read_folder(base)
    assert list(refused(verified_base, folder, folder=tmp_path / "moved")) == ["model.safetensors"]


def test_a_local_base_is_recorded_without_its_path(cli, plain, tmp_path):
    folder = save_adapter(tmp_path / "adapter", plain)
    moved = plain.rename(tmp_path / "moved")
    assert "--base" in cli("seal", folder).stderr

    assert cli("seal", folder, "--base", moved).exit_code == 0

    assert str(tmp_path) not in (folder / MANIFEST).read_text()
    assert verified_base(folder, folder=moved) == str(moved)
    with pytest.raises(NotADirectoryError, match="folder="):
        verified_base(folder)


def test_a_diff_tells_the_parts_of_a_pipeline_apart(tmp_path):
    folders = [DIFFUSERS.save(tmp_path / name) for name in ("before", "after")]
    for folder in folders:
        shutil.copytree(folder / "unet", folder / "unet_2")
    weights, config = folders[1] / "unet_2/diffusion_pytorch_model.safetensors", folders[1] / "unet/config.json"
    save_file(load_file(weights) | {"conv_in.bias": torch.zeros(8)}, weights)
    config.write_text(json.dumps(json.loads(config.read_text()) | {"sample_size": 16}))
    for folder in folders:
        seal(folder, include="unet_2")

    found = diff(*folders)

    assert [change.name for change in found.tensors] == ["unet_2/diffusion_pytorch_model.safetensors:conv_in.bias"]
    assert [(c.name, c.before, c.after) for c in found.config] == [("unet/config.json:sample_size", 8, 16)]


def test_sealing_and_checking_import_no_torch(plain):
    code = "import sys, hub_audit as h; f = sys.argv[1]; h.seal(f); h.verified(f); h.bom(f); h.review_code(f); h.lock"
    subprocess.run([sys.executable, "-c", code + "; assert 'torch' not in sys.modules", plain], check=True)
