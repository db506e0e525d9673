"""From text to ids and back, with nothing lost unnoticed."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any

from hf_sedd.diffusion.configuration import DiffusionConfig
from hf_sedd.network.tokenizer import UNKNOWN_CHARACTER


def try_encode(tokenizer: Any, text: str) -> list[int] | None:
    """None if the tokenizer refuses one of its characters."""
    try:
        return tokenizer.encode(text, add_special_tokens=False, verbose=False)
    except Exception as error:  # the tokenizers library raises nothing narrower
        if UNKNOWN_CHARACTER in str(error):
            return None
        raise


def encode(tokenizer: Any, text: str, split_special_tokens: bool | None = None) -> list[int]:
    """Names the characters that the tokenizer would refuse, or drop for want of a token."""
    normalizer = getattr(getattr(tokenizer, "backend_tokenizer", None), "normalizer", None)
    keeps_spaces = bool(try_encode(tokenizer, " "))

    def is_dropped_on_purpose(character: str) -> bool:
        """As BERT drops accents, joiners and the marks that choose an emoji's style."""
        if character.isspace():
            return not keeps_spaces
        return normalizer is not None and not normalizer.normalize_str(character).strip()

    def is_unknown(character: str) -> bool:
        ids = try_encode(tokenizer, character)
        return ids is None or not (ids or is_dropped_on_purpose(character))

    unknown = list(filter(is_unknown, sorted(set(text))))
    if unknown:  # unless they stand only within added tokens that are read whole
        added = tokenizer.added_tokens_decoder.values()
        whole = [str(token) for token in added if not (token.special and split_special_tokens)]
        rest = re.sub(any_of(whole), "", text)
        unknown = [each for each in unknown if each in rest]
    if unknown:
        raise ValueError(f"The model's tokenizer has no token for {', '.join(map(repr, unknown[:8]))} in the text.")
    return tokenizer.encode(text, add_special_tokens=False, split_special_tokens=split_special_tokens, verbose=False)


def any_of(names: Iterable[str]) -> str:
    """A pattern that matches the longest of `names`."""
    return "|".join(map(re.escape, sorted(names, key=len, reverse=True)))


def encode_literal(tokenizer: Any, config: DiffusionConfig, text: str) -> list[int]:
    """The name of the mask, or of a token that the network lacks, is read as the letters that spell it."""
    ids = encode(tokenizer, text)
    names = tokenizer.convert_ids_to_tokens(
        [each for each in {*ids} if each == config.mask_token_id or each >= config.tokens]
    )
    if not names:
        return ids
    ids = []
    for index, piece in enumerate(re.split(f"({any_of(names)})", text)):
        ids += encode(tokenizer, piece, split_special_tokens=index % 2 == 1)
    if config.mask_token_id in ids:
        raise ValueError(f"The text holds {' and '.join(names)}, which the tokenizer cannot read as text. Remove it.")
    return ids


def special_ids(tokenizer: Any) -> set[int]:
    """Without the unknown token, which stands for text, unless it is the end token too, as GPT-2's is."""
    unknown = {tokenizer.unk_token_id} - {tokenizer.eos_token_id}
    return {id_ for id_, token in tokenizer.added_tokens_decoder.items() if token.special} - unknown


def opening(tokenizer: Any, start_token_id: int | None, ids: Sequence[int]) -> list[int]:
    """What goes before `ids`: the start token, unless they open with a special token, as a chat template's do."""
    if start_token_id is None or special_ids(tokenizer).intersection(ids[:1]):
        return []
    return [start_token_id]


def decode(tokenizer: Any, ids: Sequence[int], mask_id: int, mask: str = "<mask>") -> str:
    """Negative ids are padding."""
    runs = ((masked, list(run)) for masked, run in groupby((id_ for id_ in ids if id_ >= 0), mask_id.__eq__))
    return "".join(
        mask * len(run) if masked else tokenizer.decode(run, clean_up_tokenization_spaces=False) for masked, run in runs
    )
