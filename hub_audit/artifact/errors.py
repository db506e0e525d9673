"""What an audit reports."""

from collections.abc import Iterable
from dataclasses import dataclass

CHANGED_WHILE_READ = "the file changed while it was being read; try again"


@dataclass(frozen=True)
class Fault:
    """One thing wrong with one file of an artifact."""

    file: str
    cause: str
    expected: object = None
    found: object = None

    def __str__(self) -> str:
        compared = self.expected is not None or self.found is not None
        detail = f" (expected {self.expected}, found {self.found})" if compared else ""
        return f"{self.file}: {self.cause}{detail}"


# Not a ValueError or an OSError: pipeline() swallows those and tries another class.
class ArtifactError(Exception):
    """The artifact is not what its manifest describes. `faults` lists everything that was found."""

    def __init__(self, faults: Iterable[Fault]) -> None:
        self.faults = tuple(faults)
        super().__init__(self.faults)

    def __str__(self) -> str:
        return "\n".join(["The artifact failed its audit:", *(f"  - {fault}" for fault in self.faults)])


def some_of(names: Iterable[str], shown: int = 5) -> str:
    """The first few names in order, and how many more there are."""
    ordered = sorted(names)
    return ", ".join(ordered[:shown]) + (f" and {len(ordered) - shown} more" if len(ordered) > shown else "")


def first_line(error: BaseException) -> str:
    """Of another library's message, to quote in one of ours."""
    return str(error).strip().partition("\n")[0]
