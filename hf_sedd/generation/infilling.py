"""Filling the gaps of a padded batch block by block, through a window that slides along a row past the context."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from hf_sedd.diffusion.configuration import DiffusionConfig
from hf_sedd.diffusion.draws import Generators
from hf_sedd.diffusion.network import Network
from hf_sedd.generation.sampler import Sampler
from hf_sedd.generation.settings import SamplingSettings
from hf_sedd.generation.window import Spacing, Window


@dataclass(frozen=True)
class GenerationStep:
    """What a callback gets after each pass of the network. Steps that need none are skipped."""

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
def fill_gaps(
    network: Network,
    ids: Tensor,
    real: Tensor,
    request: Request,
    new: Tensor | None = None,
    spacing: Spacing | None = None,
) -> Tensor:
    """Copies of `ids` with a sample for every mask. Padding, where `real` is false, is neither read nor changed.

    `new` marks the masks that continue a prompt. Those after a stop token may be given that token, and no sample.
    """
    config, settings = network.config, request.settings
    sampler, caller_device = Sampler(network, settings), ids.device

    def copies(tensor: Tensor) -> Tensor:
        return tensor.to(network.input_device).repeat_interleave(settings.num_return_sequences, 0)

    ids, real, new = copies(ids.long()), copies(real), copies(torch.zeros_like(real) if new is None else new)
    spacing = spacing and replace(spacing, after_space=copies(spacing.after_space))
    if isinstance(request.generator, Sequence) and len(request.generator) != len(ids):
        raise ValueError(f"There are {len(request.generator)} generators for {len(ids)} sequences. Give one for each.")

    pending = real & (ids == config.mask_token_id)
    prompt, done = real & ~pending, 0
    rounds = list(zip_longest(*(_blocks(row, gaps, config, settings) for row, gaps in zip(real, pending, strict=True))))
    for index, blocks in enumerate(rounds):
        batch = [row for row, block in enumerate(blocks) if block is not None and pending[row, block.gaps].any()]
        if not batch:
            done += len(sampler.plan)
            continue
        columns = pad_sequence([blocks[row].view for row in batch], batch_first=True, padding_value=-1)
        rows, inside = columns.new_tensor(batch)[:, None].expand_as(columns), columns >= 0
        last = columns.new_tensor([int(blocks[row].gaps[-1]) for row in batch])[:, None]
        window = Window(
            ids[rows, columns],
            pending[rows, columns] & inside & (columns <= last),
            None if inside.all() else inside,
            prompt[rows, columns],
            spacing and replace(spacing, after_space=spacing.after_space[rows, columns]),
        )
        free, steps = window.free.nonzero().unbind(-1), sampler.most_steps(window)
        gaps = rows[free], columns[free]
        for taken in sampler.fill(window, request.generator_for(batch)):
            if request.callback is not None:
                sequences = ids.index_put(gaps, window.ids[free])
                request.callback(GenerationStep(done + taken, done + (len(rounds) - index) * steps, sequences))
        ids[gaps], pending[gaps], done = window.ids[free], False, done + steps
        if settings.stop_tokens:
            ended = (new & torch.isin(ids, ids.new_tensor(settings.stop_tokens))).cumsum(-1) > 0
            # Rows that share a generator shift each other's draws, so without blocks they end together.
            if settings.block_length or not (pending & ~ended).any():
                ids[pending & ended], pending = settings.stop_tokens[0], pending & ~ended
    return ids.to(caller_device)


@dataclass(frozen=True)
class _Block:
    view: Tensor  # the columns that the network reads
    gaps: Tensor  # those of them that are filled


def _blocks(real: Tensor, masked: Tensor, config: DiffusionConfig, settings: SamplingSettings) -> Iterator[_Block]:
    context, pending = config.max_position_embeddings, masked.clone()
    for view in windows(real.nonzero()[:, 0], context, settings.stride(context)):
        gaps = view[pending[view]]
        for block in gaps.split(settings.block_length or context):
            pending[block] = False
            # A uniform model has no state for what is not written yet, so its view ends there.
            yield _Block(view if config.graph == "absorb" else view[pending[view].cumsum(0) == 0], block)
