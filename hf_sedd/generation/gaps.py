"""Reading a typed text, in which `<mask:N>` is a gap of N tokens, `<mask>` of one, and `<mask:1-6>` of one to six."""

import re
from dataclasses import dataclass
from typing import Any, Self

from hf_sedd.diffusion.configuration import DiffusionConfig

GAP = r"<(?i:mask)(?:\s*:([^<>]*))?\s*>"
MISTYPED_GAP = re.compile(
    r"<\s*masks?(?:[^<>a-z\n]{0,8}|\s[^<>\n]{0,8}\d\W?)>|<\s*masks?\s*:\s*[\d?]+|\[mask\W+\d+\]", re.IGNORECASE
)
SIZES = re.compile(r"\s*([0-9]+)\s*(?:[-–]\s*([0-9]+)\s*)?")
UNKNOWN_LENGTH = range(1, 7)  # longer gaps wander, in a masked language model


@dataclass(frozen=True)
class GappedText:
    literals: list[str]
    """What was typed before each gap, and after the last."""
    choices: list[range]
    """The lengths that each gap may have."""

    @classmethod
    def read(cls, tokenizer: Any, config: DiffusionConfig, text: str) -> Self:
        gap = GAP
        if config.mask_id is not None or tokenizer.mask_token_id == config.mask_token_id:
            gap += f"|{re.escape(tokenizer.convert_ids_to_tokens(config.mask_token_id))}"
        pieces = re.split(gap, text)
        for literal in pieces[::2]:
            if mistyped := MISTYPED_GAP.search(literal):
                raise ValueError(f"{mistyped[0]} is not a gap. Write one of twelve tokens as <mask:12>.")
        return cls(pieces[::2], [_gap_lengths(size) for size in pieces[1::2]])


def _gap_lengths(size: str | None) -> range:
    if size is None:
        return range(1, 2)
    if size.strip() == "?":
        return UNKNOWN_LENGTH
    if match := SIZES.fullmatch(size):
        least, most = int(match[1]), int(match[2] or match[1])
        if 1 <= least <= most:
            return range(least, most + 1)
    raise ValueError(
        f"<mask:{size}> is not a gap: its size must be a whole number of at least 1, as in <mask:12>, "
        "a rising range, as in <mask:1-6>, or a question mark."
    )
