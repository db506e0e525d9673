"""A question's `examples`: a few labelled states."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from system_one.prompting.states import State, as_text, render_state
from system_one.settings import Settings

MAX_EXAMPLES = 256


@dataclass(frozen=True, order=True)
class Demonstration:
    state: str
    """As JSON, so that a question can be hashed."""
    options: tuple[str, ...]
    """The names of those that hold for it."""

    def rendered(self, settings: Settings) -> State:
        return render_state(json.loads(self.state), settings.state_style)


def labelled_states(given: Any) -> list[tuple[str, Any]]:
    """Each example's state as JSON, with its label as it was given."""
    if not isinstance(given, list | tuple) or len(given) > MAX_EXAMPLES:
        raise ValueError(f"'examples' must be a list of at most {MAX_EXAMPLES}. `system-one calibrate` takes more")
    pairs = []
    for number, example in enumerate(given, 1):
        if not isinstance(example, Mapping) or set(example) not in ({"state", "label"}, {"text", "label"}):
            raise ValueError(f"example {number} must have a 'state' and a 'label', and nothing else")
        state = example.get("state", example.get("text"))
        if state is None or render_state(state, "json_only").is_empty:
            raise ValueError(f"the state of example {number} is empty")
        pairs.append((json.dumps(state) if isinstance(state, str) else as_text(state), example["label"]))
    return pairs
