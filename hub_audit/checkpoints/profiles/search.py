"""Search a checkpoint's names for a term."""

import re
from dataclasses import dataclass
from typing import Any

from hub_audit.artifact.tensors import TensorRecord
from hub_audit.checkpoints.groups import Group
from hub_audit.checkpoints.roles import GroupRole
from hub_audit.checkpoints.tree import CheckpointFile, descendants

MAX_EXAMPLES = 12


def name_parts(name: str) -> str:
    """The parts in lower case, less a plural s, each between spaces, so that `in` matches only whole ones."""
    parts = re.split(r"[./_\[\]]+", name.lower())
    return f" {' '.join(part.removesuffix('s') for part in parts if part)} "


@dataclass(frozen=True)
class Place:
    path: str
    parts: str
    value: Any


class CheckpointIndex:
    """What a profile's rules can ask of a checkpoint."""

    def __init__(self, checkpoint: CheckpointFile, groups: list[Group]) -> None:
        self.checkpoint = checkpoint
        self.groups = groups
        self._places = [Place(path, name_parts(path), value) for path, value in descendants(checkpoint.tree)]
        # An optimizer's state may carry the names of weights that the file does not hold.
        self._not_weights = {tensor.location for g in groups if g.role is GroupRole.OPTIMIZER for tensor in g.tensors}
        self._not_weights -= {
            tensor.location for g in groups if g.role is not GroupRole.OPTIMIZER for tensor in g.tensors
        }

    def search(self, term: str) -> dict[str, Any]:
        found = self._matching(term)
        return {
            "present": bool(found),
            "path_count": len(found),
            "tensor_count": sum(isinstance(place.value, TensorRecord) for place in found),
            "examples": [place.path for place in found[:MAX_EXAMPLES]],
            "truncated": len(found) > MAX_EXAMPLES,
        }

    def has_weights(self, *terms: str) -> bool:
        """Whether any of the terms names a tensor outside an optimizer."""
        values = (place.value for place in self._matching(*terms))
        return any(isinstance(value, TensorRecord) and value.location not in self._not_weights for value in values)

    def has_setting(self, *terms: str) -> bool:
        """Whether something other than a tensor or None lies under any of the terms."""
        return any(not isinstance(place.value, TensorRecord | dict | list | None) for place in self._matching(*terms))

    def _matching(self, *terms: str) -> list[Place]:
        wanted = [name_parts(term) for term in terms]
        return [place for place in self._places if any(parts in place.parts for parts in wanted)]
