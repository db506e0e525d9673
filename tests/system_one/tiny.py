"""Small backbones with random weights, and a tokenizer for them."""

from functools import cache

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

from system_one import SystemOneModel
from system_one.wording import Wording

CHAT_TEMPLATE = (
    "{% for message in messages %}<|im_start|>{{ message.role }}\n{{ message.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
STATE = "Ana paid $1,250 on 13/04/2026, and the card never arrived. She wants a refund."
QUESTIONS = {
    "refund": {"type": "noul", "instructions": "Does she want a refund?"},
    "team": {
        "type": "choice",
        "instructions": "Which team?",
        "criteria": {"card": None, "card_arrival": "it never came", "billing": None},
    },
    "mood": {"type": "score", "instructions": "How upset is she?", "criteria": ["calm", "annoyed", "furious"]},
}
EVERY_TYPE = QUESTIONS | {
    "topics": {"type": "choice", "multiple": True, "instructions": "Topics?", "criteria": {"card": None, "loan": None}},
    "who": {"type": "text", "instructions": "Who paid?"},
    "paid": {"type": "number", "instructions": "How much?", "unit": "USD"},
    "when": {"type": "date", "instructions": "When?"},
    "age": {"type": "number", "instructions": "How old is she?", "range": [20, 60], "step": 5},
}

_SIZES = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 2048,
}
ARCHITECTURES = {
    "llama": _SIZES | {"tie_word_embeddings": True},
    "qwen3": _SIZES | {"head_dim": 8},
    "gpt2": {"n_embd": 32, "n_layer": 2, "n_head": 4, "n_positions": 2048},
    "mistral": _SIZES | {"sliding_window": 24},
    "gemma3_text": _SIZES
    | {"head_dim": 8, "sliding_window": 24, "layer_types": ["sliding_attention", "full_attention"]},
    "lfm2": _SIZES | {"layer_types": ["conv", "full_attention"]},
    "mamba": {"hidden_size": 32, "num_hidden_layers": 2, "state_size": 4},
    "bloom": {"hidden_size": 32, "n_layer": 2, "n_head": 4},
}


@cache
def _vocabulary():
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        special_tokens=["<|endoftext|>", "<|im_start|>", "<|im_end|>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    codes = " ".join(a + b for a in "ABCDEFGHIJ" for b in "ABCDEFGHIJKLMNOPQRSTUVWXYZ")
    wording = [str(text) for name, text in vars(Wording()).items() if name not in ("unrelated", "quote_one")]
    texts = [STATE, str(EVERY_TYPE), codes, "Yes Yes No No yes no user assistant", *wording]
    tokenizer.train_from_iterator(texts, trainer)
    return tokenizer.to_str()


def tiny_tokenizer(chat_template=CHAT_TEMPLATE, **options):
    return PreTrainedTokenizerFast(
        tokenizer_object=Tokenizer.from_str(_vocabulary()),
        bos_token="<|endoftext|>",
        eos_token="<|im_end|>",
        chat_template=chat_template,
        **options,
    )


def tiny_backbone(architecture="llama", seed=0, attn_implementation=None, **changes):
    """Its weights are large enough for every token to move the answers."""
    tokens = {"vocab_size": len(tiny_tokenizer()), "bos_token_id": 0, "eos_token_id": 2, "pad_token_id": None}
    config = AutoConfig.for_model(
        architecture, **ARCHITECTURES[architecture] | tokens | {"initializer_range": 0.15} | changes
    )
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        return AutoModelForCausalLM.from_config(config, attn_implementation=attn_implementation).eval()


def tiny_model(seed=0, architecture="llama", **settings):
    return SystemOneModel.from_backbone(tiny_backbone(architecture, seed), tiny_tokenizer(), **{"codes": 2} | settings)
