"""The keywords of `generate`, `infill` and `generate_text`, for editors and type checkers.

Written by `python -m scripts.generate_sampling` from hf_sedd/generation/settings.py. Edit that.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypedDict

from torch import Tensor
from transformers import GenerationConfig

from hf_sedd.diffusion.draws import Generators
from hf_sedd.generation.request import Callback


class GenerationOptions(TypedDict, total=False):
    """How to sample. What is left out, or None, comes from the model's `generation_config.json`."""

    seed: int | None
    generator: Generators
    """In place of `seed`: one, or one for each sequence."""
    callback: Callback | None
    """Gets `step`, `steps` and `sequences` after each pass of the network."""
    streamer: Any
    """One of transformers' streamers. It gets each block as that is finished."""
    stopping_criteria: Sequence[Callable[..., Any]] | None
    """They see the tokens of each finished block, one by one."""
    generation_config: GenerationConfig | None
    token_type_ids: Tensor | None
    """Accepted from a tokenizer, and not read."""
    max_new_tokens: int | None
    """How many tokens to add. Unset, the rest of the context."""
    max_length: int | None
    """The same, counted with the prompt."""
    num_return_sequences: int | None
    """How many texts to write for each prompt."""
    steps: int | None
    """Denoising steps for each block. Fewer are faster and worse."""
    block_length: int | None
    """Write from the left, this many tokens at a time."""
    block_size: int | None
    """For a text past the context: how far its view moves at a time. Unset, half."""
    unmasking: str | None
    """Which masks are filled first. Either `diffusion`, `random`, `confidence`, `entropy`, `margin` or `threshold`."""
    schedule: str | None
    """How many masks are filled at each step. Either `noise`, `even` or `proportional`."""
    threshold: float | None
    """Fill at once every mask that is surer than this."""
    tempered_confidence: bool | None
    """Rank masks after `temperature`, `top_k` and `top_p`, as Dream does."""
    remasking: float | None
    """The chance, at each step, that a written token is masked again."""
    predictor: str | None
    """How a step is computed. SEDD's paper calls `analytic` Tweedie. Either `euler` or `analytic`."""
    noise_removal: bool | None
    """Whether a last step fills whatever is still masked."""
    eps: float | None
    """Time runs from 1, all noise, toward 0. Sampling ends at this time."""
    do_sample: bool | None
    """False takes the likeliest tokens, and the same ones every time."""
    temperature: float | None
    """Below 1, favour the likelier tokens."""
    top_k: int | None
    """Above 0, draw among only this many likeliest tokens."""
    top_p: float | None
    """Draw among the likeliest tokens that add up to this."""
    guidance_scale: float | None
    """Above 1, follow the prompt more closely."""
    repetition_penalty: float | None
    """Above 1, avoid the tokens that the text already has."""
    suppress_tokens: list[int] | None
    """Ids that are never written. One that is an end token may still end the text."""
    bad_words_ids: list[list[int]] | None
    """Runs of ids that are never written."""
    single_spaces: bool | None
    """Whether a text without indentation keeps its spaces single."""
    start_token_id: int | None
    """Opens every text prompt, unseen."""
    eos_token_id: int | list[int] | None
    """Ends a continuation. No block after it is written."""
    pad_token_id: int | None
    """Stands after the end. Unset, the end token does."""
    canvas_length: int | None
    """How many masks followed each prompt in training. The network always sees so many."""
    cache: str | None
    """Reuse keys and values within a block: faster, but approximate. Either `prefix` or `dual`."""
    use_cache: bool | None
    """False turns off every cache, even an exact one."""
    return_dict_in_generate: bool | None
    """Give an object with `sequences` in place of a tensor."""
