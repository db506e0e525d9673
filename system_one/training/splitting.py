"""Which rows a run learns from, and which it holds out."""

import random
from dataclasses import dataclass

from system_one.data.labels import Example
from system_one.fitting.copies import row_key
from system_one.training.recipe import Recipe


@dataclass(frozen=True)
class Split:
    """No held-out row has a copy among the training rows."""

    training: list[Example]
    held_out: list[Example]


def split(examples: list[Example], recipe: Recipe, by_position: bool = False) -> Split:
    """Holds out the recipe's share of the distinct rows, each with all its copies.

    `by_position` trains on the rows that release 0.2.0 chose, so that its unfinished runs go on.
    """
    shuffled = random.Random(recipe.seed).sample(examples, len(examples))
    keyed = [(row_key(example), example) for example in shuffled]
    if by_position:
        count = int(recipe.held_out * len(keyed))
        learnt = {key for key, _ in keyed[count:]}
        return Split(shuffled[count:], [example for key, example in keyed[:count] if key not in learnt])
    keys = list(dict.fromkeys(key for key, _ in keyed))
    held = set(keys[: int(recipe.held_out * len(keys))])
    return Split([each for key, each in keyed if key not in held], [each for key, each in keyed if key in held])
