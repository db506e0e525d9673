"""Samplers side by side: what each costs, and what a judge makes of its samples and of real text."""

import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from torch import Tensor

from hf_sedd.checks import require_count
from hf_sedd.diffusion.draws import seeded
from hf_sedd.diffusion_model import DiffusionModel
from hf_sedd.estimates import Estimate, ratio_of_sums
from hf_sedd.examples import to_examples
from hf_sedd.judging import Judge, Verdict
from hf_sedd.likelihood import Progress, rows_per_batch, spread_evenly
from hf_sedd.scored_text import Text, as_corpus
from hub_audit.common.plotting import require_plotting

FEWEST_BATCHES = 4  # their differences give the errors of the passes and the time
OWN_SETTINGS = ("max_new_tokens", "max_length", "num_return_sequences", "seed", "generator", "callback")
COLUMNS = ("Sampler", "Steps", "Passes", "Seconds", "Perplexity", "Entropy")


@dataclass(frozen=True)
class SamplerRun:
    settings: dict[str, Any]  # those that were asked for, but for the steps
    steps: int | None
    passes: Estimate  # of the network, for one sample
    seconds: Estimate  # for one sample
    verdict: Verdict
    texts: list[str]

    @property
    def name(self) -> str:
        return ", ".join(f"{key}={value}" for key, value in self.settings.items()) or "default"


@dataclass(frozen=True)
class Comparison:
    """A `SamplerRun` in `rows` for each sampler and step count, and the judge's verdict on `real_text`, if any.

    It prints as a Markdown table.
    """

    judge: str
    rows: list[SamplerRun]
    real_text: Verdict | None

    def __str__(self) -> str:
        table = [list(COLUMNS)]
        for row in self.rows:
            cost = [str(row.steps or ""), f"{row.passes:.1f}", f"{row.seconds:.3f}"]
            table.append([row.name, *cost, *_quality(row.verdict)])
        if self.real_text:
            table.append(["Real text", "", "", "", *_quality(self.real_text)])
        first, *others = (max(map(len, column)) for column in zip(*table, strict=True))
        table.insert(1, ["-" * first, *("-" * (width - 1) + ":" for width in others)])
        lines = ([name.ljust(first), *map(str.rjust, cells, others)] for name, *cells in table)
        return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)

    def plot(self) -> Any:
        """A matplotlib figure of perplexity and entropy against passes, with a line for each sampler."""
        require_plotting()
        from matplotlib.figure import Figure

        figure = Figure(figsize=(9, 4), layout="constrained")
        left, right = figure.subplots(1, 2, sharex=True)
        self._draw(left, "perplexity")
        self._draw(right, "entropy")
        left.set(ylabel="Generative perplexity")
        right.set(ylabel="Entropy of a sample, in nats")
        figure.legend(*left.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
        return figure

    def _draw(self, axes: Any, measure: str) -> None:
        def value_and_error(verdict: Verdict) -> tuple[float, float]:
            return getattr(verdict, measure), getattr(verdict, f"{measure}_error") or 0.0

        for name in dict.fromkeys(row.name for row in self.rows):
            rows = sorted((row for row in self.rows if row.name == name), key=lambda row: row.passes.value)
            values, errors = zip(*(value_and_error(row.verdict) for row in rows), strict=True)
            axes.errorbar([row.passes.value for row in rows], values, errors, marker="o", capsize=3, label=name)
        if self.real_text:
            value, error = value_and_error(self.real_text)
            axes.axhline(value, color="grey", linestyle="--", label="Real text")
            axes.axhspan(value - error, value + error, color="grey", alpha=0.2, linewidth=0)
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.set_xlabel("Passes of the network for a sample")


def compare_samplers(
    model: DiffusionModel,
    judge: Judge,
    *,
    steps: Sequence[int] = (),
    samplers: Sequence[Mapping[str, Any]] = (),
    text: Text | None = None,
    samples: int = 16,
    length: int | None = None,
    batch_size: int | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Comparison:
    """Writes samples from no prompt with each sampler at each step count, and has them judged.

    Args:
        model: A loaded model with a tokenizer.
        judge: The causal language model that scores them.
        steps: The step counts. By default the model's own.
        samplers: Each is a dict of `generate_text`'s settings. One with its own `steps` runs at that count alone.
            By default there is one, with the model's own settings.
        text: Real text, in any form that `evaluate` takes. Passages of it are judged beside the samples.
        samples: How many texts each row has.
        length: Tokens in a sample. By default the model's context.
        batch_size: Samples at once. By default a quarter of them, up to 4,096 tokens.
        seed: Every row starts from it.
        progress: A function of the samples done and the samples in all.

    Returns:
        The table, which prints and plots.

    Raises:
        ValueError: If the model cannot follow a sampler's settings. That is found before anything slow is done.
    """
    length = model.config.max_position_embeddings if length is None else length
    require_count("length", length)
    require_count("samples", samples)
    if batch_size is None:
        batch_size = min(rows_per_batch(length), math.ceil(samples / FEWEST_BATCHES))
    require_count("batch_size", batch_size)
    plan = list(_combinations(samplers or [{}], steps))
    for settings in plan:
        _try_out(model, settings)
    real_text = None if text is None else judge.score(_passages(model, text, samples, length))

    sizes = [min(batch_size, samples - start) for start in range(0, samples, batch_size)]
    rows: list[SamplerRun] = []
    for settings in plan:
        options = dict[str, Any](settings, max_new_tokens=length, num_return_sequences=1, generator=seeded(seed))
        texts, passes, seconds = list[str](), [], []
        for size in sizes:
            with _counting_rows(model) as counts:
                start = time.perf_counter()
                texts += model.generate_text([""] * size, **options)
                seconds.append(time.perf_counter() - start)
            passes.append(sum(counts))
            if progress is not None:
                progress(len(rows) * samples + len(texts), len(plan) * samples)
        count = settings.pop("steps", getattr(model.generation_config, "steps", None))
        costs = ratio_of_sums(passes, sizes), ratio_of_sums(seconds, sizes)
        rows.append(SamplerRun(settings, count, *costs, judge.score(texts), texts))
    return Comparison(judge.name, rows, real_text)


def _combinations(samplers: Sequence[Mapping[str, Any]], steps: Sequence[int]) -> Iterator[dict[str, Any]]:
    for sampler in samplers:
        if steps and "steps" not in sampler:
            yield from ({**sampler, "steps": count} for count in steps)
        else:
            yield dict(sampler)


def _try_out(model: DiffusionModel, settings: dict[str, Any]) -> None:
    """A wrong setting fails here, and whatever is slow only once stays out of the times."""
    if taken := [name for name in OWN_SETTINGS if name in settings]:
        raise ValueError(f"{taken[0]} is no setting of a sampler: all rows share their length, samples and seed.")
    if "steps" in settings:
        require_count("steps", settings["steps"])
    model.generate_text("", **dict[str, Any](settings, steps=1, max_new_tokens=1, seed=0))


def _passages(model: DiffusionModel, text: Text, count: int, length: int) -> list[str]:
    """Decoded as the samples are. Entropy grows with length, so a shorter last block is left out if it can be."""
    tokenizer = model.require_tokenizer()
    blocks = spread_evenly(to_examples(as_corpus(text), tokenizer, length), count)
    whole = [block for block in blocks if len(block.ids) == length or block.given] or blocks
    return [tokenizer.decode(block.ids, clean_up_tokenization_spaces=False) for block in whole]


@contextmanager
def _counting_rows(model: Any) -> Iterator[list[int]]:
    """How many rows each pass of the network reads. A sampler may skip some rows, and guidance reads them twice."""
    counts = []

    def counting(encode: Callable[..., Tensor], ids: Tensor, *arguments: Any, **options: Any) -> Tensor:
        counts.append(len(ids))
        return encode(ids, *arguments, **options)

    methods = ("encode", "encode_span")
    vars(model).update({name: partial(counting, getattr(model, name)) for name in methods})
    try:
        yield counts
    finally:
        for name in methods:
            del vars(model)[name]


def _quality(verdict: Verdict) -> list[str]:
    perplexity = Estimate(verdict.perplexity, verdict.perplexity_error)
    return [f"{perplexity:.1f}", f"{Estimate(verdict.entropy, verdict.entropy_error):.3f}"]
