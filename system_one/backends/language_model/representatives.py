"""Picking a few of a question's many names to stand for all of them."""

from collections.abc import Sequence

import numpy as np


def evenly_spaced(count: int, most: int) -> list[int]:
    taken = min(count, most)
    return [index * count // taken for index in range(taken)]


def word_likeness(names: Sequence[str]) -> np.ndarray:
    """[names, names], the cosines of their sets of words."""
    words = [set(name.lower().split()) or {name} for name in names]
    sizes = np.array([len(each) for each in words])
    return np.array([[len(one & other) for other in words] for one in words]) / np.sqrt(np.outer(sizes, sizes))


def covering(names: Sequence[str], most: int) -> list[int]:
    """Greedy facility location: each pick brings the names nearest to a picked one. Evenly spaced ones win ties."""
    likeness = (1000 * word_likeness(names)).round().astype(int)  # whole numbers tie alike on every machine
    preferred = np.isin(np.arange(len(names)), evenly_spaced(len(names), most))
    picked: list[int] = []
    for _ in range(min(len(names), most)):
        covered = np.maximum(likeness, likeness[picked].max(0, initial=0)).sum(1) + preferred / 2
        covered[picked] = -1
        picked.append(int(covered.argmax()))
    return sorted(picked)
