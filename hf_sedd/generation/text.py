"""From text to ids and back, with nothing lost unnoticed."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from hf_sedd.diffusion.configuration import DiffusionConfig


def encode(tokenizer: Any, text: str) -> list[int]:
    """Refuses characters that the tokenizer would drop for want of a token."""

    def tokens(piece: str) -> list[int]:
        return tokenizer.encode(piece, add_special_tokens=False, verbose=False)

    normalizer, keeps_spaces = getattr(getattr(tokenizer, "backend_tokenizer", None), "normalizer", None), tokens(" ")

    def is_dropped_on_purpose(character: str) -> bool:
        """As BERT drops accents, joiners and the marks that choose an emoji's style."""
        if character.isspace():
            return not keeps_spaces
        return normalizer is not None and not normalizer.normalize_str(character).strip()

    if unknown := [each for each in sorted(set(text)) if not tokens(each) and not is_dropped_on_purpose(each)]:
        raise ValueError(f"The model's tokenizer has no token for {', '.join(map(repr, unknown[:8]))} in the text.")
    return tokens(text)


def encode_literal(tokenizer: Any, config: DiffusionConfig, text: str) -> list[int]:
    """The name of the mask, or of a token that the network lacks, is read as the letters that spell it."""
    ids = encode(tokenizer, text)
    names = tokenizer.convert_ids_to_tokens(
        [each for each in {*ids} if each == config.mask_id or each >= config.tokens]
    )
    if not names:
        return ids
    ids = []
    for index, piece in enumerate(re.split(f"({'|'.join(map(re.escape, names))})", text)):
        ids += tokenizer.encode(piece, add_special_tokens=False, split_special_tokens=index % 2 == 1, verbose=False)
    if config.mask_token_id in ids:
        raise ValueError(f"The text holds {' and '.join(names)}, which the tokenizer cannot read as text. Remove it.")
    return ids


def decode(tokenizer: Any, ids: Sequence[int], mask_id: int, mask: str = "<mask>") -> str:
    """Negative ids are padding."""
    runs = ((masked, list(run)) for masked, run in groupby((id_ for id_ in ids if id_ >= 0), mask_id.__eq__))
    return "".join(
        mask * len(run) if masked else tokenizer.decode(run, clean_up_tokenization_spaces=False) for masked, run in runs
    )
