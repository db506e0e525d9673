"""The score-entropy loss, whose mean over time bounds the negative log-likelihood."""

import math
import zlib
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint
from transformers.modeling_outputs import BaseModelOutput

from hf_sedd.diffusion.blocks import encode_after_clean_blocks, token_ranks
from hf_sedd.diffusion.draws import seeded
from hf_sedd.diffusion.inputs import Inputs
from hf_sedd.diffusion.network import Network

IGNORED = -100
EARLIEST_TIME = 1e-3


@dataclass(frozen=True)
class NoisedPass:
    loss: Tensor
    encoded: BaseModelOutput


def to_time(fraction: Tensor) -> Tensor:
    """Spread fractions of [0, 1] over the times that the loss covers."""
    return EARLIEST_TIME + (1 - EARLIEST_TIME) * fraction


def mean_loss(network: Network, inputs: Inputs, labels: Tensor, taper: float) -> NoisedPass:
    """The training loss of a batch, in nats for each scored token.

    Early times hit few tokens and weigh each by about 1 / t, which makes most of the gradient's noise. Times below
    `taper` count only t / `taper`. The best scores stay the same, but the loss is then no longer the bound.
    """
    config, generator = network.config, _evaluation_generator(network, labels)
    device = labels.device if generator is None else generator.device
    ranks = token_ranks(labels, inputs.real).expand_as(labels)
    if config.attention_block or config.shifts_logits:  # such a network is always given a text's first token
        labels = labels.masked_fill(ranks == 0, IGNORED)
    if config.attention_block and not config.time_conditioning:  # a time for each block makes the mean vary less
        blocks = ranks // config.attention_block
        per_row = math.ceil(labels.shape[1] / config.attention_block)
        t = (
            _spread_times(len(labels) * per_row, generator, device)
            .to(labels.device)
            .view(-1, per_row)
            .gather(1, blocks)
        )
    else:
        t = _spread_times(len(labels), generator, device).to(labels.device)[:, None]
    draws = torch.rand(*labels.shape, 2, generator=generator, device=device).to(labels.device)
    noised = _noised_pass(network, inputs, labels, t, draws)
    losses = noised.loss * (t / t.clamp(min=taper))
    return replace(noised, loss=losses.sum() / (labels != IGNORED).sum().clamp(min=1))


def row_losses(
    network: Network, input_ids: Tensor, labels: Tensor, attention_mask: Tensor | None, t: Tensor, draws: Tensor
) -> Tensor:
    """σ'(t) times the score entropy of each row, summed over its positions, in nats.

    Positions labelled `IGNORED` keep their `input_ids` and add nothing. `t` is (batch,), or under block attention may
    be (batch, length) with one time for each block. `draws` holds two uniform values for each position.
    """
    noised = _noised_pass(network, Inputs.of(input_ids, attention_mask), labels, t.view(len(labels), -1), draws)
    return noised.loss.sum(-1)


def _spread_times(count: int, generator: torch.Generator | None, device: torch.device) -> Tensor:
    """One time from each of `count` equal spans, in random order: each is uniform, and their mean varies less."""
    spans = torch.randperm(count, generator=generator, device=device)
    return to_time((spans + torch.rand(count, generator=generator, device=device)) / count)


def _evaluation_generator(network: Network, labels: Tensor) -> torch.Generator | None:
    """While nothing is learnt, the noise follows from the batch and torch's seed, so that an evaluation repeats."""
    if network.training or torch.is_grad_enabled():
        return None
    return seeded(torch.initial_seed() + zlib.crc32(labels.cpu().numpy().tobytes()))


def _noised_pass(network: Network, clean: Inputs, labels: Tensor, t: Tensor, draws: Tensor) -> NoisedPass:
    """Its loss is that of each position. `t` is (batch, 1) or (batch, length)."""
    graph, noise = network.config.build_graph(), network.config.build_noise()
    sigma = noise.total(t).expand_as(labels)
    scored = labels != IGNORED
    noised = torch.where(scored, graph.corrupt(labels, sigma, draws), clean.ids)
    inputs, modulations = _with_ids(network, clean, noised), network.modulations(sigma[:, 0])
    if network.config.attention_block:
        unnoised = _with_ids(network, clean, torch.where(scored, labels, clean.ids))
        encoded = encode_after_clean_blocks(network, inputs, unnoised, modulations)
    else:
        encoded = network.encode_inputs(inputs, modulations)

    losses = torch.zeros(labels.shape, device=labels.device)
    chunks = (scored & graph.can_move(noised)).nonzero().split(network.rows_per_chunk)
    for chunk in chunks:
        rows, columns = chunk.unbind(-1)
        arguments = (network, encoded[0], chunk, sigma[rows, columns], noised[rows, columns], labels[rows, columns])
        if len(chunks) > 1 and torch.is_grad_enabled():  # or every chunk's logits would wait for the backward pass
            losses[rows, columns] = checkpoint(_score_entropy, *arguments, use_reentrant=False)
        else:
            losses[rows, columns] = _score_entropy(*arguments)
    return NoisedPass(noise.rate(t) * losses, encoded)


def _score_entropy(
    network: Network, features: Tensor, places: Tensor, sigma: Tensor, noised: Tensor, clean: Tensor
) -> Tensor:
    logits = network.logits_at(features, places).to(clean.device, torch.float32)
    log_score = network.score_logits(logits, sigma, noised) + network.log_score_offset(sigma)[:, None]
    return network.config.build_graph().score_entropy(log_score, sigma, noised, clean)


def _with_ids(network: Network, inputs: Inputs, ids: Tensor) -> Inputs:
    """Embeddings that the caller gave stay wherever the token does."""
    if inputs.embeds is None:
        return replace(inputs, ids=ids)
    changed = (ids != inputs.ids)[..., None].to(inputs.embeds.device)
    embedded = network.get_input_embeddings()(ids.to(network.input_device)).to(inputs.embeds)  # type: ignore[operator]
    return replace(inputs, ids=ids, embeds=torch.where(changed, embedded, inputs.embeds))
