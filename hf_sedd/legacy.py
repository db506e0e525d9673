"""`load_hf_sedd_model`, the interface that programs written for the audited v1 layout already call.

Its graph works on whole batch x length x vocabulary tensors, as the original sampler expects.
"""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot

from hf_sedd.diffusion.absorbing import AbsorbingGraph
from hf_sedd.diffusion.noise import Noise
from hf_sedd.formats.audited_v1 import ChangedFile, MissingFile, audit_v1
from hf_sedd.formats.original import generation_config, network_config
from hf_sedd.modeling_sedd import SEDDModel
from hub_audit.artifact.errors import ArtifactError


class ScoreModel(SEDDModel):
    def forward(self, ids: Tensor, sigma: Tensor) -> Tensor:  # type: ignore[override]
        """The log-scores, as a bare tensor."""
        return super().forward(ids, sigma, return_dict=True).logits


class NoiseModule(nn.Module):
    def __init__(self, schedule: Noise) -> None:
        super().__init__()
        self.total_noise, self.rate_noise = schedule.total, schedule.rate

    def forward(self, t: Tensor) -> tuple[Tensor, Tensor]:
        return self.total_noise(t), self.rate_noise(t)


class Section(dict[str, Any]):
    """A config whose keys are attributes too, as in `config.model.length`."""

    def __init__(self, values: dict[str, Any]) -> None:
        super().__init__({key: Section(value) if isinstance(value, dict) else value for key, value in values.items()})
        self.__dict__ = self


@dataclass(frozen=True)
class DenseGraph:
    """The absorbing graph. Noise levels are one for each row, of shape (batch,) or (batch, 1)."""

    tokens: int
    absorb = True

    @property
    def dim(self) -> int:
        return self.tokens + 1

    def sample_limit(self, *shape: int) -> Tensor:
        return torch.full(shape, self.tokens)

    def sample_transition(self, ids: Tensor, sigma: Tensor) -> Tensor:
        hit = torch.rand(ids.shape, device=ids.device) < -torch.expm1(-sigma.reshape(-1, 1))
        return ids.masked_fill(hit, self.tokens)

    def reverse_rate(self, ids: Tensor, score: Tensor) -> Tensor:
        """A mask becomes each token at the rate of its score. Every position's rates sum to zero."""
        rate = score * (ids == self.tokens)[..., None]
        rate[..., -1] = -rate[..., :-1].sum(-1)
        return rate

    def sample_rate(self, ids: Tensor, rate: Tensor) -> Tensor:
        weights = one_hot(ids, self.dim).to(rate) + rate
        return (weights / (1e-10 - (torch.rand_like(weights) + 1e-10).log())).argmax(-1)

    def staggered_score(self, score: Tensor, dsigma: Tensor) -> Tensor:
        """The scores as they were `dsigma` of noise earlier."""
        dsigma = dsigma.reshape(-1, 1)
        earlier = score * dsigma.exp()[..., None]
        earlier[..., -1] -= dsigma.expm1() * score.sum(-1)
        return earlier

    def transp_transition(self, ids: Tensor, sigma: Tensor) -> Tensor:
        """For each state, the probability that `sigma` of noise takes it to the position's current one."""
        kept = (-sigma.reshape(-1, 1, 1)).exp()
        return kept * one_hot(ids, self.dim) + (1 - kept) * (ids == self.tokens)[..., None]

    def score_entropy(self, log_score: Tensor, sigma: Tensor, ids: Tensor, clean: Tensor) -> Tensor:
        masked = ids == self.tokens
        sigma = sigma.reshape(-1, 1).expand(ids.shape)
        losses = AbsorbingGraph(self.tokens).score_entropy(log_score[masked], sigma[masked], ids[masked], clean[masked])
        return losses.new_zeros(ids.shape).masked_scatter(masked, losses)


def load_hf_sedd_model(
    model_dir: str | os.PathLike[str], device: str | torch.device = "cuda", *, verify: bool = True
) -> tuple[ScoreModel, DenseGraph, NoiseModule, Section, dict[str, Any]]:
    """Opens a folder in the layout `sedd_math_tool_hf_inference_v1`, through that layout's own interface.

    Args:
        model_dir: The folder.
        device: Where to put the model.
        verify: False skips only the hashing.

    Returns:
        `(model, graph, noise, config, metadata)`.

    Raises:
        FileNotFoundError: If a file is missing.
        RuntimeError: If a size or a hash is wrong.
        ValueError: For any other fault.
    """
    folder = Path(model_dir).expanduser()
    try:
        audited = audit_v1(folder, verify)
    except ArtifactError as error:
        kinds = {type(fault) for fault in error.faults}
        kind = FileNotFoundError if MissingFile in kinds else RuntimeError if ChangedFile in kinds else ValueError
        raise kind(f"{folder}: {'; '.join(map(str, error.faults))}") from error
    config = network_config(audited.config)
    model, _ = ScoreModel._load_weights(folder, config=config)
    model.generation_config = generation_config(audited.config)
    noise = NoiseModule(config.build_noise()).eval()
    return model.to(device).eval(), DenseGraph(config.tokens), noise, Section(audited.config), audited.metadata
