"""A report's ways out: the card's `model-index`, and a reliability diagram."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

from huggingface_hub import EvalResult, ModelCard

from hub_audit.artifact.layout import CARD
from hub_audit.artifact.manifest import Manifest
from hub_audit.artifact.writers import sole_writer
from hub_audit.hub.card_text import REPO_PLACEHOLDER
from hub_audit.modeling.output import save_artifact
from system_one.fitting.metrics import Report
from system_one.modeling_system_one import SystemOneModel

FIGURES = ("accuracy", "f1", "nll", "ece", "found_auroc")


def eval_results(report: Report, dataset: str) -> list[EvalResult]:
    return [
        EvalResult(
            task_type="zero-shot-classification",
            dataset_type="custom",
            dataset_name=dataset,
            dataset_config=f"{dataset}: {question}",
            metric_type=name,
            metric_value=round(figure.value, 4),
        )
        for question, metrics in report.questions.items()
        for name in FIGURES
        if (figure := getattr(metrics, name))
    ]


def save_with_results(model: SystemOneModel, out: Path, report: Report | None, dataset: str) -> Manifest:
    return save_artifact(model, out, overwrite=True, eval_results=eval_results(report, dataset) if report else None)


def record_in_card(folder: Path, report: Report, dataset: str) -> None:
    """Replaces that dataset's earlier results, and leaves the others and the card's text as they are."""
    with sole_writer(folder):
        card: Any = ModelCard(
            (folder / CARD).read_text(encoding="utf-8-sig") if (folder / CARD).exists() else "---\n{}\n---\n"
        )
        others = [result for result in card.data.eval_results or [] if result.dataset_name != dataset]
        card.data.eval_results = others + eval_results(report, dataset)
        card.data.model_name = card.data.model_name or REPO_PLACEHOLDER
        draft = folder / f".{CARD}.partial"
        draft.write_bytes(str(card).encode())
        draft.replace(folder / CARD)


def require_plotting() -> None:
    if not find_spec("matplotlib"):
        raise ImportError("A diagram needs the plot extra: pip install 'hf-sedd[plot]'")


def draw_diagram(report: Report, path: Path) -> None:
    from matplotlib.figure import Figure

    figure, metrics = Figure(figsize=(9, 4), layout="constrained"), report.overall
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
    figure.savefig(path)
