"""Every kind of file opens, and nothing in it runs."""

import argparse
import hashlib
import os
import subprocess
import sys
from collections import namedtuple
from pathlib import Path

import numpy as np
import pytest
import torch
from huggingface_hub import save_torch_state_dict
from safetensors.torch import save_file

from hub_audit.checkpoints.formats.weights_only import refused_by_weights_only
from tests.hub_audit.checkpoints.helpers import inspect, mlp, run, saved

Pair = namedtuple("Pair", ["encoder", "decoder"])


class MakesAFolder:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def refused_globals(report):
    return [entry["name"] for entry in report["globals"] if entry["refused_by_weights_only"]]


@pytest.mark.parametrize("zipped", [True, False])
@pytest.mark.parametrize("protocol", [2, 4, 5])
def test_named_callable_is_reported_and_never_called(tmp_path, zipped, protocol):
    marker = tmp_path / "called"
    contents = {"model": mlp().state_dict(), "extra": MakesAFolder(marker)}
    file = saved(tmp_path, contents, pickle_protocol=protocol, _use_new_zipfile_serialization=zipped)
    name = f"{os.mkdir.__module__}.mkdir"

    report = inspect(file)
    assert refused_globals(report) == [name]
    assert report["state_dict"]["tensor_count"] == 2
    assert f"{name}  (refused by weights_only=True)" in run("inspect", file).stdout
    run("scan", tmp_path)
    run("convert", file, tmp_path / "out")
    assert not marker.exists()

    function, args = contents["extra"].__reduce__()
    function(*args)
    assert marker.exists()  # so a call would have shown


def test_file_without_tensors_still_reports_its_globals(tmp_path):
    report = inspect(saved(tmp_path, MakesAFolder(tmp_path / "called")))
    assert (report["state_dict_path"], report["groups"], len(refused_globals(report))) == (None, [], 1)


def test_accepted_globals_are_torchs_own():
    accepted = torch._weights_only_unpickler._get_allowed_globals()
    assert [name for name in accepted if refused_by_weights_only(name)] == []
    others = ["torch.load", "torch.hub.load", "builtins.eval", "numpy.dtype", "torch.storage._load_from_bytes"]
    assert all(refused_by_weights_only(name) and name not in accepted for name in others)


@pytest.mark.parametrize(
    ("extra", "named"),
    [
        (argparse.Namespace(lr=0.1), "argparse.Namespace"),
        (np.float64(0.1), "numpy._core.multiarray.scalar"),
        (np.arange(3), "numpy.ndarray"),
        (Path("runs/one"), "Path"),
        ({(1, 2): frozenset({3}), None: bytearray(b"x")}, "frozenset"),
    ],
)
def test_file_that_weights_only_refuses_opens(tmp_path, extra, named):
    file = saved(tmp_path, {"model": mlp().state_dict(), "extra": extra})
    with pytest.raises(Exception, match="Weights only load failed"):
        torch.load(file, weights_only=True)
    report = inspect(file)
    assert (report["state_dict_path"], report["state_dict"]["total_numel"]) == ("$.model", 20)
    assert any(name.endswith(named) for name in refused_globals(report))


def test_omegaconf_with_its_parent_pointers_opens(tmp_path):
    omegaconf = pytest.importorskip("omegaconf")
    config = omegaconf.OmegaConf.create({"model": {"sizes": [1, 2], "name": "${run}"}, "run": "one"})
    report = inspect(saved(tmp_path, {"hparams": config.model, "cfg": config, "state_dict": mlp().state_dict()}))
    assert (report["state_dict_path"], report["state_dict"]["total_numel"]) == ("$.state_dict", 20)
    assert "omegaconf.dictconfig.DictConfig" in refused_globals(report)


def test_bare_tensor_and_named_tuple_open(tmp_path):
    report = inspect(saved(tmp_path, torch.ones(2, 3)))
    assert (report["checkpoint"]["root_type"], report["state_dict_path"]) == ("Tensor", "$")
    assert report["state_dict"]["total_numel"] == 6
    assert inspect(saved(tmp_path, Pair(mlp().state_dict(), mlp().state_dict())))["state_dict"]["total_numel"] == 40


@pytest.mark.filterwarnings("ignore")
def test_tensors_without_plain_values_are_listed(tmp_path):
    tensors = {
        "coo": torch.eye(3).to_sparse(),
        "csr": torch.eye(3).to_sparse_csr(),
        "meta": torch.empty(3, 3, device="meta"),
        "other_meta": torch.empty(3, 3, device="meta"),
        "quantized": torch.quantize_per_tensor(torch.eye(3), 0.1, 0, torch.qint8),
    }
    weights = inspect(saved(tmp_path, tensors))["state_dict"]
    assert (weights["total_numel"], weights["dtypes"]) == (45, {"float32": 4, "qint8": 1})


def test_format_is_told_by_content(tmp_path):
    save_file({"w": torch.ones(2)}, tmp_path / "a.pt")
    saved(tmp_path, {"w": torch.ones(2)}, "b.npz")
    with (tmp_path / "c.safetensors").open("wb") as stream:
        np.savez(stream, w=np.ones(2))
    formats = [inspect(file)["checkpoint"]["format"] for file in sorted(tmp_path.iterdir())]
    assert formats == ["safetensors", "torch zip", "npz"]


@pytest.mark.parametrize("safe", [True, False])
def test_shards_are_read_as_one_from_their_folder(tmp_path, safe):
    save_torch_state_dict(mlp(3).state_dict(), tmp_path, max_shard_size=80, safe_serialization=safe)
    report = inspect(tmp_path, "--sha256")
    shards = sorted(tmp_path.glob("*-of-*"))
    assert (report["state_dict"]["tensor_count"], len(shards)) == (6, 3)
    assert report["checkpoint"]["size_bytes"] == sum(shard.stat().st_size for shard in shards)
    digests = [hashlib.sha256(shard.read_bytes()).hexdigest() for shard in shards]
    assert [shard["sha256"] for shard in report["checkpoint"]["shards"]] == digests


def test_report_counts_entries_and_hashes_only_when_asked(tmp_path):
    file = saved(tmp_path, {f"layer{n}.weight": torch.ones(2, dtype=torch.bfloat16) for n in range(13)} | {"v": [1, 2]})
    report = inspect(file)
    assert "sha256" not in report["checkpoint"]
    assert inspect(file, "--sha256")["checkpoint"]["sha256"] == hashlib.sha256(file.read_bytes()).hexdigest()
    assert report["top_level"] == {"count": 14, "examples": [f"layer{n}.weight" for n in range(12)], "truncated": True}
    assert report["state_dict"] == {
        "entry_count": 14,
        "tensor_count": 13,
        "non_tensor_entry_count": 1,
        "tied_tensor_count": 0,
        "total_numel": 26,
        "tensor_bytes": 52,
        "dtypes": {"bfloat16": 13},
    }


def test_names_are_shown_as_text(tmp_path):
    shown = run("inspect", saved(tmp_path, {"[red]a\x1b[2J\ud800.w": torch.ones(1)})).stdout
    assert r"[red]a\x1b[2J\ud800.w" in shown
    assert "\x1b" not in shown


def test_no_tool_imports_torch(tmp_path):
    file = saved(tmp_path, mlp())
    program = (
        "import sys, hub_audit as h; f, d = sys.argv[1:];"
        "h.inspect_checkpoint(f, profile='sedd'); list(h.scan(d)); h.convert_checkpoint(f, d);"
        "sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program, file, tmp_path], check=True)


def test_the_inspect_command_does_not_wait_for_numpy(tmp_path):
    program = "import sys; sys.modules['numpy'] = None; from hub_audit.cli import app; app()"
    subprocess.run([sys.executable, "-c", program, "inspect", saved(tmp_path, mlp())], check=True)
