"""The sampler's settings. A model's defaults for them are its `generation_config.json`.

Each is declared here alone. The command makes its flags from these, so this file does not import torch, and
`python -m scripts.generate_sampling` writes the manual's table and the typed keywords.
"""

# ruff: noqa: RUF009  # `_option` is a field

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import partial
from typing import Any, Literal, Self, get_args

from hf_sedd.checks import require_choice, require_count, require_number

Check = Callable[[str, Any], None]
Predictors = Literal["euler", "analytic"]
Orders = Literal["diffusion", "random", "confidence", "entropy", "margin", "threshold"]
Schedules = Literal["noise", "even", "proportional"]
Caches = Literal["prefix", "dual"]

# transformers writes these into any model's GenerationConfig, and they ask nothing of a sampler.
BOOKKEEPING = {"transformers_version", "bos_token_id"}


def _option(default: Any, meaning: str, check: Check, flag: str | None = None) -> Any:
    return field(default=default, metadata={"meaning": meaning, "check": check, "flag": flag})


def _one_of(choices: Any) -> Check:
    return partial(require_choice, choices=get_args(choices))


def _number(rule: str, holds: Callable[[float], bool]) -> Check:
    return partial(require_number, rule=rule, holds=holds)


def _require_ids(name: str, ids: Any) -> None:
    for each in ids if isinstance(ids, list | tuple) else [ids]:
        require_count(name, each, least=0)


def _require_phrases(name: str, phrases: Any) -> None:
    if not isinstance(phrases, list | tuple) or not all(isinstance(ids, list | tuple) and ids for ids in phrases):
        raise ValueError(f"{name} must be a list of lists of token ids, none of them empty, not {phrases!r}.")
    _require_ids(name, [each for ids in phrases for each in ids])


_FLAG = partial(require_choice, choices=(True, False))
_FROM_ZERO = partial(require_count, least=0)
_SHARE = _number("from 0 to 1", lambda value: 0 <= value <= 1)
_NOT_NEGATIVE = _number("of at least 0", lambda value: value >= 0)


@dataclass(frozen=True)
class SamplingSettings:
    max_new_tokens: int | None = _option(
        None, "How many tokens to add. Unset, the rest of the context.", _FROM_ZERO, "--max-new-tokens"
    )
    max_length: int | None = _option(None, "The same, counted with the prompt.", require_count)
    num_return_sequences: int = _option(1, "How many texts to write for each prompt.", require_count, "--samples")
    steps: int = _option(128, "Denoising steps for each block. Fewer are faster and worse.", require_count, "--steps")
    block_length: int | None = _option(
        None, "Write from the left, this many tokens at a time.", require_count, "--block-length"
    )
    block_size: int | None = _option(
        None,
        "For a text past the context: how far its view moves at a time. Unset, half.",
        require_count,
        "--block-size",
    )
    unmasking: Orders = _option("diffusion", "Which masks are filled first.", _one_of(Orders), "--unmasking")
    schedule: Schedules = _option("noise", "How many masks are filled at each step.", _one_of(Schedules), "--schedule")
    threshold: float = _option(0.9, "Fill at once every mask that is surer than this.", _SHARE, "--threshold")
    tempered_confidence: bool = _option(
        False, "Rank masks after `temperature`, `top_k` and `top_p`, as Dream does.", _FLAG
    )
    remasking: float = _option(
        0.0, "The chance, at each step, that a written token is masked again.", _SHARE, "--remasking"
    )
    predictor: Predictors = _option(
        "euler", "How a step is computed. SEDD's paper calls `analytic` Tweedie.", _one_of(Predictors), "--predictor"
    )
    noise_removal: bool = _option(True, "Whether a last step fills whatever is still masked.", _FLAG)
    eps: float = _option(
        1e-5,
        "Time runs from 1, all noise, toward 0. Sampling ends at this time.",
        _number("between 0 and 1", lambda value: 0 < value < 1),
    )
    do_sample: bool = _option(True, "False takes the likeliest tokens, and the same ones every time.", _FLAG)
    temperature: float = _option(1.0, "Below 1, favour the likelier tokens.", _NOT_NEGATIVE, "--temperature")
    top_k: int = _option(0, "Above 0, draw among only this many likeliest tokens.", _FROM_ZERO, "--top-k")
    top_p: float = _option(
        1.0,
        "Draw among the likeliest tokens that add up to this.",
        _number("above 0 and at most 1", lambda value: 0 < value <= 1),
        "--top-p",
    )
    guidance_scale: float = _option(1.0, "Above 1, follow the prompt more closely.", _NOT_NEGATIVE, "--guidance-scale")
    repetition_penalty: float = _option(
        1.0,
        "Above 1, avoid the tokens that the text already has.",
        _number("above 0", lambda value: value > 0),
        "--repetition-penalty",
    )
    suppress_tokens: list[int] | None = _option(
        None, "Ids that are never written. One that is an end token may still end the text.", _require_ids
    )
    bad_words_ids: list[list[int]] | None = _option(None, "Runs of ids that are never written.", _require_phrases)
    single_spaces: bool = _option(True, "Whether a text without indentation keeps its spaces single.", _FLAG)
    start_token_id: int | None = _option(None, "Opens every text prompt, unseen.", _FROM_ZERO)
    eos_token_id: int | list[int] | None = _option(
        None, "Ends a continuation. No block after it is written.", _require_ids
    )
    pad_token_id: int | None = _option(None, "Stands after the end. Unset, the end token does.", lambda *_: None)
    canvas_length: int | None = _option(
        None, "How many masks followed each prompt in training. The network always sees so many.", require_count
    )
    cache: Caches | None = _option(
        None, "Reuse keys and values within a block: faster, but approximate.", _one_of(Caches), "--cache"
    )
    use_cache: bool = _option(True, "False turns off every cache, even an exact one.", _FLAG)
    return_dict_in_generate: bool = _option(False, "Give an object with `sequences` in place of a tensor.", _FLAG)

    def __post_init__(self) -> None:
        for each in fields(self):
            value = getattr(self, each.name)
            if value is not None or each.default is not None:
                each.metadata["check"](each.name, value)
        if self.remasking and self.unmasking == "threshold":
            raise ValueError("remasking follows a schedule of steps, and unmasking='threshold' has none.")
        if self.remasking and not self.follows_noise:
            raise ValueError(f"remasking needs schedule='noise', not {self.schedule!r}.")

    @classmethod
    def resolve(cls, defaults: Any, generation_config: Any = None, **given: Any) -> Self:
        """What is `given` wins over `generation_config`, and that over the model's `defaults`. None means unset."""
        names = [each.name for each in fields(cls)]
        stored, passed = _set_in(defaults), _set_in(generation_config)
        if unknown := _not_followed(passed | given, names):
            raise ValueError(f"SEDD has no generation setting {unknown}. It has {', '.join(names)}.")
        if unknown := _not_followed(stored, names):
            warnings.warn(f"The model's generation_config sets {unknown}, which is not followed.", stacklevel=2)
        if given.get("threshold") is not None and given.get("unmasking") is None:
            given["unmasking"] = "threshold"
        chosen: dict[str, Any] = {}
        for layer in (stored, passed, given):
            if layer.get("max_length") is not None:
                chosen.pop("max_new_tokens", None)
            chosen |= {name: layer[name] for name in names if layer.get(name) is not None}
        return cls(**chosen)

    def stride(self, context: int) -> int:
        if self.block_size is not None and self.block_size > context:
            raise ValueError(f"block_size is {self.block_size:,}, past the model's context of {context:,} tokens.")
        return self.block_size or max(1, context // 2)

    def new_tokens(self, context: int, prompt_length: int) -> int:
        """Unless a length is set: the rest of the context, or one more stride if the prompt fills that."""
        if self.max_new_tokens is not None:
            return self.max_new_tokens
        if self.max_length is None:
            return context - prompt_length or self.stride(context)
        if prompt_length >= self.max_length:
            raise ValueError(
                f"A prompt has {prompt_length:,} tokens and max_length is {self.max_length:,}, so nothing can follow."
            )
        return self.max_length - prompt_length

    @property
    def follows_noise(self) -> bool:
        """Diffusion has no other schedule, whichever is set for the other orders."""
        return self.unmasking == "diffusion" or (self.schedule == "noise" and self.unmasking != "threshold")

    @property
    def needs_masks(self) -> str | None:
        """The first option in use that only an absorbing model can follow."""
        options = {
            f"unmasking={self.unmasking!r}": self.unmasking != "diffusion",
            "remasking": self.remasking,
            "guidance_scale": self.guidance_scale != 1,
            "repetition_penalty": self.repetition_penalty != 1,
            "bad_words_ids": self.bad_words_ids,
        }
        return next((name for name, used in options.items() if used), None)

    @property
    def is_greedy(self) -> bool:
        return not self.do_sample or self.temperature == 0

    @property
    def stop_tokens(self) -> list[int]:
        if self.eos_token_id is None:
            return []
        return list(self.eos_token_id) if isinstance(self.eos_token_id, Sequence) else [self.eos_token_id]


def default_generation_config(**sampling: Any) -> Any:
    """The `GenerationConfig` that a new artifact spells out, checked."""
    from transformers import GenerationConfig

    sampling = {"single_spaces": False} | sampling  # it is on for artifacts from before it was stored
    settings = SamplingSettings(**sampling)
    names = ("do_sample", "steps", "predictor", "noise_removal", "eps", *sampling)
    return GenerationConfig(**{name: getattr(settings, name) for name in names})


def _set_in(config: Any) -> dict[str, Any]:
    if config is None:
        return {}
    return {name: value for name, value in vars(config).items() if value is not None and not name.startswith("_")}


def _not_followed(options: Mapping[str, Any], names: Sequence[str]) -> str:
    """Those that are no settings here. A stock one may have the value that turns it off, as `num_beams=1` does."""
    from transformers import GenerationConfig

    off = GenerationConfig._get_default_generation_params()
    off |= dict.fromkeys(("output_attentions", "output_hidden_states", "output_logits"), False)
    others = sorted(options.keys() - {*names, *BOOKKEEPING})
    return ", ".join(name for name in others if name not in off or options[name] not in (None, off[name]))
