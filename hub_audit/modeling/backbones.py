"""Holding a transformers model of any architecture inside an artifact."""

from typing import Any

from transformers import CONFIG_MAPPING, PreTrainedConfig


def copied_config(config: PreTrainedConfig | dict[str, Any] | None, default_type: str) -> PreTrainedConfig:
    """A copy, because a config that is in use would have its attention implementation reset."""
    fields = dict(config.to_dict() if isinstance(config, PreTrainedConfig) else config or {})
    kind = fields.pop("model_type", default_type)
    if kind not in CONFIG_MAPPING:
        raise ValueError(f"This transformers release does not know the backbone's architecture, {kind!r}.")
    fields.pop("_name_or_path", None)
    return CONFIG_MAPPING[kind](**fields)
