"""A masked language model, read as its encoder and then its head."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad
from transformers import PreTrainedModel
from transformers.modeling_outputs import BaseModelOutput

from hf_sedd.configuration_masked_lm import MaskedLMConfig
from hf_sedd.diffusion.inputs import Inputs
from hf_sedd.network.backbone import BackboneNetwork
from hub_audit.modeling.backbones import eager_attention

# Elsewhere the head is what stands beside the encoder, in the order of its definition.
HEADS = {"distilbert": ("vocab_transform", "activation", "vocab_layer_norm", "vocab_projector")}


class MaskedLM(BackboneNetwork):
    config: MaskedLMConfig

    def encode(self, ids: Tensor, modulations: list[Tensor], attention_mask: Tensor | None = None) -> Tensor:
        ids = ids.to(self.input_device)
        if attention_mask is None:
            features = self.backbone.base_model(input_ids=self._framed(ids))[0]
            return features.narrow(1, len(self.config.opening_ids or []), ids.shape[1])
        real = attention_mask.to(ids).bool()
        return self._encode_packed(Inputs(ids, real), real)[0]

    def encode_inputs(self, inputs: Inputs, modulations: list[Tensor]) -> BaseModelOutput:
        text = self.text_in(inputs)
        if inputs.is_plain and text.all():
            return BaseModelOutput(self.encode(inputs.ids, modulations))
        with eager_attention(self.backbone, inputs.output_attentions):
            return self._encode_packed(inputs, text)

    def text_in(self, inputs: Inputs) -> Tensor:
        """A tokenizer puts the special tokens around a text unless it is told not to, so they may be there already."""
        real = super().text_in(inputs)
        opening = _opens_with(inputs.ids, real, self.config.opening_ids or [])
        closing = _opens_with(inputs.ids.flip(1), real.flip(1), (self.config.closing_ids or [])[::-1]).flip(1)
        return real & ~opening & ~closing

    def _framed(self, ids: Tensor) -> Tensor:
        for token in reversed(self.config.opening_ids or []):
            ids = pad(ids, (1, 0), value=token)
        for token in self.config.closing_ids or []:
            ids = pad(ids, (0, 1), value=token)
        return ids

    def _encode_packed(self, inputs: Inputs, text: Tensor) -> BaseModelOutput:
        """Each row's tokens are moved together between its special ones, and what is found for them is moved back."""
        device, opening, closing = self.input_device, self.config.opening_ids or [], self.config.closing_ids or []
        ids, text, margins = inputs.ids.to(device), text.to(device), (len(opening), len(closing))
        real = super().text_in(inputs).to(device)
        # A row gets those special tokens that it lacks.
        has_opening = (real & (text.cumsum(-1) == 0)).any(-1, keepdim=True)
        has_closing = (real & ~text & (text.cumsum(-1) > 0)).any(-1, keepdim=True)
        has_closing |= ~text.any(-1, keepdim=True) & (real.sum(-1, keepdim=True) == sum(margins))
        present = torch.cat([~has_opening.expand(-1, margins[0]), real, ~has_closing.expand(-1, margins[1])], -1)
        order = present.int().argsort(dim=-1, descending=True, stable=True)[:, : self.config.longest_row]

        framed = self._framed(ids).masked_fill(~present, self.backbone.config.pad_token_id or 0)
        given = {"attention_mask": present.gather(-1, order)}
        if inputs.embeds is None:
            given["input_ids"] = framed.gather(-1, order)
        else:
            before, _, after = self.backbone.get_input_embeddings()(framed).split(
                [margins[0], ids.shape[1], margins[1]], 1
            )
            given["inputs_embeds"] = _rows(torch.cat([before, inputs.embeds.to(before), after], 1), order)
        if inputs.positions is not None:
            inner = inputs.positions.to(device) + margins[0] * ~has_opening
            first = torch.arange(margins[0], device=device).expand(len(ids), -1)
            last = inner.amax(-1, keepdim=True) + 1 + torch.arange(margins[1], device=device)
            positions = torch.cat([first, inner, last], -1).masked_fill(~present, 0).gather(-1, order)
            given["position_ids"] = positions + first_position(self.backbone)
        found = self.backbone.base_model(
            **given,
            output_hidden_states=inputs.output_hidden_states,
            output_attentions=inputs.output_attentions,
            return_dict=True,
        )

        places = (present.cumsum(-1) - 1).clamp(min=0).narrow(1, margins[0], ids.shape[1])
        output = BaseModelOutput(_rows(found[0], places))
        if inputs.output_hidden_states:
            output.hidden_states = tuple(_rows(state, places) for state in found.hidden_states)
        if inputs.output_attentions:
            output.attentions = tuple(_among(weights, places, real) for weights in found.attentions)
        return output

    def output_logits(self, features: Tensor) -> Tensor:
        beside = [name for name, child in self.backbone.named_children() if child is not self.backbone.base_model]
        for name in HEADS.get(self.backbone.config.model_type, beside):
            features = self.backbone.get_submodule(name)(features)
        return features

    def compile(self, *args: Any, **kwargs: Any) -> None:
        """`torch.compile` the encoder, for training and sampling alike."""
        self.backbone.base_model.compile(*args, **kwargs)


def first_position(backbone: PreTrainedModel) -> int:
    """RoBERTa's positions start after its padding's id."""
    positions = getattr(getattr(backbone.base_model, "embeddings", None), "position_embeddings", None)
    padding = getattr(positions, "padding_idx", None)
    return 0 if padding is None else padding + 1


def _opens_with(ids: Tensor, real: Tensor, tokens: list[int]) -> Tensor:
    """The places of `tokens`, in the rows whose real tokens start with them all."""
    rank, found = real.cumsum(-1) - 1, torch.zeros_like(real)
    for index, token in enumerate(tokens):
        found |= real & (rank == index) & (ids == token)
    return found & (found.sum(-1, keepdim=True) == len(tokens))


def _rows(states: Tensor, places: Tensor) -> Tensor:
    """Of `states` (batch, length, width), those at each row's `places`."""
    return states.gather(1, places.to(states.device)[..., None].expand(-1, -1, states.shape[-1]))


def _among(weights: Tensor, places: Tensor, real: Tensor) -> Tensor:
    """Of attention `weights` (batch, heads, length, length), those from and to each row's `places`."""
    places, real = places.to(weights.device)[:, None], real.to(weights.device)[:, None, None]
    return weights.take_along_dim(places[..., None], 2).take_along_dim(places[:, :, None], 3) * real
