"""Everything that decides how a request is read, in one frozen value."""

import hashlib
import json
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from typing import Any

from system_one.prompting.wording import SEQ2SEQ_WORDING, Wording
from system_one.questions.locales import read_locale, stored_locale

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

LISTED_OPTIONS = 26
POOLINGS = ("mean", "cls", "max", "mean_sqrt_len_tokens", "weightedmean", "lasttoken")

# What settings that were stored before these existed mean by leaving them out.
FIRST_RELEASE: dict[str, Any] = {"multiple": "yes_no", "criteria": "prompt", "empty_state": "read", "prior_names": 255}
_BACKEND_DEFAULTS: dict[str, dict[str, Any]] = {
    "seq2seq": {
        "list_options": LISTED_OPTIONS,
        "neutral": "names",
        "multiple": "yes_no",
        "state_style": "fields",
        "quoting_bias": -1.5,
        "listing_bias": -2.5,
        "wording": SEQ2SEQ_WORDING,
    },
    "embedding": {"state_style": "fields", "margin": 2.0},
}
_CHOICES: dict[str, tuple[Any, ...]] = {
    "backend": ("causal", "seq2seq", "embedding"),
    "multiple": ("names", "yes_no"),
    "criteria": ("replies", "prompt"),
    "empty_state": ("prior", "read"),
    "neutral": ("blanks", "names"),
    "pool_prefix": (False, True),
    "lower_case": (False, True),
    "readout": ("names", "codes"),
    "spans": ("quoted", "pointer"),
    "attention": ("causal", "state", "prompt", "set"),
    "state_style": ("json_only", "json", "sections", "fields"),
    "option_style": ("desc", "name_desc"),
    "box_edges": ("median", "interp"),
    "codes": (1, 2),
    "prompt": (1, 2),
    "numbers": (False, True),
    "content_free": (False, True),
    "whole_words": (False, True),
    "windows": (False, True),
}
SMALLEST_WINDOW = 8
_SMALLEST = {"set_size": 1, "max_pixels": 1, "list_options": 0, "prior_tokens": 0, "prior_names": 0}
_BIASES = ("quoting_bias", "listing_bias")
_NUMBERS = ("sharpness", *_BIASES, "margin", "example_penalty", "example_weight", "likeness_scale")
# These move no prior, and the digests that were stored before them must still match.
_UNDIGESTED = ("listing_bias", "windows", "window_tokens")


@dataclass(frozen=True)
class Settings:
    """All that decides how a request is read. An artifact stores it whole, and a bad value is a ValueError."""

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

    backend: str = "causal"
    context: int | None = None
    """The longest prompt, in place of the backbone's own limit."""
    multiple: str = "names"
    """Whether the options of a multiple choice are scored as replies, or each is asked about."""
    criteria: str = "replies"
    """Whether a noul's two criteria are scored as replies, or only stated in its prompt."""
    empty_state: str = "prior"
    neutral: str = "blanks"
    """The states on which a question's bias toward its options is measured."""

    # docs/defaults.md says how these were chosen.
    sharpness: float = 1.5
    """Log-odds for each standard deviation of the score of one among many options."""
    quoting_bias: float = 1.5
    """Taken from the log-odds of `found`: asked to quote, a model leans to quoting something."""
    margin: float = 0.75
    """Taken from the log-odds of each option of a multiple choice."""
    example_penalty: float = 0.25
    """On the square of the shift that a language model's scores take from a question's examples."""
    prior_names: int = 28
    """How many of many options' names are read as neutral states. Each costs about as much as an answer."""

    # A sentence encoder's.
    pooling: tuple[str, ...] = ("mean",)
    text_prefix: str = ""
    pool_prefix: bool = True
    lower_case: bool = False
    likeness_scale: float = 20.0
    """Log-odds between an option that is the state itself and one that is unrelated to it."""
    example_weight: float = 0.5
    """How much an example counts beside its option's own words."""

    listing_bias: float = 1.0
    """As `quoting_bias`, for each value of a list."""
    windows: bool = False
    """Whether a state past the context is read in overlapping windows, rather than refused."""
    window_tokens: int = 128

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            value = getattr(self, name)
            if value not in choices or type(value) is not type(choices[0]):
                raise ValueError(f"Setting {name!r} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
        for name, smallest in _SMALLEST.items():
            require_count(name, getattr(self, name), smallest)
        require_count("window_tokens", self.window_tokens, SMALLEST_WINDOW)
        if self.context is not None:
            require_count("context", self.context)
        for name in _NUMBERS:
            if type(value := getattr(self, name)) not in (int, float) or not math.isfinite(value):
                raise ValueError(f"Setting {name!r} must be a number, not {value!r}.")
        for name in ("sharpness", "example_penalty", "likeness_scale"):
            if getattr(self, name) <= 0:
                raise ValueError(f"Setting {name!r} must be above 0, not {getattr(self, name)!r}.")
        if self.example_weight < 0:
            raise ValueError(f"Setting 'example_weight' must be at least 0, not {self.example_weight!r}.")
        if not self.pooling or not set(self.pooling) <= set(POOLINGS):
            raise ValueError(f"Setting 'pooling' must be among {', '.join(POOLINGS)}, not {self.pooling!r}.")
        if not isinstance(self.text_prefix, str):
            raise ValueError(f"Setting 'text_prefix' must be text, not {self.text_prefix!r}.")
        if self.backend != "causal" and (self.attention, self.readout, self.spans) != ("causal", "names", "quoted"):
            raise ValueError(f"The {self.backend} backend takes no other 'attention', 'readout' or 'spans'.")
        for name in ("system", "lead", "locale"):
            if not isinstance(getattr(self, name), str | None):
                raise ValueError(f"Setting {name!r} must be text or None, not {getattr(self, name)!r}.")
        read_locale(self.locale)  # refuses one that is not understood
        if self.attention != "causal" and (self.readout == "names" or self.spans == "quoted"):
            raise ValueError(
                f"Under attention {self.attention!r} a token can see what follows it, so text cannot be scored. "
                "Use readout='codes' and spans='pointer'."
            )

    @classmethod
    def resolve(cls, config: Any = None, **arguments: Any) -> "Settings":
        """Each setting from the arguments, else the config's `settings`, else its d1 key. None means not given."""
        d1 = {name: value for key, name in D1_KEYS.items() if (value := getattr(config, key, None)) is not None}
        stored = getattr(config, "settings", None)
        recorded: dict[str, Any] = d1 | (FIRST_RELEASE | dict(stored) if stored else {})
        if d1.get("set_size", cls.set_size) not in RECORDED_SET_SIZES:
            raise ValueError(f"A config's d1_set_size must be from 2 to 128, not {d1['set_size']!r}.")
        given = {name: value for name, value in arguments.items() if value is not None}
        trained = {"readout": "codes", "spans": "pointer"}
        backend = (recorded | given).get("backend", "seq2seq" if getattr(config, "is_encoder_decoder", 0) else "causal")
        defaults: dict[str, Any] = {"backend": backend, **_BACKEND_DEFAULTS.get(backend, {})}
        values: dict[str, Any] = defaults | (trained if d1 else {}) | recorded
        if given.get("attention", values.get("attention", "causal")) != "causal":
            values |= trained
        values |= given
        values["locale"] = given["locale"] if "locale" in given else stored_locale(recorded.get("locale"))
        _refuse_unknown(values, cls, "setting")
        wording = {
            **defaults.get("wording", {}),
            **recorded.get("wording", {}),
            **_as_mapping(given.get("wording", {})),
        }
        _refuse_unknown(wording, Wording, "wording")
        values["wording"] = Wording(**wording)
        for name in values.keys() & {"trained_for", "pooling"}:
            values[name] = (values[name],) if isinstance(values[name], str) else tuple(values[name])
        return cls(**values)

    def to_dict(self) -> dict[str, Any]:
        """In full, so that a stored artifact does not move when a default does."""
        return json.loads(json.dumps(asdict(self)))

    @cached_property
    def digest(self) -> str:
        """Of the settings that can move a prior."""
        digested = {name: value for name, value in asdict(self).items() if name not in _UNDIGESTED}
        return hashlib.sha256(json.dumps(digested, sort_keys=True).encode()).hexdigest()


def require_count(name: str, value: Any, smallest: int = 1) -> None:
    if type(value) is not int or value < smallest:
        raise ValueError(f"{name!r} must be a whole number from {smallest}, not {value!r}.")


def _as_mapping(wording: Wording | Mapping[str, str]) -> Mapping[str, str]:
    return asdict(wording) if isinstance(wording, Wording) else wording


def _refuse_unknown(values: Mapping[str, Any], kind: type, what: str) -> None:
    known = [each.name for each in fields(kind)]
    if unknown := [name for name in values if name not in known]:
        raise ValueError(f"There is no {what} {unknown[0]!r}. The known ones are {', '.join(known)}.")
