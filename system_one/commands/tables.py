"""Reports drawn for a terminal."""

from typing import TYPE_CHECKING

from rich.console import Group

from system_one.fitting.tables import report_tables

if TYPE_CHECKING:
    from system_one.fitting.metrics import Report


def report_table(title: str, report: "Report") -> Group:
    return Group(*(part for table in report_tables(title, report) for part in (table, "")))
