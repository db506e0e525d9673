"""Gaps among tokens that carry their own spaces, as those of GPT-2 and BERT do."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

OPENING_MARKS = tuple("\n([{“‘«/-")

_known: WeakKeyDictionary[Any, "WordPieces"] = WeakKeyDictionary()  # it takes decoding the whole vocabulary


@dataclass(frozen=True)
class WordPieces:
    begins_word: Tensor
    stray_space: Tensor

    @classmethod
    def of(cls, tokenizer: Any) -> "WordPieces":
        if tokenizer not in _known or len(_known[tokenizer].begins_word) != len(tokenizer):
            texts = after_a_word(tokenizer, [[token] for token in range(len(tokenizer))])
            begins = [text.startswith(" ") and not text[1:2].isspace() for text in texts]
            stray = [text.endswith(" ") or "  " in text or not text for text in texts]
            _known[tokenizer] = cls(torch.tensor(begins), torch.tensor(stray))
        return _known[tokenizer]


def spaces_lead(tokenizer: Any) -> bool:
    """Whether a space belongs to the word after it."""
    return len(tokenizer.encode(" a", add_special_tokens=False)) == 1


def after_a_word(tokenizer: Any, runs: Sequence[Sequence[int]]) -> list[str]:
    """The text of each run of tokens in mid-sentence. Decoded alone, it may lose its space or keep a ##."""
    word = tokenizer.encode("a", add_special_tokens=False)
    start, *texts = tokenizer.batch_decode([word, *([*word, *run] for run in runs)], clean_up_tokenization_spaces=False)
    return [text.removeprefix(start) for text in texts]


def joined(before: str, filling: str) -> str:
    """`before` as it was typed, then a gap's text, with one space between them or none."""
    opens = not before or before.endswith((" ", *OPENING_MARKS)) or (before.endswith('"') and before.count('"') % 2)
    return before + (filling.removeprefix(" ") if opens else filling)
