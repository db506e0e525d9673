"""Loading a model onto the device, and in the type, that suit this machine. Importing this does not import torch."""

import os
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from hub_audit.common.model_options import given, quieten_transformers
from hub_audit.common.placement import load_onto, usable_device

if TYPE_CHECKING:
    from system_one.modeling_system_one import SystemOneModel


def load_model(
    model: str,
    device: str | None = None,
    dtype: str | None = None,
    revision: str | None = None,
    manifest_sha256: str | None = None,
    compiled: bool = False,
) -> "SystemOneModel":
    """Audited, then loaded. `device` "auto" spreads it over every GPU."""
    from system_one.modeling_system_one import SystemOneModel

    quieten_transformers()
    pins = given(revision=revision, manifest_sha256=manifest_sha256)

    def load_pinned(**options: Any) -> SystemOneModel:
        return SystemOneModel.from_pretrained(model, **pins, **options)

    loaded = load_onto(device, partial(_in_dtype, load_pinned, dtype, device))
    if compiled:
        loaded.compile()
    return loaded


def load(
    model: str | os.PathLike[str],
    *,
    device: str | None = None,
    dtype: str | None = None,
    revision: str | None = None,
    manifest_sha256: str | None = None,
) -> "SystemOneModel":
    """Audits an artifact and loads it as the commands do, with this package's code and none of the artifact's.

    Args:
        model: A folder or a Hub repo id.
        device: Such as "cpu" or "cuda:1", or "auto" for every GPU. By default a GPU, if there is one.
        dtype: By default the stored one, or float32 on a CPU that is slow in that.
        revision: The repo's branch, tag or commit.
        manifest_sha256: The digest that its manifest must have.

    Returns:
        The model, ready for `system_one`.

    Raises:
        ArtifactError: With every fault that the audit found.
    """
    return load_model(os.fspath(model), device, dtype, revision, manifest_sha256)


def load_backbone(backbone: str, device: str | None = None, dtype: str | None = None) -> "SystemOneModel":
    """Wrapped in memory, as `wrap` would store it."""
    from system_one.wrapping.wrap import wrapped

    quieten_transformers()
    one_device = str(usable_device(device))  # wrapping takes no device map
    return load_onto(one_device, partial(_in_dtype, partial(wrapped, backbone), dtype, device))


def _in_dtype(
    load: Callable[..., "SystemOneModel"], dtype: str | None, device: str | None, **options: Any
) -> "SystemOneModel":
    """By default, a CPU keeps stored bfloat16 only if it has instructions for it. Without, it is many times slower."""
    import torch

    if dtype or usable_device(device).type != "cpu":
        return load(dtype=dtype or "auto", **options)
    if torch.cpu._is_avx512_bf16_supported():
        stored = load(dtype="auto", **options)
        if stored.dtype in (torch.bfloat16, torch.float32):
            return stored
    return load(dtype="float32", **options)
