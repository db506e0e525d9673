"""The model that a run starts from: a new one, or an artifact."""

from typing import Any

import torch

from hf_sedd.chats import PLAIN_TEMPLATE, Chat
from hf_sedd.checks import require_choice, require_number
from hf_sedd.configuration_backbone import BackboneConfig
from hf_sedd.configuration_sedd import SEDDConfig
from hf_sedd.corpus import Corpus, characters_of
from hf_sedd.diffusion.configuration import GRAPHS
from hf_sedd.diffusion_model import DiffusionModel
from hf_sedd.examples import Replies, Slices, reply_canvas
from hf_sedd.generation.settings import default_generation_config
from hf_sedd.loading import load
from hf_sedd.modeling_sedd import SEDDModel
from hf_sedd.network.exported import NOT_TRAINABLE
from hf_sedd.network.tokenizer import states_for
from hf_sedd.training.recipe import METHODS, NEW_MODEL
from hf_sedd.vocabulary import character_tokenizer, load_tokenizer
from hub_audit.artifact.sources import open_source
from hub_audit.hub.provenance import LICENCE_KEYS, derived_from

LENGTH = "max_position_embeddings"
BACKBONE_LENGTH = 128  # a stock model's whole context would not fit in most memories at the default batch size


def new_model(corpora: list[Corpus], tokenizer_name: str | None, architecture: dict[str, Any]) -> SEDDModel:
    """Without a tokenizer, each character of the corpora is a token."""
    if tokenizer_name is None:
        characters = set().union(*map(characters_of, corpora))
        tokenizer = character_tokenizer(characters, end_token=not isinstance(corpora[0], str))
    else:
        tokenizer = load_tokenizer(tokenizer_name)
    sizes: dict[str, Any] = NEW_MODEL | architecture
    graph, method = sizes.get("graph", SEDDConfig.graph), sizes.pop("method", "sedd")
    require_choice("graph", graph, GRAPHS)
    require_choice("method", method, METHODS)
    if method == "mdlm" and graph != "absorb":
        raise ValueError("MDLM's noise is masks. Leave out --graph, or --method.")
    model = SEDDModel(SEDDConfig(vocab_size=states_for(tokenizer, graph), **sizes, **METHODS[method]))
    tokenizer.model_max_length = model.config.longest_row  # any limit that it has is another model's
    model.tokenizer = tokenizer
    if method == "mdlm":
        model.generation_config = default_generation_config(predictor="analytic")  # MDLM's ancestral step
    return model


def trained_model(
    base: str, revision: str | None, tokenizer_name: str | None, architecture: dict[str, Any]
) -> tuple[DiffusionModel, dict[str, Any]]:
    """The base, and the provenance of what is made from it. Both are of one commit, even if a branch moves."""
    if fixed := [name for name in architecture if name != LENGTH]:
        raise ValueError(f"A trained model keeps its architecture. Leave out --from, or {', '.join(fixed)}.")
    commit = open_source(base, revision=revision).commit
    model = load(base, dtype=torch.float32, revision=commit)
    if model.graphs:
        raise ValueError(NOT_TRAINABLE)
    if tokenizer_name is not None:
        model.tokenizer = load_tokenizer(tokenizer_name)
    model.config.check_tokenizer(model.require_tokenizer())
    return model, derived_from(base, model, commit)


def with_licence(provenance: dict[str, Any], licence: str | None) -> dict[str, Any]:
    """The base's own stays on record, since its terms may still hold."""
    if licence is None or licence == provenance.get("license"):
        return provenance
    kept = {key: value for key, value in provenance.items() if key not in LICENCE_KEYS}
    inherited = provenance.get("license_name") or provenance.get("license")
    return kept | {"license": licence} | ({"source_license": inherited} if inherited else {})


def store_chat_layout(tokenizer: Any, corpus: Corpus) -> None:
    """So that the model is asked as it was taught."""
    if not tokenizer.chat_template and isinstance(corpus, list) and any(isinstance(row, Chat) for row in corpus):
        tokenizer.chat_template = PLAIN_TEMPLATE


def store_canvas(model: DiffusionModel, examples: Slices | Replies) -> None:
    """A model of replies fills the canvas that it was trained on, and stops at its end token. One of text does not."""
    stored = model.generation_config
    if isinstance(examples, Replies):
        stored.max_new_tokens = examples.canvas or examples.tokens.longest_reply
        if not (isinstance(stored.eos_token_id, list) and examples.end_id in stored.eos_token_id):
            stored.eos_token_id = examples.end_id  # a chat model keeps the end of a turn among its stops
        if examples.canvas:
            stored.canvas_length = examples.canvas
    elif reply_canvas(model):
        stored.max_new_tokens = stored.eos_token_id = None
        vars(stored).pop("canvas_length", None)


def example_length(model: DiffusionModel, corpus: Corpus, architecture: dict[str, Any]) -> int:
    """The most tokens that an example may have."""
    context = model.config.max_position_embeddings
    is_cut_short = isinstance(model.config, BackboneConfig) and not isinstance(corpus, list)
    length = architecture.get(LENGTH, min(context, BACKBONE_LENGTH) if is_cut_short else context)
    require_number(
        "length", length, f"from 1 to the model's context of {context:,}", lambda value: 1 <= value <= context
    )
    return length
