"""The keywords of `wrap`, for editors and type checkers.

Written by `python -m scripts.generate_settings` from system_one/settings.py. Edit that.
"""

from collections.abc import Mapping, Sequence
from typing import TypedDict

import torch

from system_one.wording import Wording


class WrapOptions(TypedDict, total=False):
    """How to load the backbone, and then any field of `Settings`."""

    revision: str | None
    """The repo's branch, tag or commit."""
    dtype: str | torch.dtype
    """The type to store the weights in. By default their own."""
    quantize: str | None
    """`int8` rounds the weights to a byte each. `dtype` is then the type that the model computes in."""
    split_images: bool
    """Whether the processor may tile pictures, which is finer and far slower."""

    readout: str
    spans: str
    list_options: int
    content_free: bool
    prior_tokens: int
    attention: str
    set_size: int
    state_style: str
    option_style: str
    system: str | None
    lead: str | None
    locale: str | None
    codes: int
    numbers: bool
    box_edges: str
    prompt: int
    max_pixels: int
    trained_for: Sequence[str]
    wording: Wording | Mapping[str, str]
    whole_words: bool
    backend: str
    context: int | None
    multiple: str
    criteria: str
    empty_state: str
    neutral: str
    sharpness: float
    quoting_bias: float
    margin: float
    example_penalty: float
    prior_names: int
    pooling: Sequence[str]
    text_prefix: str
    pool_prefix: bool
    lower_case: bool
    likeness_scale: float
    example_weight: float
    listing_bias: float
    windows: bool
    window_tokens: int
    figures_bias: float
    quoting: int
    none_bias: float
    doubts_scales: bool
    scored_tokens: str
