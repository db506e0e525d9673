"""The steps that lead from pure noise back to text."""

import math
from dataclasses import dataclass

import torch

from hf_sedd.diffusion.noise import Noise


@dataclass(frozen=True)
class Step:
    """One reverse step, taken from the noise level `sigma`.

    `size` is the noise that it removes: dt σ' for "euler", σ(t) - σ(t - dt) for "analytic", all for "noise_removal".
    """

    kind: str
    sigma: float
    size: float

    @property
    def lifting_rate(self) -> float:
        """Times the sum of a mask's scores, it is the chance that the mask lifts."""
        if self.kind == "noise_removal":
            return math.inf
        return self.size if self.kind == "euler" else math.expm1(self.size)


def step_at(noise: Noise, kind: str, t: float, dt: float) -> Step:
    times = torch.tensor([t, t - dt], dtype=torch.float64, device="cpu")
    sigma, next_sigma = noise.total(times).tolist()
    sizes = {"euler": dt * noise.rate(times[0]).item(), "analytic": sigma - next_sigma, "noise_removal": sigma}
    return Step(kind, sigma, sizes[kind])


def plan_steps(noise: Noise, predictor: str, steps: int, eps: float, noise_removal: bool) -> list[Step]:
    """Equal strides in time from 1 down to `eps`."""
    dt = (1 - eps) / steps
    plan = [step_at(noise, predictor, 1 - index * dt, dt) for index in range(steps)]
    return [*plan, step_at(noise, "noise_removal", eps, 0.0)] if noise_removal else plan
