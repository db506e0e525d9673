"""The optimiser, which also keeps the moving average of the weights, so that a Trainer's checkpoints hold both."""

from typing import Any

import torch
from torch import nn
from torch.optim import AdamW, Muon, Optimizer

from hf_sedd.training.recipe import Recipe

BLOCK_MATRICES = ("attn_qkv", "attn_out", "mlp.0", "mlp.2")


class AveragingOptimizer(Optimizer):
    """Steps several optimisers as one, then moves each weight's average toward it."""

    def __init__(self, parts: list[Optimizer], ema_decay: float) -> None:
        super().__init__([part.param_groups[0] for part in parts], {})
        self.parts, self.ema_decay = parts, ema_decay

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for part, group in zip(self.parts, self.param_groups, strict=True):
            part.param_groups, part.state = [group], self.state  # loading a checkpoint replaces both
            part.step()
            if self.ema_decay:
                self._average(group)

    @torch.no_grad()
    def adopt_average(self) -> None:
        for parameter, state in self.state.items():
            parameter.copy_(state.get("average", parameter))

    def _average(self, group: dict[str, Any]) -> None:
        # The decay starts low, or a short run's average would be mostly its first weights.
        updates = group["updates"] = group.get("updates", 0) + 1
        decay = min(self.ema_decay, (1 + updates) / (10 + updates))
        for parameter in group["params"]:
            state = self.state[parameter]
            if "average" not in state:
                state["average"] = parameter.clone()
            state["average"].lerp_(parameter, 1 - decay)


def build_optimizer(model: nn.Module, recipe: Recipe) -> AveragingOptimizer:
    """Only the blocks' matrices decay, and only they go to Muon, scaled so that one learning rate serves both."""
    matrices: list[nn.Parameter] = []
    others: list[nn.Parameter] = []
    for name, parameter in model.named_parameters():
        if parameter.requires_grad:
            is_matrix = parameter.ndim == 2 and "blocks." in name and any(part in name for part in BLOCK_MATRICES)
            (matrices if is_matrix else others).append(parameter)

    def adamw(parameters: list[nn.Parameter], weight_decay: float) -> AdamW:
        return AdamW(parameters, lr=rate, betas=(0.9, 0.99), weight_decay=weight_decay, fused=True)

    rate = recipe.learning_rate or 0.0
    first: Optimizer
    if recipe.optimizer == "muon":
        first = Muon(matrices, lr=rate, weight_decay=recipe.weight_decay, adjust_lr_fn="match_rms_adamw")
    else:
        first = adamw(matrices, recipe.weight_decay)
    return AveragingOptimizer([first, adamw(others, 0.0)] if others else [first], recipe.ema_decay)
