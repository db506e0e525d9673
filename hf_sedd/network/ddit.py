"""The DDiT: a bidirectional transformer whose layers are modulated by the noise level.

The forward pass comes in three parts, because the sampler and the loss need each at a different rate:
`modulations` depends on σ alone, `encode` reads the text, and `logits_at` is needed only where a token can move.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from transformers import initialization

from hf_sedd.configuration_sedd import SEDDConfig
from hf_sedd.network.layers import (
    Block,
    ModulatedNorm,
    OutputLayer,
    Rotary,
    SigmaEmbedding,
    TokenEmbedding,
    frequencies,
)
from hf_sedd.network.linear import Linear, ZeroStartLinear

LOGITS_PER_CHUNK = 2**23


class DDiT(nn.Module):
    """A base class rather than a submodule, so that the tensors are saved under their original names."""

    config: SEDDConfig

    def add_layers(self, config: SEDDConfig) -> None:
        self.config = config
        self.vocab_embed = TokenEmbedding(config.vocab_size, config.hidden_size)
        self.sigma_map = SigmaEmbedding(config.cond_dim)
        self.rotary_emb = Rotary(config.hidden_size // config.num_attention_heads)
        self.blocks = nn.ModuleList(Block(config) for _ in range(config.num_hidden_layers))
        self.output_layer = OutputLayer(config)

    def compile(self, *args: Any, **kwargs: Any) -> None:
        """`torch.compile` the blocks, for training and sampling alike. They share one compiled graph."""
        for block in self.blocks:
            block.compile(*args, **kwargs)

    @property
    def input_device(self) -> torch.device:
        """Where token ids are best kept. Offloaded embeddings are on no device, and fetch the ids themselves."""
        device = self.vocab_embed.embedding.device
        return torch.device("cpu") if device.type == "meta" else device

    @property
    def rows_per_chunk(self) -> int:
        """How many positions' logits may exist at once."""
        return max(1, LOGITS_PER_CHUNK // self.config.vocab_size)

    def modulations(self, sigma: Tensor) -> list[Tensor]:
        """For each block and then the output layer, one row for each noise level."""
        condition = self.sigma_map(sigma)
        layers = [*self.blocks, self.output_layer]
        return [layer.get_submodule("adaLN_modulation")(condition).float() for layer in layers]

    def encode(self, ids: Tensor, modulations: Sequence[Tensor], attention_mask: Tensor | None = None) -> Tensor:
        """The features (batch, length, hidden_size) that `logits_at` reads. Padding takes up no position."""
        if attention_mask is None:
            hidden, visible = self.vocab_embed(ids), None
            positions = torch.arange(ids.shape[1], device=ids.device)[None]
        else:
            real = attention_mask.to(ids.device, torch.bool)
            hidden = self.vocab_embed(ids.masked_fill(~real, 0))
            visible = real[:, None, None].to(hidden.device)
            positions = real.cumsum(-1) - 1
        rotation = self.rotary_emb(positions)
        for block, modulation in zip(self.blocks, modulations[:-1], strict=True):
            hidden = block(hidden, modulation, rotation, visible)
        return self.output_layer(hidden, modulations[-1])

    def logits_at(self, features: Tensor, places: Tensor) -> Tensor:
        """The logits (rows, vocab_size) at `places` (rows, 2), which are pairs of batch index and position."""
        return self.output_layer.linear(features[places.to(features.device).unbind(-1)])

    def log_score_offset(self, sigma: Tensor) -> Tensor:
        """What turns logits into log-scores."""
        if not self.config.scale_by_sigma:
            return torch.zeros_like(sigma)
        return -sigma.expm1().log() - math.log(self.config.tokens)

    def log_scores(self, ids: Tensor, sigma: Tensor, attention_mask: Tensor | None = None) -> Tensor:
        """Every log-score, (batch, length, vocab_size) in float32. That of a position's own token is 0."""
        logits = self.output_layer.linear(self.encode(ids, self.modulations(sigma), attention_mask))
        log_score = logits + self.log_score_offset(sigma.to(logits.device, torch.float32))[:, None, None]
        own = ids if attention_mask is None else ids * attention_mask.to(ids.device, torch.bool)
        return log_score.scatter_(-1, own.to(logits.device, torch.long)[..., None], 0.0)


def initialise(module: nn.Module) -> None:
    """Give one layer of a new network its first values."""
    if isinstance(module, Linear):
        bound = 0.0 if isinstance(module, ZeroStartLinear) else module.in_features**-0.5
        for parameter in module.parameters(recurse=False):
            initialization.uniform_(parameter, -bound, bound)
    elif isinstance(module, TokenEmbedding):
        bound = module.embedding.shape[1] ** -0.5
        initialization.uniform_(module.embedding, -bound, bound)
    elif isinstance(module, ModulatedNorm):
        initialization.ones_(module.weight)
    elif isinstance(module, Rotary):
        initialization.copy_(module.inv_freq, frequencies(len(module.inv_freq)))


def tensor_shapes(config: SEDDConfig) -> Mapping[str, tuple[int, ...]]:
    """The tensors that a checkpoint of this configuration holds."""
    network = DDiT()
    with torch.device("meta"):
        network.add_layers(config)
    return {name: tuple(tensor.shape) for name, tensor in network.state_dict().items()}
