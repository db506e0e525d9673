"""The model that a run starts from: a new one, or an artifact."""

from typing import Any

import torch

from hf_sedd.checks import require_choice, require_number
from hf_sedd.configuration_sedd import SEDDConfig
from hf_sedd.corpus import Corpus, characters_of
from hf_sedd.diffusion.configuration import GRAPHS
from hf_sedd.diffusion_model import DiffusionModel
from hf_sedd.loading import load
from hf_sedd.modeling_sedd import SEDDModel
from hf_sedd.network.exported import NOT_TRAINABLE
from hf_sedd.network.tokenizer import states_for
from hf_sedd.training.recipe import NEW_MODEL
from hf_sedd.vocabulary import character_tokenizer, load_tokenizer

LENGTH = "max_position_embeddings"
MASKED_LM_LENGTH = 128  # its whole context would not fit in most memories at the default batch size


def new_model(corpora: list[Corpus], tokenizer_name: str | None, architecture: dict[str, Any]) -> SEDDModel:
    """Without a tokenizer, each character of the corpora is a token."""
    if tokenizer_name is None:
        characters = set().union(*map(characters_of, corpora))
        tokenizer = character_tokenizer(characters, end_token=not isinstance(corpora[0], str))
    else:
        tokenizer = load_tokenizer(tokenizer_name)
    require_choice("graph", graph := architecture.get("graph", SEDDConfig.graph), GRAPHS)
    model = SEDDModel(SEDDConfig(vocab_size=states_for(tokenizer, graph), **NEW_MODEL | architecture))
    model.tokenizer = tokenizer
    return model


def trained_model(base: str, tokenizer_name: str | None, architecture: dict[str, Any]) -> DiffusionModel:
    if fixed := [name for name in architecture if name != LENGTH]:
        raise ValueError(f"A trained model keeps its architecture. Leave out --from, or {', '.join(fixed)}.")
    model = load(base, dtype=torch.float32)
    if model.graphs:
        raise ValueError(NOT_TRAINABLE)
    if tokenizer_name is not None:
        model.tokenizer = load_tokenizer(tokenizer_name)
    model.config.check_tokenizer(model.require_tokenizer())
    return model


def example_length(model: DiffusionModel, corpus: Corpus, architecture: dict[str, Any]) -> int:
    """The most tokens that an example may have."""
    context = model.config.max_position_embeddings
    is_cut = not isinstance(corpus, list)
    length = architecture.get(LENGTH, min(context, MASKED_LM_LENGTH) if is_cut and model.family != "sedd" else context)
    require_number(
        "length", length, f"from 1 to the model's context of {context:,}", lambda value: 1 <= value <= context
    )
    return length
