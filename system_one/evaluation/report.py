"""The figures for a set of questions."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from rich.table import Table

from hub_audit.common.terminal import printable
from system_one.evaluation.display import Displayed, plain_table
from system_one.evaluation.metrics import Figure, Metrics, measure
from system_one.evaluation.plots import reliability_figure
from system_one.questions.outcome import Outcome


@dataclass(frozen=True, repr=False)
class Report(Displayed):
    overall: Metrics
    questions: dict[str, Metrics]

    @staticmethod
    def of(outcomes: Mapping[str, Sequence[Outcome]]) -> "Report":
        """F1 means another thing for each kind of question, so the overall figures have none."""
        questions = {name: measure(each) for name, each in outcomes.items()}
        if len(questions) == 1:
            return Report(next(iter(questions.values())), questions)
        return Report(replace(measure([each for some in outcomes.values() for each in some]), f1=None), questions)

    def parts(self) -> Sequence[Table | str]:
        return report_tables("Results", self)

    def plot(self) -> Any:
        """A matplotlib figure of reliability, and of accuracy against coverage. It needs the `plot` extra."""
        return reliability_figure(self.overall)


def report_on(outcomes: Iterable[tuple[str, Outcome]]) -> Report:
    by_name: dict[str, list[Outcome]] = {}
    for name, outcome in outcomes:
        by_name.setdefault(name, []).append(outcome)
    return Report.of(by_name)


def report_tables(title: str, report: Report) -> list[Table]:
    table = plain_table(
        f"{title}, with 95% intervals", "Question", "Count", "Accuracy", "F1", "NLL", "ECE", "Found AUROC"
    )
    overall = [("all", report.overall)] if len(report.questions) > 1 else []
    for name, metrics in (*report.questions.items(), *overall):
        figures = (metrics.accuracy, metrics.f1, metrics.nll, metrics.ece, metrics.found_auroc)
        table.add_row(printable(name), f"{metrics.count:,}", *map(_cell, figures))
    points = report.overall.coverage
    coverage = plain_table("Answering only the surest", "Share", *(f"{point.share:.0%}" for point in points))
    coverage.add_row("Confidence from", *(f"{point.confidence:.3f}" for point in points))
    coverage.add_row("Accuracy", *(_cell(point.accuracy) for point in points))
    return [table, coverage]


def _cell(figure: Figure | None) -> str:
    return f"{figure.value:.3f}\n{figure.low:.2f}-{figure.high:.2f}" if figure else ""
