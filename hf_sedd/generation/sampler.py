"""The sampler: one loop over a schedule (how many masks lift), an order (which) and a reader (plain or cached)."""

from collections.abc import Iterator

import torch

from hf_sedd.diffusion.draws import Generators
from hf_sedd.diffusion.network import Network
from hf_sedd.generation.orders import ChanceOrder, Turn, can_skip, order_for
from hf_sedd.generation.predictor import Predictor
from hf_sedd.generation.randomness import CHUNKS, DeviceRandomness, HostRandomness
from hf_sedd.generation.schedules import Stage, schedule_for
from hf_sedd.generation.settings import SamplingSettings
from hf_sedd.generation.window import Window


class Sampler:
    def __init__(self, network: Network, settings: SamplingSettings) -> None:
        if network.config.graph != "absorb" and settings.needs_masks:
            raise ValueError(f"{settings.needs_masks} needs an absorbing model: this one has no masks to lift.")
        self.network, self.settings, self.graph = network, settings, network.config.build_graph()
        self.predictor = Predictor(network, settings)
        self.schedule = schedule_for(network, settings)
        self.order = order_for(network, settings, self.predictor)
        self.skips = can_skip(network)

    def fill(self, window: Window, generator: Generators) -> Iterator[int]:
        """Fills the window in place. After each pass of the network, it yields the number of steps taken."""
        randomness = self._randomness(window, generator)
        noise = self.graph.pure_noise(randomness.draws(window.free))
        window.ids.copy_(torch.where(window.free, noise.to(window.ids.device), window.ids))
        self.predictor.begin(window)
        may_idle = self.schedule.may_idle and (self.skips or self.settings.remasking)
        for taken, stage in enumerate(self.schedule.stages(window), 1):
            if self._take(stage, window, randomness):
                yield taken
            elif not may_idle:
                break
        while self.predictor.phrases and self._take(stage, window, randomness):  # for what the last step took back
            yield taken
        randomness.finish()

    def _take(self, stage: Stage, window: Window, randomness: HostRandomness) -> bool:
        """Whether the step needed a pass."""
        ids, mask = window.ids, self.network.config.mask_token_id
        movable = window.free & self.graph.can_move(ids)
        remasked = randomness.some(window.free & ~movable, stage.remasking) if stage.remasking else None
        turn = Turn(stage, ids, movable, remasked, randomness)
        wanted = self.order.wanted(turn)
        chunks = randomness.chunks(wanted)
        if chunks:
            self.predictor.read(stage.modulations, randomness.rows(wanted) if self.skips else None)
            self.order.move(turn, chunks)
            if phrases := self.predictor.phrases:
                ids.masked_fill_(phrases.completed_together(self.predictor.visible_ids(), movable), mask)
        if remasked is not None:
            ids.masked_fill_(remasked, mask)
        return bool(chunks)

    def _randomness(self, window: Window, generator: Generators) -> HostRandomness:
        if not self.network.on_accelerator:
            return HostRandomness(generator, self.network.rows_per_chunk)
        share = 1 / CHUNKS
        if isinstance(self.order, ChanceOrder):
            share = min(share, 2 / self.settings.steps)
        return DeviceRandomness(generator, self.network.rows_per_chunk, window.free, share * sum(window.sizes))
