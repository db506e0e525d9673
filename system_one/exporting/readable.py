"""Whether a graph may answer about a text. It has tables and sums where `Legibility` has rules, so it is stricter.

It gives no answer if any letter is in a writing that the backbone cannot read, where the rules allow a name or two.
"""

import unicodedata
from collections.abc import Collection, Sequence

import torch
from torch import Tensor, nn

from system_one.backends.legibility import CURRENCY_SIGNS, STATE, Gap
from system_one.exporting.language import OtherLanguage
from system_one.prompting.tokenizer import Tokenizer
from system_one.prompting.vocabulary import OTHER_LANGUAGE, Vocabulary, writing_of

CODE_POINTS = 0x20000  # past these lie only rare Chinese characters, and marks

_SAYS_NOTHING, _READ, _RARE = "nothing", "read", "rare characters"


class Readable(nn.Module):
    """For each question, whether the text says something, is read, and was tokenised as the network expects.

    Args:
        tokenizer: The backbone's.
        rows: The tokens of some texts that start with different words.
        proven: For each question, the keys of the gaps that labelled rows have shown to be none.
    """

    def __init__(self, tokenizer: Tokenizer, rows: Sequence[Sequence[int]], proven: Sequence[Collection[str]]) -> None:
        super().__init__()
        vocabulary = Vocabulary(tokenizer)
        kinds = {_SAYS_NOTHING: 0, _READ: 1, _RARE: 2}
        table = [kinds.setdefault(_kind_of(chr(code), vocabulary), len(kinds)) for code in range(CODE_POINTS)]
        self.kinds = torch.tensor([*table, kinds[_RARE]], dtype=torch.int16)
        self.is_unread = torch.tensor(
            [
                [kind not in (_SAYS_NOTHING, _READ) and Gap(STATE, kind).key not in keys for keys in proven]
                for kind in kinds
            ]
        )
        self.minds_language = torch.tensor([Gap(STATE, OTHER_LANGUAGE).key not in keys for keys in proven])
        self.other_language = OtherLanguage(vocabulary.whole_words()) if vocabulary.tells_languages_apart else None

        stock = tokenizer.stock
        special = {index for index, token in stock.added_tokens_decoder.items() if token.special} - {stock.unk_token_id}
        self.is_special = torch.tensor([index in special for index in range(max(stock.get_vocab().values()) + 1)])
        self.special_tokens = sum(token in special for token in rows[0])
        shared = next(place for place, column in enumerate(zip(*rows, strict=False)) if len(set(column)) > 1)
        self.opening = torch.tensor([*rows[0][:shared]], dtype=torch.int64)

    def forward(self, tokens: Tensor, characters: Tensor) -> Tensor:
        kinds = self.kinds[characters.clamp(max=CODE_POINTS)].long()
        says_something = kinds.sum() > 0
        has_unread = self.is_unread[kinds].long().sum(0) > 0
        if self.other_language:
            has_unread = has_unread | (self.minds_language & self.other_language(characters))
        return says_something & self._is_framed(tokens) & ~has_unread

    def _is_framed(self, tokens: Tensor) -> Tensor:
        """Not if it was padded, or lacks the prefix."""
        places = torch.arange(len(self.opening))
        starts_otherwise = (torch.cat([tokens, self.opening + 1])[places] != self.opening).long().sum() > 0
        return (self.is_special[tokens].long().sum() == self.special_tokens) & ~starts_otherwise


def _kind_of(character: str, vocabulary: Vocabulary) -> str:
    """Whether it says nothing alone or is read, or else the writing that it is unread in."""
    category = unicodedata.category(character)
    if category[0] not in "LN" and category != "Sc":
        return _SAYS_NOTHING
    shape = vocabulary.shape_of(character)
    if shape == "?":
        return CURRENCY_SIGNS
    if shape in "xXh":
        return writing_of(character)
    return _SAYS_NOTHING if shape in ".m" else _READ
