import json
import os
from pathlib import Path

import pytest
import torch
from huggingface_hub import constants, save_torch_state_dict
from safetensors.torch import save_file

from hub_audit.checkpoints.scan import scan as find_models
from hub_audit.checkpoints.sizes import format_bytes, format_count, parse_bytes
from tests.hub_audit.checkpoints.helpers import mlp, refusal, run, saved, scan, stepped_adam

TEXT_CONFIG = json.dumps({"model_type": "gpt2", "vocab_size": 3})


def make_model(folder, name="model.safetensors", sidecars=None):
    folder.mkdir(parents=True, exist_ok=True)
    save_file({"w": torch.ones(3, 4)}, folder / name)
    for sidecar, text in ({"config.json": "{}"} if sidecars is None else sidecars).items():
        (folder / sidecar).write_text(text)
    return folder / name


def cache_snapshot(cache, repo_id, commit, files):
    """Files as huggingface_hub caches them: links in a snapshot to blobs named by their content."""
    repo = cache / f"models--{repo_id.replace('/', '--')}"
    for name, source in files.items():
        link, blob = repo / "snapshots" / commit / name, repo / "blobs" / f"{hash(source.read_bytes()):x}"
        for folder in (link.parent, blob.parent, repo / "refs"):
            folder.mkdir(parents=True, exist_ok=True)
        blob.write_bytes(source.read_bytes())
        link.symlink_to(os.path.relpath(blob, link.parent))
    (repo / "refs/main").write_text(commit)


def names(*args):
    return [row["name"] for row in scan(*args)]


def test_hub_cache_is_read_whole_from_the_home_folder(tmp_path, monkeypatch):
    weights = make_model(tmp_path / "source", sidecars={"config.json": TEXT_CONFIG, "tokenizer.json": "{}"})
    files = {file.name: file for file in weights.parent.iterdir()}
    cache = tmp_path / "home/.cache/huggingface/hub"
    cache_snapshot(cache, "acme/tiny-lm", "0" * 40, {weights.name: weights})
    cache_snapshot(cache, "acme/tiny-lm", "f" * 40, files)
    cache_snapshot(cache, "pipeline", "1" * 40, {"a/b/unet/model.safetensors": weights})
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(cache))

    model, nested = scan(tmp_path / "home")
    assert model == {
        "name": "acme/tiny-lm",
        "path": str(cache / "models--acme--tiny-lm/snapshots" / ("f" * 40) / "model.safetensors"),
        "size_bytes": weights.stat().st_size,
        "params": 12,
        "tensor_count": 1,
        "dtypes": {"float32": 1},
        "family": "gpt2",
        "tokenizer": "tokenizer.json",
        "has_manifest": False,
        "base_model": None,
        "runnable": True,
        "blocked": None,
    }
    assert (nested["name"], nested["blocked"]) == ("pipeline", "no config")
    assert scan() == scan(tmp_path / "home", "--depth", 3) == [model, nested]


@pytest.mark.parametrize("index", ["kept", "absent"])
@pytest.mark.parametrize("safe", [True, False])
def test_shards_are_one_row_and_a_missing_one_blocks_it(tmp_path, index, safe):
    save_torch_state_dict(mlp(3).state_dict(), tmp_path, max_shard_size=80, safe_serialization=safe)
    (tmp_path / "config.json").write_text("{}")
    if index == "absent":
        next(tmp_path.glob("*.index.json")).unlink()
    [row] = scan(tmp_path)
    assert (row["name"], row["params"], row["runnable"]) == (tmp_path.name, 60, True)

    second = next(tmp_path.glob("*00002-of*"))
    second.unlink()
    [row] = scan(tmp_path)
    assert not row["runnable"]
    assert f"missing 1 of 3 shards ({second.name})" in row["blocked"]


def test_broken_index_is_one_blocked_row(tmp_path):
    save_torch_state_dict(mlp(3).state_dict(), tmp_path, max_shard_size=80)
    (tmp_path / "model.safetensors.index.json").write_text('{"weight_')
    [row] = scan(tmp_path)
    assert "JSON does not parse" in row["blocked"]


def test_adapter_names_its_base_model(tmp_path):
    peft = pytest.importorskip("peft")
    base = mlp()
    base.name_or_path = "acme/base"
    peft.get_peft_model(base, peft.LoraConfig(r=2, target_modules=["0"])).save_pretrained(
        tmp_path / "tuned", save_embedding_layers=False
    )
    [row] = scan(tmp_path)
    assert (row["name"], row["family"], row["base_model"], row["params"]) == ("tuned", "lora", "acme/base", 16)
    assert "adapter for acme/base" in run("scan", tmp_path).stdout


def test_stem_prefixed_sidecars_win_over_bare_ones(tmp_path):
    make_model(tmp_path, "plain.safetensors", {"config.json": TEXT_CONFIG, "vocab.json": "{}", "merges.txt": ""})
    make_model(tmp_path, "v1.5.SAFETENSORS", {"v1.5.config.json": '{"model_type": "own"}', "v1.5.vocab.json": "{}"})
    found = [(row["name"], row["family"], row["tokenizer"]) for row in scan(tmp_path)]
    assert found == [("plain", "gpt2", "BPE"), ("v1.5", "own", "character-level")]


@pytest.mark.parametrize(
    ("sidecars", "tokenizer", "blocked"),
    [
        ({"config.json": TEXT_CONFIG, "tokenizer.model": ""}, "SentencePiece", None),
        ({"config.json": "\ufeff" + TEXT_CONFIG, "vocab.txt": ""}, "WordPiece", None),
        ({"config.json": '{"model_type": "vit"}'}, None, None),
        ({"config.json": TEXT_CONFIG}, None, "no tokenizer"),
        ({"config.json": "{oops"}, None, "config.json does not parse"),
        ({"config.json": "[]"}, None, "config.json does not parse"),
        ({}, None, "no config"),
    ],
)
def test_first_reason_blocks_a_model(tmp_path, sidecars, tokenizer, blocked):
    [row] = scan(make_model(tmp_path, sidecars=sidecars))
    assert (row["tokenizer"], row["runnable"]) == (tokenizer, blocked is None)
    assert (row["blocked"] and row["blocked"].partition(":")[0]) == blocked


def test_broken_files_are_blocked_rows_and_the_scan_goes_on(tmp_path):
    good = make_model(tmp_path / "good", sidecars={"config.json": "{}", "inference_metadata.json": "{}"})
    (tmp_path / "cut.safetensors").write_bytes(good.read_bytes()[:-1])
    (tmp_path / "dead.pt").symlink_to("nowhere")
    os.mkfifo(tmp_path / "pipe.pt")
    cut, dead, pipe, last = scan(tmp_path)
    assert cut["blocked"].startswith("broken weights: the file is cut off")
    assert "no such file" in dead["blocked"] and "not a regular file" in pipe["blocked"]
    assert (cut["params"], last["runnable"], last["has_manifest"]) == (None, True, True)


def test_links_are_followed_without_looping_and_a_file_is_listed_once(tmp_path):
    root, weights = tmp_path / "root", make_model(tmp_path / "root/real")
    make_model(tmp_path / "elsewhere")
    for link, target in {
        "real/up": root,
        "alias": weights.parent,
        "outside": tmp_path / "elsewhere",
        "me": "me",
    }.items():
        (root / link).symlink_to(target)
    (root / "real/same.safetensors").hardlink_to(weights)
    rows = scan(root, root / "real", "--depth", 1000)
    assert [row["path"] for row in rows] == [str(weights), str(root / "outside/model.safetensors")]


def test_depth_and_skipped_folders_bound_the_walk(tmp_path):
    for folder in (".git", "node_modules", "target", "dist", "env/lib", "1/2/3/four", "1/2/3/4/five"):
        make_model(tmp_path / folder)
    (tmp_path / "env/pyvenv.cfg").touch()
    assert names(tmp_path) == ["four"]
    assert names(tmp_path, "--depth", 5) == ["four", "five"]
    assert names(tmp_path / "dist") == ["dist"]


def test_files_that_are_not_models_are_left_out(tmp_path):
    saved(tmp_path, stepped_adam(mlp()).state_dict(), "adam.pt")
    saved(tmp_path, {"cpu": torch.get_rng_state()}, "rng_state.pth")
    saved(tmp_path, mlp().state_dict(), "best.pth.tar")
    saved(tmp_path, mlp().state_dict(), "net.bin")
    for name in ("firmware.bin", "photos.tar", "._best.pth.tar"):
        (tmp_path / name).write_bytes(bytes(range(99)))
    assert names(tmp_path) == ["best", "net"]


def test_unreadable_folder_is_a_warning_and_a_missing_root_an_error(tmp_path, monkeypatch):
    for name in ("locked", "open"):
        make_model(tmp_path / name)
    scandir = os.scandir

    def refuse_locked(path):  # chmod would not stop root
        if Path(path).name == "locked":
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refuse_locked)
    result = run("scan", tmp_path, "--json")
    assert json.loads(result.stdout)["name"] == "open"
    assert "locked could not be read" in result.stderr
    assert "no such folder" in refusal("scan", tmp_path, tmp_path / "absent")


def test_models_are_yielded_as_they_are_found(tmp_path):
    make_model(tmp_path / "a")
    (tmp_path / "b").mkdir()
    models = find_models(tmp_path)
    assert next(models).name == "a"
    make_model(tmp_path / "b")
    assert next(models).name == "b"


def test_sizes_read_as_people_write_them():
    assert [format_bytes(size) for size in (999, 548_105_171, 999_960)] == ["999B", "548.1MB", "1.0MB"]
    assert [format_count(count) for count in (12, 7_000_000_000)] == ["12", "7.0B"]
    assert [parse_bytes(text) for text in ("80", "1.5 gb", "2GiB", "500M")] == [80, 15 * 10**8, 2**31, 5 * 10**8]
