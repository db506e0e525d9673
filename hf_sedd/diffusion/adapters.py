"""What peft must be told of a model that it does not ship with. Nothing happens unless the program has imported it."""

import sys
from functools import wraps
from typing import Any

from transformers import AutoModel

PLAIN_TASKS = (None, "FEATURE_EXTRACTION")  # for these, peft calls the model as it is and loads it with AutoModel


def introduce_to_peft(model_type: str, lora_targets: str) -> None:
    """Gives LoRA its default layers, lets `AutoPeftModel` find an adapter's base, and refuses what cannot work."""
    peft_model = getattr(sys.modules.get("peft"), "PeftModel", None)
    if peft_model is None:
        return
    targets = sys.modules["peft.utils"].TRANSFORMERS_MODELS_TO_LORA_TARGET_MODULES_MAPPING
    if model_type in targets:
        return
    targets[model_type] = lora_targets
    own_class, own_init = peft_model._get_base_model_class, peft_model.__init__

    def is_ours(model_class: type) -> bool:
        return getattr(getattr(model_class, "config_class", None), "model_type", None) == model_type

    @wraps(own_class)
    def base_model_class(adapted: Any, *args: Any, **kwargs: Any) -> type:
        """An adapter records this class. The module of remote code has a name that no other process can import."""
        found = own_class(adapted, *args, **kwargs)
        return AutoModel if is_ours(found) else found

    @wraps(own_init)
    def init(adapted: Any, model: Any, peft_config: Any, *args: Any, **kwargs: Any) -> None:
        if is_ours(type(model)):
            _check_adapter(peft_config)
        own_init(adapted, model, peft_config, *args, **kwargs)

    peft_model._get_base_model_class, peft_model.__init__ = base_model_class, init


def _check_adapter(config: Any) -> None:
    if config.is_prompt_learning:
        raise ValueError(
            f"A diffusion model cannot take a {type(config).__name__}: it writes from token ids, and would not see "
            "the virtual tokens. Use a LoraConfig without task_type."
        )
    if config.task_type not in PLAIN_TASKS:
        task = getattr(config.task_type, "value", config.task_type)
        raise ValueError(
            f"A diffusion model is no {task} model, and peft would run and load it as one. "
            f"Leave task_type out of the {type(config).__name__}."
        )
