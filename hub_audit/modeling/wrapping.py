"""What both families' `wrap` ask of the model that they are given."""

import os
from contextlib import AbstractContextManager
from pathlib import Path

from transformers import CONFIG_MAPPING, AutoConfig, PreTrainedConfig
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES

from hub_audit.artifact.layout import CONFIG
from hub_audit.hub.families import declared_families
from hub_audit.modeling.notices import without_notices


def read_backbone_config(folder: Path, name: str | os.PathLike[str]) -> PreTrainedConfig:
    if not (folder / CONFIG).is_file():
        raise FileNotFoundError(f"{name} has no {CONFIG}, so it is not a transformers model.")
    kind = PreTrainedConfig.get_config_dict(folder)[0].get("model_type")
    for family in declared_families():
        if kind == family.model_type:
            raise ValueError(
                f"{name} is a {family.title} artifact already. `hub-audit refresh` gives it this release's code."
            )
    if kind not in CONFIG_MAPPING:
        raise ValueError(
            f"{name} needs remote code of its own, which an artifact cannot audit: transformers does not know its "
            f"architecture, {kind!r}. A later transformers release may."
        )
    config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
    _refuse_own_code(config, name)
    return config


def _refuse_own_code(config: PreTrainedConfig, name: str | os.PathLike[str]) -> None:
    """Code under a stock `model_type` may compute anything: gte-Qwen2's attends both ways, unlike the stock class.

    The exception is a language model that still ships the file which transformers has since taken in, as Phi-3 does.
    """
    own = {auto: target for auto, target in getattr(config, "auto_map", {}).items() if auto.startswith("AutoModel")}
    taken_in = f"modeling_{config.model_type}.{MODEL_FOR_CAUSAL_LM_MAPPING_NAMES.get(config.model_type)}"
    if own and (own.get("AutoModelForCausalLM") != taken_in or "AutoModel" in own):
        raise ValueError(
            f"{name} needs remote code of its own, which an artifact cannot audit: its config names "
            f"{next(iter(own.values()))}, and transformers' {config.model_type} may compute something else. If you "
            f"know that they agree, wrap a copy whose {CONFIG} has no auto_map."
        )


def without_loading_noise() -> AbstractContextManager[None]:
    """transformers warns of untied layers and of tensors left over or missing. `wrap` judges all that itself."""
    return without_notices("transformers.modeling_utils", "we will NOT tie them", "LOAD REPORT")
