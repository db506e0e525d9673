"""Results as tables."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from rich.table import Table

from hub_audit.terminal import printable
from system_one.fitting.display import plain_table

if TYPE_CHECKING:
    from system_one.fitting.compare import Trial
    from system_one.fitting.metrics import Figure, Report
    from system_one.fitting.mistakes import Confusion, Mistake
    from system_one.fitting.promises import Finding, Targets

MATRIX_OPTIONS = 8  # with more, a terminal has room only for the commonest confusions
LISTED_CONFUSIONS = 10
STATE_CHARACTERS = 100


def report_tables(title: str, report: "Report") -> list[Table]:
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


def confusion_table(question: str, matrix: "Confusion") -> Table:
    if len(matrix) <= MATRIX_OPTIONS:
        table = plain_table(printable(question), "Label \\ answer", *map(printable, matrix))
        for label, counts in matrix.items():
            table.add_texts(label, *(f"{count:,}" for count in counts.values()))
        return table
    table = plain_table(printable(f"{question}: the commonest confusions"), "Label", "Answer", "Count")
    pairs = Counter({(a, b): count for a in matrix for b, count in matrix[a].items() if a != b and count})
    for (label, answer), count in pairs.most_common(LISTED_CONFUSIONS):
        table.add_texts(label, answer, f"{count:,}")
    return table


def mistakes_table(mistakes: Sequence["Mistake"], most: int) -> Table:
    title = f"The {min(most, len(mistakes)):,} most confident of {len(mistakes):,} mistakes"
    by_id = all(each.id is not None for each in mistakes)
    table = plain_table(title, "Id" if by_id else "Row", "Question", "Label", "Answer", "Confidence", "State")
    for each in mistakes[:most]:
        state = " ".join(str(each.state).split())
        state = state if len(state) <= STATE_CHARACTERS else f"{state[: STATE_CHARACTERS - 1]}…"
        row = each.id if by_id else each.row
        table.add_texts(row, each.question, each.label, each.answer, f"{each.confidence:.3f}", state)
    return table


def comparison_table(trials: Sequence["Trial"]) -> Table:
    table = plain_table("With 95% intervals", "Question", "Model", "Accuracy", "ECE", "Seconds a row")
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


def _cell(figure: "Figure | None") -> str:
    return f"{figure.value:.3f}\n{figure.low:.2f}-{figure.high:.2f}" if figure else ""
