"""Where a sampler's randomness comes from, and how it lays out the places that it works on.

A CPU is fastest on just the places that matter. An accelerator is fastest when it never waits for the host and its
shapes stay the same, so there the draws are hashes computed in place, and the places come in chunks of one size.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import pad

from hf_sedd.diffusion.draws import Generators, TokenPicker, uniform_pairs

GROUP = 256  # tokens
CHUNKS = 4  # when every mask is still there
SMALLEST_CHUNK = 16
NOT_NUMBERS = "The model's scores are not numbers. If it runs in float16, use bfloat16 or float32."


@dataclass(frozen=True)
class Chunk:
    places: Tensor
    """(rows, 2): batch index and position."""
    draws: Tensor
    """The first column decides whether a token moves, and the rest where to."""


class HostRandomness:
    def __init__(self, generator: Generators, rows_per_chunk: int) -> None:
        self.generator, self.rows_per_chunk = generator, rows_per_chunk

    def chunks(self, wanted: Tensor) -> list[Chunk]:
        places = wanted.nonzero()
        return self.split(places, uniform_pairs(places[:, 0], self.generator)) if len(places) else []

    def split(self, places: Tensor, draws: Tensor) -> list[Chunk]:
        count = math.ceil(len(places) / self.rows_per_chunk)
        return list(map(Chunk, places.tensor_split(count), draws.tensor_split(count)))

    def draws(self, among: Tensor) -> Tensor:
        """In the shape of `among`, with a uniform value at each of its places."""
        draws = uniform_pairs(among.nonzero()[:, 0], self.generator)[:, 0]
        return torch.zeros_like(among, dtype=draws.dtype).masked_scatter_(among, draws.to(among.device))

    def some(self, among: Tensor, chance: float) -> Tensor:
        return among & (self.draws(among) < chance)

    def rows(self, wanted: Tensor) -> Tensor | None:
        """The rows that the network must read. None is all."""
        return wanted.any(-1).nonzero()[:, 0]

    def pick(self, picker: TokenPicker, logits: Tensor, draws: Tensor, needed: Tensor | None = None) -> Tensor:
        """A token for each row, or at least for those that are `needed`."""
        if needed is None:
            return picker.pick(logits, draws[:, 1])
        tokens = picker.pick(logits[needed.to(logits.device)], draws[needed, 1])
        return torch.zeros_like(needed, dtype=torch.long).masked_scatter_(needed, tokens.to(needed.device))

    def require_numbers(self, values: Tensor) -> Tensor:
        if values.isnan().any():
            raise ValueError(NOT_NUMBERS)
        return values

    def finish(self) -> None:
        """Raises what `require_numbers` has put off."""


class DeviceRandomness(HostRandomness):
    """`chunks` waits for the device once, to learn how many there are. Nothing else waits or uploads."""

    def __init__(self, generator: Generators, rows_per_chunk: int, free: Tensor, expected: float) -> None:
        """So many of the `free` places are `expected` in one chunk."""
        size = 2 ** math.ceil(math.log2(max(SMALLEST_CHUNK, expected)))
        super().__init__(generator, min(size, rows_per_chunk))
        keys = (uniform_pairs(torch.arange(len(free)), generator)[:, 0] * 2**53).long().to(free.device)
        # Counting free places alone makes a padded row draw what it would by itself.
        self.state = _mixed(keys[:, None] + free.cumsum(-1) * _STRIDE)
        self.failed = torch.zeros((), dtype=torch.bool, device=free.device)

    def chunks(self, wanted: Tensor) -> list[Chunk]:
        draws, totals = self._draws(3).flatten(0, 1), wanted.flatten().cumsum(0)
        size, count = self.rows_per_chunk, int(totals[-1])
        # The last place fills up the last chunk. With the same draws, its copies all get the same token.
        ranks = torch.arange(1, math.ceil(count / size) * size + 1, device=wanted.device).clamp(max=count)
        flat = torch.searchsorted(totals, ranks)
        places = torch.stack([flat // wanted.shape[1], flat % wanted.shape[1]], -1)
        return list(map(Chunk, places.split(size), draws[flat].split(size))) if count else []

    def draws(self, among: Tensor) -> Tensor:
        return self._draws(3)[..., 0]

    def some(self, among: Tensor, chance: float) -> Tensor:
        return among & (self._draws(1)[..., 0] < chance)

    def rows(self, wanted: Tensor) -> None:
        return None

    def pick(self, picker: TokenPicker, logits: Tensor, draws: Tensor, needed: Tensor | None = None) -> Tensor:
        """First a group and then a token in it. Two float32 draws reach rare tokens, where one would not."""
        if picker.temperature == 0:
            return logits.argmax(-1)
        weights = picker.weights(logits.float())
        groups = pad(weights, (0, -weights.shape[-1] % GROUP)).unflatten(-1, (-1, GROUP))
        draws = draws.to(weights.device)
        group = _drawn(groups.sum(-1), draws[:, 1])
        within = groups.gather(1, group[:, None, None].expand(-1, 1, GROUP))[:, 0]
        return (group * GROUP + _drawn(within, draws[:, 2])).clamp(max=weights.shape[-1] - 1)

    def require_numbers(self, values: Tensor) -> Tensor:
        self.failed = self.failed | values.isnan().any().to(self.failed.device)
        return values

    def finish(self) -> None:
        if self.failed:
            raise ValueError(NOT_NUMBERS)

    def _draws(self, count: int) -> Tensor:
        """The next `count` uniform values of each position's SplitMix64 stream (Steele, Lea and Flood, 2014)."""
        states = self.state[..., None] + torch.arange(1, count + 1, device=self.state.device) * _STRIDE
        self.state = states[..., -1]
        return _shifted(_mixed(states), 40).float() / 2**24


_STRIDE = 0x9E3779B97F4A7C15 - 2**64  # as a signed integer, which is all that torch multiplies


def _mixed(bits: Tensor) -> Tensor:
    bits = (bits ^ _shifted(bits, 30)) * (0xBF58476D1CE4E5B9 - 2**64)
    bits = (bits ^ _shifted(bits, 27)) * (0x94D049BB133111EB - 2**64)
    return bits ^ _shifted(bits, 31)


def _shifted(bits: Tensor, by: int) -> Tensor:
    return (bits >> by) & (2 ** (64 - by) - 1)


def _drawn(weights: Tensor, draws: Tensor) -> Tensor:
    """The first index with weight whose running sum reaches its draw's share of the total."""
    sums = weights.cumsum(-1).masked_fill(weights <= 0, 0)  # a parallel sum may round up where it adds nothing
    return (sums >= (1 - draws)[:, None] * sums.amax(-1, keepdim=True)).int().argmax(-1)
