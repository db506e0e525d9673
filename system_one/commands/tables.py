"""Reports drawn for a terminal."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from rich.console import Group
from rich.table import Table

from hub_audit.terminal import printable

if TYPE_CHECKING:
    from system_one.fitting.compare import Trial
    from system_one.fitting.metrics import Figure, Report
    from system_one.fitting.promises import Finding, Targets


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


def comparison_table(trials: Sequence["Trial"]) -> Table:
    table = _table("With 95% intervals", "Question", "Model", "Accuracy", "ECE", "Seconds a row")
    table.columns[1].overflow = "fold"
    reports = [each.report.questions if each.report else {} for each in trials]
    for name in dict.fromkeys(
        name for report, each in zip(reports, trials, strict=True) for name in (*report, *each.refused)
    ):
        for place, (each, report) in enumerate(zip(trials, reports, strict=True)):
            cells = ["cannot answer"]
            if metrics := report.get(name):
                figure = metrics.accuracy
                accuracy = f"{figure.value:.3f} ({figure.low:.2f}-{figure.high:.2f})"
                cells = [accuracy, f"{metrics.ece.value:.3f}", f"{each.seconds_per_row:.3g}"]
            table.add_row(printable("" if place else name), printable(each.model), *cells)
    table.caption, table.caption_justify = "A row's time is for all the questions that the model answers.", "left"
    return table


def promise_lines(findings: Sequence["Finding"], targets: "Targets") -> Iterator[str]:
    for each in findings:
        goal = (
            f"an error of at most {targets.max_error}"
            if each.target == "max_error"
            else f"a coverage of {targets.coverage}"
        )
        if each.set_size is not None:
            outcome = f"its sets hold {each.set_size:.1f} options on average, for {goal}"
        elif each.answered is None:
            outcome = f"too few rows to promise {goal}. It has {each.labelled_rows} labels and needs {each.rows_needed}"
        elif each.threshold is None:
            outcome = f"it will always abstain: even its surest answers do not prove {goal}. More rows may"
        else:
            outcome = f"about {each.answered:.0%} will be answered, from confidence {each.threshold:.3f}, for {goal}"
        yield printable(f"{each.question}: {outcome}.")


def _table(title: str, *columns: str) -> Table:
    return Table(*columns, title=title, title_justify="left", box=None, pad_edge=False)


def _cell(figure: "Figure | None") -> str:
    return f"{figure.value:.3f}\n{figure.low:.2f}-{figure.high:.2f}" if figure else ""
