"""The model that a run starts from: a new one, or an artifact."""

from typing import Any

import torch

from hf_sedd.checks import require_choice
from hf_sedd.configuration_sedd import GRAPHS, SEDDConfig
from hf_sedd.corpus import Corpus, characters_of
from hf_sedd.modeling_sedd import SEDDModel
from hf_sedd.training.recipe import NEW_MODEL
from hf_sedd.vocabulary import character_tokenizer, load_tokenizer
from hub_audit.provenance import derived_from


def new_model(corpora: list[Corpus], tokenizer_name: str | None, architecture: dict[str, Any]) -> SEDDModel:
    """Without a tokenizer, each character of the corpora is a token."""
    if tokenizer_name is None:
        characters = set().union(*map(characters_of, corpora))
        tokenizer = character_tokenizer(characters, end_token=not isinstance(corpora[0], str))
    else:
        tokenizer = load_tokenizer(tokenizer_name)
    require_choice("graph", graph := architecture.get("graph", SEDDConfig.graph), GRAPHS)
    model = SEDDModel(SEDDConfig(vocab_size=len(tokenizer) + GRAPHS[graph].extra_states, **NEW_MODEL | architecture))
    model.tokenizer = tokenizer
    return model


def trained_model(base: str, tokenizer_name: str | None, architecture: dict[str, Any]) -> SEDDModel:
    if architecture:
        raise ValueError(f"A trained model keeps its architecture. Leave out --from, or {', '.join(architecture)}.")
    model = SEDDModel.from_pretrained(base, dtype=torch.float32)
    if tokenizer_name is not None:
        model.tokenizer = load_tokenizer(tokenizer_name)
    model.config.check_tokenizer(model.require_tokenizer())
    model.provenance = derived_from(base, model)
    return model
