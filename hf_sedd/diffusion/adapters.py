"""What peft must be told of a model that it does not ship with. Nothing happens unless the program has imported it."""

import sys
from functools import wraps
from typing import Any

from transformers import AutoModel


def introduce_to_peft(model_type: str, lora_targets: str) -> None:
    """Gives LoRA its default layers, and lets `AutoPeftModel` find the base of an adapter again."""
    peft_model = getattr(sys.modules.get("peft"), "PeftModel", None)
    if peft_model is None:
        return
    targets = sys.modules["peft.utils"].TRANSFORMERS_MODELS_TO_LORA_TARGET_MODULES_MAPPING
    if model_type in targets:
        return
    targets[model_type] = lora_targets
    own_class = peft_model._get_base_model_class

    @wraps(own_class)
    def base_model_class(adapted: Any, *args: Any, **kwargs: Any) -> type:
        """An adapter records this class. The module of remote code has a name that no other process can import."""
        found = own_class(adapted, *args, **kwargs)
        is_ours = getattr(getattr(found, "config_class", None), "model_type", None) == model_type
        return AutoModel if is_ours else found

    peft_model._get_base_model_class = base_model_class
