"""The skipping sampler at SEDD small's size, beside the plain ancestral sampler and one that caches as MDLM's does.

python -m benchmarks.skipping
"""

import torch
import typer
from torch import Tensor

from benchmarks.measuring import in_turns, seconds
from hf_sedd import SEDDConfig, SEDDModel

EPS = 1e-5


@torch.no_grad()
def ancestral(model: SEDDModel, length: int, steps: int, cached: bool) -> Tensor:
    """A draw over all states at every step. With `cached`, the last pass is used again while nothing has changed."""
    mask = model.config.mask_token_id
    ids, probabilities = torch.full((1, length), mask), None
    times = torch.linspace(1, EPS, steps + 1).tolist()
    for t, s in zip(times, [*times[1:], 0.0], strict=True):
        if probabilities is None:
            features = model.encode(ids, model.modulations(torch.zeros(1)))
            probabilities = model.clean_log_probs(model.output_logits(features)).exp()
        weights = probabilities * (t - s)
        weights[..., mask] = s
        drawn = torch.where(ids == mask, (weights / -torch.rand_like(weights).log()).argmax(-1), ids)
        if not (cached and drawn.equal(ids)):
            probabilities = None
        ids = drawn
    return ids


def main(length: int = 64, steps: int = 512, rounds: int = 3) -> None:
    model = SEDDModel(SEDDConfig(predicts="probabilities", time_conditioning=False)).eval().requires_grad_(False)
    for weight in model.parameters():
        if not weight.any():
            weight.normal_(std=0.02)
    ours, cached = in_turns(
        lambda: model.generate(max_new_tokens=length, steps=steps, predictor="analytic"),
        lambda: ancestral(model, length, steps, cached=True),
        rounds=rounds,
    )
    plain = seconds(lambda: ancestral(model, length, steps, cached=False))
    print(f"skipping {ours:.1f} s; cached {cached / ours:.1f} times that; plain {plain / ours:.1f} times that")


if __name__ == "__main__":
    typer.run(main)
