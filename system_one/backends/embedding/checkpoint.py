"""How a sentence-transformers folder says that its texts are embedded, as settings."""

from pathlib import PurePosixPath
from typing import Any

from system_one.backends.checkpoint import Checkpoint
from system_one.backends.encoder import NO_LIMIT

MODULES = "modules.json"
_POOLING_FLAGS = {
    "cls_token": "cls",
    "max_tokens": "max",
    "mean_tokens": "mean",
    "mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "weightedmean_tokens": "weightedmean",
    "lasttoken": "lasttoken",
}


def is_sentence_encoder(checkpoint: Checkpoint) -> bool:
    """A cross-encoder may list its modules too, but has only the transformer."""
    kinds = [module["type"].rpartition(".")[2] for module in checkpoint.json(MODULES)]
    return bool(kinds) and kinds != ["Transformer"]


def encoder_settings(checkpoint: Checkpoint) -> dict[str, Any]:
    """Empty if it is no such folder."""
    read = checkpoint.json
    if not (modules := read(MODULES)):
        return {}
    kinds = [module["type"].rpartition(".")[2] for module in modules]
    if kinds not in (["Transformer", "Pooling"], ["Transformer", "Pooling", "Normalize"]) or modules[0]["path"]:
        raise ValueError(
            f"This sentence encoder has the modules {', '.join(kinds)}. System One reads a Transformer at the top of "
            "the folder, then a Pooling, then perhaps a Normalize."
        )
    if not (pooling := read(pooling_file := str(PurePosixPath(modules[1]["path"], "config.json")))):
        raise FileNotFoundError(f"The backbone has no {pooling_file}, which its {MODULES} names.")
    transformer, general = read("sentence_bert_config.json"), read("config_sentence_transformers.json")
    if "message" in transformer.get("modality_config", {}):
        raise ValueError("This sentence encoder puts its texts into a chat template, which System One does not do.")
    if general.get("truncate_dim"):
        raise ValueError("This sentence encoder cuts its vectors to truncate_dim, which System One does not do.")
    flagged = [mode for flag, mode in _POOLING_FLAGS.items() if pooling.get(f"pooling_mode_{flag}")]
    longest = transformer.get("max_seq_length") or read("tokenizer_config.json").get("model_max_length") or NO_LIMIT
    return {
        "pooling": pooling.get("pooling_mode") or flagged or "mean",
        "pool_prefix": pooling.get("include_prompt", True),
        # States and options are texts of one kind, and encoders with two prompts want the query's for that.
        "text_prefix": (general.get("prompts") or {}).get(general.get("default_prompt_name") or "query") or "",
        "lower_case": transformer.get("do_lower_case", False),
        "context": longest if longest < NO_LIMIT else None,
    }
