"""The score-entropy loss, whose mean over time bounds the negative log-likelihood."""

import torch
from torch import Tensor

from hf_sedd.diffusion.network import Network

IGNORED = -100
EARLIEST_TIME = 1e-3


def to_time(fraction: Tensor) -> Tensor:
    """Spread fractions of [0, 1] over the times that the loss covers."""
    return EARLIEST_TIME + (1 - EARLIEST_TIME) * fraction


def mean_loss(
    network: Network, input_ids: Tensor, labels: Tensor, attention_mask: Tensor | None, taper: float
) -> Tensor:
    """The training loss of a batch, in nats for each scored token.

    Early times hit few tokens and weigh each by about 1 / t, which makes most of the gradient's noise. Times below
    `taper` count only t / `taper`. The best scores stay the same, but the loss is then no longer the bound.
    """
    batch, device = len(labels), labels.device
    # One time from each of `batch` equal spans, in random order: each is uniform, and their mean varies less.
    t = to_time((torch.randperm(batch, device=device) + torch.rand(batch, device=device)) / batch)
    draws = torch.rand(*labels.shape, 2, device=device)
    losses = row_losses(network, input_ids, labels, attention_mask, t, draws) * (t / t.clamp(min=taper))
    return losses.sum() / (labels != IGNORED).sum().clamp(min=1)


def row_losses(
    network: Network, input_ids: Tensor, labels: Tensor, attention_mask: Tensor | None, t: Tensor, draws: Tensor
) -> Tensor:
    """σ'(t) times the score entropy of each row, summed over its positions, in nats.

    Positions labelled `IGNORED` keep their `input_ids` and add nothing. `t` is (batch,) and `draws` holds two uniform
    values for each position.
    """
    graph, noise = network.config.build_graph(), network.config.build_noise()
    sigma = noise.total(t)
    scored = labels != IGNORED
    noised = torch.where(scored, graph.corrupt(labels, sigma[:, None], draws), input_ids)
    features = network.encode(noised, network.modulations(sigma), attention_mask)

    losses = torch.zeros(labels.shape, device=labels.device)
    for chunk in (scored & graph.can_move(noised)).nonzero().split(network.rows_per_chunk):
        rows, columns = chunk.unbind(-1)
        logits = network.logits_at(features, chunk).to(labels.device, torch.float32)
        logits = network.score_logits(logits, sigma[rows], noised[rows, columns])
        log_score = logits + network.log_score_offset(sigma[rows])[:, None]
        losses[rows, columns] = graph.score_entropy(
            log_score, sigma[rows], noised[rows, columns], labels[rows, columns]
        )
    return noise.rate(t) * losses.sum(-1)
