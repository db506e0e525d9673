"""The prompts that encoders were trained with, and that only the prose of their cards tells. No artifact has this."""

import re
from contextlib import suppress
from pathlib import Path

from huggingface_hub import metadata_load
from yaml import YAMLError

from system_one.backends.checkpoint import Checkpoint

PROMPTS = {r"(?<![a-z0-9])e5-(small|base|large)(?!.*instruct)": "query: "}
"""By a pattern in the model's name."""


def known_prompt(checkpoint: Checkpoint) -> str:
    """Empty if none is known. A folder may have any name, so its card is asked too."""
    names = [Path(checkpoint.name).name]
    if not checkpoint.source.repo_id:
        names += _names_in_card(checkpoint.source.folder / "README.md")
    for pattern, prompt in PROMPTS.items():
        if any(re.search(pattern, name.lower()) for name in names):
            return prompt
    return ""


def _names_in_card(card: Path) -> list[str]:
    with suppress(OSError, ValueError, YAMLError, LookupError, TypeError):  # a card is free text, and may be missing
        return [str(model["name"]) for model in (metadata_load(card) or {})["model-index"]]
    return []
