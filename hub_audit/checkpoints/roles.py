"""What a key in a checkpoint says about the tensors under it."""

import re
from enum import StrEnum

from hub_audit.checkpoints.tree import Key


class GroupRole(StrEnum):
    """In order of preference."""

    WEIGHTS = "weights"
    EMA = "ema"
    OTHER = "other"
    OPTIMIZER = "optimizer"


# Each pattern is matched against whole words of a key, the first match deciding.
ROLE_WORDS = {
    GroupRole.OPTIMIZER: r"opt|optim|optimi[sz]ers?|adamw?|sgd|schedulers?|(grad|loss|amp)_scaler",
    GroupRole.OTHER: (
        r"discriminators?|discr?|mpd|msd|mrd|(net|model)_d|rng|random|loss(es)?|criterion|metrics?|callbacks|loops"
        r"|scaler|epoch|step|iter(ation)?|best_(acc|score)\w*|args|cfg|config|hparams|hyper_parameters"
    ),
    GroupRole.EMA: r"ema|swa|shadow|averaged?|avg",
    GroupRole.WEIGHTS: r"models?|module|net|network|generator|gen|weights|params|student|teacher",
}
FILLER_WORDS = re.compile(r"(^|_)(state_?dicts?|states?|sd)(?=_|$)")


def role_of_key(key: Key) -> GroupRole | None:
    """None for a key that may name a part of a model, such as `encoder`."""
    if key in ("G", "D"):
        return GroupRole.WEIGHTS if key == "G" else GroupRole.OTHER
    snake_case = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[a-zA-Z])(?=\d)|[\W_]+", "_", str(key)[:100]).lower()
    if not (words := FILLER_WORDS.sub("", snake_case)):
        return GroupRole.WEIGHTS
    return next((role for role, pattern in ROLE_WORDS.items() if re.search(f"(^|_)({pattern})(_|$)", words)), None)
