"""Loading a diffusion artifact with this package's own code, whatever its network."""

import json
import os
from contextlib import suppress
from functools import partial
from typing import Any

from hf_sedd.diffusion_model import DiffusionModel
from hf_sedd.modeling_decoder import DecoderModel
from hf_sedd.modeling_masked_lm import MaskedLMModel
from hf_sedd.modeling_sedd import SEDDModel
from hub_audit.artifact.layout import MANIFEST
from hub_audit.artifact.sources import take_source
from hub_audit.common.placement import load_onto

MODEL_CLASSES: dict[str, type[DiffusionModel]] = {
    each.family: each for each in (SEDDModel, MaskedLMModel, DecoderModel)
}


def load(name: str | os.PathLike[str], **options: Any) -> DiffusionModel:
    """Audits a diffusion artifact and loads it, with this package's code and none of the artifact's.

    Args:
        name: A folder or a Hub repo id.
        **options: Those of `from_pretrained`, such as `revision`, `manifest_sha256`, `dtype` and `device_map`.
            In place of a map, `device` places it as the commands do: on one such as "cuda:1", with "auto" on every
            GPU, and with None on a GPU if there is one.

    Returns:
        A `SEDDModel`, a `MaskedLMModel` or a `DecoderModel`.

    Raises:
        ArtifactError: With every fault that the audit found.
    """
    if "device" in options:
        if "device_map" in options:
            raise ValueError("Give a device or a device_map, not both.")
        return load_onto(options.pop("device"), partial(load, name, **options))
    source = take_source(name, dict(options))
    if source.commit:
        options["revision"] = source.commit
    family = None
    with suppress(OSError, ValueError, AttributeError):  # the audit says what is wrong with it
        family = json.loads((source.fetch([MANIFEST]) / MANIFEST).read_bytes()).get("family")
    return MODEL_CLASSES.get(str(family), SEDDModel).from_pretrained(name, **options)
