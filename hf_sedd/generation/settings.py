"""The sampler's settings. Their defaults come from a model's `generation_config.json`."""

from dataclasses import dataclass, fields
from typing import Any, Self

from transformers import GenerationConfig

from hf_sedd.checks import require_choice, require_count, require_number
from hf_sedd.diffusion.draws import TokenPicker
from hf_sedd.diffusion.steps import PREDICTORS

UNMASKING_ORDERS = ("diffusion", "confidence", "threshold")


@dataclass(frozen=True)
class SamplingSettings:
    max_new_tokens: int | None = None  # None fills the context
    steps: int = 128
    predictor: str = "euler"
    noise_removal: bool = True
    eps: float = 1e-5
    unmasking: str = "diffusion"
    block_size: int | None = None  # how far the window slides past the context; None is half of it
    do_sample: bool = True
    temperature: float = 1.0
    top_k: int = 0
    top_p: float = 1.0
    num_return_sequences: int = 1
    eos_token_id: int | list[int] | None = None
    pad_token_id: int | None = None
    threshold: float = 0.9  # of unmasking="threshold"
    block_length: int | None = None  # how many masks are filled at once, from the left; None is all in view
    remasking: float = 0.0  # the chance, at each step, that a decided token is masked again
    guidance_scale: float = 1.0
    suppress_tokens: list[int] | None = None

    def __post_init__(self) -> None:
        require_count("steps", self.steps)
        require_count("num_return_sequences", self.num_return_sequences)
        require_count("top_k", self.top_k, least=0)
        if self.max_new_tokens is not None:
            require_count("max_new_tokens", self.max_new_tokens, least=0)
        if self.block_size is not None:
            require_count("block_size", self.block_size)
        if self.block_length is not None:
            require_count("block_length", self.block_length)
        require_choice("predictor", self.predictor, PREDICTORS)
        require_choice("unmasking", self.unmasking, UNMASKING_ORDERS)
        require_choice("noise_removal", self.noise_removal, (True, False))
        require_number("eps", self.eps, "between 0 and 1", lambda value: 0 < value < 1)
        require_number("temperature", self.temperature, "of at least 0", lambda value: value >= 0)
        require_number("top_p", self.top_p, "above 0 and at most 1", lambda value: 0 < value <= 1)
        require_number("threshold", self.threshold, "from 0 to 1", lambda value: 0 <= value <= 1)
        require_number("remasking", self.remasking, "from 0 to 1", lambda value: 0 <= value <= 1)
        require_number("guidance_scale", self.guidance_scale, "of at least 0", lambda value: value >= 0)
        if self.remasking and self.unmasking == "threshold":
            raise ValueError("remasking follows a schedule of steps, and unmasking='threshold' has none.")

    @classmethod
    def resolve(
        cls, defaults: GenerationConfig, generation_config: GenerationConfig | None = None, **given: Any
    ) -> Self:
        """What is `given` wins over `generation_config`, and that over the model's `defaults`. None means unset."""
        names = [field.name for field in fields(cls)]
        if unknown := sorted(given.keys() - names):
            raise ValueError(f"SEDD has no generation setting {', '.join(unknown)}. It has {', '.join(names)}.")
        if given.get("threshold") is not None and given.get("unmasking") is None:
            given["unmasking"] = "threshold"
        layers = [{name: getattr(config, name, None) for name in names} for config in (defaults, generation_config)]
        return cls(**{name: value for layer in (*layers, given) for name, value in layer.items() if value is not None})

    def stride(self, context: int) -> int:
        if self.block_size is not None and self.block_size > context:
            raise ValueError(f"block_size is {self.block_size:,}, past the model's context of {context:,} tokens.")
        return self.block_size or max(1, context // 2)

    @property
    def needs_masks(self) -> str | None:
        """The first option in use that only an absorbing model can follow."""
        options = {f"unmasking={self.unmasking!r}": self.unmasking != "diffusion", "remasking": self.remasking}
        return next(
            (name for name, used in (options | {"guidance_scale": self.guidance_scale != 1}).items() if used), None
        )

    @property
    def picker(self) -> TokenPicker:
        return TokenPicker(self.temperature if self.do_sample else 0.0, self.top_k, self.top_p)

    @property
    def stop_tokens(self) -> list[int]:
        return [self.eos_token_id] if isinstance(self.eos_token_id, int) else list(self.eos_token_id or [])


def default_generation_config(**sampling: Any) -> GenerationConfig:
    """The settings that an artifact spells out, checked."""
    settings = SamplingSettings(**sampling)
    names = ("do_sample", "steps", "predictor", "noise_removal", "eps", *sampling)
    return GenerationConfig(**{name: getattr(settings, name) for name in names})
