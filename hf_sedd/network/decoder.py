"""A stock decoder, such as Llama, read in both directions or by blocks."""

import inspect
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad
from transformers import PreTrainedModel
from transformers.modeling_outputs import BaseModelOutput

from hf_sedd.configuration_decoder import DecoderConfig
from hf_sedd.diffusion.blocks import token_ranks, visible_tokens
from hf_sedd.diffusion.cache import KeyValueCache
from hf_sedd.diffusion.inputs import Inputs
from hf_sedd.network.backbone import BackboneNetwork
from hub_audit.modeling.backbones import eager_attention


class Decoder(BackboneNetwork):
    config: DecoderConfig

    def add_backbone(self, backbone: PreTrainedModel) -> None:
        super().add_backbone(backbone)
        arguments = inspect.signature(backbone.base_model.forward).parameters
        self._cache_argument = "cache" if "cache" in arguments else "past_key_values"  # its name before 5.27

    def encode(self, ids: Tensor, modulations: list[Tensor], attention_mask: Tensor | None = None) -> Tensor:
        return self._read(Inputs.of(ids, attention_mask))[0]

    def encode_inputs(self, inputs: Inputs, modulations: list[Tensor]) -> BaseModelOutput:
        with eager_attention(self.backbone, inputs.output_attentions):
            return self._read(inputs)

    def new_cache(self) -> KeyValueCache | None:
        return KeyValueCache()

    def encode_span(
        self, ids: Tensor, modulations: list[Tensor], attention_mask: Tensor | None, cache: KeyValueCache, span: slice
    ) -> Tensor:
        start, stop, _ = span.indices(ids.shape[1])
        first = max(0, start - 1) if self.config.shifts_logits else start
        cache.select(slice(first, stop), ids.shape[1])
        return self._read(Inputs.of(ids, attention_mask), slice(first, stop), cache)[0][:, start - first :]

    def output_logits(self, features: Tensor) -> Tensor:
        return self.backbone.get_output_embeddings()(features)

    def compile(self, *args: Any, **kwargs: Any) -> None:
        """`torch.compile` the layers, for training and sampling alike. They share one compiled graph."""
        for layer in self.backbone.base_model.layers:
            layer.compile(*args, **kwargs)

    def _read(self, inputs: Inputs, span: slice = slice(None), cache: KeyValueCache | None = None) -> BaseModelOutput:
        """One pass over the columns `span`. The keys and values of any others are in `cache`."""
        ids = inputs.ids.to(self.input_device)
        real = None if inputs.real is None else inputs.real.to(ids.device)
        ranks = token_ranks(ids, real)
        positions = ranks if inputs.positions is None else inputs.positions.to(ids.device)
        visible = inputs.visible
        if visible is None:
            visible = visible_tokens(ranks, real, self.config.attention_block, span)
        text = {"input_ids": ids[:, span]} if inputs.embeds is None else {"inputs_embeds": inputs.embeds}
        found = self.backbone.base_model(
            **text,
            **{self._cache_argument: cache},
            attention_mask=None if visible is None else self._attention_mask(visible.to(ids.device)),
            position_ids=positions[:, span],
            output_hidden_states=inputs.output_hidden_states,
            output_attentions=inputs.output_attentions,
            return_dict=True,
        )
        features = found[0]
        if self.config.shifts_logits:
            features = _from_token_before(features, None if real is None else real[:, span])
        return BaseModelOutput(features, found.hidden_states, found.attentions)

    def _attention_mask(self, visible: Tensor) -> Tensor:
        """transformers passes a mask of four axes on as it is, and eager attention adds it to the scores."""
        if self.backbone.config._attn_implementation != "eager":
            return visible
        dtype = self.backbone.dtype
        return torch.zeros_like(visible, dtype=dtype).masked_fill(~visible, torch.finfo(dtype).min)


def _from_token_before(states: Tensor, real: Tensor | None) -> Tensor:
    """A model that was adapted from an autoregressive one predicts the next token. The first keeps its own state."""
    if real is None:
        return torch.cat([states[:, :1], states[:, :-1]], 1)
    own = torch.arange(states.shape[1], device=states.device)
    latest_real = torch.where(real.to(states.device), own, -1).cummax(-1).values
    before = pad(latest_real[:, :-1], (1, 0), value=-1)
    return states.take_along_dim(torch.where(before < 0, own, before)[..., None], 1)
