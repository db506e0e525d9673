"""The network's linear layer, where nearly all of its time goes."""

import torch
from torch import Tensor, nn

from hub_audit.common.products import onednn_product, suits_onednn


class Linear(nn.Linear):
    """Takes its input to the weight's dtype and device, so the residual stream can stay in float32."""

    def forward(self, input: Tensor) -> Tensor:
        if torch.is_autocast_enabled(self.weight.device.type):
            return super().forward(input.to(self.weight.device))
        input = input.to(self.weight)
        return onednn_product(self, input) if suits_onednn(self, input) else super().forward(input)


class ZeroStartLinear(Linear):
    """Starts at zero, so that a new block is the identity and a new model's scores are flat."""


def use_own_linear(model: nn.Module) -> None:
    """Makes a `Linear` of each of torch's, in place, so that weights stay tied."""
    for module in model.modules():
        if type(module) is nn.Linear:
            module.__class__ = Linear
