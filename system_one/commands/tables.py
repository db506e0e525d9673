"""Reports drawn for a terminal."""

from typing import TYPE_CHECKING

from rich.console import Group
from rich.table import Table

from hub_audit.terminal import printable

if TYPE_CHECKING:
    from system_one.fitting.metrics import Figure, Report


def report_table(title: str, report: "Report") -> Group:
    table = _table(f"{title}, with 95% intervals", "Question", "Count", "Accuracy", "F1", "NLL", "ECE", "Found AUROC")
    overall = [("all", report.overall)] if len(report.questions) > 1 else []
    for name, metrics in (*report.questions.items(), *overall):
        figures = (metrics.accuracy, metrics.f1, metrics.nll, metrics.ece, metrics.found_auroc)
        table.add_row(printable(name), f"{metrics.count:,}", *map(_cell, figures))
    points = report.overall.coverage
    coverage = _table("Answering only the surest", "Share", *(f"{point.share:.0%}" for point in points))
    coverage.add_row("Confidence from", *(f"{point.confidence:.3f}" for point in points))
    coverage.add_row("Accuracy", *(_cell(point.accuracy) for point in points))
    return Group(table, "", coverage, "")


def _table(title: str, *columns: str) -> Table:
    return Table(*columns, title=title, title_justify="left", box=None, pad_edge=False)


def _cell(figure: "Figure | None") -> str:
    return f"{figure.value:.3f}\n{figure.low:.2f}-{figure.high:.2f}" if figure else ""
