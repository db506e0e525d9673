"""One fixed scale for the tokens that leave a layer normalisation, which saves finding and undoing one for each.

Such tokens all have the same length, but may hold most of it in one channel. A rotation spreads that over a block of
channels, and the next layer's weights are rotated alike, so that their product stays the same. The range of the
rotated values then follows from the normalisation's own weights, with no data.
"""

from functools import cache, reduce

import numpy as np
import onnx_ir as ir

from hub_audit.exporting.nodes import before, constant_of, made_by

BLOCK = 32  # channels. A larger one spreads further, and costs more than the fixed scale saves.
SPREAD = 2  # standard deviations of the other channels, on top of one channel that holds a token's whole length
LEAST_RANGE = 5  # standard deviations
WIDEST_RANGE = 20  # in a usual channel's standard deviations. Past it, a scale for each token is finer.


@cache
def rotation() -> np.ndarray:
    """Hadamard's matrix. Its rows get uneven signs, or a block of equal values would land in one channel."""
    hadamard = reduce(np.kron, [np.array([[1, 1], [1, -1]])] * int(np.log2(BLOCK)))
    signs = np.random.RandomState(0).choice([-1, 1], (BLOCK, 1))
    return (signs * hadamard / np.sqrt(BLOCK)).astype(np.float32)


def rotated_weight(weight: np.ndarray) -> np.ndarray:
    """[inputs, outputs], for rotated tokens."""
    return (rotation().T @ weight.reshape(-1, BLOCK, weight.shape[1])).reshape(weight.shape)


def rotated_range(tokens: ir.Value) -> float | None:
    """The largest magnitude to expect of `tokens` once they are rotated, or None if no fixed scale suits them."""
    normalization = made_by(before(tokens, "Identity"), "LayerNormalization")
    if normalization is None:
        return None
    _, gain_input, shift_input = (*normalization.inputs, None)[:3]
    gains = constant_of(gain_input)
    if gains is None or gains.ndim != 1 or len(gains) % BLOCK or len(gains) == BLOCK:
        return None
    shifts = np.zeros_like(gains) if shift_input is None else constant_of(shift_input)
    if shifts is None:
        return None

    blocks = np.abs(gains).reshape(-1, BLOCK)
    deviations = np.sqrt(np.square(blocks).mean(1))
    one_channel = blocks.max(1) * np.sqrt(len(gains) / BLOCK)
    reach = np.maximum(one_channel + SPREAD * deviations, LEAST_RANGE * deviations)
    largest = float((reach + np.abs(shifts.reshape(-1, BLOCK) @ rotation()).max(1)).max())
    return largest if 0 < largest <= WIDEST_RANGE * np.median(blocks) else None
