"""Answers drawn for a terminal, each probability as a bar."""

from collections.abc import Mapping
from typing import Any

from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from hub_audit.common.terminal import printable
from system_one.questions.lines import answer_lines

BAR_WIDTH = 24


def answers_table(answers: Mapping[str, Mapping[str, Any]]) -> Table:
    table = Table(box=None, show_header=False, pad_edge=False)
    table.add_column(style="bold", overflow="fold")
    table.add_column(overflow="fold")
    table.add_column()
    table.add_column(justify="right", no_wrap=True)
    for index, (name, answer) in enumerate(answers.items()):
        if index:
            table.add_row()
        for place, line in enumerate(answer_lines(answer)):
            style = "green" if line.chosen and not answer.get("abstained") else "dim"
            cells: list[Any] = [printable("" if place else name), Text(printable(line.label), style)]
            if line.probability is not None:
                bar = ProgressBar(1, line.probability, BAR_WIDTH, complete_style=style, finished_style=style)
                cells += [bar, Text(f"{line.probability:.1%}", style)]
            table.add_row(*cells)
    return table
