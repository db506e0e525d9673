"""The paper's upper bound on the negative log-likelihood, estimated by sampling times and noise.

Each block of text gets its own times, two from each of a number of equal spans of [0, 1]. Stratifying removes most
of the variance that comes from time, and the differences within the pairs measure all that is left.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from statistics import fmean
from typing import TYPE_CHECKING

import torch
from huggingface_hub import EvalResult
from torch import Tensor

from hf_sedd.checks import require_count
from hf_sedd.diffusion.draws import seeded
from hf_sedd.diffusion.loss import IGNORED, row_losses, to_time
from hf_sedd.diffusion.network import Network
from hf_sedd.diffusion.noise import Noise
from hf_sedd.examples import Examples, TokenSequence, collate, examples_for
from hf_sedd.scored_text import Text, as_corpus, scored_bytes
from hub_audit.common.attention import without_cudnn_attention

if TYPE_CHECKING:
    from hf_sedd.diffusion_model import DiffusionModel

MIN_DRAWS_PER_BLOCK = 8
MIN_DRAWS = 1000
FEWEST_PAIRS = 32  # in all. From fewer, the standard error is itself too uncertain to print.
TOKENS_PER_BATCH = 4096
TIME_BINS = 2048

Progress = Callable[[int, int], object]  # draws done, draws in all


@dataclass(frozen=True)
class Bound:
    """An upper bound in `bits_per_token` and as a `perplexity`, over `tokens` in `blocks` with `draws` each.

    `bits_per_byte` does not depend on the size of the tokens, so it compares models with different tokenizers.
    """

    bits_per_token: float
    perplexity: float
    standard_error: float  # of bits_per_token, from sampling times and noise on this text
    tokens: int
    blocks: int
    draws: int  # for each block
    bits_per_byte: float | None = None  # of the text in UTF-8; None if the tokenizer does not know all of it
    bits_per_byte_error: float | None = None

    def __str__(self) -> str:
        sentence = (
            f"At most {self.bits_per_token:.3f} ± {self.standard_error:.3f} bits per token "
            f"(perplexity {self.perplexity:.2f}) on {self.tokens:,} tokens."
        )
        if self.bits_per_byte is None:
            return sentence
        return f"{sentence} That is {self.bits_per_byte:.3f} ± {self.bits_per_byte_error:.3f} bits per byte."

    def over_bytes(self, size: int) -> "Bound":
        """With the figures for a byte, if the tokens that were scored spell `size` of them."""
        ratio = self.tokens / size
        return replace(self, bits_per_byte=self.bits_per_token * ratio, bits_per_byte_error=self.standard_error * ratio)


def evaluate(
    model: "DiffusionModel",
    text: Text,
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
        text: A text, a `Path` to a file or folder, or a list of texts, paths or rows. Of pairs and chats, the replies
            are scored.
        length: Tokens in a block. By default the model's context.
        draws: Noise levels for each block. By default 8, or 1,000 in all if that is more. It takes at least 64 in all.
        batch_size: Blocks at once. By default as many as make 4,096 tokens.
        seed: For the times and the noise.
        progress: A function of the draws done and the draws in all.

    Returns:
        The bound for each token and each byte, with its standard error.

    Raises:
        ValueError: If `text` is a string that names a file, `length` is past the context, or the scores overflow.
    """
    length, corpus = block_length(model, length), as_corpus(text)
    examples = examples_for(model, corpus, length)
    batch_size = rows_per_batch(length) if batch_size is None else batch_size
    if draws is not None:
        require_count("draws", draws, least=2)
        draws = max(draws, 2 * math.ceil(FEWEST_PAIRS / len(examples)))
    bound = estimate_bound(model, examples, draws=draws, batch_size=batch_size, seed=seed, progress=progress)
    return with_bytes(bound, examples, scored_bytes(corpus))


def with_bytes(bound: Bound, examples: Examples, size: int) -> Bound:
    """With the figures for a byte, unless some of the `size` bytes went unread, or are in unknown tokens."""
    if not size or bound.blocks < len(examples) or _has_unknown_tokens(examples):
        return bound
    return bound.over_bytes(size)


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


def spread_evenly(examples: Examples, count: int) -> list[TokenSequence]:
    """At most `count` of them, from all parts of the text."""
    count = min(count, len(examples))
    return [examples[index * len(examples) // count] for index in range(count)]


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
    max_tokens: int | None = None,
) -> Bound:
    """The times and the noise follow from `seed` alone. With `max_tokens`, only about as many are read."""
    if max_tokens is not None:
        require_count("max_tokens", max_tokens)
        typical = fmean(len(example.ids) for example in spread_evenly(examples, 100))
        examples = spread_evenly(examples, math.ceil(max_tokens / typical))
    if draws is None:
        draws = max(MIN_DRAWS_PER_BLOCK, math.ceil(MIN_DRAWS / len(examples)))
    if batch_size is None:
        batch_size = rows_per_batch(network.config.max_position_embeddings)
    require_count("draws", draws, least=2)
    require_count("batch_size", batch_size)
    spans, pairs_per_batch = math.ceil(draws / 2), math.ceil(batch_size / 2)
    pairs, generator = len(examples) * spans, seeded(seed)

    total = variance = scored = filling = 0.0
    with _without_dropout(network):
        for start in range(0, pairs, pairs_per_batch):
            pair = torch.arange(start, min(start + pairs_per_batch, pairs)).repeat_interleave(2)
            rows = [examples[index] for index in (pair // spans).tolist()]
            batch = collate(rows)
            fractions, noise = _draw(rows, batch["labels"].shape[1], generator)
            losses = _weighted_losses(network, batch, (pair % spans + fractions) / spans, noise)
            first, second = losses.view(-1, 2).unbind(-1)
            total += (first + second).sum().item()
            variance += (first - second).square().sum().item()
            scored += sum(row.counted for row in rows)
            filling += sum(row.filling for row in rows)
            if progress is not None:
                progress(2 * start + len(pair), 2 * pairs)

    final_sigma = network.config.build_noise().total(torch.ones((), dtype=torch.float64)).item()
    nats = total / scored + network.config.build_graph().prior_loss(final_sigma) * (1 + filling / scored)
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


def bound_results(bound: Bound, dataset: str) -> list[EvalResult]:
    """The bound as a card's figures."""
    figures = {
        "perplexity": ("Perplexity", bound.perplexity, None),
        "bits_per_token": ("Bits per token", bound.bits_per_token, bound.standard_error),
        "bits_per_byte": ("Bits per byte", bound.bits_per_byte, bound.bits_per_byte_error),
    }
    return [
        EvalResult(
            task_type="text-generation",
            dataset_type="text",
            dataset_name=dataset,
            dataset_config=dataset,  # a card files its results by this, and not by the name
            metric_type=metric,
            metric_name=f"{name} (upper bound)",
            metric_value=round(value, 3),
            metric_args=None if error is None else {"standard_error": round(error, 4), "tokens": bound.tokens},
        )
        for metric, (name, value, error) in figures.items()
        if value is not None
    ]


def _has_unknown_tokens(examples: Examples) -> bool:
    every = spread_evenly(examples, len(examples))
    return any(each.counted < len(each.ids) - each.given - each.filling for each in every)


@contextmanager
def _without_dropout(network: Network) -> Iterator[None]:
    training = [module for module in network.modules() if module.training]
    network.eval()
    try:
        yield
    finally:
        for module in training:
            module.training = True


def _draw(rows: list[TokenSequence], length: int, generator: torch.Generator) -> tuple[Tensor, Tensor]:
    """A uniform value for each row's time, and two for each of its tokens. Row by row, so that batches play no part."""
    fractions, noise = torch.empty(len(rows)), torch.ones(len(rows), length, 2) / 2
    for index, row in enumerate(rows):
        fractions[index] = torch.rand((), generator=generator)
        noise[index, : len(row.ids)] = torch.rand(len(row.ids), 2, generator=generator)
    return fractions, noise


def _weighted_losses(network: Network, batch: dict[str, Tensor], fractions: Tensor, noise: Tensor) -> Tensor:
    """Early times seldom hit any of a few tokens, and weigh heavily when they do.

    A run that missed those hits would understate its error. So they are made common, and weighed down to match.
    """
    schedule, scored = network.config.build_noise(), batch["labels"] != IGNORED
    if network.config.graph == "absorb":
        t = to_time(fractions)
        weights = _force_a_mask(noise, scored, -(-schedule.total(t)).expm1())
    else:
        t, weights = _favour_fast_noise(fractions, schedule)
        weights = weights * _favour_hits(noise, scored, -(-schedule.total(t)).expm1())
    device = network.input_device
    mask = None if batch["attention_mask"].all() else batch["attention_mask"].to(device)
    ids, labels = batch["input_ids"].to(device), batch["labels"].to(device)
    return row_losses(network, ids, labels, mask, t.to(device), noise.to(device)).cpu().double() * weights


def _force_a_mask(noise: Tensor, scored: Tensor, share: Tensor) -> Tensor:
    """Changes `noise` so that it masks a random scored token of each row, and gives the rows' importance weights.

    A set of k masks is then drawn k / (`share` × tokens) times as often as before. One of none has no loss to miss.
    """
    hits, spare = noise.unbind(-1)
    hits.scatter_(-1, spare.masked_fill(~scored, -1).argmax(-1, keepdim=True), 0.0)
    return share * scored.sum(-1) / (scored & (hits < share[:, None])).sum(-1).clamp(min=1)


def _favour_fast_noise(fractions: Tensor, schedule: Noise) -> tuple[Tensor, Tensor]:
    """Times and their importance weights. Half are drawn in proportion to σ', which multiplies the loss.

    Under the absorbing graph the scores shrink as σ' grows, so it has no need of this.
    """
    edges = to_time(torch.linspace(0, 1, TIME_BINS + 1, dtype=torch.float64))
    growth = schedule.total(edges).diff()
    chances = (1 / TIME_BINS + growth / growth.sum()) / 2
    ends = chances.cumsum(0)
    bins = torch.searchsorted(ends, fractions.double()).clamp(max=TIME_BINS - 1)
    t = edges[bins + 1].lerp(edges[bins], (ends[bins] - fractions) / chances[bins])
    return t.float(), 1 / (TIME_BINS * chances[bins])


def _favour_hits(noise: Tensor, scored: Tensor, share: Tensor) -> Tensor:
    """Changes `noise` so that a row has at least half a hit on average, and gives the rows' importance weights."""
    hits, tokens = noise[..., 0], scored.sum(-1)
    raised = share.maximum(0.5 / tokens)
    hits *= (share / raised)[:, None]
    count = (scored & (hits < share[:, None])).sum(-1)
    spared = torch.where(raised > share, (1 - share) / (1 - raised), 1.0)
    return (share / raised) ** count * spared ** (tokens - count)
