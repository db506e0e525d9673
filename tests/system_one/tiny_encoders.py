"""Small encoder-decoders and sentence encoders with random weights, and their tokenizers."""

import json
import re
import string

import torch
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import AutoConfig, AutoModel, AutoModelForSeq2SeqLM, BertTokenizer, PreTrainedTokenizerFast

from system_one import SystemOneModel
from tests.system_one.tiny import EVERY_TYPE, STATE

WORDS = sorted(set(re.findall("[a-z]{2,}", f"{STATE} {EVERY_TYPE} yes no question message options query".lower())))
CHARACTERS = sorted(set(string.ascii_letters + string.digits + string.punctuation) - set("{}<\\"))

_T5 = {"d_model": 32, "d_kv": 8, "d_ff": 64, "num_layers": 2, "num_heads": 4, "decoder_start_token_id": 0}
_GEMMA = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4, "head_dim": 8}
_GEMMA |= {"num_key_value_heads": 2, "sliding_window": 24, "initializer_range": 0.15, "bos_token_id": 3}
SEQ2SEQ = {
    "t5gemma": {"encoder": _GEMMA, "decoder": _GEMMA, "initializer_range": 0.15},
    "t5": _T5 | {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False},
    "mt5": _T5,
    "umt5": _T5,
    "bart": {"d_model": 32, "init_std": 0.15, "decoder_start_token_id": 1, "bos_token_id": 3}
    | {
        f"{half}_{size}": value
        for half in ("encoder", "decoder")
        for size, value in {"layers": 2, "ffn_dim": 64, "attention_heads": 4}.items()
    },
}


def sentencepiece_tokenizer(opens=False):
    """Like T5's, it lacks braces and CJK, and can spell its own special tokens. With `opens` it is framed as BART's."""
    special = ["<pad>", "</s>", "<unk>", "<s>"]
    pieces = [(each, 0.0) for each in special] + [(f"▁{word}", -2.0) for word in WORDS]
    tokenizer = Tokenizer(models.Unigram(pieces + [(each, -5.0) for each in ("▁", *CHARACTERS)], 2))
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()])
    tokenizer.post_processor = processors.TemplateProcessing(
        single="<s> $A </s>" if opens else "$A </s>",
        pair="<s> $A </s> </s> $B </s>" if opens else "$A </s> $B </s>",
        special_tokens=[("</s>", 1), ("<s>", 3)],
    )
    names = ("pad_token", "eos_token", "unk_token", "bos_token")
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, **dict(zip(names, special, strict=True)))


def seq2seq_backbone(architecture="t5", seed=0, attn_implementation=None):
    """The T5 has an output layer of its own, as flan-t5 does."""
    tokens = {"vocab_size": len(sentencepiece_tokenizer()), "pad_token_id": 0, "eos_token_id": 1}
    config = AutoConfig.for_model(architecture, **SEQ2SEQ[architecture] | tokens)
    with torch.random.fork_rng(), torch.no_grad():
        torch.manual_seed(seed)
        model = AutoModelForSeq2SeqLM.from_config(config, attn_implementation=attn_implementation)
        for name, weight in model.named_parameters():
            if "relative_attention_bias" in name:
                weight.normal_()  # so that a wrong position shows
        if architecture == "t5":
            model.lm_head.weight = torch.nn.Parameter(torch.randn_like(model.lm_head.weight) / 8)
    return model.eval()


def seq2seq_model(seed=0, **settings):
    return SystemOneModel.from_backbone(seq2seq_backbone(seed=seed), sentencepiece_tokenizer(), **settings)


def wordpiece_tokenizer():
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS, *CHARACTERS, *(f"##{each}" for each in CHARACTERS)]
    return BertTokenizer({piece: index for index, piece in enumerate(pieces)}, do_lower_case=False)


def encoder_backbone(seed=0):
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4}
    config = AutoConfig.for_model("bert", vocab_size=len(wordpiece_tokenizer()), initializer_range=0.15, **sizes)
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        return AutoModel.from_config(config).eval()


def task_backbone(auto_class, labels=None, seed=0, architecture="bert", **changes):
    """An encoder with a head for some task."""
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4}
    fields = sizes | {"vocab_size": len(wordpiece_tokenizer()), "pad_token_id": 0, "initializer_range": 0.3}
    if labels:
        fields |= {"id2label": dict(enumerate(labels)), "label2id": {name: n for n, name in enumerate(labels)}}
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        return auto_class.from_config(AutoConfig.for_model(architecture, **fields | changes)).eval()


def embedding_model(seed=0, **settings):
    settings = {"likeness_scale": 2.0} | settings  # random weights tell texts apart by chance alone
    return SystemOneModel.from_backbone(encoder_backbone(seed), wordpiece_tokenizer(), backend="embedding", **settings)


def sentence_encoder_folder(folder, pooling=None, transformer=None, general=None, modules=("Pooling", "Normalize")):
    """As sentence-transformers 2 saved them."""
    encoder_backbone().save_pretrained(folder)
    wordpiece_tokenizer().save_pretrained(folder)
    listed = [
        {"idx": n, "name": str(n), "path": f"{n}_{kind}" if n else "", "type": f"sentence_transformers.models.{kind}"}
        for n, kind in enumerate(["Transformer", *modules])
    ]
    files = {
        "modules.json": listed,
        "1_Pooling/config.json": {"word_embedding_dimension": 32} | (pooling or {"pooling_mode_mean_tokens": True}),
        "sentence_bert_config.json": {"max_seq_length": 256} | (transformer or {}),
        "config_sentence_transformers.json": general or {},
    }
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps(content))
    return folder
