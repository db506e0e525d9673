"""The paper's upper bound on the negative log-likelihood, estimated by sampling times and noise.

Each block of text gets its own times, two from each of a number of equal spans of [0, 1]. Stratifying removes most
of the variance that comes from time, and the differences within the pairs measure all that is left.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from hf_sedd.checks import require_count
from hf_sedd.corpus import Corpus, Examples, collate, to_examples
from hf_sedd.diffusion.draws import seeded
from hf_sedd.diffusion.loss import IGNORED, row_losses, to_time
from hf_sedd.diffusion.network import Network
from hub_audit.common.attention import without_cudnn_attention

if TYPE_CHECKING:
    from hf_sedd.diffusion_model import DiffusionModel

MIN_DRAWS_PER_BLOCK = 8
MIN_DRAWS = 1000
TOKENS_PER_BATCH = 4096

Progress = Callable[[int, int], object]  # draws done, draws in all


@dataclass(frozen=True)
class Bound:
    """An upper bound in `bits_per_token` and as a `perplexity`, over `tokens` in `blocks` with `draws` each."""

    bits_per_token: float
    perplexity: float
    standard_error: float  # of bits_per_token, from sampling times and noise on this text
    tokens: int
    blocks: int
    draws: int  # for each block

    def __str__(self) -> str:
        return (
            f"At most {self.bits_per_token:.3f} ± {self.standard_error:.3f} bits per token "
            f"(perplexity {self.perplexity:.2f}) on {self.tokens:,} tokens."
        )


def evaluate(
    model: "DiffusionModel",
    text: Corpus,
    *,
    length: int | None = None,
    draws: int | None = None,
    batch_size: int | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Bound:
    """Estimates the upper bound -log p(x) ≤ E_t[σ'(t) · score entropy at σ(t)] + KL(noised x ‖ prior).

    Args:
        model: A loaded model with a tokenizer.
        text: A text, documents, or pairs or chats whose replies are scored.
        length: Tokens in a block. By default the model's context.
        draws: Noise levels for each block. By default 8, or 1,000 in all if that is more.
        batch_size: Blocks at once. By default as many as make 4,096 tokens.
        seed: For the times and the noise.
        progress: A function of the draws done and the draws in all.

    Returns:
        The bound for each token, with its standard error.

    Raises:
        ValueError: If `length` is past the context, or the model's scores overflow.
    """
    length = block_length(model, length)
    examples = to_examples(text, model.require_tokenizer(), length)
    batch_size = rows_per_batch(length) if batch_size is None else batch_size
    return estimate_bound(model, examples, draws=draws, batch_size=batch_size, seed=seed, progress=progress)


def block_length(network: Network, length: int | None) -> int:
    context = network.config.max_position_embeddings
    if length is None:
        return context
    require_count("length", length)
    if length > context:
        raise ValueError(f"length is {length:,}, past the model's context of {context:,} tokens.")
    return length


def rows_per_batch(length: int) -> int:
    return max(2, TOKENS_PER_BATCH // length)


@torch.no_grad()
@without_cudnn_attention()
def estimate_bound(
    network: Network,
    examples: Examples,
    *,
    draws: int | None = None,
    batch_size: int | None = None,
    seed: int = 0,
    progress: Progress | None = None,
    always_mask: bool = False,
) -> Bound:
    """`always_mask` gives the same bound with far less noise on examples of a few tokens, if the graph is absorbing."""
    if draws is None:
        draws = max(MIN_DRAWS_PER_BLOCK, math.ceil(MIN_DRAWS / len(examples)))
    if batch_size is None:
        batch_size = rows_per_batch(network.config.max_position_embeddings)
    require_count("draws", draws, least=2)
    require_count("batch_size", batch_size)
    spans, pairs_per_batch = math.ceil(draws / 2), math.ceil(batch_size / 2)
    pairs, generator, device = len(examples) * spans, seeded(seed), network.input_device

    total = variance = scored = 0.0
    for start in range(0, pairs, pairs_per_batch):
        pair = torch.arange(start, min(start + pairs_per_batch, pairs)).repeat_interleave(2)
        batch = {
            name: rows.to(device) for name, rows in collate([examples[i] for i in (pair // spans).tolist()]).items()
        }
        t = to_time((pair % spans + torch.rand(len(pair), generator=generator)) / spans)
        noise = torch.rand(*batch["labels"].shape, 2, generator=generator)
        weights = torch.ones(len(pair))
        if always_mask and network.config.graph == "absorb":
            share = -(-network.config.build_noise().total(t)).expm1()
            weights = _force_a_mask(noise, batch["labels"].cpu() != IGNORED, share)
        mask = None if batch["attention_mask"].all() else batch["attention_mask"]
        losses = row_losses(network, batch["input_ids"], batch["labels"], mask, t.to(device), noise.to(device))
        first, second = (losses.cpu().double() * weights).view(-1, 2).unbind(-1)
        total += (first + second).sum().item()
        variance += (first - second).square().sum().item()
        scored += (batch["labels"] != IGNORED).sum().item()
        if progress is not None:
            progress(2 * start + len(pair), 2 * pairs)

    final_sigma = network.config.build_noise().total(torch.ones((), dtype=torch.float64)).item()
    nats = total / scored + network.config.build_graph().prior_loss(final_sigma)
    if not math.isfinite(nats):
        raise ValueError("The model's scores overflow on this text, so it has no finite bound.")
    return Bound(
        bits_per_token=nats / math.log(2),
        perplexity=math.exp(min(nats, 700)),  # beyond that, no float holds it
        standard_error=math.sqrt(variance) / scored / math.log(2),
        tokens=round(scored / (2 * spans)),
        blocks=len(examples),
        draws=2 * spans,
    )


def _force_a_mask(noise: Tensor, scored: Tensor, share: Tensor) -> Tensor:
    """Change `noise` so that it masks a random scored token of each row, and give the rows' importance weights.

    Early times seldom mask any of a few tokens, and weigh heavily when they do. With one mask forced, a set of k masks
    is drawn k / (`share` × tokens) times as often as before, and its weight undoes that.
    """
    hits, spare = noise.unbind(-1)
    hits.scatter_(-1, spare.masked_fill(~scored, -1).argmax(-1, keepdim=True), 0.0)
    return share * scored.sum(-1) / (scored & (hits < share[:, None])).sum(-1)
