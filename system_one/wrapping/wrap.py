"""From a checkpoint to a System One artifact."""

import os
from typing import Any, Unpack

from hub_audit.artifact.hub_errors import plain_hub_errors
from hub_audit.artifact.manifest import Manifest
from hub_audit.artifact.sources import open_source
from hub_audit.hub.provenance import describe_source
from hub_audit.modeling.output import reserved_output, save_artifact
from hub_audit.modeling.wrapping import without_loading_noise
from system_one.backends.checkpoint import Checkpoint
from system_one.backends.detection import backend_for
from system_one.backends.registry import backend_class
from system_one.modeling_system_one import SystemOneModel
from system_one.settings import Settings
from system_one.wrapping.options import WrapOptions
from system_one.wrapping.quantization import (
    check_quantization,
    dtype_beside_int8,
    naming_quantization,
    naming_unsupported_layers,
    quantize_to_int8,
)


def wrap(
    backbone: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    overwrite: bool = False,
    **options: Unpack[WrapOptions],
) -> Manifest:
    """Makes an audited artifact of a language model, a sentence encoder, or a model that was trained for a task.

    Args:
        backbone: A folder or a Hub repo id, such as "google/flan-t5-large".
        out: The folder to write.
        overwrite: Whether to replace what is in `out`.
        **options: See `WrapOptions`.

    Returns:
        The artifact's manifest.

    Raises:
        ValueError: If the backbone cannot be read, or a setting is unfit.
        FileExistsError: If `out` is not empty.
    """
    with reserved_output(out, overwrite):
        return save_artifact(wrapped(backbone, **options), out, overwrite=overwrite)


def wrapped(
    backbone: str | os.PathLike[str],
    *,
    revision: str | None = None,
    dtype: Any = "auto",
    quantize: str | None = None,
    split_images: bool = False,
    **settings: Any,
) -> SystemOneModel:
    """`backbone` loaded and wrapped, with the defaults that suit its size. `settings` are the fields of `Settings`.

    `quantize="int8"` rounds the weights to a byte each. `dtype` is then the type that the model computes in.
    """
    checkpoint = Checkpoint(backbone, open_source(backbone, revision=revision))
    given = {name: value for name, value in settings.items() if value is not None}
    backend = backend_class(given["backend"]) if "backend" in given else backend_for(checkpoint)
    backend.require_transformers()
    chosen = backend.checkpoint_settings(checkpoint) | given | {"backend": backend.name}
    config = backend.checkpoint_config(checkpoint)
    check_quantization(quantize, config)
    if quantize:
        dtype = dtype_beside_int8(dtype, config)
    resolved = Settings.resolve(config, backend, **chosen)  # refuses a bad setting before the weights are fetched
    with plain_hub_errors(str(backbone)), without_loading_noise(), naming_quantization(config):
        loaded = backend.load(checkpoint, resolved, dtype)

    pictures = getattr(loaded.tokenizer, "image_processor", None)
    if not split_images and hasattr(pictures, "do_image_splitting"):
        pictures.do_image_splitting = False  # type: ignore[union-attr]  # tiles can multiply a picture's tokens by 17
    if quantize:
        quantize_to_int8(loaded.backbone)
    model = SystemOneModel.from_backbone(loaded.backbone, loaded.tokenizer, **loaded.settings | chosen)
    model.provenance = describe_source(backbone, checkpoint.files_used(), checkpoint.source.commit)
    if quantize:
        with naming_unsupported_layers(config):
            model.system_one("A text.", backend.sample_questions(loaded.backbone.config))
    return model
