"""Everything that decides how a request is read, in one frozen value.

`python -m scripts.generate_settings` writes the manual's table and `wrap`'s typed keywords from these declarations.
"""

import hashlib
import json
import math
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from typing import Any, Protocol

from system_one.wording import Wording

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
TRAINED_READOUTS = {"readout": "codes", "spans": "pointer"}

LISTED_OPTIONS = 26
SMALLEST_WINDOW = 8
POOLINGS = ("mean", "cls", "max", "mean_sqrt_len_tokens", "weightedmean", "lasttoken")

# What settings that were stored before these existed mean by leaving them out.
FIRST_RELEASE: dict[str, Any] = {
    "multiple": "yes_no",
    "criteria": "prompt",
    "empty_state": "read",
    "prior_names": 255,
    "doubts_scales": False,
    "quoting": 1,
    "scored_tokens": "all",
}


@dataclass(frozen=True)
class Bounds:
    """The values that a setting may have."""

    in_words: str
    holds: Callable[[Any], bool]

    def or_none(self) -> "Bounds":
        return Bounds(f"{self.in_words} or None", lambda value: value is None or self.holds(value))


def one_of(*choices: Any) -> Bounds:
    in_words = f"one of {', '.join(map(repr, choices))}"
    return Bounds(in_words, lambda value: type(value) is type(choices[0]) and value in choices)


def count_from(smallest: int) -> Bounds:
    return Bounds(f"a whole number from {smallest}", lambda value: type(value) is int and value >= smallest)


FLAG = one_of(False, True)
TEXT = Bounds("text", lambda value: isinstance(value, str))
TEXTS = Bounds("a list of texts", lambda value: isinstance(value, tuple | list) and all(map(TEXT.holds, value)))
NUMBER = Bounds("a number", lambda value: type(value) in (int, float) and math.isfinite(value))
POSITIVE = Bounds("a number above 0", lambda value: NUMBER.holds(value) and value > 0)
NOT_NEGATIVE = Bounds("a number from 0", lambda value: NUMBER.holds(value) and value >= 0)
POOLING = Bounds(
    f"among {', '.join(POOLINGS)}",
    lambda value: isinstance(value, tuple) and bool(value) and all(each in POOLINGS for each in value),
)
WORDING = Bounds("a mapping from a phrase's name to its text", lambda value: isinstance(value, Wording))


def setting(default: Any, bounds: Bounds, meaning: str, *, digested: bool = True) -> Any:
    """Stored first uses hang on the digest, so a setting that is added must not be `digested`."""
    return field(default=default, metadata={"bounds": bounds, "meaning": meaning, "digested": digested})


class Configurable(Protocol):
    """What a backend declares about settings."""

    name: str
    description: str
    defaults: Mapping[str, Any]
    settings_read: Collection[str]


@dataclass(frozen=True)
class Settings:
    """All that decides how a request is read. An artifact stores it whole, and a bad value is a ValueError.

    The manual's page on settings has each one's meaning, and the backends that it applies to.
    """

    readout: str = setting(
        "names", one_of("names", "codes"), "Whether an option is scored by its own words or by a letter."
    )
    spans: str = setting(
        "quoted",
        one_of("quoted", "pointer"),
        "Whether a value is found by quoting the state, or by pointing at its two ends, which takes training.",
    )
    # A list halves a small causal model's accuracy. The size from which it helps is a guess: `calibrate` tries both.
    list_options: int = setting(
        0,
        count_from(0),
        "The prompt lists a question's options if it has at most this many. `wrap` sets 26 for a causal model from 3 "
        "billion parameters.",
    )
    # A language model favours some replies whatever it is asked. On 77 intents, removing that doubles its accuracy.
    content_free: bool = setting(
        True,
        FLAG,
        "Whether to remove the [model's leaning](engine.md#a-questions-first-use) to some replies, which it measures "
        "on texts that say nothing.",
    )
    prior_tokens: int = setting(
        32_768,
        count_from(0),
        "For `content_free`: the most tokens to read, once, for a question with many options.",
    )
    attention: str = setting(
        "causal",
        one_of("causal", "state", "prompt", "set"),
        "Which tokens may attend to later ones. See [training](system-one-training.md#attention).",
    )
    set_size: int = setting(4, count_from(1), "How many questions share a prompt under the attention `set`.")
    state_style: str = setting(
        "json_only",
        one_of("json_only", "json", "sections", "fields"),
        "How a JSON state is written out: as indented JSON; the same with short forms for `{text}` and "
        "`{passage, question}`; under headings; or as `key: value; ...`.",
    )
    option_style: str = setting(
        "name_desc", one_of("desc", "name_desc"), "Whether an option with a description is read with its name too."
    )
    system: str | None = setting(None, TEXT.or_none(), "A system message, to stand before the prompt.")
    lead: str | None = setting(None, TEXT.or_none(), "Words that every reply starts with, before the answer.")
    locale: str | None = setting(
        None,
        TEXT.or_none(),
        "How [numbers and dates](values.md) are written: `en-GB`, say.",
    )
    codes: int = setting(
        1, one_of(1, 2), "Past the letter Z, scheme 1 numbers the options and scheme 2 goes on with AA. `wrap` sets 2."
    )
    numbers: bool = setting(
        False, FLAG, "A [box's](media.md#boxes) edges are read as numbers if true, and else as letters."
    )
    box_edges: str = setting(
        "median", one_of("median", "interp"), "Whether a box's edge is the middle of its bin, or a point within it."
    )
    prompt: int = setting(1, one_of(1, 2), "A question may ask for 16 boxes with 1, and for 64 with 2.")
    max_pixels: int = setting(1_048_576, count_from(1), "Larger pictures are shrunk to this many pixels.")
    trained_for: tuple[str, ...] = setting((), TEXTS, "The question types that `train` has taught the backbone.")
    wording: Wording = setting(Wording(), WORDING, "The words around a state and a question.")  # noqa: RUF009
    whole_words: bool = setting(
        False, FLAG, "Whether a pointer's span is widened to whole words and numbers. `train` sets it from the labels."
    )
    backend: str = setting("causal", TEXT, "The [kind of backbone](backbones.md). It is found from the backbone.")
    context: int | None = setting(
        None, count_from(1).or_none(), "The longest prompt in tokens, in place of the backbone's own limit."
    )
    multiple: str = setting(
        "names",
        one_of("names", "listed", "yes_no"),
        "Whether the options of a multiple choice are scored as replies, are listed and scored against “none of "
        "these”, or are each asked about.",
    )
    criteria: str = setting(
        "replies",
        one_of("replies", "prompt"),
        "Whether a yes/no question's two criteria are scored as replies, or only stated in its prompt.",
    )
    empty_state: str = setting(
        "prior",
        one_of("prior", "read"),
        "`prior` gives an empty state even odds, or the labels' shares once calibrated. `read` has the model read it.",
    )
    neutral: str = setting(
        "blanks",
        one_of("blanks", "names"),
        "For `content_free`: whether the leaning is measured on blank texts, or on the options' own names.",
    )
    # These were chosen on training rows with SmolLM2-360M-Instruct, and a backend's own with its usual backbone.
    sharpness: float = setting(
        1.5,
        POSITIVE,
        "How sure a choice among many options is: the log-odds for each standard deviation of an option's score.",
    )
    quoting_bias: float = setting(
        1.5,
        NUMBER,
        "The higher it is, the more often a text, number or date is absent. It is taken from the log-odds of `found`.",
    )
    margin: float = setting(
        0.75,
        NUMBER,
        "The higher it is, the fewer options a multiple choice picks. It is taken from each one's log-odds.",
    )
    example_penalty: float = setting(
        0.25, POSITIVE, "The larger it is, the less a question's examples shift its options' scores."
    )
    prior_names: int = setting(
        28,
        count_from(0),
        "For `content_free`, with over 26 options: how many of their names are read as texts. Each takes "
        "about as long as an answer.",
    )
    pooling: tuple[str, ...] = setting(("mean",), POOLING, "How the tokens' vectors become the text's.")
    text_prefix: str = setting("", TEXT, "What is read before each text, such as `query: `.")
    pool_prefix: bool = setting(True, FLAG, "Whether the tokens of `text_prefix` count in the text's vector.")
    lower_case: bool = setting(False, FLAG, "Whether texts are read in lower case.")
    likeness_scale: float = setting(
        20.0,
        POSITIVE,
        "How sure a sentence encoder is: the log-odds between an option that equals the state and an unrelated one.",
    )
    example_weight: float = setting(0.5, NOT_NEGATIVE, "How much an example counts beside its option's own words.")
    listing_bias: float = setting(1.0, NUMBER, "As `quoting_bias`, for each value of a list.", digested=False)
    windows: bool = setting(
        False,
        FLAG,
        "Whether a state past the context is read in [windows](long-documents.md), rather than refused.",
        digested=False,
    )
    # Short, since a backbone finds a value less surely the more text stands around it.
    window_tokens: int = setting(128, count_from(SMALLEST_WINDOW), "The length of a window, in tokens.", digested=False)
    figures_bias: float = setting(
        0.0,
        NOT_NEGATIVE,
        "Added to `quoting_bias` in a state with many figures, where nearly any question finds one that looks right.",
        digested=False,
    )
    quoting: int = setting(
        2,
        one_of(1, 2),
        "With 1, as artifacts of release 0.2.0 have it, a quotation has at most 24 words, a list's values end at any "
        "comma, and each question is read alone.",
        digested=False,
    )
    none_bias: float = setting(
        0.0,
        NUMBER,
        "The higher it is, the more often an optional choice picks none. It is added to the log-odds of that.",
        digested=False,
    )
    doubts_scales: bool = setting(
        False,
        FLAG,
        "Whether a sentence encoder abstains on a [matter of degree](backbones/embedding.md#what-it-cannot-judge) "
        "that no label has taught it.",
        digested=False,
    )
    scored_tokens: str = setting(
        "all",
        one_of("all", "distinct"),
        "Whether a reply that the prompt lists is scored by all its tokens, or up to the first that no other one has.",
        digested=False,
    )

    def __post_init__(self) -> None:
        for each in fields(self):
            bounds, value = each.metadata["bounds"], getattr(self, each.name)
            if not bounds.holds(value):
                raise ValueError(f"Setting {each.name!r} must be {bounds.in_words}, not {value!r}.")
        if self.locale is not None:
            require_locale(self.locale)
        if self.attention != "causal" and (self.readout == "names" or self.spans == "quoted"):
            raise ValueError(
                f"Under attention {self.attention!r} a token can see what follows it, so text cannot be scored. "
                "Use readout='codes' and spans='pointer'."
            )

    @classmethod
    def resolve(cls, config: Any = None, reader: Configurable | None = None, **arguments: Any) -> "Settings":
        """Each setting from the arguments, else the config's `settings`, else its d1 key. None means not given.

        `reader` is the backend that they are for. It brings its defaults, and refuses what does not apply to it.
        """
        given = {name: value for name, value in arguments.items() if value is not None}
        _refuse_unknown(given, cls, "setting")
        defaults = {} if reader is None else {"backend": reader.name, **reader.defaults}
        recorded = _recorded(config)
        _refuse_unknown(recorded, cls, "setting")
        if reader is not None:
            recorded = {name: value for name, value in recorded.items() if name in reader.settings_read}
        if recorded.get("locale") is not None and "locale" not in given:
            from system_one.values.locales import stored_locale

            recorded["locale"] = stored_locale(recorded["locale"])
        trained = {} if (recorded | given).get("attention", "causal") == "causal" else TRAINED_READOUTS
        if reader is not None:
            _refuse_unread(given, _merged(asdict(cls()), defaults), reader)
        return cls(**_merged(defaults, recorded, trained, given))

    def to_dict(self) -> dict[str, Any]:
        """In full, so that a stored artifact does not move when a default does."""
        return json.loads(json.dumps(asdict(self)))

    @cached_property
    def digest(self) -> str:
        """Of the settings that can move a prior."""
        values = asdict(self)
        digested = {each.name: values[each.name] for each in fields(self) if each.metadata["digested"]}
        phrases = [each.name for each in fields(Wording) if each.metadata.get("digested", True)]
        digested["wording"] = {name: values["wording"][name] for name in phrases}
        return hashlib.sha256(json.dumps(digested, sort_keys=True).encode()).hexdigest()


def require_count(name: str, value: Any) -> None:
    if not count_from(1).holds(value):
        raise ValueError(f"{name!r} must be a whole number from 1, not {value!r}.")


def require_locale(name: Any) -> None:
    from system_one.values.locales import read_locale  # only a model that reads values carries it

    if not isinstance(name, str):
        raise ValueError(f"'locale' must be text, such as 'en-GB', not {name!r}.")
    read_locale(name)


def _recorded(config: Any) -> dict[str, Any]:
    d1 = {name: getattr(config, key) for key, name in D1_KEYS.items() if getattr(config, key, None) is not None}
    if d1.get("set_size", Settings.set_size) not in RECORDED_SET_SIZES:
        raise ValueError(f"A config's d1_set_size must be from 2 to 128, not {d1['set_size']!r}.")
    recorded = TRAINED_READOUTS | d1 if d1 else {}
    if stored := getattr(config, "settings", None):
        recorded |= FIRST_RELEASE | dict(stored)
    return recorded


def _merged(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """The last layer's value of each setting and of each phrase of the wording, in the types that `Settings` holds."""
    values: dict[str, Any] = {}
    phrases: dict[str, Any] = {}
    for layer in layers:
        values |= layer
        wording = layer.get("wording", {})
        if not isinstance(wording, Wording | Mapping):
            raise ValueError(f"Setting 'wording' must be a mapping from a phrase's name to its words, not {wording!r}.")
        phrases |= asdict(wording) if isinstance(wording, Wording) else wording
    _refuse_unknown(phrases, Wording, "wording")
    for name, value in values.items():
        if isinstance(getattr(Settings, name), tuple) and isinstance(value, Iterable):
            values[name] = (value,) if isinstance(value, str) else tuple(value)
    return values | {"wording": Wording(**phrases)}


def _refuse_unread(given: Mapping[str, Any], defaults: Mapping[str, Any], reader: Configurable) -> None:
    """A default passes, so that the whole of one model's settings can be given to another of its kind."""
    values = _merged(defaults, given)
    for name in given:
        if name not in reader.settings_read and values[name] != defaults[name]:
            raise ValueError(
                f"The setting {name!r} does not apply to {reader.description}, whose settings are "
                f"{', '.join(sorted(reader.settings_read))}."
            )


def _refuse_unknown(values: Mapping[str, Any], kind: type, what: str) -> None:
    known = [each.name for each in fields(kind)]
    for name in values:
        if name not in known:
            raise ValueError(f"There is no {what} {name!r}. The known ones are {', '.join(known)}.")
