"""A small SEDD model with random weights, ready to save."""

import string

import torch

from hf_sedd import SEDDConfig, SEDDModel
from hf_sedd.vocabulary import character_tokenizer

CHARACTERS = string.ascii_letters + " \n.,:;!?'-"


def tiny_model(seed=0, **settings):
    """Every weight is random: a new model's zero gates would hide most mistakes."""
    tokenizer = character_tokenizer(CHARACTERS)
    states = len(tokenizer) + (settings.get("graph", "absorb") == "absorb")
    sizes = {"hidden_size": 32, "cond_dim": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    model = SEDDModel(SEDDConfig(**{"vocab_size": states, "max_position_embeddings": 64, **sizes, **settings}))
    generator = torch.Generator().manual_seed(seed)
    with torch.no_grad():
        for name, parameter in model.named_parameters():
            parameter.normal_(
                1.0 if name.endswith(("norm1.weight", "norm2.weight", "final.weight")) else 0.0,
                0.15,
                generator=generator,
            )
    model.tokenizer = tokenizer
    return model.eval()
