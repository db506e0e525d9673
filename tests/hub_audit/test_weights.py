"""Finiteness is told from bits, so torch's own reading of those bits is the judge."""

import pytest
import torch
from safetensors.torch import save_file

from hub_audit.artifact.tensors import DTYPES
from hub_audit.artifact.weights import FLOATS, scan_weights


@pytest.mark.parametrize("dtype", [name for name in DTYPES if name.startswith("float8")])
def test_every_float8_value_is_judged_as_torch_judges_it(tmp_path, dtype):
    tensors = {str(byte): torch.tensor([1, byte], dtype=torch.uint8).view(getattr(torch, dtype)) for byte in range(256)}
    save_file(tensors, tmp_path / "model.safetensors")
    expected = {name for name, tensor in tensors.items() if not tensor.float().isfinite().all()}
    assert expected
    assert set(scan_weights(tmp_path / "model.safetensors").non_finite) == expected


def test_every_storable_dtype_that_has_a_nan_is_checked():
    floats = {name for name, dtype in DTYPES.items() if dtype.code and dtype.bits >= 8 and dtype.code[0] in "FC"}
    assert set(FLOATS) == floats | {"bfloat16"}
