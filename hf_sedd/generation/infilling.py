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
from hub_audit.common.attention import without_cudnn_attention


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
@without_cudnn_attention()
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
    The blocks are laid out on the CPU, so an accelerator gets each window once and gives it back once.
    """
    config, settings = network.config, request.settings
    sampler, caller_device, device = Sampler(network, settings), ids.device, network.input_device

    def copies(tensor: Tensor) -> Tensor:
        return tensor.cpu().repeat_interleave(settings.num_return_sequences, 0)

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
        free = pending[rows, columns] & inside & (columns <= last)
        window = Window(
            ids[rows, columns].to(device),
            free.to(device),
            None if inside.all() else inside.to(device),
            prompt[rows, columns].to(device),
            spacing and replace(spacing, after_space=spacing.after_space[rows, columns].to(device)),
        )
        gaps, sizes = (rows[free], columns[free]), free.sum(-1).tolist()
        steps = sampler.most_steps(sizes)
        shown = None if request.callback is None else _Shown(ids, gaps, free, device)
        for taken in sampler.fill(window, sizes, request.generator_for(batch)):
            if shown and request.callback is not None:
                in_all = done + (len(rounds) - index) * steps
                request.callback(GenerationStep(done + taken, in_all, shown.sequences(window)))
        ids[gaps], pending[gaps], done = window.ids.cpu()[free], False, done + steps
        if settings.stop_tokens:
            ended = (new & torch.isin(ids, ids.new_tensor(settings.stop_tokens))).cumsum(-1) > 0
            # Rows that share a generator shift each other's draws, so without blocks they end together.
            if settings.block_length or not (pending & ~ended).any():
                ids[pending & ended], pending = settings.stop_tokens[0], pending & ~ended
    return ids.to(caller_device)


class _Shown:
    """The whole batch on the window's device, so that showing it to a callback waits for nothing."""

    def __init__(self, ids: Tensor, gaps: tuple[Tensor, Tensor], free: Tensor, device: torch.device) -> None:
        self._ids = ids.to(device)
        self._gaps = torch.stack(gaps).to(device).unbind()
        self._free = free.nonzero().to(device).unbind(-1)

    def sequences(self, window: Window) -> Tensor:
        return self._ids.index_put(self._gaps, window.ids[self._free])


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
