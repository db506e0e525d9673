"""What a run logs, as a file and as curves."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from hub_audit.common.plotting import can_plot, require_plotting

LOG, CURVES = "logs/log.jsonl", "logs/curves.png"
HELD_OUT, SEEN = "eval", "seen"  # what a check's names start with in the log. Trackers know the first.
CHECK_FIELDS = ("bits_per_token", "standard_error", "sample")  # those that are logged
STEP_FIGURES = {"loss": "Loss (nats a token)", "learning_rate": "Learning rate", "tokens_per_second": "Tokens a second"}


@dataclass(frozen=True)
class Check:
    """The bound of the weights' average after `step` steps, and a sample of its text.

    Every check of a run has the same text and noise, so their differences are far surer than `standard_error` says.
    The text is the training text if the run has no other, and then `is_held_out` is false.
    """

    step: int
    bits_per_token: float
    standard_error: float
    sample: str
    is_held_out: bool

    def __str__(self) -> str:
        return f"step {self.step:,}: {self.figure} on {self.text}. Sample: {self.sample!r}"

    @property
    def figure(self) -> str:
        return f"{self.bits_per_token:.3f} ± {self.standard_error:.3f} bits a token"

    @property
    def text(self) -> str:
        return "held-out text" if self.is_held_out else "training text"

    @property
    def logged(self) -> dict[str, Any]:
        prefix = HELD_OUT if self.is_held_out else SEEN
        return {f"{prefix}_{name}": getattr(self, name) for name in CHECK_FIELDS}


@dataclass(frozen=True)
class History:
    """The entries of a Trainer's log."""

    entries: list[dict[str, Any]] = field(default_factory=list)

    @classmethod
    def read(cls, out: Path) -> Self:
        lines = (out / LOG).read_text(encoding="utf-8").splitlines() if (out / LOG).is_file() else []
        return cls(list(map(json.loads, lines)))

    @property
    def checks(self) -> list[Check]:
        """On held-out text, if there are any."""
        for prefix in (HELD_OUT, SEEN):
            names = [f"{prefix}_{name}" for name in CHECK_FIELDS]
            found = [(entry["step"], *(entry[name] for name in names)) for entry in self.entries if names[0] in entry]
            if found:
                return [Check(step, bits, error, sample, prefix == HELD_OUT) for step, bits, error, sample in found]
        return []

    @property
    def start(self) -> Check | None:
        return next((check for check in self.checks if check.step == 0), None)

    @property
    def best(self) -> Check | None:
        """Of those after a step or more. A low bound on training text is no merit."""
        trained = (check for check in self.checks if check.step and check.is_held_out)
        return min(trained, key=lambda check: check.bits_per_token, default=None)

    @property
    def ended_worse(self) -> bool:
        start = self.start
        return start is not None and round(self.checks[-1].bits_per_token, 3) > round(start.bits_per_token, 3)

    def plot(self) -> Any:
        """A matplotlib figure."""
        require_plotting()
        from matplotlib.figure import Figure

        figure = Figure(figsize=(8, 5))
        figure.subplots_adjust(0.08, 0.09, 0.98, 0.94, wspace=0.22, hspace=0.35)
        bound, *others = figure.subplots(2, 2, sharex=True).flat
        checks = self.checks
        bound.plot([check.step for check in checks], [check.bits_per_token for check in checks], marker=".")
        bound.set_title(f"Bound on {checks[0].text} (bits a token)" if checks else "Bound", fontsize=10)
        for axes, (name, title) in zip(others, STEP_FIGURES.items(), strict=True):
            entries = [entry for entry in self.entries if name in entry]
            axes.plot([entry["step"] for entry in entries], [entry[name] for entry in entries])
            axes.set_title(title, fontsize=10)
        for axes in others[1:]:
            axes.set_xlabel("Step")
            axes.set_ylim(bottom=0)
        return figure


def write_log(out: Path, entries: Iterable[Mapping[str, Any]], mode: str) -> None:
    """Without the Trainer's closing summary, which is of one sitting alone."""
    (out / LOG).parent.mkdir(exist_ok=True)
    with (out / LOG).open(mode, encoding="utf-8") as file:
        for entry in entries:
            if "train_runtime" not in entry:
                file.write(json.dumps({"step": entry["step"], **entry}) + "\n")


def draw_curves(out: Path) -> None:
    if can_plot():
        History.read(out).plot().savefig(out / CURVES, dpi=90)
