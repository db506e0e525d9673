"""Figures that are measured on samples, with their standard errors."""

import math
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Estimate:
    value: float
    error: float | None  # the standard error, which one sample alone does not tell

    def __format__(self, spec: str) -> str:
        if self.error is None:
            return format(self.value, spec)
        return f"{self.value:{spec}} ± {self.error:{spec}}"

    def exp(self) -> "Estimate":
        value = math.exp(self.value)
        return Estimate(value, None if self.error is None else value * self.error)


def ratio_of_sums(amounts: Sequence[float], sizes: Sequence[int]) -> Estimate:
    """The amount for each unit of size. The pairs are independent, and the units within one need not be."""
    count, ratio = len(sizes), sum(amounts) / sum(sizes)
    if count == 1:
        return Estimate(ratio, None)
    squares = sum((amount - ratio * size) ** 2 for amount, size in zip(amounts, sizes, strict=True))
    return Estimate(ratio, math.sqrt(squares * count / (count - 1)) / sum(sizes))
