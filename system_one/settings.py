"""Everything that decides how a request is read, in one frozen value."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from system_one.prompting.wording import Wording

D1_KEYS = {
    "d1_attention": "attention",
    "d1_set_size": "set_size",
    "d1_codes": "codes",
    "d1_numbers": "numbers",
    "d1_box_edges": "box_edges",
    "d1_prompt": "prompt",
    "d1_vision_max_pixels": "max_pixels",
}
RECORDED_SET_SIZES = range(2, 129)

_CHOICES: dict[str, tuple[Any, ...]] = {
    "readout": ("names", "codes"),
    "spans": ("quoted", "pointer"),
    "attention": ("causal", "state", "prompt", "set"),
    "state_style": ("json_only", "json", "sections"),
    "option_style": ("desc", "name_desc"),
    "box_edges": ("median", "interp"),
    "codes": (1, 2),
    "prompt": (1, 2),
    "numbers": (False, True),
    "content_free": (False, True),
    "whole_words": (False, True),
}
_SMALLEST = {"set_size": 1, "max_pixels": 1, "list_options": 0, "prior_tokens": 0}


@dataclass(frozen=True)
class Settings:
    readout: str = "names"
    spans: str = "quoted"
    list_options: int = 0
    """`names` lists a question's options in the prompt if there are at most this many."""
    content_free: bool = True
    """Whether `names` divides out the scores that a question gets without a state."""
    prior_tokens: int = 32_768
    """How many tokens a question with many options may read, once, to measure those scores."""
    attention: str = "causal"
    set_size: int = 4
    state_style: str = "json_only"
    option_style: str = "name_desc"
    system: str | None = None
    lead: str | None = None
    """Put at the start of every reply."""
    locale: str | None = None
    codes: int = 1
    numbers: bool = False
    box_edges: str = "median"
    prompt: int = 1
    max_pixels: int = 1_048_576
    trained_for: tuple[str, ...] = ()
    wording: Wording = field(default_factory=Wording)
    whole_words: bool = False
    """Whether a pointer's span is widened to whole words and numbers."""

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            value = getattr(self, name)
            if value not in choices or type(value) is not type(choices[0]):
                raise ValueError(f"Setting {name!r} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
        for name, smallest in _SMALLEST.items():
            require_count(name, getattr(self, name), smallest)
        for name in ("system", "lead", "locale"):
            if not isinstance(getattr(self, name), str | None):
                raise ValueError(f"Setting {name!r} must be text or None, not {getattr(self, name)!r}.")
        if self.attention != "causal" and (self.readout == "names" or self.spans == "quoted"):
            raise ValueError(
                f"Under attention {self.attention!r} a token can see what follows it, so text cannot be scored. "
                "Use readout='codes' and spans='pointer'."
            )

    @classmethod
    def resolve(cls, config: Any = None, **arguments: Any) -> "Settings":
        """Each setting from the arguments, else the config's `settings`, else its d1 key. None means not given."""
        d1 = {name: value for key, name in D1_KEYS.items() if (value := getattr(config, key, None)) is not None}
        recorded = d1 | dict(getattr(config, "settings", None) or {})
        if recorded.get("set_size", cls.set_size) not in RECORDED_SET_SIZES:
            raise ValueError(f"A config may record a set size from 2 to 128, not {recorded['set_size']!r}.")
        given = {name: value for name, value in arguments.items() if value is not None}
        trained = {"readout": "codes", "spans": "pointer"}
        values: dict[str, Any] = (trained if d1 else {}) | recorded
        if given.get("attention", values.get("attention", "causal")) != "causal":
            values |= trained
        values |= given
        _refuse_unknown(values, cls, "setting")
        wording = {**recorded.get("wording", {}), **_as_mapping(given.get("wording", {}))}
        _refuse_unknown(wording, Wording, "wording")
        values |= {"wording": Wording(**wording), "trained_for": tuple(values.get("trained_for", ()))}
        return cls(**values)

    def to_dict(self) -> dict[str, Any]:
        """In full, so that a stored artifact does not move when a default does."""
        return json.loads(json.dumps(asdict(self)))


def require_count(name: str, value: Any, smallest: int = 1) -> None:
    if type(value) is not int or value < smallest:
        raise ValueError(f"{name!r} must be a whole number from {smallest}, not {value!r}.")


def _as_mapping(wording: Wording | Mapping[str, str]) -> Mapping[str, str]:
    return asdict(wording) if isinstance(wording, Wording) else wording


def _refuse_unknown(values: Mapping[str, Any], kind: type, what: str) -> None:
    known = [each.name for each in fields(kind)]
    if unknown := [name for name in values if name not in known]:
        raise ValueError(f"There is no {what} {unknown[0]!r}. The known ones are {', '.join(known)}.")
