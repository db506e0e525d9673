"""A report as a picture."""

from importlib.util import find_spec
from typing import Any

from system_one.evaluation.metrics import Metrics


def require_plotting() -> None:
    if not find_spec("matplotlib"):
        raise ImportError("A diagram needs the plot extra: pip install 'hf-sedd[plot]'")


def reliability_figure(metrics: Metrics) -> Any:
    require_plotting()
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 4), layout="constrained")
    left, right = figure.subplots(1, 2)
    confidence, accuracy, counts = zip(*((b.confidence, b.accuracy, b.count) for b in metrics.reliability), strict=True)
    left.plot([0, 1], [0, 1], "--", color="grey")
    left.plot(confidence, accuracy)
    left.scatter(confidence, accuracy, s=[20 + 600 * count / metrics.count for count in counts])
    left.set(title=f"Reliability (ECE {metrics.ece.value:.3f})", xlabel="Confidence", ylabel="Share that held")
    shares, figures = [point.share for point in metrics.coverage], [point.accuracy for point in metrics.coverage]
    right.plot(shares, [each.value for each in figures], "o-")
    right.fill_between(shares, [each.low for each in figures], [each.high for each in figures], alpha=0.2)
    right.set(title="Accuracy against coverage", xlabel="Share answered, surest first", ylabel="Accuracy", ylim=(0, 1))
    return figure
