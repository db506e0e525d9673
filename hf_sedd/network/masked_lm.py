"""A masked language model, read as its encoder and then its head."""

from typing import Any

from torch import Tensor, nn
from torch.nn.functional import pad
from transformers import PreTrainedModel

from hf_sedd.configuration_masked_lm import MaskedLMConfig
from hf_sedd.diffusion.network import Network
from hf_sedd.network.linear import Linear

# Elsewhere the head is what stands beside the encoder, in the order of its definition.
HEADS = {"distilbert": ("vocab_transform", "activation", "vocab_layer_norm", "vocab_projector")}


class MaskedLM(Network):
    config: MaskedLMConfig

    def add_backbone(self, backbone: PreTrainedModel) -> None:
        self.backbone = backbone
        self.config.backbone_config = backbone.config
        for module in backbone.modules():
            if type(module) is nn.Linear:
                module.__class__ = Linear

    def encode(self, ids: Tensor, modulations: list[Tensor], attention_mask: Tensor | None = None) -> Tensor:
        """Each row's tokens are moved together between its special ones, and their features moved back."""
        ids = ids.to(self.input_device)
        opening, closing, framed = self.config.opening_ids or [], self.config.closing_ids or [], ids
        for token in reversed(opening):
            framed = pad(framed, (1, 0), value=token)
        for token in closing:
            framed = pad(framed, (0, 1), value=token)
        if attention_mask is None:
            return self.backbone.base_model(input_ids=framed)[0].narrow(1, len(opening), ids.shape[1])
        real = attention_mask.to(ids).bool()
        present = pad(real, (len(opening), len(closing)), value=True)
        longest = self.config.max_position_embeddings + len(opening) + len(closing)
        order = present.int().argsort(dim=-1, descending=True, stable=True)[:, :longest]
        packed = framed.masked_fill(~present, self.backbone.config.pad_token_id or 0).gather(-1, order)
        visible = present.gather(-1, order)
        features = self.backbone.base_model(input_ids=packed, attention_mask=visible)[0]
        positions = (real.cumsum(-1) + len(opening) - 1).clamp(min=0).to(features.device)
        return features.gather(1, positions[..., None].expand(-1, -1, features.shape[-1]))

    def output_logits(self, features: Tensor) -> Tensor:
        beside = [name for name, child in self.backbone.named_children() if child is not self.backbone.base_model]
        for name in HEADS.get(self.backbone.config.model_type, beside):
            features = self.backbone.get_submodule(name)(features)
        return features

    def compile(self, *args: Any, **kwargs: Any) -> None:
        """`torch.compile` the encoder, for training and sampling alike."""
        self.backbone.base_model.compile(*args, **kwargs)
