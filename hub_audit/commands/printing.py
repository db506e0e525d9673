"""Facts and differences as text. Names and code come from other people's files, so all of it is made printable."""

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING

from hub_audit.common.terminal import printable, stderr

if TYPE_CHECKING:
    from hub_audit.hub.differences import Change, Differences

MARKS = {"added": "+", "removed": "-", "changed": "~"}


def print_facts(**facts: str | None) -> None:
    for name, value in facts.items():
        if value:
            print(f"  {name.replace('_', ' '):<9}  {printable(value)}")


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        stderr.print(printable(note), style="yellow", soft_wrap=True)


def print_differences(differences: "Differences", *, patches: bool) -> None:
    for title, changes in vars(differences).items():
        if changes:
            print(f"{title.capitalize()} ({len(changes)})")
        for change in changes:
            print(printable(f"  {MARKS[change.kind]} {change.name}{_details(title, change)}"))
    if patches:
        print_patches(differences.code)


def print_patches(changes: Iterable["Change"]) -> None:
    for change in changes:
        print(*map(printable, (change.patch or "").split("\n")), sep="\n")


def _details(section: str, change: "Change") -> str:
    if section == "files":
        return ""
    if section == "code":
        marks = [line[:1] for line in (change.patch or "").split("\n")[2:]]
        return f": +{marks.count('+')} -{marks.count('-')} lines"
    sides = {"added": [change.after], "removed": [change.before], "changed": [change.before, change.after]}[change.kind]
    text = " -> ".join(dict.fromkeys(sides) if section == "tensors" else map(json.dumps, sides))
    gap = change.largest_difference
    return f": {text}" + ("" if gap is None else f", values differ by up to {gap:.3g}")
