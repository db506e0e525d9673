"""Finding or making the tokenizer that goes into an artifact."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer, decoders, models
from transformers import AutoTokenizer, PreTrainedConfig, PreTrainedTokenizerFast

from hub_audit.artifact.errors import first_line

END_OF_TEXT = "<|endoftext|>"
GPT2, GPT2_TOKENS = "openai-community/gpt2", 50257
BERT, BERT_TOKENS = "google-bert/bert-base-uncased", 30522


def load_tokenizer(name: str | Path) -> Any:
    folder = Path(name).expanduser()
    # Beside a SEDD model lies a config.json that transformers cannot read.
    options = {"config": PreTrainedConfig()} if (folder / "tokenizer_config.json").is_file() else {}
    try:
        return AutoTokenizer.from_pretrained(folder if folder.is_dir() else name, trust_remote_code=False, **options)
    except (OSError, ValueError) as error:
        cause = first_line(error)
        raise ValueError(
            f"The tokenizer {name} could not be loaded. Pass --tokenizer with a folder or a Hub repo id. ({cause})"
        ) from error


def character_tokenizer(characters: Iterable[str], end_token: bool = False) -> Any:
    """One token for each character, in code-point order. A model that takes it makes it refuse any other character."""
    backend = Tokenizer(models.BPE({character: index for index, character in enumerate(sorted(characters))}, []))
    backend.decoder = decoders.Fuse()
    return PreTrainedTokenizerFast(tokenizer_object=backend, **({"eos_token": END_OF_TEXT} if end_token else {}))
