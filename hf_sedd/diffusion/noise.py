"""Noise schedules: the total noise σ(t) at a time t in [0, 1], and its rate σ'(t)."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

from torch import Tensor


@dataclass(frozen=True)
class Noise(ABC):
    sigma_min: float
    sigma_max: float

    @abstractmethod
    def total(self, t: Tensor) -> Tensor: ...

    @abstractmethod
    def rate(self, t: Tensor) -> Tensor: ...


class LogLinearNoise(Noise):
    """σ(t) = -log(1 - 0.999 t), so the share of tokens hit grows linearly. The two limits play no part."""

    FINAL_SHARE = 0.999

    def total(self, t: Tensor) -> Tensor:
        return -(-self.FINAL_SHARE * t).log1p()

    def rate(self, t: Tensor) -> Tensor:
        return self.FINAL_SHARE / (1 - self.FINAL_SHARE * t)


class GeometricNoise(Noise):
    """σ(t) = sigma_min^(1 - t) sigma_max^t."""

    def total(self, t: Tensor) -> Tensor:
        return self.sigma_min ** (1 - t) * self.sigma_max**t

    def rate(self, t: Tensor) -> Tensor:
        return self.total(t) * math.log(self.sigma_max / self.sigma_min)
