"""Where a decision model's template, labels and temperatures are kept."""

from dataclasses import asdict
from typing import Any

STORED_AS = "decision_settings"
"""The field of the backbone's config that holds them in an artifact."""


def has_head(model: Any) -> bool:
    return hasattr(model, "decide")


def decision_config_of(model: Any) -> Any:
    """A loaded model's `DecisionConfig`: its own, else its config's, else that of the repo that it came from."""
    from transformers.decision import DecisionConfig

    if hasattr(model, "decision_config"):
        found = model.decision_config
    elif hasattr(model.config, STORED_AS):
        found = DecisionConfig(**getattr(model.config, STORED_AS))
    else:
        found = DecisionConfig.from_pretrained(model.name_or_path)
    if found.adapter and not getattr(model, "peft_config", None):
        raise ValueError(
            f"This decision model needs the adapter in its folder {found.adapter!r}, and was loaded without it. "
            "`system_one.wrap` merges it."
        )
    return found


def store_decision_config(model: Any, decision_config: Any) -> None:
    setattr(model.config, STORED_AS, asdict(decision_config))
    if has_head(model):
        model.decision_config = decision_config
