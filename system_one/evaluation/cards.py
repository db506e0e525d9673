"""A report's ways out: the card's `model-index`, and a reliability diagram."""

from pathlib import Path

from huggingface_hub import EvalResult

from hub_audit.artifact.manifest import Manifest
from hub_audit.hub.card_results import record_results
from hub_audit.modeling.output import save_artifact
from system_one.data.requests import Rows
from system_one.evaluation.mistakes import Evaluation
from system_one.evaluation.report import Report
from system_one.fitting.seen import seen_by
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


def objection_to_card(model: SystemOneModel, rows: Rows, evaluation: Evaluation, vouched: bool) -> str | None:
    """Why no figure on these rows may go into the card. `vouched` is the user's word that they are new to the model."""
    if not evaluation.unseen:
        return "the model may have been fitted on these rows, or they were picked for being the least certain"
    if not seen_by(model.calibration, model.provenance).unrecorded:
        return None
    if any(model.provenance.get(run, {}).get("data_sha256") == rows.sha256 for run in ("calibration", "training")):
        return "the model was fitted on these rows"
    if not vouched:
        return "the model has no record of the rows that it was fitted on. If these are others, pass --card"
    return None


def record_in_card(folder: Path, report: Report, dataset: str) -> None:
    record_results(folder, eval_results(report, dataset))


def draw_diagram(report: Report, path: Path) -> None:
    report.plot().savefig(path)
