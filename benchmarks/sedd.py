"""The sampler beside the dense one that the original runs, at SEDD small's size with random weights.

python -m benchmarks.sedd
python -m benchmarks.sedd --device cuda --dtype bfloat16 --length 1024 --steps 128 --batch 32
"""

import time
from collections import Counter
from collections.abc import Iterator
from typing import Any

import torch
import typer
from torch import Tensor

from benchmarks.measuring import cost, matmul_rate
from hf_sedd import SEDDConfig, SEDDModel
from hf_sedd.legacy import DenseGraph

EPS = 1e-5


def random_small() -> SEDDModel:
    torch.manual_seed(0)
    model = SEDDModel(SEDDConfig()).eval().requires_grad_(False)
    for weight in model.parameters():
        if not weight.any():
            weight.normal_(std=0.02)
    return model


def dense_steps(model: SEDDModel, batch: int, length: int, steps: int) -> Iterator[Tensor]:
    """Full logits, one-hot rate matrices and Gumbel noise at every step, on PyTorch's stock linear layers."""
    graph, noise = DenseGraph(model.config.tokens), model.config.build_noise()
    ids = graph.sample_limit(batch, length).to(model.device)
    for index, t in enumerate(torch.linspace(1, EPS, steps + 1, device=model.device)):
        sigma = noise.total(t).expand(batch)
        with torch.backends.mkldnn.flags(enabled=model.dtype != torch.float32, allow_tf32=None):
            score = model(ids, sigma=sigma).logits.exp()
        if index < steps:
            ids = graph.sample_rate(ids, (1 - EPS) / steps * noise.rate(t) * graph.reverse_rate(ids, score))
        else:
            weights = (graph.staggered_score(score, sigma) * graph.transp_transition(ids, sigma))[..., :-1]
            ids = (weights / -torch.rand_like(weights).log()).argmax(-1)
        yield ids


def watch_products(model: SEDDModel) -> Counter[str]:
    """Counts the linear layers' operations and, on a CPU, their seconds."""
    tally: Any = Counter()

    def before(layer: torch.nn.Linear, inputs: tuple[Tensor]) -> None:
        tally["operations"] += 2 * inputs[0].numel() * layer.out_features
        tally["seconds"] -= time.perf_counter()

    def after(*_: object) -> None:
        tally["seconds"] += time.perf_counter()

    for layer in model.modules():
        if isinstance(layer, torch.nn.Linear):
            layer.register_forward_pre_hook(before)
            layer.register_forward_hook(after)
    return tally


def main(
    device: str = "cpu",
    dtype: str = "float32",
    length: int = 256,
    steps: int = 32,
    batch: int = 1,
    compile: bool = False,
) -> None:
    model = random_small().to(device, getattr(torch, dtype))
    rate, tally, mask = matmul_rate(device, model.dtype), watch_products(model), model.config.mask_token_id
    masks: dict[str, list[Tensor]] = {"dense": [], "ours": []}

    def dense(steps: int) -> None:
        masks["dense"] = [(ids == mask).float().mean() for ids in dense_steps(model, batch, length, steps)]

    def ours(steps: int) -> None:
        masks["ours"] = shares = []
        ids = torch.full((batch, length), mask, device=device)
        model.infill(ids, steps=steps, callback=lambda step: shares.append((step.sequences == mask).float().mean()))

    times = []
    for work in (dense, ours):
        work(1)
        tally.clear()
        taken, peak = cost(lambda: work(steps), device)  # noqa: B023
        times.append(taken)
        inside = f", {tally['seconds'] / taken:.0%} of it in matrix products" if device == "cpu" else ""
        share = tally["operations"] / taken / rate
        print(f"{work.__name__:6}{taken:7.2f} s{inside}; {share:.0%} of {rate / 1e9:.0f} GFLOP/s; peak +{peak:.0f} MiB")
    ceiling = times[0] * rate / tally["operations"]
    print(f"{times[0] / times[1]:.2f} times as fast. Our products alone, at the full rate, would allow {ceiling:.2f}.")

    # Both are random, so they can agree only in law. The share of masks left is a binomial's at each step.
    gap = max(abs(float(a - b)) for a, b in zip(*masks.values(), strict=False))
    allowed = 2.8 / (batch * length) ** 0.5  # Kolmogorov and Smirnov's bound at p = 0.001
    print(f"The shares of masks left differ by at most {gap:.3f} (chance allows {allowed:.3f}).")
    if compile:
        model = random_small().to(device, model.dtype)  # without the hooks
        model.compile(**{} if device == "cpu" else {"mode": "reduce-overhead", "fullgraph": True})
        ours(3)
        ratio = times[0] / cost(lambda: ours(steps), device)[0]
        print(f"Compiled, {ratio:.2f} times as fast: {ratio / ceiling:.0%} of the ceiling.")
    raise typer.Exit(gap > allowed)


if __name__ == "__main__":
    typer.run(main)
