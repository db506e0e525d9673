"""Schedules: how many masks lift at each step."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from hf_sedd.diffusion.network import Network
from hf_sedd.diffusion.noise import LogLinearNoise
from hf_sedd.diffusion.steps import Step, plan_steps
from hf_sedd.generation.settings import SamplingSettings
from hf_sedd.generation.window import Window

STEPS_PER_TABLE = 256  # bounds the memory of the modulations that are computed ahead


@dataclass(frozen=True, kw_only=True)
class Stage:
    """One step of a schedule."""

    modulations: list[Tensor]
    masks_left: Tensor
    """(batch,): how many masks each row should have after it."""
    remasking: float = 0.0
    """The chance that a decided token is masked again."""


@dataclass(frozen=True, kw_only=True)
class NoiseStage(Stage):
    step: Step
    score_scale: float

    @property
    def added_lifting(self) -> float:
        """The added chance that a mask lifts, which cancels the remasking on average."""
        return self.remasking / math.expm1(self.step.sigma)


class Schedule(ABC):
    may_idle = True
    """Whether a step that lifts nothing can be followed by one that does."""

    def __init__(self, network: Network, settings: SamplingSettings) -> None:
        self.network, self.settings = network, settings

    @abstractmethod
    def most_steps(self, window: Window) -> int: ...

    @abstractmethod
    def stages(self, window: Window) -> Iterator[Stage]:
        """Each is made once the one before it has been taken."""


class NoiseSchedule(Schedule):
    """The share of masks follows the noise that the model was trained with."""

    def __init__(self, network: Network, settings: SamplingSettings) -> None:
        super().__init__(network, settings)
        noise = network.config.build_noise()
        self.plan = plan_steps(noise, settings.predictor, settings.steps, settings.eps, settings.noise_removal)

    def most_steps(self, window: Window) -> int:
        return len(self.plan)

    def stages(self, window: Window) -> Iterator[NoiseStage]:
        sizes = window.free.sum(-1)
        shares_left = [-math.expm1(-step.sigma) for step in self.plan[1:]] + [0.0]
        for start in range(0, len(self.plan), STEPS_PER_TABLE):
            steps = self.plan[start : start + STEPS_PER_TABLE]
            sigma = torch.tensor([step.sigma for step in steps], dtype=torch.float64)
            table = self.network.modulations(sigma.float())
            scales = self.network.log_score_offset(sigma).exp().tolist()
            for index, (step, scale) in enumerate(zip(steps, scales, strict=True)):
                share_left = shares_left[start + index]
                yield NoiseStage(
                    modulations=[layer[index : index + 1] for layer in table],
                    masks_left=(share_left * sizes).round(),
                    remasking=min(self.settings.remasking, share_left / math.exp(-step.sigma)),
                    step=step,
                    score_scale=scale,
                )


class CountingSchedule(Schedule):
    """It counts masks. A network that needs the noise level is told the one at which as many would be masked."""

    @abstractmethod
    def masks_left(self, taken: int, masks: Tensor, sizes: Tensor) -> Tensor:
        """After step `taken`, counted from 1, for rows that began with `sizes` masks and have `masks` before it."""

    def stages(self, window: Window) -> Iterator[Stage]:
        sizes = window.free.sum(-1)
        for taken in range(1, self.most_steps(window) + 1):
            masks = (window.free & (window.ids == self.network.config.mask_token_id)).sum(-1)
            share = masks / sizes.clamp(min=1) * LogLinearNoise.FINAL_SHARE
            modulations = self.network.modulations(-(-share).log1p())
            yield Stage(modulations=modulations, masks_left=self.masks_left(taken, masks, sizes))


class EvenSchedule(CountingSchedule):
    """LLaDA's: as many at every step, and the first steps share out the remainder."""

    def most_steps(self, window: Window) -> int:
        return min(self.settings.steps, max(window.sizes))

    def masks_left(self, taken: int, masks: Tensor, sizes: Tensor) -> Tensor:
        steps = self.settings.steps
        return sizes - taken * (sizes // steps) - (sizes % steps).clamp(max=taken)


class ProportionalSchedule(CountingSchedule):
    """Dream's: from the time t to s, the share 1 - s/t of the masks that are left, rounded down."""

    def __init__(self, network: Network, settings: SamplingSettings) -> None:
        super().__init__(network, settings)
        # In float32, as its authors have it: the rounding decides a count that is nearly whole.
        times = torch.linspace(1, settings.eps, settings.steps + 1, dtype=torch.float32, device="cpu")
        self.shares = [*(1 - times[1:-1] / times[:-2]).tolist(), 1.0]

    def most_steps(self, window: Window) -> int:
        return self.settings.steps

    def masks_left(self, taken: int, masks: Tensor, sizes: Tensor) -> Tensor:
        return masks - (masks.float() * self.shares[taken - 1]).long()


class OpenSchedule(CountingSchedule):
    """At least one at every step, for an order that lifts as many more as it likes."""

    may_idle = False

    def most_steps(self, window: Window) -> int:
        return max(window.sizes)

    def masks_left(self, taken: int, masks: Tensor, sizes: Tensor) -> Tensor:
        return masks - 1


def schedule_for(network: Network, settings: SamplingSettings) -> Schedule:
    if settings.follows_noise:
        return NoiseSchedule(network, settings)
    if settings.unmasking == "threshold":
        return OpenSchedule(network, settings)
    if settings.schedule == "even":
        return EvenSchedule(network, settings)
    return ProportionalSchedule(network, settings)
