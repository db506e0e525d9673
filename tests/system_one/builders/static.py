import torch

from system_one import SystemOneModel
from system_one.backends.embedding.head import with_head
from system_one.backends.static.model import StaticConfig, StaticModel
from tests.system_one.tiny_encoders import wordpiece_tokenizer

DENSE = {"kind": "dense", "in_features": 32, "out_features": 24, "bias": False, "activation": "Tanh", "residual": True}


def build(seed=0, **settings):
    """With a head, so that the contract covers further weights too."""
    tokenizer = wordpiece_tokenizer()
    config = StaticConfig(vocab_size=len(tokenizer), hidden_size=32, max_position_embeddings=512, sentence_head=[DENSE])
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        backbone = with_head(StaticModel(config))
        return SystemOneModel.from_backbone(backbone, tokenizer, **{"likeness_scale": 2.0} | settings)
