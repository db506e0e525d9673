"""Spaces at gaps, among tokens that carry their own, as GPT-2's do, or that have none, as BERT's."""

import re
from collections.abc import Sequence
from enum import IntFlag
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor
from torch.nn.functional import pad

from hf_sedd.diffusion.configuration import DiffusionConfig
from hf_sedd.generation.text import try_encode

UNSPACED_SCRIPT = "[\u3000-\u30ff\u3400-\u9fff\uf900-\ufaff\uff00-\uffef\U00020000-\U0002ffff]"
APOSTROPHE = "['\u2019]"
CLITIC = r"(?:s|t|d|m|ll|re|ve|clock)\b"
ELISION = r"\b(?:[cdjlmnost]|\w*qu|[dn]ell|all|un|aujourd)"
# Where BERT's tokens touch: what the text ends with, and what the rest begins with.
TOUCHING = [
    (re.compile(rf"(?:{end})\Z", re.IGNORECASE), re.compile(start, re.IGNORECASE))
    for end, start in [
        (rf"\A|\s|[(\[{{“\u2018«¿¡$£€#]|\S[-/@_]|{UNSPACED_SCRIPT}", ""),
        ("", rf"[-/@_].|[.,;:!?%)\]}}…”»]|{UNSPACED_SCRIPT}"),
        (r"\w", rf"{APOSTROPHE} ?{CLITIC}"),
        (rf"\w{APOSTROPHE}", CLITIC),
        (rf"{ELISION}|\ws|(?:\A|\s)['\u2018][^']+", APOSTROPHE),
        (rf"{ELISION}{APOSTROPHE}|(?:\A|\s)'", ""),
        (r"\d[.:]", r"\d"),
        (r"\d,", r"\d{3}\b"),
    ]
]
OPENING_MARKS = tuple("\n([{“‘«/-")
LOOK_BACK = 200  # characters, which is as far as a single quotation is followed

_tables: WeakKeyDictionary[Any, Tensor] = WeakKeyDictionary()  # it takes decoding the whole vocabulary


class SpaceRule(IntFlag):
    """What the token at a place must keep to. Each value is a row of `banned_by_rule`."""

    AFTER_SPACE = 1  # it brings the space that was typed before it
    SINGLE = 2  # it neither ends in a space nor holds two


def banned_by_rule(tokenizer: Any, config: DiffusionConfig) -> Tensor:
    """(rules, vocab_size)"""
    count = min(len(tokenizer), config.tokens)
    if tokenizer not in _tables or _tables[tokenizer].shape[1] != count:
        texts = after_a_word(tokenizer, [[token] for token in range(count)])
        no_space = torch.tensor([not text.startswith(" ") for text in texts])
        stray = torch.tensor([text.endswith(" ") or "  " in text or not text for text in texts])
        no_word = no_space | torch.tensor([text[1:2].isspace() for text in texts])
        _tables[tokenizer] = torch.stack([torch.zeros_like(stray), no_space, stray, no_word | stray])
    return pad(_tables[tokenizer], (0, config.vocab_size - count))


def spaces_lead(tokenizer: Any) -> bool:
    """Whether a space belongs to the word after it."""
    ids = try_encode(tokenizer, "a a") or []
    return len(ids) == 2 and " " in tokenizer.decode(ids, clean_up_tokenization_spaces=False).strip()


def forgets_spaces(tokenizer: Any) -> bool:
    """Whether its ids cannot say if two tokens touch."""
    return try_encode(tokenizer, "a.") == try_encode(tokenizer, "a .") and spaces_lead(tokenizer)


def after_a_word(tokenizer: Any, runs: Sequence[Sequence[int]]) -> list[str]:
    """The text of each run of tokens in mid-sentence. Decoded alone, it may lose its space or keep a ##."""
    word = try_encode(tokenizer, "a") or []
    start, *texts = tokenizer.batch_decode([word, *([*word, *run] for run in runs)], clean_up_tokenization_spaces=False)
    return [text.removeprefix(start) for text in texts]


def ends_open(text: str) -> bool:
    """Whether a word would follow it without a space."""
    return not text or text.endswith(OPENING_MARKS) or (text.endswith('"') and text.count('"') % 2 == 1)


def with_word_pieces(text: str, pieces: Sequence[str], after: str = "") -> str:
    """`text` and then `pieces`, which lose the spaces that writing does not have. `after` is what will follow."""
    if after.startswith(" "):
        after = ""  # nothing in the gap can touch it
    for index, piece in enumerate(pieces):
        word = piece.removeprefix(" ")
        rest, end = word + "".join([*pieces[index + 1 : index + 3], after]), text[-LOOK_BACK:]
        in_quotes = text.count('"') % 2 == 1 and (text.endswith('"') or word.startswith('"'))
        touches = in_quotes or any(starts.match(rest) and ends.search(end) for ends, starts in TOUCHING)
        text += word if touches else piece
    return text
