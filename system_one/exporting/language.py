"""`Vocabulary`'s rule for another language, as sums over a text's characters. A word is known by its hash."""

from collections import defaultdict
from collections.abc import Collection

import numpy as np
import torch
from torch import Tensor, nn

from system_one.prompting.vocabulary import FAMILIAR_SHARE, FEWEST_STRANGE_WORDS, writing_of

CODE_POINTS = 0x3002  # every space and nearly every Latin letter, and then one that stands for the rest
LONGEST_WORD = 64  # letters past this share a weight in the hash
HASHES, BUCKETS, SLOTS = 2**31 - 1, 8191, 65521  # all prime

_OTHER, _SPACE, _LOWER, _FULL_STOP = range(4)


class OtherLanguage(nn.Module):
    """Whether many of a text's distinct, lower-case Latin words are not among the `whole_words`."""

    def __init__(self, whole_words: Collection[str]) -> None:
        super().__init__()
        characters = list(map(chr, range(CODE_POINTS)))
        self.kinds = torch.tensor(list(map(_kind_of, characters)), dtype=torch.uint8)
        self.lowered = torch.tensor([ord(each.lower()[0]) for each in characters], dtype=torch.int32)
        weights = np.random.RandomState(0).randint(HASHES, size=LONGEST_WORD).tolist()
        self.weights = torch.tensor(weights)

        buckets = defaultdict(list)
        for word in sorted(whole_words):
            terms = (ord(letter) * weights[min(place, LONGEST_WORD - 1)] for place, letter in enumerate(word))
            hashed = sum(terms) % HASHES
            buckets[hashed % BUCKETS].append(hashed)
        depth = max(map(len, buckets.values()), default=1)
        filled = [(buckets[bucket] + [-1] * depth)[:depth] for bucket in range(BUCKETS)]
        self.whole = torch.tensor(filled, dtype=torch.int32)

    def forward(self, characters: Tensor) -> Tensor:
        """A stretch is a space and what follows it. There are at most as many as characters, and the rest are empty."""
        codes = torch.cat([torch.tensor([ord(" ")]), characters.clamp(max=CODE_POINTS - 1)])
        places = torch.ones_like(codes).cumsum(0) - 1
        codes = torch.where(places == 1, self.lowered[codes].long().clamp(max=CODE_POINTS - 1), codes)
        kinds = self.kinds[codes].long()
        stretches = (kinds == _SPACE).long().cumsum(0) - 1

        def in_each_stretch(values: Tensor) -> Tensor:
            return torch.zeros_like(codes).scatter_add(0, stretches, values.long())

        is_letter = kinds == _LOWER
        columns = places - in_each_stretch(places * (kinds == _SPACE))[stretches]  # from 1, after the space
        letters = in_each_stretch(is_letter)
        letters_come_first = 2 * in_each_stretch(columns * is_letter) == letters * (letters + 1)
        has_others = in_each_stretch(kinds == _OTHER) > 0
        is_word = (letters >= 2) & letters_come_first & ~has_others
        hashes = in_each_stretch(codes * is_letter * self.weights[(columns - 1).clamp(0, LONGEST_WORD - 1)]) % HASHES

        # Of equal words, the one that is written to their slot last counts.
        slots = torch.where(is_word, hashes % SLOTS, SLOTS)
        counts = is_word & (torch.zeros(SLOTS + 1, dtype=torch.int64).scatter(0, slots, places)[slots] == places)
        is_whole = (self.whole[hashes % BUCKETS].long() == hashes[:, None]).long().sum(1) > 0
        has_few_whole = (letters * (counts & is_whole)).sum() < FAMILIAR_SHARE * (letters * counts).sum().double()
        return ((counts & ~is_whole).long().sum() >= FEWEST_STRANGE_WORDS) & has_few_whole


def _kind_of(character: str) -> int:
    if character.isspace():
        return _SPACE
    if character in ".?!":
        return _FULL_STOP
    if character.islower() and character.isalpha() and writing_of(character) == "Latin":
        return _LOWER
    return _OTHER
