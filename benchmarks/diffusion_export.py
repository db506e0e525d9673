"""What an int8 export does to a diffusion model: the time of a step, and the bound.

python -m benchmarks.diffusion_export DATA
"""

import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

import torch
import typer

import hf_sedd
from benchmarks.peers.timing import processor, race, use_one_thread
from benchmarks.sedd import random_small
from hf_sedd import DiffusionModel
from hf_sedd.wrapping import wrapped
from hub_audit.common.model_options import quieten_transformers

LEAST_SPEED_UP, MOST_MOVE = 2.0, 0.02
HELD_OUT = 0.1  # the end of Tiny Shakespeare, which the demo model was not trained on
DRAWS = 4


def in_int8(model: DiffusionModel) -> DiffusionModel:
    with tempfile.TemporaryDirectory() as folder:
        hf_sedd.export(model, folder, quantize="int8")
        return hf_sedd.load(folder)


def speed_up(length: int, steps: int, rounds: int) -> float:
    """Whole runs of the sampler, so the share of masks goes from all to none."""
    model = random_small()
    masks, passes = torch.full((1, length), model.config.mask_token_id), {}

    def sample(name: str, sampled: DiffusionModel) -> list[object]:
        passes[name] = seen = list[object]()
        sampled.infill(masks, steps=steps, seed=0, callback=seen.append)
        return seen

    models = {"float32": model, "int8": in_int8(model)}
    timed = race({name: partial(sample, name, each) for name, each in models.items()}, rounds)
    ratio = timed["int8"].times_as_fast_as(timed["float32"]) * len(passes["int8"]) / len(passes["float32"])
    times = ", ".join(f"{1000 / each.rows_a_second:.0f} ms in {name}" for name, each in timed.items())
    print(f"A step of SEDD small on {length} tokens: {times}. That is {ratio:.2f} times as fast.", flush=True)
    return ratio


def bound_move(name: str, model: DiffusionModel, passages: list[str], length: int) -> float:
    """Each passage has a seed, and so the same times and noise in both models. The error is over the passages."""
    models, seconds = (model, in_int8(model)), [0.0, 0.0]
    bits: tuple[list[float], list[float]] = ([], [])
    tokens = 0
    for seed, passage in enumerate(passages):
        for side, each in enumerate(models):
            start = time.process_time()
            bound = hf_sedd.evaluate(each, passage, length=length, draws=DRAWS, seed=seed)
            seconds[side] += time.process_time() - start
            bits[side].append(bound.bits_per_token)
        tokens += bound.tokens
    exact, rounded = map(statistics.mean, bits)
    differences = [after - before for before, after in zip(*bits, strict=True)]
    error = statistics.stdev(differences) / len(differences) ** 0.5
    print(
        f"{name}, {tokens:,} tokens: {exact:.3f} bits a token in float32 and {rounded:.3f} in int8, "
        f"{seconds[0] / seconds[1]:.2f} times as fast. It moves by {rounded / exact - 1:+.2%} ± {error / exact:.2%}.",
        flush=True,
    )
    return abs(rounded / exact - 1)


def spread_over(text: str, model: DiffusionModel, count: int, length: int) -> list[str]:
    """`count` passages of about `length` tokens."""
    tokenizer = model.require_tokenizer()
    ids = tokenizer.encode(text, add_special_tokens=False, verbose=False)
    starts = torch.linspace(0, max(0, len(ids) - length), count).long().tolist()
    return [tokenizer.decode(ids[start : start + length]) for start in starts]


def main(
    data: Path,
    masked_lm: str = "answerdotai/ModernBERT-base",
    length: int = 256,
    steps: int = 16,
    rounds: int = 3,
    passages: int = 40,
    passage_tokens: int = 64,
) -> None:
    use_one_thread()
    quieten_transformers()
    print(processor())
    ratio = speed_up(length, steps, rounds)
    text = (data / "tinyshakespeare.txt").read_text(encoding="utf-8")
    held_out, moves = text[int((1 - HELD_OUT) * len(text)) :], []
    for name, model in {"The demo model": hf_sedd.load_demo(), masked_lm: wrapped(masked_lm, dtype="float32")}.items():
        moves.append(bound_move(name, model, spread_over(held_out, model, passages, passage_tokens), passage_tokens))
    raise typer.Exit(ratio < LEAST_SPEED_UP or max(moves) > MOST_MOVE)


if __name__ == "__main__":
    typer.run(main)
