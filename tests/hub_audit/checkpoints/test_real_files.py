"""Other people's checkpoints, against their published counts and their own libraries' loaders."""

import argparse

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from tests.hub_audit.checkpoints.helpers import inspect, run

REAL_FILES = {
    "facenet_pnet.pt": ("legacy torch", "$", 13, 6_632),
    "lpips_alex_v0.1.pth": ("legacy torch", "$", 5, 1_152),
    "gtcrn_dns3.tar": ("torch zip", "$.model", 271, 48_847),
    "chemprop_v1_regression.pt": ("torch zip", "$.state_dict", 9, 355_201),
    "silero_vad_16k.safetensors": ("safetensors", "$", 15, 309_633),
    "whisper_mel_filters.npz": ("npz", "$", 2, 41_808),
}


def load_with_its_own_library(file):
    file_format, path, _, _ = REAL_FILES[file.name]
    if file_format == "safetensors":
        return load_file(file)
    if file_format == "npz":
        with np.load(file) as arrays:
            return {name: torch.from_numpy(array) for name, array in arrays.items()}
    rebuild_array = (np._core.multiarray._reconstruct, "numpy.core.multiarray._reconstruct")
    with torch.serialization.safe_globals(
        [argparse.Namespace, rebuild_array, np.ndarray, np.dtype, np.dtypes.Float64DType, np.dtypes.ObjectDType]
    ):
        contents = torch.load(file, map_location="cpu", weights_only=True)
    return contents if path == "$" else contents[path.removeprefix("$.")]


@pytest.mark.parametrize("name", REAL_FILES)
def test_real_file_gives_its_published_counts(shared, name):
    report = inspect(shared / "data/checkpoints" / name)
    weights = report["state_dict"]
    found = (report["checkpoint"]["format"], report["state_dict_path"], weights["tensor_count"], weights["total_numel"])
    assert found == REAL_FILES[name]


@pytest.mark.parametrize("name", REAL_FILES)
def test_real_file_converts_with_identical_values(shared, tmp_path, name):
    file = shared / "data/checkpoints" / name
    run("convert", file, tmp_path / "out")
    expected = dict(load_with_its_own_library(file))
    torch.testing.assert_close(load_file(tmp_path / "out/model.safetensors"), expected, rtol=0, atol=0)
