"""Loading a model onto the device, and in the type, that suit this machine. Importing this does not import torch."""

import os
from typing import TYPE_CHECKING, Any

from hub_audit.artifact.layout import MANIFEST
from hub_audit.artifact.sources import open_source
from hub_audit.common.model_options import given, quieten_transformers
from hub_audit.common.placement import load_onto, usable_device

if TYPE_CHECKING:
    from system_one.modeling_system_one import SystemOneModel


def is_artifact(name: str | os.PathLike[str]) -> bool:
    return open_source(name).has(MANIFEST)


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
    options = given(dtype=dtype, revision=revision, manifest_sha256=manifest_sha256)

    def load_placed(**placement: Any) -> SystemOneModel:
        return SystemOneModel.from_pretrained(model, **options, **placement)

    loaded = load_onto(device, load_placed)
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
        dtype: By default the one that it was calibrated in, or else the fast one for the device.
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
    from hub_audit.modeling.dtypes import fast_dtype, runs_on_cpu
    from system_one.wrapping.wrap import wrapped

    quieten_transformers()
    place = usable_device(device)  # wrapping takes no device map
    model = wrapped(backbone, dtype=dtype or "auto")
    default = fast_dtype(model.dtype, runs_on_cpu(place))
    if not dtype and default != model.dtype:
        model = wrapped(backbone, dtype=default)
    return model.to(place)
