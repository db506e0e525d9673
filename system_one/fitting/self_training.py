"""What rows without labels teach a sentence encoder's head.

Rows that lie close together mostly share an option. So each row's guess is evened out with its neighbours', each
option moves toward the rows that it then has, and so on in turns. Nothing assumes that options are equally common.

The figures were chosen on all-MiniLM-L6-v2 and training rows of banking77, xSID and GoEmotions, in even and skewed
shares. With 200 labels of banking77, the neighbours and the last regression each add about 0.02 to the accuracy.
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from system_one.fitting.curves import fit_temperature
from system_one.runtime.optimizer import minimise

MOST_ROWS = 12_000  # finding neighbours takes the square of the rows, and more of them teach little more
ROWS_AN_OPTION = 4
ROWS_AN_OPTION_TO_REGRESS = 32  # with fewer, and no labels, a regression only learns the wrong guesses
NEIGHBOURS = 10
ONE_SIDED = 0.1  # the weight of a neighbour that does not count the row among its own
ROUNDS, SPREADS = 5, 8
FROM_NEIGHBOURS = 0.9
FROM_ROWS = 0.75  # the rest of an option's vector is its words'
DOUBTED_ROWS = 2.0  # an option with so many rows moves half as far
ENOUGH_BACKING = 0.35  # an option whose words claim less of its rows has strayed into another's, and is held back
NO_BACKING = 0.15  # and with less than this, it does not move at all
WORDS_SURENESS = 2.0  # on the options' own scores, where they stand in for labels
WORDS_SAY = 0.5  # the weight of those scores in a head from few rows and no labels
COMMON = 2.0  # times an even share of the rows
COMMON_BONUS = 4.0  # on the logarithm of an option's share beyond that
LABEL_WEIGHT = 5.0
SHARPNESS = 30.0
PENALTY = 0.025
BLOCK = 1024


@dataclass(frozen=True)
class Linear:
    weights: Tensor
    bias: Tensor

    def scores(self, vectors: Tensor) -> Tensor:
        return vectors.to(self.weights.dtype) @ self.weights.T + self.bias


class SelfTraining:
    """The rows of one question. The first of `vectors` are those of `truth`, which is [rows, options].

    `scale` turns a cosine into a score, and `unrelated` is the cosine of texts that have nothing in common.
    """

    def __init__(self, vectors: Tensor, truth: Tensor, options: Tensor, scale: float, unrelated: float) -> None:
        vectors, options = vectors[: len(truth) + MOST_ROWS].float(), options.float()
        self._vectors, self._truth = vectors, truth.float()
        self._own_head = scale * options
        self._by_words = (WORDS_SURENESS * vectors @ self._own_head.T).softmax(1)
        self._has_many_rows = len(vectors) >= ROWS_AN_OPTION_TO_REGRESS * len(options)
        self._words_say = 0.0 if self._has_many_rows else WORDS_SAY
        # The plain mean of the rows would be that of the commonest option.
        means = self._by_words.T @ vectors / self._by_words.sum(0).clamp(min=1e-30)[:, None]
        self._centre = _common_part(means, unrelated)
        self._length = float((vectors - self._centre).norm(dim=1).mean().clamp(min=1e-6))
        self._rows = normalize(vectors - self._centre)
        self._words = normalize(options - _common_part(options, unrelated))
        self._graph = _neighbours(vectors, min(NEIGHBOURS, max(2, len(vectors) // len(options) // 2)), unrelated)

    def fit(self, used: Tensor, trusts_labels: bool) -> Linear:
        """From the unlabelled rows, and the labelled ones that `used` marks."""
        known = used.nonzero()[:, 0]
        truth, weights = self._truth[known], torch.ones(len(self._rows))
        weights[: len(used)] = LABEL_WEIGHT * used
        options = normalize(self._words + truth.T @ self._rows[known] / 2)
        for _ in range(ROUNDS):
            guesses = self._spread((SHARPNESS * self._rows @ options.T).softmax(1), known)
            claimed = guesses * weights[:, None]
            counts = claimed.sum(0)
            moved = FROM_ROWS * counts / (counts + DOUBTED_ROWS)
            if not trusts_labels:
                backing = (claimed * self._by_words).sum(0) / counts.clamp(min=1e-6)
                moved = moved * ((backing - NO_BACKING) / (ENOUGH_BACKING - NO_BACKING)).clamp(0, 1)
            options = normalize(torch.lerp(self._words, normalize(claimed.T @ self._rows), moved[:, None]))
        head = SHARPNESS * options
        if trusts_labels or self._has_many_rows:
            head = self._regressed(head, claimed)
        head = head / self._length
        learnt = Linear(head, -head @ self._centre)
        return learnt if trusts_labels else self._guarded(learnt)

    def temperature_of(self, head: Linear) -> float:
        """With no labels to go by, a head is as sure as its agreement with the options' own words bears out."""
        sureness = WORDS_SURENESS - self._words_say  # what it took from the words is no evidence that they agree
        by_words = (sureness * self._vectors @ self._own_head.T).softmax(1)
        return fit_temperature(head.scores(self._vectors).double(), by_words.double())

    def _guarded(self, learnt: Linear) -> Linear:
        """A rare option has few rows of its own, so it drifts into a common neighbour's and takes some of them.

        The words and the shares hold it back.
        """
        times_even = self._by_words.mean(0) * self._by_words.shape[1]
        bonus = COMMON_BONUS * (times_even / COMMON).clamp(min=1).log()
        return Linear(learnt.weights + self._words_say * self._own_head, learnt.bias + bonus)

    def _spread(self, own: Tensor, known: Tensor) -> Tensor:
        own[known] = self._truth[known]
        guesses = own
        for _ in range(SPREADS):
            guesses = torch.lerp(own, _weighted_means(self._graph, guesses), FROM_NEIGHBOURS)
            guesses[known] = self._truth[known]
        return normalize(guesses.square(), p=1)

    def _regressed(self, start: Tensor, claimed: Tensor) -> Tensor:
        def loss(move: Tensor) -> Tensor:
            misfit = cross_entropy(self._rows @ (start + move).T, claimed, reduction="sum")
            return misfit + PENALTY * move.square().sum()

        return start + minimise(loss, start.shape, steps=15, dtype=torch.float32)[0]


def _common_part(vectors: Tensor, unrelated: float) -> Tensor:
    """All that this encoder gives any text, and half of what else these share."""
    mean = vectors.mean(0)
    return torch.lerp(mean, normalize(mean, dim=0) * max(unrelated, 0) ** 0.5, 0.5)


@dataclass(frozen=True)
class _Graph:
    """Row `n` has the `neighbours` from `starts[n]` on, whose `weights` add up to 1."""

    neighbours: Tensor
    starts: Tensor
    weights: Tensor


def _weighted_means(graph: _Graph, values: Tensor) -> Tensor:
    return torch.nn.functional.embedding_bag(
        graph.neighbours, values, graph.starts, mode="sum", per_sample_weights=graph.weights
    )


def _neighbours(vectors: Tensor, count: int, unrelated: float) -> _Graph:
    size, cosines, nearest = len(vectors), [], []
    for start in range(0, size, BLOCK):
        block = vectors[start : start + BLOCK] @ vectors.T
        block.diagonal(start).fill_(-1)
        found = block.topk(count)
        cosines.append(found.values.flatten())
        nearest.append(found.indices.flatten())
    rows, others = torch.arange(size).repeat_interleave(count), torch.cat(nearest)
    likeness = ((torch.cat(cosines) - unrelated) / (1 - unrelated)).clamp(min=1e-3) ** 3
    both_ways = torch.cat([rows * size + others, others * size + rows])
    pairs, places, sides = both_ways.unique(return_inverse=True, return_counts=True)
    weights = torch.zeros(len(pairs)).index_add(0, places, likeness.repeat(2)) / sides
    weights = weights * torch.where(sides == 2, 1.0, ONE_SIDED)
    owners = pairs // size
    totals = torch.zeros(size).index_add(0, owners, weights)
    return _Graph(pairs % size, torch.searchsorted(owners, torch.arange(size)), weights / totals[owners])
