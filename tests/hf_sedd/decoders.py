"""Small checkpoints in the layouts of LLaDA and Dream with their authors' outputs, and a tiny decoder of any kind."""

from types import SimpleNamespace

import torch
from safetensors.torch import load_file

from hf_sedd.configuration_decoder import DecoderConfig
from hf_sedd.modeling_decoder import DecoderModel
from hf_sedd.vocabulary import character_tokenizer
from tests.hf_sedd.reference import FIXTURES
from tests.hf_sedd.tiny import CHARACTERS

LARGE = FIXTURES / "large"
FAMILIES = {"llada": "LLaDA", "dream": "Dream"}


def reference(name):
    return SimpleNamespace(**load_file(LARGE / name / "reference.safetensors"))


def tiny_decoder(seed=0, backbone="llama", **settings):
    tokenizer = character_tokenizer(CHARACTERS, end_token=True)
    tokenizer.add_special_tokens({"mask_token": "<|mask|>"})
    sizes = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2, "num_attention_heads": 4}
    sizes |= {"num_key_value_heads": 2, "head_dim": 8, "vocab_size": len(tokenizer), "initializer_range": 0.15}
    own = {"vocab_size": len(tokenizer), "mask_id": tokenizer.mask_token_id, "max_position_embeddings": 64}
    torch.manual_seed(seed)
    model = DecoderModel(DecoderConfig(backbone_config={"model_type": backbone, **sizes}, **own | settings))
    model.tokenizer = tokenizer
    return model.eval()
