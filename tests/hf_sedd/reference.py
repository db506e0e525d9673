"""Small models in each outside layout, with the original implementation's results on them."""

from pathlib import Path
from types import SimpleNamespace

from safetensors.torch import load_file
from scipy.stats import chi2

FIXTURES = Path(__file__).with_name("fixtures")
TOKENIZER = FIXTURES / "tokenizer"
NAMES = ["hub-layout", "audited-v1", "training-run-ema", "training-run-online", "uniform"]
CLOSE = {"atol": 1e-4, "rtol": 1e-4}


def reference(name):
    return SimpleNamespace(**load_file(FIXTURES / "reference" / f"{name}.safetensors"))


def fit(counts, probabilities):
    """The p-value of Pearson's test that each row of counts was drawn from that row of probabilities."""
    assert probabilities.isfinite().all() and counts.sum(-1).all()
    assert not counts[probabilities == 0].any()
    if ((probabilities > 0).sum(-1) == 1).all():  # each row has one outcome, and the line above has checked it
        return 1.0
    statistic = freedom = 0
    for seen, expected in zip(counts.double(), probabilities.double() * counts.sum(-1, keepdim=True), strict=True):
        rare = expected < 10
        cells = list(zip(seen[~rare].tolist(), expected[~rare].tolist(), strict=True))
        if expected[rare].sum() >= 5:
            cells.append((seen[rare].sum().item(), expected[rare].sum().item()))
        statistic += sum((count - mean) ** 2 / mean for count, mean in cells)
        freedom += len(cells) - 1
    assert freedom > 0, "too few draws for a test"
    return chi2.sf(statistic, freedom)
