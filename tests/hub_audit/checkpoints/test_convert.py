"""What is written equals what was saved, and a failure changes nothing."""

import json
import os
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, load_model, save_file

from hub_audit.checkpoints import convert
from hub_audit.checkpoints.reader import read_checkpoint
from hub_audit.checkpoints.values import load_tensors
from tests.hub_audit.checkpoints.helpers import assert_identical, inspect, mlp, refusal, run, saved, stepped_adam

DTYPES = "bool int8 uint8 int16 uint16 int64 float16 bfloat16 float64 complex64 float8_e4m3fn float8_e5m2".split()  # noqa: SIM905


class TiedModel(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = torch.nn.Embedding(5, 4)
        self.norm = torch.nn.BatchNorm1d(4)
        self.head = torch.nn.Linear(4, 5, bias=False)
        self.head.weight = self.embed.weight
        self.register_buffer("scratch", torch.ones(3), persistent=False)


def converted(source, *options):
    out = source.parent / "converted.safetensors"
    run("convert", source, out, "--overwrite", *options)
    return load_file(out)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def rezipped(file, compression=zipfile.ZIP_STORED, change=lambda name, data: data):
    with zipfile.ZipFile(file) as old, zipfile.ZipFile(file.with_name("again.pt"), "w", compression) as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return file.with_name("again.pt")


@pytest.mark.parametrize("options", [{}, {"pickle_protocol": 4}, {"_use_new_zipfile_serialization": False}])
def test_every_dtype_and_view_keeps_its_values(tmp_path, options):
    base = torch.arange(24.0).view(2, 3, 4)
    tensors = {name: base.to(getattr(torch, name)) for name in DTYPES} | {
        "permuted": base.permute(2, 0, 1),
        "sliced": base[1, 1:, ::2],
        "expanded": base[0, 0].expand(3, 4),
        "scalar": base[1, 2, 3],
        "empty": torch.empty(0, 3),
        "parameter": torch.nn.Parameter(base + 1),
        "not_finite": torch.tensor([torch.nan, -torch.inf, -0.0]),
    }
    file = saved(tmp_path, tensors, **options)
    assert_identical(converted(file), tensors)
    assert_identical(load_tensors(read_checkpoint(file).tree), tensors)


def test_compressed_and_big_endian_archives_keep_their_values(tmp_path):
    base = torch.arange(12.0)
    tensors = {"late": base[6:], "early": base[:6]}
    file = saved(tmp_path, tensors)
    assert_identical(converted(rezipped(file, zipfile.ZIP_DEFLATED)), tensors)
    big_endian = {"checkpoint/byteorder": b"big", "checkpoint/data/0": base.numpy().astype(">f4").tobytes()}
    assert_identical(converted(rezipped(file, change=big_endian.get)), tensors)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("zipped", [True, False])
def test_whole_module_converts_to_its_state_dict_with_ties_kept(tmp_path, zipped):
    model, fresh = TiedModel(), TiedModel()
    file = saved(tmp_path, torch.nn.DataParallel(model), _use_new_zipfile_serialization=zipped)
    assert inspect(file)["checkpoint"]["root_type"] == "DataParallel"
    assert "Tied, so stored once: head.weight = embed.weight" in run("convert", file, tmp_path / "out").stdout
    assert "head.weight" not in load_file(tmp_path / "out/model.safetensors")
    load_model(fresh, tmp_path / "out/model.safetensors")
    assert_identical(fresh.state_dict(), model.state_dict())
    assert inspect(tmp_path / "out")["state_dict"] == inspect(file)["state_dict"]


@pytest.mark.filterwarnings("ignore")
def test_torchscript_converts_to_its_state_dict(tmp_path):
    model = mlp(2).eval()
    traced = torch.jit.trace(model, torch.ones(4))
    traced.save(tmp_path / "traced.pt")
    assert inspect(tmp_path / "traced.pt")["checkpoint"]["format"] == "TorchScript"
    assert_identical(converted(tmp_path / "traced.pt"), model.state_dict())
    torch.jit.freeze(traced).save(tmp_path / "frozen.pt")
    assert inspect(tmp_path / "frozen.pt")["state_dict"]["total_numel"] == 40


def test_npz_keeps_its_values_in_any_order(tmp_path):
    values = np.arange(6, dtype=np.float32).reshape(2, 3)
    halves = torch.from_numpy(values).bfloat16()
    raw = halves.view(torch.int16).numpy().view("V2")
    np.savez_compressed(tmp_path / "w.npz", f=np.asfortranarray(values), big=values.astype(">f4"), raw=raw, note="hi")
    assert "--raw-dtype" in refusal("convert", tmp_path / "w.npz", tmp_path / "out")
    expected = {"f": torch.from_numpy(values), "big": torch.from_numpy(values), "raw": halves}
    assert_identical(converted(tmp_path / "w.npz", "--raw-dtype", "bfloat16"), expected)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (["module._orig_mod.a.w", "module.b._orig_mod.w"], ["a.w", "b.w"]),
        (["module.w", "head.w"], ["head.w", "module.w"]),
        (["_orig_mod.w", "w"], ["_orig_mod.w", "w"]),
    ],
)
def test_wrappers_are_stripped_unless_they_are_real_names(tmp_path, before, after):
    assert sorted(converted(saved(tmp_path, {name: torch.ones(1) for name in before}))) == after


def test_safetensors_metadata_is_kept(tmp_path):
    save_file({"w": torch.ones(1)}, tmp_path / "lora.safetensors", {"rank": "8"})
    run("convert", tmp_path / "lora.safetensors", tmp_path / "out")
    with safe_open(tmp_path / "out/model.safetensors", "pt") as file:
        assert file.metadata() == {"rank": "8", "format": "pt"}


def test_shards_load_in_transformers(tmp_path):
    from transformers import GPT2Config, GPT2LMHeadModel

    model = GPT2LMHeadModel(GPT2Config(vocab_size=32, n_positions=8, n_embd=8, n_layer=2, n_head=2))
    model.config.save_pretrained(tmp_path)
    run("convert", saved(tmp_path, model.state_dict()), tmp_path, "--max-shard-size", "2kB")
    shards = [load_file(shard) for shard in tmp_path.glob("model-*")]
    assert len(shards) > 3
    assert all(sum(tensor.nbytes for tensor in shard.values()) <= 2000 for shard in shards)
    assert_identical(GPT2LMHeadModel.from_pretrained(tmp_path).state_dict(), model.state_dict())


def test_several_candidates_need_a_group(tmp_path):
    model, ema = mlp(), mlp()
    file = saved(tmp_path, {"model": model.state_dict(), "ema": ema, "optimizer": stepped_adam(model).state_dict()})
    message = refusal("convert", file, tmp_path / "out")
    assert all(word in message for word in ("--group", "$.model", "$.ema")) and "optimizer" not in message
    assert_identical(converted(file, "--group", "ema"), ema.state_dict())
    result = json.loads(run("convert", file, tmp_path / "out", "--group", "$.model", "--json").stdout)
    assert (result["group"], result["left_out"]) == ("$.model", ["$.ema", "$.optimizer"])
    assert "no tensors at 'teacher'" in refusal("convert", file, tmp_path / "other", "--group", "teacher")


@pytest.mark.parametrize(
    ("tensors", "cause"),
    [
        ({"w": torch.eye(2).to_sparse()}, "sparse"),
        ({"w": torch.empty(2, device="meta")}, "meta"),
        ({"w": torch.ones(2, dtype=torch.complex64).conj()}, "conjugated"),
        ({"w": torch.ones(2, dtype=torch.complex128)}, "cannot hold"),
        ({"w": torch.ones(1).expand(2**20, 2**20)}, "over the limit"),
        ({"a.b": torch.ones(1), "a": {"b": torch.zeros(1)}}, "used twice"),
        ({"epoch": 3}, "no tensors"),
    ],
)
def test_what_cannot_be_kept_exactly_is_refused(tmp_path, tensors, cause):
    assert cause in refusal("convert", saved(tmp_path, tensors), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_output_is_replaced_only_when_asked_and_other_files_stay(tmp_path):
    file, out = saved(tmp_path, mlp(3).state_dict()), tmp_path / "out"
    run("convert", file, out, "--max-shard-size", "80")
    (out / "config.json").write_text("{}")
    before = contents(tmp_path)
    assert "--overwrite" in refusal("convert", file, out)
    assert "being converted" in refusal("convert", out, out, "--overwrite")
    assert "not a folder" in refusal("convert", file, file, "--overwrite")
    assert "not a size" in refusal("convert", file, out, "--overwrite", "--max-shard-size", "big")
    assert contents(tmp_path) == before

    run("convert", file, out, "--overwrite")
    assert sorted(os.listdir(out)) == ["config.json", "model.safetensors"]  # noqa: PTH208
    assert (out / "model.safetensors").stat().st_mode == (out / "config.json").stat().st_mode


@pytest.mark.parametrize("out", ["old", "new/deeper"])
@pytest.mark.parametrize("failure", ["altered source", "bad write", "failed move"])
def test_failure_leaves_everything_as_it_was(tmp_path, monkeypatch, out, failure):
    last = torch.full((4,), 7.0)
    file = saved(tmp_path, {"a": torch.ones(4), "b": last})
    run("convert", file, tmp_path / "old")
    write, rename = convert.write_safetensors, Path.rename

    def write_badly(path, *args):
        digests = write(path, *args)
        path.write_bytes(path.read_bytes()[:-1] + b"\x01")
        return digests

    def fail_at_the_index(source, target):
        if source.name.endswith(".json"):
            raise OSError("the disk went away")
        return rename(source, target)

    if failure == "altered source":
        file.write_bytes(file.read_bytes().replace(last.numpy().tobytes(), bytes(16)))
    elif failure == "bad write":
        monkeypatch.setattr(convert, "write_safetensors", write_badly)
    else:
        monkeypatch.setattr(Path, "rename", fail_at_the_index)
    before = contents(tmp_path)
    message = refusal("convert", file, tmp_path / out, "--overwrite", "--max-shard-size", "16")
    assert {"altered source": "CRC", "bad write": "read back", "failed move": "went away"}[failure] in message
    assert contents(tmp_path) == before
