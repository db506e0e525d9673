"""A report as a picture."""

from typing import Any

from hub_audit.common.plotting import require_plotting
from system_one.evaluation.metrics import Metrics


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
