"""Reading a typed text, in which `<mask:N>` is a gap of N tokens and `<mask>` a gap of one."""

import re
from dataclasses import dataclass
from typing import Any, Self

from hf_sedd.diffusion.configuration import DiffusionConfig

GAP = re.compile(r"<mask(?:\s*:([^<>]*))?\s*>", re.IGNORECASE)
MISTYPED_GAP = re.compile(
    r"<\s*masks?(?:[^<>a-z\n]{0,8}|\s[^<>\n]{0,8}\d\W?)>|<\s*masks?\s*:\s*[\d?]+|\[mask\W+\d+\]", re.IGNORECASE
)
SIZE = re.compile(r"\s*0*([1-9][0-9]*)\s*")


@dataclass(frozen=True)
class GappedText:
    literals: list[str]
    """What was typed before each gap, and after the last."""
    sizes: list[int]

    @classmethod
    def read(cls, tokenizer: Any, config: DiffusionConfig, text: str) -> Self:
        if config.mask_id is not None or tokenizer.mask_token_id == config.mask_token_id:
            text = text.replace(tokenizer.convert_ids_to_tokens(config.mask_token_id), "<mask>")
        pieces = GAP.split(text)
        for literal in pieces[::2]:
            if mistyped := MISTYPED_GAP.search(literal):
                raise ValueError(f"{mistyped[0]} is not a gap. Write one of twelve tokens as <mask:12>.")
        return cls(pieces[::2], [_gap_size(size) for size in pieces[1::2]])


def _gap_size(size: str | None) -> int:
    if size is None:
        return 1
    if not SIZE.fullmatch(size):
        raise ValueError(f"<mask:{size}> is not a gap: its size must be a whole number of at least 1, as in <mask:12>.")
    return int(size)
