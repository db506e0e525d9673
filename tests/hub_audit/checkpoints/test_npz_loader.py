import zipfile

import numpy as np
import pytest
import torch

from hub_audit.artifact.tensors import CheckpointError
from hub_audit.checkpoints.npz_loader import MissingWeightError, NpzWeightLoader, WeightMismatchError
from tests.hub_audit.checkpoints.helpers import saved

MATRIX = np.arange(6, dtype=np.float32).reshape(2, 3) - 1.5


@pytest.fixture(params=[np.savez, np.savez_compressed])
def file(request, tmp_path):
    raw = torch.from_numpy(MATRIX).bfloat16().view(torch.int16).numpy().view("V2")
    arrays = {
        "shaped": MATRIX,
        "flat": MATRIX.ravel(),
        "fortran": np.asfortranarray(MATRIX),
        "big": MATRIX.astype(">f8"),
    }
    request.param(tmp_path / "weights.npz", **arrays, raw=raw, objects=np.array([{}, 1], dtype=object))
    return tmp_path / "weights.npz"


@pytest.fixture(params=["path", "buffer"])
def loader(request, file):
    from_path = request.param == "path"
    with NpzWeightLoader.from_path(file) if from_path else NpzWeightLoader.from_buffer(file.read_bytes()) as loader:
        yield loader


def test_weight_has_the_saved_values_in_the_wanted_shape(loader):
    for name in ("shaped", "flat", "fortran"):
        np.testing.assert_array_equal(loader.get_weight(name, (2, 3)), MATRIX, strict=True)
    np.testing.assert_array_equal(loader.get_weight("big", [2, 3], np.float16), MATRIX.astype(np.float16), strict=True)


@pytest.mark.parametrize(("name", "shape"), [("shaped", (3, 2)), ("shaped", (6,)), ("flat", (2, 2))])
def test_wrong_shape_is_an_error_with_both_shapes(loader, name, shape):
    with pytest.raises(WeightMismatchError) as error:
        loader.get_weight(name, shape)
    assert str(shape) in str(error.value)
    assert {"shaped": "(2, 3)", "flat": "(6,)"}[name] in str(error.value)


def test_raw_values_need_a_dtype_of_their_width(loader):
    for dtype in (None, np.float32):
        with pytest.raises(WeightMismatchError, match="bfloat16"):
            loader.get_weight("raw", (2, 3), dtype)
    for dtype in ("bfloat16", torch.bfloat16):
        np.testing.assert_array_equal(loader.get_weight("raw", (2, 3), dtype), MATRIX, strict=True)


def test_object_arrays_are_refused(loader):
    with pytest.raises(CheckpointError, match="object array"):
        loader.get_weight("objects", (2,))


def test_missing_name_unreadable_file_and_wrong_format_are_distinct(file, tmp_path):
    with NpzWeightLoader.from_path(file) as loader, pytest.raises(MissingWeightError, match="Did you mean 'shaped'"):
        loader.get_weight("shapd", (2, 3))
    with pytest.raises(FileNotFoundError):
        NpzWeightLoader.from_path(tmp_path / "absent.npz")
    with pytest.raises(CheckpointError, match="not an NPZ"):
        NpzWeightLoader.from_path(saved(tmp_path, torch.ones(1)))
    with pytest.raises(CheckpointError, match="cut off"):
        NpzWeightLoader.from_buffer(file.read_bytes()[:-30])


def test_archive_is_opened_once(file, monkeypatch):
    with NpzWeightLoader.from_path(file) as loader:
        file.unlink()
        monkeypatch.delattr(zipfile.ZipFile, "_RealGetContents")
        for name in ("shaped", "flat", "shaped"):
            np.testing.assert_array_equal(loader.get_weight(name, (2, 3)), MATRIX)
