"""Filling the masks of a padded batch, block by block."""

from collections.abc import Sequence
from itertools import zip_longest

import torch
from torch import Tensor

from hf_sedd.diffusion.network import Network
from hf_sedd.generation.audience import Audience
from hf_sedd.generation.blocks import BlockPlanner
from hf_sedd.generation.canvas import Canvas
from hf_sedd.generation.endings import Endings
from hf_sedd.generation.request import Request
from hf_sedd.generation.sampler import Sampler
from hf_sedd.generation.window import Bans
from hub_audit.common.attention import without_cudnn_attention


@torch.no_grad()
@without_cudnn_attention()
def fill_gaps(
    network: Network, ids: Tensor, real: Tensor, new_tokens: Sequence[int], request: Request, bans: Bans | None = None
) -> Canvas:
    """Samples a token for every mask of `ids`, and so many new ones after each row.

    The blocks are laid out on the CPU, so an accelerator gets each window once and gives it back once.
    """
    sampler = Sampler(network, request.settings)
    canvas = Canvas(ids, real, new_tokens, BlockPlanner(network.config, request.settings), bans)
    if network.config.shifts_logits and (canvas.pending & (canvas.real.cumsum(-1) == 1)).any():
        raise ValueError("This model predicts a token from the place before it, so a text cannot open with a mask.")
    endings, audience = Endings(canvas, request), Audience(canvas, request)
    generator = request.generators(len(canvas.ids))
    rounds, done = list(zip_longest(*canvas.blocks())), 0
    audience.begin()
    try:
        for index, each_rows in enumerate(rounds):
            blocks = {row: each for row, each in enumerate(each_rows) if each and canvas.pending[row, each.gaps].any()}
            if not blocks:
                continue
            window = canvas.window(blocks, sampler.predictor.reader.padding_side, network.input_device)
            steps, show = sampler.schedule.most_steps(window), audience.watch(window)
            own = [generator[row] for row in blocks] if isinstance(generator, Sequence) else generator
            for taken in sampler.fill(window, own):
                show(done + taken, done + (len(rounds) - index) * steps)
            done += steps
            canvas.take(window, blocks)
            endings.update()
            audience.finish_block()
    finally:
        audience.end()  # or whoever reads a streamer in another thread would wait for ever
    return canvas
