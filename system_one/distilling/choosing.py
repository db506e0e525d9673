"""Which rows teach most: those that the student is least sure of, and that are unlike each other."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor
from torch.nn.functional import normalize

from system_one.runtime.optimizer import minimise

CANDIDATES = 4  # for each row that is chosen
SCALE = 10.0
PENALTY = 0.4


def generalised(vectors: Tensor, view: Tensor, targets: Mapping[int, Tensor]) -> Tensor:
    """The `view` of each row, [rows, slots, replies], as a linear head corrects it to meet some rows' `targets`.

    It stands in for the trained student, at a thousandth of the cost.
    """
    if not targets:
        return view
    centred = SCALE * normalize(vectors - vectors.mean(0))
    rows, wanted, scores = list(targets), torch.stack(list(targets.values())), view.clamp(min=1e-6).log()
    known, known_scores = centred[rows], scores[rows]

    def loss(move: Tensor, bias: Tensor) -> Tensor:
        log_probs = (known_scores + torch.tensordot(known, move, 1) + bias).log_softmax(-1)
        return PENALTY * (SCALE * move.square().sum() + bias.square().sum()) - (wanted * log_probs).sum()

    shape = view.shape[1:]
    move, bias = minimise(loss, (vectors.shape[1], *shape), shape, steps=20, dtype=torch.float32)
    return (scores + torch.tensordot(centred, move, 1) + bias).softmax(-1)


def doubt(probabilities: Tensor) -> Tensor:
    """For each row, from 0 to 1: how near its two likeliest replies are, in its least sure slot."""
    if probabilities.shape[-1] == 1:
        return torch.zeros(len(probabilities))
    return 1 + probabilities.topk(2).values.diff()[..., 0].amax(1)


def choose(vectors: Tensor, doubts: Tensor, free: Sequence[int], count: int, seed: int) -> list[int]:
    """`count` of the `free` rows. Of the most doubtful, each is drawn by its distance from those drawn before it."""
    if len(free) <= count:
        return list(free)
    candidates = torch.tensor(free)[doubts[list(free)].argsort(descending=True, stable=True)[: CANDIDATES * count]]
    own, generator = vectors[candidates], torch.Generator().manual_seed(seed)
    distances, chosen = torch.full([len(own)], 2.0), []
    for _ in range(count):
        place = int(torch.multinomial(distances.square(), 1, generator=generator))
        distances = torch.minimum(distances, (1 - own @ own[place]).clamp(min=1e-6))
        distances[place] = 0
        chosen.append(int(candidates[place]))
    return chosen
