"""A model's tokenizer: what it must know of the model, and which other tokenizer may take its place."""

import copy
from typing import Any

from hf_sedd.diffusion.configuration import SPARE_PAD, DiffusionConfig

MASK_NAMES = ("<mask>", "<|mask|>", "<|diffusion_mask|>")
UNKNOWN_CHARACTER = "for a character that the model does not know"  # an error reads "Unk token `...` not found"


def adapt_tokenizer(config: DiffusionConfig, tokenizer: Any) -> None:
    """In place. A tokenizer that is not the model's is left as it is, for saving to refuse."""
    if config.fits_tokenizer(tokenizer):
        _add_mask_and_padding(config, tokenizer)
        _refuse_unknown_characters(tokenizer)
        tokenizer.model_max_length = min(tokenizer.model_max_length, config.longest_row)


def _refuse_unknown_characters(tokenizer: Any) -> None:
    """A BPE of plain characters drops those that it lacks. If it names an unknown token that it lacks too, it raises.

    A real unknown token would need an embedding, which no training text has taught.
    """
    backend = getattr(tokenizer, "backend_tokenizer", None)
    if backend is None or type(backend.model).__name__ != "BPE":
        return
    reads_characters = backend.normalizer is None and backend.pre_tokenizer is None and not backend.model.byte_fallback
    if reads_characters and backend.model.unk_token is None:
        strict = copy.deepcopy(backend.model)  # without its cache of texts that have lost characters
        strict.unk_token = UNKNOWN_CHARACTER
        backend.model = strict


def _add_mask_and_padding(config: DiffusionConfig, tokenizer: Any) -> None:
    if config.mask_id is not None and tokenizer.mask_token_id is None:
        tokenizer.add_special_tokens({"mask_token": tokenizer.convert_ids_to_tokens(config.mask_id)})
    elif config.graph == "absorb" and len(tokenizer) == config.mask_token_id:
        taken = tokenizer.get_vocab()
        tokenizer.add_special_tokens({"mask_token": next(name for name in MASK_NAMES if name not in taken)})
    if tokenizer.pad_token is None:
        # Never the mask, or padding would be taken for gaps.
        tokenizer.add_special_tokens({"pad_token": tokenizer.eos_token or SPARE_PAD})


def text_vocabulary(tokenizer: Any) -> dict[str, int]:
    """Its vocabulary as it was before `adapt_tokenizer`."""
    vocabulary = tokenizer.get_vocab()
    for name in (SPARE_PAD, *MASK_NAMES):
        if vocabulary.get(name) == len(vocabulary) - 1:
            del vocabulary[name]
    return vocabulary


def states_for(tokenizer: Any, graph: str) -> int:
    """The `vocab_size` of a new model, whose tokenizer may have served another."""
    if graph == "absorb":
        return len(text_vocabulary(tokenizer)) + 1
    return len(tokenizer) - (tokenizer.convert_ids_to_tokens(len(tokenizer) - 1) == SPARE_PAD)


def replacement(config: DiffusionConfig, own: Any, other: Any) -> Any:
    """`other` as the model's tokenizer. It may have new settings and tokens, but every id must keep its meaning."""
    if other is not own:
        other = copy.deepcopy(other)
        adapt_tokenizer(config, other)
    if own is not None:
        known, offered = own.get_vocab(), other.get_vocab()
        moved = [token for token, id_ in known.items() if id_ < config.vocab_size and offered.get(token) != id_]
        moved = [token for token in moved if token != SPARE_PAD]
        if moved:
            token = min(moved, key=known.__getitem__)
            raise ValueError(
                f"This tokenizer is not the model's, where {token!r} has the id {known[token]}, so it was not saved. "
                "Start from model.tokenizer."
            )
    config.check_tokenizer(other)
    return other
