"""Filling the gaps of a padded batch, through a window that slides when a row is longer than the context."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import zip_longest

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from hf_sedd.diffusion.draws import Generators
from hf_sedd.diffusion.network import Network
from hf_sedd.generation.sampler import Sampler
from hf_sedd.generation.settings import SamplingSettings


@dataclass(frozen=True)
class GenerationStep:
    """What a callback gets after each step. Steps are skipped once a window has no mask left."""

    step: int
    steps: int
    sequences: Tensor  # with `mask_token_id` where nothing is decided yet


Callback = Callable[[GenerationStep], object]


@dataclass(frozen=True)
class Request:
    """How to sample."""

    settings: SamplingSettings
    generator: Generators = None
    callback: Callback | None = None

    def generator_for(self, rows: Sequence[int]) -> Generators:
        return [self.generator[row] for row in rows] if isinstance(self.generator, Sequence) else self.generator


def windows(columns: Tensor, context: int, stride: int) -> list[Tensor]:
    """Each window after the first adds at most `stride` columns, and reads as many before them as fit."""
    last = max(0, len(columns) - context)
    return [columns[start : start + context] for start in (*range(0, last, stride), last)]


@torch.no_grad()
def fill_gaps(network: Network, ids: Tensor, real: Tensor, request: Request) -> Tensor:
    """Copies of `ids` with a sample for every mask. Padding, where `real` is false, is neither read nor changed."""
    config, settings = network.config, request.settings
    context = config.max_position_embeddings
    stride, sampler = settings.stride(context), Sampler(network, settings)
    caller_device, device = ids.device, network.input_device
    ids, real = (tensor.to(device).repeat_interleave(settings.num_return_sequences, 0) for tensor in (ids.long(), real))
    if isinstance(request.generator, Sequence) and len(request.generator) != len(ids):
        raise ValueError(f"There are {len(request.generator)} generators for {len(ids)} sequences. Give one for each.")

    pending = real & (ids == config.mask_token_id)
    rounds = list(zip_longest(*(windows(row.nonzero()[:, 0], context, stride) for row in real)))
    for done, of_row in enumerate(rounds):
        batch = [row for row, window in enumerate(of_row) if window is not None and pending[row, window].any()]
        if not batch:
            continue
        columns = pad_sequence([of_row[row] for row in batch], batch_first=True, padding_value=-1)
        rows, inside = columns.new_tensor(batch)[:, None].expand_as(columns), columns >= 0
        in_view, free = ids[rows, columns], pending[rows, columns] & inside
        gaps = rows[free], columns[free]
        for taken in sampler.denoise(in_view, free, None if inside.all() else inside, request.generator_for(batch)):
            if request.callback is not None:
                steps = len(sampler.plan)
                sequences = ids.index_put(gaps, in_view[free])
                request.callback(GenerationStep(done * steps + taken, len(rounds) * steps, sequences))
        ids[gaps], pending[gaps] = in_view[free], False
    return ids.to(caller_device)
