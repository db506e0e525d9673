"""Holding a transformers model of any architecture inside an artifact."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from transformers import CONFIG_MAPPING, PreTrainedConfig, PreTrainedModel

DROPOUT = re.compile(r"(\w+_)?(dropout|pdrop)(_prob|_rate)?")  # as the architectures name such a setting


def copied_config(config: PreTrainedConfig | dict[str, Any] | None, default_type: str) -> PreTrainedConfig:
    """A copy, because a config that is in use would have its attention implementation reset."""
    fields = dict(config.to_dict() if isinstance(config, PreTrainedConfig) else config or {})
    kind = fields.pop("model_type", default_type)
    if kind not in CONFIG_MAPPING:
        raise ValueError(f"This transformers release does not know the backbone's architecture, {kind!r}.")
    fields.pop("_name_or_path", None)
    return CONFIG_MAPPING[kind](**fields)


def set_dropout(config: PreTrainedConfig, rate: float) -> None:
    config.update({name: rate for name, value in vars(config).items() if DROPOUT.fullmatch(name) and value is not None})


@contextmanager
def eager_attention(backbone: PreTrainedModel, wanted: bool) -> Iterator[None]:
    """The faster kernels keep no attention weights."""
    before = backbone.config._attn_implementation
    if not wanted or before == "eager":
        yield
        return
    backbone.set_attn_implementation("eager")
    try:
        yield
    finally:
        backbone.set_attn_implementation(before)
