"""Block diffusion (BD3-LM): a text is written a block at a time, and a block sees itself and those before it."""

from dataclasses import replace

import torch
from torch import Tensor
from transformers.modeling_outputs import BaseModelOutput

from hf_sedd.diffusion.inputs import Inputs
from hf_sedd.diffusion.network import Network


def token_ranks(ids: Tensor, real: Tensor | None) -> Tensor:
    """Each token's place in its text, from 0: (batch, length), or (1, length) without padding."""
    if real is None:
        return torch.arange(ids.shape[1], device=ids.device)[None]
    return (real.cumsum(-1) - 1).clamp(min=0)


def visible_tokens(ranks: Tensor, real: Tensor | None, block: int | None, span: slice = slice(None)) -> Tensor | None:
    """What the columns `span` attend to, as (batch, 1, queries, keys), or None for everything."""
    present = None if real is None else real[:, None, None]
    if block is None:
        return present
    blocks = ranks[:, None] // block
    earlier = blocks[:, :, None, :] <= blocks[:, :, span, None]
    return earlier if present is None else earlier & present


def encode_after_clean_blocks(
    network: Network, noised: Inputs, clean: Inputs, modulations: list[Tensor]
) -> BaseModelOutput:
    """The features of each noised block, as they are when the blocks before it are clean, all in one pass.

    The network reads both texts side by side, at the same positions. The attentions have a column for each of both.
    """
    block, length = network.config.attention_block, noised.ids.shape[1]
    if block is None:
        raise ValueError("Only a network with an attention_block reads clean blocks beside noised ones.")
    ranks = token_ranks(noised.ids, noised.real)
    queries, keys = (ranks // block)[:, None, :, None], (ranks // block)[:, None, None, :]
    from_noised = torch.cat([keys == queries, keys < queries], -1)
    from_clean = torch.cat([torch.zeros_like(keys == queries), keys <= queries], -1)
    visible, real = torch.cat([from_noised, from_clean], -2), None
    if noised.real is not None:
        real = noised.real.repeat(1, 2)
        visible = visible & real[:, None, None]
    embeds = None
    if noised.embeds is not None and clean.embeds is not None:
        embeds = torch.cat([noised.embeds, clean.embeds], 1)
    positions = (ranks if noised.positions is None else noised.positions).repeat(1, 2)
    ids = torch.cat([noised.ids, clean.ids], 1)
    both = replace(noised, ids=ids, real=real, embeds=embeds, positions=positions, visible=visible)

    found = network.encode_inputs(both, modulations)
    features, of_clean = found[0].split(length, 1)
    if network.config.shifts_logits:  # a block's first token is then predicted from the clean block before it
        features = torch.where((ranks % block == 0)[..., None].to(features.device), of_clean, features)
    output = BaseModelOutput(features)
    if found.hidden_states:
        output.hidden_states = tuple(state[:, :length] for state in found.hidden_states)
    if found.attentions:
        output.attentions = tuple(weights[:, :, :length] for weights in found.attentions)
    return output
