"""Host draws, in float64: float32 noise cannot reach rare tokens, which acts as a hidden low temperature."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from hf_sedd.checks import require_count

Generators = torch.Generator | Sequence[torch.Generator] | None


def in_float64(values: Tensor) -> Tensor:
    """Apple's GPUs have no float64, so there the values move to the CPU."""
    return (values.cpu() if values.is_mps else values).double()


def seeded(seed: int) -> torch.Generator:
    require_count("seed", seed, least=0)
    return torch.Generator().manual_seed(int(seed) % 2**64)


def uniform(*shape: int, generator: torch.Generator | None) -> Tensor:
    """Drawn on the generator's device, so that a CPU generator serves a model anywhere."""
    device = "cpu" if generator is None else generator.device
    return torch.rand(shape, dtype=torch.float64, generator=generator, device=device)


def uniform_pairs(rows: Tensor, generator: Generators) -> Tensor:
    """Two draws for each entry of the sorted batch indices `rows`, from that row's generator if each has its own."""
    if not isinstance(generator, Sequence):
        return uniform(len(rows), 2, generator=generator)
    counts = rows.bincount(minlength=len(generator)).tolist()
    return torch.cat([uniform(count, 2, generator=own) for count, own in zip(counts, generator, strict=True)])


@dataclass(frozen=True)
class TokenPicker:
    """Chooses a token for each row of logits. Temperature 0 takes the likeliest; `top_k` 0 keeps them all."""

    temperature: float = 1.0
    top_k: int = 0
    top_p: float = 1.0

    def pick(self, logits: Tensor, draws: Tensor) -> Tensor:
        if self.temperature == 0:
            return logits.argmax(-1)
        cumulative = self.weights(in_float64(logits)).cumsum(-1)
        # In (0, total], so the search never lands on a token of weight zero.
        targets = (1 - draws.to(cumulative.device))[:, None] * cumulative[:, -1:]
        return torch.searchsorted(cumulative, targets)[:, 0]

    def weights(self, logits: Tensor) -> Tensor:
        logits = logits / (self.temperature or 1)
        if 0 < self.top_k < logits.shape[-1]:
            logits = logits.masked_fill(logits < logits.topk(self.top_k).values[:, -1:], -torch.inf)
        weights = logits.softmax(-1)
        if self.top_p < 1:
            ranked, order = weights.sort(-1, descending=True)
            likelier = ranked.cumsum(-1) - ranked
            weights = weights.scatter(-1, order, ranked.masked_fill(likelier >= self.top_p, 0))
        return weights
