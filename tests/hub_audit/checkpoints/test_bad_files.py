"""A file that is wrong, too large or damaged gets a diagnosis."""

import json
import os
import pickle
import random
import struct
import tracemalloc
import zipfile
from io import BytesIO

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from hub_audit.artifact import header
from hub_audit.artifact.tensors import CheckpointError
from hub_audit.checkpoints.convert import convert_checkpoint
from hub_audit.checkpoints.formats import npz, shards, torch_tree, unpickler
from hub_audit.checkpoints.report import inspect_checkpoint
from tests.hub_audit.checkpoints.helpers import mlp, refusal, run, saved, stepped_adam

ALTERATIONS = int(os.environ.get("CHECKPOINT_ALTERATIONS", "150"))
KINDS = ["safetensors", "torch zip", "protocol 4", "legacy", "module", "TorchScript", "npz", "compressed npz", "index"]


def valid_file(folder, kind):
    torch.manual_seed(0)
    model, file = mlp(2), folder / "valid"
    weights = model.state_dict()
    run_state = {"model": weights | {"view": weights["0.weight"].T}, "optimizer": stepped_adam(model).state_dict()}
    if kind in ("safetensors", "index"):
        save_file(weights, folder / "shard" if kind == "index" else file)
        if kind == "index":
            file.write_text(json.dumps({"weight_map": dict.fromkeys(weights, "shard")}))
    elif kind == "TorchScript":
        torch.jit.trace(model, torch.ones(4)).save(file)
    elif kind.endswith("npz"):
        with file.open("wb") as stream:
            (np.savez if kind == "npz" else np.savez_compressed)(stream, **{k: v.numpy().T for k, v in weights.items()})
    else:
        options = {
            "pickle_protocol": 4 if kind == "protocol 4" else 2,
            "_use_new_zipfile_serialization": kind != "legacy",
        }
        torch.save(model if kind == "module" else run_state | {"lr": np.float64(1)}, file, **options)
    return file


def with_pickle(folder, data):
    with zipfile.ZipFile(folder / "made.pt", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("archive/data.pkl", data)
    return folder / "made.pt"


@pytest.mark.parametrize(
    ("data", "diagnosis"),
    [
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"a" * 64 + b"\nsize 9\n", "git lfs pull"),
        (b"\xef\xbb\xbf\r\n<!DOCTYPE html>\n<html><body>Sign in</body></html>", "HTML page"),
        (b"Entry not found", "text, not a checkpoint. It starts 'Entry not found'"),
        (b'{"error":"Invalid username or password."}', "Invalid username or password"),
        (b"", "empty"),
        (bytes(4096), "starts with zeros"),
        (b"GGUF\x03\0\0\0" + bytes(20), "GGUF"),
        (pickle.dumps({"weights": [1.0, 2.0]}), "plain pickle"),
    ],
)
def test_wrong_file_gets_its_own_diagnosis(tmp_path, data, diagnosis):
    file = tmp_path / "model.safetensors"
    file.write_bytes(data)
    assert diagnosis in refusal("inspect", file).removeprefix(str(file))
    result = run("inspect", file, exit_code=2)
    assert (result.stdout, diagnosis in result.stderr) == ("", True)


def test_missing_file_and_escaping_shard_are_errors(tmp_path):
    assert refusal("inspect", tmp_path / "absent.pt") == f"{tmp_path / 'absent.pt'}: There is no such file."
    (tmp_path / "model.safetensors.index.json").write_text('{"weight_map": {"w": "../other.safetensors"}}')
    assert "outside its folder" in refusal("inspect", tmp_path)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", KINDS[:-1])
def test_download_cut_anywhere_is_called_cut_off(tmp_path, kind):
    file = valid_file(tmp_path, kind)
    data = file.read_bytes()
    for length in (*range(5, 40), *random.Random(kind).sample(range(40, len(data)), 60), len(data) - 1):
        file.write_bytes(data[:length])
        with pytest.raises(CheckpointError, match="cut off"):
            inspect_checkpoint(file)


def altered(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 5])):
        at, source = rng.randrange(len(data) + 1), rng.randrange(len(data) + 1)
        new = rng.choice([rng.randbytes(1), rng.randbytes(1), b"\xff\xff\xff\x7f", b"9", data[source : source + 6]])
        data[at : at + rng.choice([len(new), len(new), len(new), 0, 9])] = new
    return bytes(data)


def altered_inside(data, rng):
    """With checksums made good, so that the change reaches the pickle or the array header."""
    result = BytesIO()
    with zipfile.ZipFile(BytesIO(data)) as old, zipfile.ZipFile(result, "w") as new:
        target = rng.choice([name for name in old.namelist() if name.endswith(("data.pkl", ".npy"))])
        for name in old.namelist():
            new.writestr(name, altered(old.read(name), rng) if name == target else old.read(name))
    return result.getvalue()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", KINDS)
def test_altered_file_gives_a_report_or_a_diagnosis_in_little_memory(tmp_path, kind):
    file, rng = valid_file(tmp_path, kind), random.Random(kind)
    data, diagnosed = file.read_bytes(), 0
    inspect_checkpoint(file)
    tracemalloc.start()
    try:
        for turn in range(ALTERATIONS):
            file.write_bytes(altered_inside(data, rng) if turn % 2 and data.startswith(b"PK") else altered(data, rng))
            out = tmp_path / "out.safetensors"
            try:
                json.dumps(inspect_checkpoint(file, profile="sedd"))
                convert_checkpoint(file, out)
            except CheckpointError:
                diagnosed += 1
            else:
                out.unlink()
            assert {path.name for path in tmp_path.iterdir()} <= {"valid", "shard"}
        assert tracemalloc.get_traced_memory()[1] < 16 * 2**20
    finally:
        tracemalloc.stop()
    assert diagnosed > ALTERATIONS / 4


def test_oversized_header_and_pickle_are_refused_unread(tmp_path):
    file = tmp_path / "huge"
    file.write_bytes(struct.pack("<Q", 100_000_001) + b"{}")
    assert "header's size in bytes is over the limit of 100,000,000" in refusal("inspect", file)
    file.write_bytes(valid_file(tmp_path, "legacy").read_bytes()[:15] + b"\x80\x02X" + struct.pack("<I", 2**28))
    os.truncate(file, 2**29)
    assert "pickle's size in bytes is over the limit of 268,435,456" in refusal("inspect", file)


def test_deep_nesting_and_endless_repetition_are_refused(tmp_path):
    nested, repeated = [], [0]
    for _ in range(101):
        nested = [nested]
    for _ in range(60):
        repeated = [repeated, repeated]
    assert "depth of nesting is over the limit of 100" in refusal("inspect", saved(tmp_path, nested))
    assert "repeated references is over the limit" in refusal("inspect", saved(tmp_path, repeated))
    assert "name is over the limit" in refusal("inspect", saved(tmp_path, {"w" * 2000: torch.ones(1)}))
    assert "dimensions is over the limit" in refusal("inspect", saved(tmp_path, torch.ones([1] * 33)))


def test_self_reference_deep_key_and_far_memo_index_are_harmless(tmp_path):
    loop = {"w": torch.ones(2)}
    loop["self"] = loop
    assert inspect_checkpoint(saved(tmp_path, loop))["state_dict"]["total_numel"] == 2
    deep_key = b"\x80\x02})" + pickle.TUPLE1 * 200_000 + b"Ns."
    far_memo = b"\x80\x02}" + pickle.LONG_BINPUT + b"\xff\xff\xff\x7f."
    counts = [inspect_checkpoint(with_pickle(tmp_path, data))["top_level"]["count"] for data in (deep_key, far_memo)]
    assert counts == [1, 0]


@pytest.mark.parametrize(
    ("kind", "module", "limit", "cause"),
    [
        ("safetensors", header, "MAX_TENSORS", "number of tensors"),
        ("torch zip", torch_tree, "MAX_TENSORS", "number of tensors"),
        ("npz", npz, "MAX_TENSORS", "number of tensors"),
        ("index", shards, "MAX_TENSORS", "number of tensors"),
        ("index", shards, "MAX_HEADER_BYTES", "size in bytes"),
        ("legacy", unpickler, "MAX_PICKLE_STEPS", "steps in the pickle"),
    ],
)
def test_each_reader_keeps_its_limits(tmp_path, monkeypatch, kind, module, limit, cause):
    monkeypatch.setattr(module, limit, 3)
    assert f"{cause} is over the limit of 3" in refusal("inspect", valid_file(tmp_path, kind))
