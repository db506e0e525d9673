"""Released names that the package itself no longer uses."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Import:
    module: str
    line: int
    takes_names: bool
    optional: bool
