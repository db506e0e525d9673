"""Small masked language models with random weights, and tokenizers of their kinds."""

import json

import torch
from tokenizers import ByteLevelBPETokenizer
from transformers import AutoConfig, AutoModelForMaskedLM, BertTokenizer, RobertaTokenizer

from hf_sedd.wrapping import from_masked_lm

PROSE = "Dear Maria, thank you for  your   patience. To be, or not to be: a refund is due within five days."
SIZES = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
ARCHITECTURES = {
    "bert": SIZES,
    "roberta": SIZES,
    "modernbert": SIZES | {"local_attention": 8, "cls_token_id": 0, "sep_token_id": 2},
    "distilbert": {"dim": 32, "hidden_dim": 64, "n_layers": 2, "n_heads": 2},
}


def word_piece_tokenizer(*words):
    letters = "abcdefghijklmnopqrstuvwxyz"
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[MASK]", "[SEP]", "[unused0]", *letters, *(f"##{each}" for each in letters)]
    return BertTokenizer({token: index for index, token in enumerate([*tokens, *".,:", "thank", "you", "for", *words])})


def byte_pair_tokenizer():
    trained = ByteLevelBPETokenizer()
    trained.train_from_iterator(
        [PROSE] * 2, 320, show_progress=False, special_tokens=["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    )
    model = json.loads(trained.to_str())["model"]
    return RobertaTokenizer(model["vocab"], list(map(tuple, model["merges"])))


def masked_lm(architecture="modernbert", seed=0, words=()):
    """`words` join a WordPiece vocabulary."""
    tokenizer = byte_pair_tokenizer() if architecture in ("modernbert", "roberta") else word_piece_tokenizer(*words)
    ids = {f"{name}_token_id": getattr(tokenizer, f"{name}_token_id") for name in ("pad", "bos", "eos")}
    sizes = {"vocab_size": len(tokenizer), "max_position_embeddings": 66, **ARCHITECTURES[architecture]}
    with torch.random.fork_rng(), torch.no_grad():
        torch.manual_seed(seed)
        backbone = AutoModelForMaskedLM.from_config(AutoConfig.for_model(architecture, **sizes | ids))
        for weight in backbone.parameters():
            weight.normal_(1.0 if weight.ndim == 1 and weight.any() else 0.0, 0.15)
    return backbone.eval(), tokenizer


def tiny_masked_lm(seed=0, architecture="modernbert"):
    return from_masked_lm(*masked_lm(architecture, seed))
