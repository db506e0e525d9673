"""Reports as a terminal shows them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rich.table import Table

from hub_audit.checkpoints.scan import FoundModel
from hub_audit.checkpoints.sizes import format_bytes, format_count
from hub_audit.common.terminal import printable, stdout

if TYPE_CHECKING:
    from hub_audit.checkpoints.convert import Conversion

MAX_ROWS = 24
NUMBERS = {"Tensors", "Values", "Size", "Paths"}
SCAN_LINE = "{:<38} {:>7} {:>8}  {:<9} {:<11} {:<15} {}"


def show_report(report: Mapping[str, Any]) -> None:
    file, top_level, weights = report["checkpoint"], report["top_level"], report["state_dict"]
    shards = file.get("shards", [])
    _line(file["path"], "bold")
    sharding = f" in {len(shards)} shards" if shards else ""
    _line(f"{file['format']}{sharding}, {format_bytes(file['size_bytes'])} ({file['safe_load']})")
    for part in (file, *shards):
        if "sha256" in part:
            _line(f"SHA-256 {part['sha256']}  {part['path']}")
    _line(
        f"Holds: {file['root_type']}"
        + (f" of {_some(top_level['examples'], top_level['count'])}" if top_level["count"] else "")
    )
    tied = f" ({weights['tied_tensor_count']:,} tied)" if weights["tied_tensor_count"] else ""
    counts = f"{weights['tensor_count']:,} tensors{tied}, {weights['total_numel']:,} values"
    _line(f"Weights: {report['state_dict_path']} with {counts}" if report["groups"] else "Weights: none")

    _table(["Group", "Role", "Tensors", "Values", "Size", "Dtypes"], [_group_row(group) for group in report["groups"]])
    _table(
        ["Prefix", "Tensors", "First tensor", "Shape"], [_prefix_row(*item) for item in report["prefix_groups"].items()]
    )
    _show_globals(report["globals"])
    if "verdict" in report:
        _show_profile(report)


def show_scan_heading() -> None:
    _line(SCAN_LINE.format("Name", "Params", "Size", "Dtype", "Family", "Tokenizer", "Status"), "bold")


def show_model(model: FoundModel) -> None:
    """Columns have fixed widths, because each model is printed as soon as it is found."""
    params = "?" if model.params is None else format_count(model.params)
    status = ("runnable" if model.runnable else "blocked") + (", manifest" if model.has_manifest else "")
    columns = (next(iter(model.dtypes), "?"), model.family or "?", model.tokenizer or "none", status)
    _line(SCAN_LINE.format(model.name, params, format_bytes(model.size_bytes), *columns))
    _line(f"  {model.path}", "dim")
    if model.base_model:
        _line(f"  adapter for {model.base_model}")
    if model.blocked:
        _line(f"  {model.blocked}", "yellow")


def show_conversion(result: "Conversion") -> None:
    counts = f"{result.tensor_count:,} tensors, {result.total_numel:,} values, {format_bytes(result.tensor_bytes)}"
    _line(f"Converted {result.group} ({counts}). Read back, it is identical.")
    for file in result.files:
        _line(f"  {file}")
    if result.ties:
        _line(f"Tied, so stored once: {_some([f'{name} = {first}' for name, first in result.ties.items()])}")
    if result.left_out:
        _line(f"Left out: {_some(result.left_out)}")


def _group_row(group: Mapping[str, Any]) -> list[str]:
    counts = [f"{group['tensor_count']:,}", f"{group['total_numel']:,}", format_bytes(group["tensor_bytes"])]
    return [group["path"], group["role"], *counts, ", ".join(group["dtypes"])]


def _prefix_row(prefix: str, group: Mapping[str, Any]) -> list[str]:
    first = group["examples"][0]
    return [prefix, f"{group['tensor_count']:,}", first["name"], str(first["shape"])]


def _show_globals(named: Sequence[Mapping[str, Any]]) -> None:
    if not named:
        return
    stdout.print()
    _line(f"Classes and functions that the pickle names: {len(named)}. None was called.")
    for entry in named:  # all of them: the one that matters may be last
        is_refused = entry["refused_by_weights_only"]
        _line(
            f"  {entry['name']}" + ("  (refused by weights_only=True)" if is_refused else ""),
            "yellow" if is_refused else "dim",
        )


def _show_profile(report: Mapping[str, Any]) -> None:
    searches = report["searches"].items()
    _table(
        ["Search", "Paths", "Tensors", "First match"],
        [
            [term, found["path_count"], found["tensor_count"], "".join(found["examples"][:1])]
            for term, found in searches
        ],
    )
    _table(["Capability", "Present"], [[name, "yes" if has else "no"] for name, has in report["capabilities"].items()])
    _table(["Setting", "Value"], [[name, size or "unknown"] for name, size in (report.get("sizes") or {}).items()])
    stdout.print()
    _line(report["verdict"], "bold")


def _table(headings: Sequence[str], rows: Sequence[Iterable[object]]) -> None:
    if not rows:
        return
    table = Table(box=None, pad_edge=False)
    for heading in headings:
        table.add_column(heading, justify="right" if heading in NUMBERS else "left", overflow="fold")
    for row in rows[:MAX_ROWS]:
        table.add_row(*map(printable, row))
    stdout.print()
    stdout.print(table)
    if len(rows) > MAX_ROWS:
        _line(f"and {len(rows) - MAX_ROWS:,} more, which --json lists", "dim")


def _some(names: Sequence[str], count: int | None = None, shown: int = 6) -> str:
    hidden = (count or len(names)) - shown
    return ", ".join(names[:shown]) + (f" and {hidden:,} more" if hidden > 0 else "")


def _line(text: str, style: str | None = None) -> None:
    stdout.print(printable(text), style=style, soft_wrap=True)
