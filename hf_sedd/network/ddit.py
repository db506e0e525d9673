"""The DDiT: a bidirectional transformer whose layers are modulated by the noise level."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn
from transformers import initialization
from transformers.modeling_outputs import BaseModelOutput

from hf_sedd.configuration_sedd import SEDDConfig
from hf_sedd.diffusion.blocks import token_ranks, visible_tokens
from hf_sedd.diffusion.cache import KeyValueCache
from hf_sedd.diffusion.inputs import Inputs
from hf_sedd.diffusion.network import Network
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

_compiled: WeakKeyDictionary["DDiT", Callable[..., Tensor]] = WeakKeyDictionary()  # kept apart, so that models pickle


class DDiT(Network):
    """A base class rather than a submodule, so that the tensors are saved under their original names."""

    config: SEDDConfig

    def add_layers(self, config: SEDDConfig) -> None:
        self.config = config
        self.vocab_embed = TokenEmbedding(nn.Parameter(torch.empty(config.vocab_size, config.hidden_size)))
        self.sigma_map = SigmaEmbedding(config.cond_dim)
        self.rotary_emb = Rotary(config.hidden_size // config.num_attention_heads)
        self.blocks = nn.ModuleList(Block(config, index) for index in range(config.num_hidden_layers))
        self.output_layer = OutputLayer(config)

    def compile(self, *args: Any, **kwargs: Any) -> None:
        """`torch.compile` the blocks, for training and sampling alike. They share one compiled graph.

        With `fullgraph=True` or a `mode`, all of `encode` is one graph instead, which CUDA graphs can replay.
        """
        if kwargs.get("fullgraph") or kwargs.get("mode"):
            _compiled[self] = torch.compile(DDiT._encode, *args, **kwargs)
            return
        for block in self.blocks:
            block.compile(*args, **kwargs)

    def modulations(self, sigma: Tensor) -> list[Tensor]:
        """For each block and then the output layer, one row for each noise level."""
        condition = self.sigma_map(sigma if self.config.time_conditioning else torch.zeros_like(sigma))
        layers = [*self.blocks, self.output_layer]
        return [layer.get_submodule("adaLN_modulation")(condition).float() for layer in layers]

    def encode(self, ids: Tensor, modulations: list[Tensor], attention_mask: Tensor | None = None) -> Tensor:
        return _compiled.get(self, DDiT._encode)(self, ids, modulations, attention_mask)

    def encode_inputs(self, inputs: Inputs, modulations: list[Tensor]) -> BaseModelOutput:
        if inputs.is_plain:  # which may be compiled
            return BaseModelOutput(self.encode(inputs.ids, modulations, inputs.real))
        return BaseModelOutput(*self._run_blocks(inputs, modulations))

    def new_cache(self) -> KeyValueCache | None:
        """If it reads the time, every key changes at every step."""
        return None if self.config.time_conditioning else KeyValueCache()

    def encode_span(
        self, ids: Tensor, modulations: list[Tensor], attention_mask: Tensor | None, cache: KeyValueCache, span: slice
    ) -> Tensor:
        cache.select(span, ids.shape[1])
        return self._run_blocks(Inputs.of(ids, attention_mask), modulations, cache, span)[0]

    def _encode(self, ids: Tensor, modulations: Sequence[Tensor], attention_mask: Tensor | None) -> Tensor:
        return self._run_blocks(Inputs.of(ids, attention_mask), modulations)[0]

    def _run_blocks(
        self,
        inputs: Inputs,
        modulations: Sequence[Tensor],
        cache: KeyValueCache | None = None,
        span: slice = slice(None),
    ) -> tuple[Any, Any, Any]:
        """The features of the columns `span`, and the hidden states and attentions that are asked for."""
        ranks, visible = token_ranks(inputs.ids, inputs.real), inputs.visible
        if visible is None:
            visible = visible_tokens(ranks, inputs.real, self.config.attention_block, span)
        hidden = self.vocab_embed(inputs.ids[:, span]) if inputs.embeds is None else inputs.embeds.float()
        visible = None if visible is None else visible.to(hidden.device)
        rotation = self.rotary_emb(ranks[:, span] if inputs.positions is None else inputs.positions)

        states, attentions = [], []
        for block, modulation in zip(self.blocks, modulations[:-1], strict=True):
            if inputs.output_hidden_states:
                states.append(hidden)
            hidden, weights = block(hidden, modulation, rotation, visible, inputs.output_attentions, cache)
            attentions.append(weights)
        features = self.output_layer(hidden, modulations[-1])
        return (
            features,
            (*states, features) if inputs.output_hidden_states else None,
            tuple(attentions) if inputs.output_attentions else None,
        )

    def output_logits(self, features: Tensor) -> Tensor:
        return self.output_layer.linear(features)

    def log_score_offset(self, sigma: Tensor) -> Tensor:
        if not self.config.scale_by_sigma:
            return super().log_score_offset(sigma)
        return -sigma.expm1().log() - math.log(self.config.vocab_size - 1)


def initialise(module: nn.Module) -> None:
    """Give one layer of a new network its first values."""
    if isinstance(module, Linear):
        bound = 0.0 if isinstance(module, ZeroStartLinear) else module.in_features**-0.5
        for parameter in module.parameters(recurse=False):
            initialization.uniform_(parameter, -bound, bound)
    elif isinstance(module, nn.Embedding):
        bound = module.embedding_dim**-0.5
        initialization.uniform_(module.weight, -bound, bound)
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
