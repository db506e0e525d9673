"""A masked language model as an absorbing denoiser. This is the entry file of every artifact that wraps one."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import pad
from transformers import AutoModelForMaskedLM, PreTrainedModel

from hf_sedd.configuration_masked_lm import MaskedLMConfig
from hf_sedd.diffusion_model import DiffusionModel
from hf_sedd.generation.pipeline import SEDDPipeline
from hf_sedd.generation.settings import default_generation_config
from hf_sedd.network.linear import Linear

__all__ = ["MaskedLMConfig", "MaskedLMModel", "SEDDPipeline"]

# Elsewhere the head is what stands beside the encoder, in the order of its definition.
HEADS = {"distilbert": ("vocab_transform", "activation", "vocab_layer_norm", "vocab_projector")}


class MaskedLMModel(DiffusionModel):
    """A pretrained masked language model as a `DiffusionModel`. Make one with `wrap`.

    Args:
        config: The backbone's config, with its mask and special tokens.
        backbone: The loaded model. By default one is built with random weights.
    """

    config_class = MaskedLMConfig
    config: MaskedLMConfig
    family = "masked_lm"
    base_model_prefix = "backbone"

    def __init__(self, config: MaskedLMConfig, backbone: PreTrainedModel | None = None) -> None:
        options = {"attn_implementation": config._attn_implementation, "trust_remote_code": False}
        super().__init__(config)
        self.backbone = backbone or AutoModelForMaskedLM.from_config(config.backbone_config, **options)
        config.backbone_config = self.backbone.config
        for module in self.backbone.modules():
            if type(module) is nn.Linear:
                module.__class__ = Linear
        self.generation_config = default_generation_config()
        self.post_init()

    def encode(self, ids: Tensor, modulations: list[Tensor], attention_mask: Tensor | None = None) -> Tensor:
        """Each row's tokens are moved together between its special ones, and their features moved back."""
        ids = ids.to(self.input_device)
        real = torch.ones_like(ids, dtype=torch.bool) if attention_mask is None else attention_mask.to(ids).bool()
        opening, closing, framed = self.config.opening_ids or [], self.config.closing_ids or [], ids
        for token in reversed(opening):
            framed = pad(framed, (1, 0), value=token)
        for token in closing:
            framed = pad(framed, (0, 1), value=token)
        present = pad(real, (len(opening), len(closing)), value=True)
        longest = self.config.max_position_embeddings + len(opening) + len(closing)
        order = present.int().argsort(dim=-1, descending=True, stable=True)[:, :longest]
        packed = framed.masked_fill(~present, self.backbone.config.pad_token_id or 0).gather(-1, order)
        visible = None if attention_mask is None else present.gather(-1, order)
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

    def get_input_embeddings(self) -> nn.Module:
        return self.backbone.get_input_embeddings()
