"""Which rows a model was fitted on, recorded so that it can be published.

A list of hashes would let anyone confirm a guess at a row. A filter has one bit for many texts instead: every row that
went in matches, and so does one other text in 16 to 32. That is enough to keep fitted rows out of a figure, and the
others that go with them are a random sample, which biases nothing.
"""

import math
from base64 import b64decode, b64encode
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from system_one.calibration import Calibration, SeenRows

BITS_PER_ROW = 16
CHANCE = 1e-4  # matches that are less likely than this are no accident


def seen_by(calibration: Calibration, provenance: Mapping[str, Any]) -> SeenRows:
    """A model's record, or for one that has none, what it may have been fitted by."""
    fitted = {"training": "training" in provenance, "calibration": calibration != Calibration()}
    seen = calibration.seen or SeenRows(unrecorded=[kind for kind, was in fitted.items() if was])
    if provenance.get("weights_changed") and "training" not in seen.unrecorded:  # by its user's own loop
        return replace(seen, unrecorded=["training", *seen.unrecorded])
    return seen


def with_rows(filters: Sequence[str], keys: Collection[str]) -> list[str]:
    """`filters`, and one for the rows with these keys."""
    bits = np.zeros(2 ** math.ceil(math.log2(BITS_PER_ROW * max(len(keys), 1))), bool)
    bits[[_place(key, len(bits)) for key in keys]] = True
    return list(dict.fromkeys([*filters, b64encode(np.packbits(bits).tobytes()).decode()]))


class RowFilter:
    """`key in filter` is true for every row that went into any of the `filters`, and for a few others."""

    def __init__(self, filters: Sequence[str]) -> None:
        self._bits = [np.unpackbits(np.frombuffer(b64decode(each), np.uint8)) for each in filters]

    def __contains__(self, key: str) -> bool:
        return any(bits[_place(key, len(bits))] for bits in self._bits)

    def overlaps(self, keys: Collection[str]) -> bool:
        """Whether more of them match than chance explains, by Chernoff's bound."""
        share = sum(key in self for key in keys) / max(len(keys), 1)
        expected = 1 - math.prod(1 - float(bits.mean()) for bits in self._bits)
        if share <= expected:
            return False
        if share == 1:
            return len(keys) > 1
        surprise = share * math.log(share / expected) + (1 - share) * math.log((1 - share) / (1 - expected))
        return math.exp(-len(keys) * surprise) < CHANCE


def fitted_rows(seen: SeenRows | None) -> RowFilter:
    """Those that were trained on, and those that were calibrated on."""
    return RowFilter([*seen.trained, *seen.calibrated] if seen else [])


def _place(key: str, size: int) -> int:
    """Sizes are powers of two, so a coarser filter of the same rows tells nothing that a finer one does not."""
    return int(key, 16) % size
