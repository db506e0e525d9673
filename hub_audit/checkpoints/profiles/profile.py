"""The shape of a profile."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from hub_audit.checkpoints.profiles.search import CheckpointIndex


@dataclass(frozen=True)
class Profile:
    searches: tuple[str, ...]
    capabilities: Mapping[str, Callable[[CheckpointIndex], bool]]
    conclude: Callable[[CheckpointIndex, Mapping[str, bool]], dict[str, Any]]  # gives `verdict`, and may add other keys

    def apply(self, contents: CheckpointIndex) -> dict[str, Any]:
        capabilities = {name: rule(contents) for name, rule in self.capabilities.items()}
        searches = {term: contents.search(term) for term in self.searches}
        return {"searches": searches, "capabilities": capabilities, **self.conclude(contents, capabilities)}
