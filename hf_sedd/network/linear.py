"""The network's linear layer, where nearly all of its time goes."""

import torch
from torch import Tensor, nn

# PyTorch gives float32 products to MKL, which runs at half of oneDNN's speed or less on AMD processors.
HAS_ONEDNN = (
    torch.backends.mkldnn.is_available()
    and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    and hasattr(torch.ops.mkldnn, "_linear_pointwise")
)


class Linear(nn.Linear):
    """Takes its input to the weight's dtype and device, so the residual stream can stay in float32."""

    def forward(self, input: Tensor) -> Tensor:
        if torch.is_autocast_enabled(self.weight.device.type):
            return super().forward(input.to(self.weight.device))
        input = input.to(self.weight)
        if self._suits_onednn(input):
            return torch.ops.mkldnn._linear_pointwise(input, self.weight, self.bias, "none", [], "")
        return super().forward(input)

    def _suits_onednn(self, input: Tensor) -> bool:
        return (
            HAS_ONEDNN
            and not torch.compiler.is_compiling()  # the compiler takes this operator with frozen weights only
            and input.is_cpu
            and input.dtype == torch.float32
            and type(self.weight) is nn.Parameter  # not quantised or sharded
            and not torch.is_grad_enabled()
            and bool(torch.backends.mkldnn.enabled)
        )


class ZeroStartLinear(Linear):
    """Starts at zero, so that a new block is the identity and a new model's scores are flat."""
