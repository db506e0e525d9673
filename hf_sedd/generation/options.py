"""The keywords of `generate`, `infill` and `generate_text`, for editors and type checkers."""

from typing import TypedDict

from torch import Tensor
from transformers import GenerationConfig

from hf_sedd.diffusion.draws import Generators
from hf_sedd.generation.infilling import Callback


class GenerationOptions(TypedDict, total=False):
    """How to sample. What is left out, or None, comes from the model's `generation_config.json`."""

    seed: int | None
    generator: Generators
    """In place of `seed`: one, or one for each sequence."""
    callback: Callback | None
    """Gets `step`, `steps` and `sequences` after each pass of the network."""
    generation_config: GenerationConfig | None
    token_type_ids: Tensor | None
    """Accepted from a tokenizer, and not read."""
    max_new_tokens: int | None
    steps: int | None
    """Fewer are faster and worse."""
    predictor: str | None
    """`euler` or `analytic`."""
    noise_removal: bool | None
    """Whether a last step fills whatever is still masked."""
    eps: float | None
    """The time at which sampling ends."""
    unmasking: str | None
    """Which masks lift first: `diffusion`, `confidence` or `threshold`."""
    threshold: float | None
    """Lifts every mask that is surer than this at once."""
    remasking: float | None
    """The chance, at each step, that a decided token is masked again."""
    guidance_scale: float | None
    """Draws from p(x | prompt)^s / p(x | masked prompt)^(s - 1)."""
    block_length: int | None
    """Fills this many masks at a time, from the left."""
    block_size: int | None
    """How far the window slides past the context."""
    do_sample: bool | None
    temperature: float | None
    top_k: int | None
    top_p: float | None
    num_return_sequences: int | None
    eos_token_id: int | list[int] | None
    pad_token_id: int | None
    suppress_tokens: list[int] | None
