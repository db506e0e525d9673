"""The optimiser, which also keeps the moving average of the weights, so that a Trainer's checkpoints hold both."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import AdamW, Optimizer

from hf_sedd.training.recipe import DiffusionRecipe

BLOCK_MATRIX = r".*blocks\.\d+\.(attn_qkv|attn_out|mlp\.0|mlp\.2)|.*layers?\.\d+\."  # a DDiT's, or a masked LM's
TIME_RATE = 0.1  # most time features hardly vary, so at Muon's rates their weights' steps would add up to a lurch


class Muon(Optimizer):
    """Nesterov momentum with its singular values evened out (Jordan et al., 2024), in steps of AdamW's size.

    PyTorch's Muon always multiplies in bfloat16, which is several times slower on most CPUs.
    """

    MOMENTUM = 0.95

    def __init__(self, matrices: list[nn.Parameter], lr: float, weight_decay: float) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for matrix in group["params"]:
            state = self.state[matrix]
            if "momentum" not in state:
                state["momentum"] = torch.zeros_like(matrix)
            direction = matrix.grad.lerp(state["momentum"].lerp_(matrix.grad, 1 - self.MOMENTUM), self.MOMENTUM)
            matrix.mul_(1 - group["lr"] * group["weight_decay"])
            matrix.sub_(orthogonalise(direction), alpha=0.2 * group["lr"] * max(matrix.shape) ** 0.5)


def orthogonalise(matrix: Tensor) -> Tensor:
    """Five Newton-Schulz steps, which keep the singular vectors and take the singular values to about 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalise(matrix.T).T
    matrix = (matrix / matrix.norm().clamp(min=1e-12)).to(torch.bfloat16 if matrix.is_cuda else matrix.dtype)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(gram.addmm(gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix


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

    @contextmanager
    def averaged(self) -> Iterator[None]:
        """Meanwhile the model has the averages for its weights. Nothing is copied."""

        def swap() -> None:
            for parameter, state in self.state.items():
                if "average" in state:
                    parameter.data, state["average"] = state["average"], parameter.data

        swap()
        try:
            yield
        finally:
            swap()

    def _average(self, group: dict[str, Any]) -> None:
        # The decay starts low, or a short run's average would be mostly its first weights.
        updates = group["updates"] = group.get("updates", 0) + 1
        decay = min(self.ema_decay, (1 + updates) / (10 + updates))
        for parameter in group["params"]:
            state = self.state[parameter]
            if "average" not in state:
                state["average"] = parameter.clone()
            state["average"].lerp_(parameter, 1 - decay)


def block_layers(model: nn.Module) -> list[str]:
    layers = (name for name, module in model.named_modules() if isinstance(module, nn.Linear))
    return [name for name in layers if re.match(BLOCK_MATRIX, name)]


def build_optimizer(model: nn.Module, recipe: DiffusionRecipe) -> AveragingOptimizer:
    """Only the blocks' matrices decay, and only they go to Muon."""
    matrices: list[nn.Parameter] = []
    time_map: list[nn.Parameter] = []
    others: list[nn.Parameter] = []
    for name, parameter in model.named_parameters():
        if parameter.requires_grad:
            is_matrix = parameter.ndim == 2 and re.match(BLOCK_MATRIX, name)
            (matrices if is_matrix else time_map if "sigma_map" in name else others).append(parameter)

    def adamw(parameters: list[nn.Parameter], lr: float, weight_decay: float = 0.0) -> AdamW:
        return AdamW(parameters, lr=lr, betas=(0.9, 0.99), weight_decay=weight_decay, fused=True)

    rate, muon = recipe.learning_rate, recipe.optimizer == "muon"
    parts: list[Optimizer] = [(Muon if muon else adamw)(matrices, rate, recipe.weight_decay)]
    if others:  # a LoRA run has none
        parts.append(adamw(others, rate))
    if time_map:
        parts.append(adamw(time_map, rate * TIME_RATE if muon else rate))
    return AveragingOptimizer(parts, recipe.ema_decay)
