"""A network that is a stock transformers model."""

from typing import Any

from transformers import PreTrainedModel

from hf_sedd.configuration_backbone import BackboneConfig
from hf_sedd.diffusion.network import Network
from hf_sedd.network.linear import use_own_linear
from hub_audit.modeling.backbones import set_dropout


class BackboneNetwork(Network):
    config: BackboneConfig

    def build_backbone(self, auto_class: Any, attention: str | None) -> PreTrainedModel:
        """With random weights. `attention` is the implementation that was asked for, if any."""
        config = self.config
        if config.dropout is not None:
            set_dropout(config.backbone_config, config.dropout)
        return auto_class.from_config(config.backbone_config, attn_implementation=attention, trust_remote_code=False)

    def add_backbone(self, backbone: PreTrainedModel) -> None:
        self.backbone = backbone
        self.config.backbone_config = backbone.config
        use_own_linear(backbone)
