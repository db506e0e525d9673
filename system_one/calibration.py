"""What `calibration.json` holds, and how it bends raw probabilities into honest ones."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import torch

CALIBRATION_FILE = "calibration.json"
VERSION = 1
TABLES = (
    "found:text",
    "found:number",
    "found:date",
    "found:box",
    "found:boxes",
    "box",
    "boxes",
    "multiple",
    "estimate",
)


@dataclass(frozen=True)
class Prior:
    """One question's own calibration: its log-probabilities, less their mean, times `weights`, less `offsets`."""

    readout: str
    """How the options were read when this was fitted. It says nothing about any other reading."""
    offsets: Sequence[float]
    weights: Sequence[Sequence[float]] | None = None
    temperature: float | None = None

    def __post_init__(self) -> None:
        rows = [self.offsets, *(self.weights or ())]
        if len(rows) not in (1, len(self.offsets) + 1) or not np.isfinite(np.array(rows, float)).all():
            raise ValueError("a prior needs finite offsets, and weights that are a square of that side")
        _require_positive("a prior's temperature", 1 if self.temperature is None else self.temperature)

    def apply(self, scores: torch.Tensor) -> torch.Tensor:
        """[1, options] log-probabilities, to scores that are not normalised."""
        if self.weights is not None:
            scores = (scores - scores.mean()) @ self._matrix
        return scores - torch.tensor(self.offsets)

    @cached_property
    def _matrix(self) -> torch.Tensor:
        return torch.tensor(self.weights, dtype=torch.float32)


@dataclass(frozen=True)
class Calibration:
    temperatures: Mapping[str, float] = field(default_factory=dict)
    default: float = 1.0
    tables: Mapping[str, Sequence[Sequence[float]]] = field(default_factory=dict)
    priors: Mapping[str, Prior] = field(default_factory=dict)
    """By the question's fingerprint."""

    def __post_init__(self) -> None:
        _require_positive("temperatures", self.default, *self.temperatures.values())
        for name, knots in self.tables.items():
            if name not in TABLES:
                raise ValueError(f"there is no table {name!r}; the tables are {', '.join(TABLES)}")
            if not knots or not all(0 <= raw <= 1 and 0 <= calibrated <= 1 for raw, calibrated in knots):
                raise ValueError(f"table {name!r} must hold [raw, calibrated] pairs from 0 to 1")
            if not all(low[0] < high[0] and low[1] <= high[1] for low, high in pairwise(knots)):
                raise ValueError(f"the knots of table {name!r} must increase")

    @classmethod
    def load(cls, source: "Calibration | Mapping[str, Any] | str | Path | None") -> "Calibration":
        if isinstance(source, Calibration | None):
            return source or cls()
        try:
            fields = dict(source if isinstance(source, Mapping) else json.loads(Path(source).read_bytes()))
            if (version := fields.pop("version", VERSION)) != VERSION:
                raise ValueError(f"its version is {version!r}, and this release reads {VERSION}")
            priors = {key: Prior(**prior) for key, prior in fields.pop("priors", {}).items()}
            return cls(**fields, priors=priors)
        except (TypeError, ValueError, AttributeError) as error:
            raise ValueError(f"The calibration cannot be used: {error}.") from None

    def save(self, folder: Path) -> None:
        (folder / CALIBRATION_FILE).write_text(json.dumps({"version": VERSION, **asdict(self)}) + "\n", newline="\n")

    def through(self, table: str, raw: float) -> float:
        """Linear between the knots and flat beyond them."""
        if table not in self.tables:
            return raw
        raws, calibrated = zip(*self.tables[table], strict=True)
        return float(np.interp(raw, raws, calibrated))

    def level_for(self, coverage: float) -> float:
        """The raw width of the central interval that holds the truth this often."""
        if "estimate" not in self.tables:
            return coverage
        levels, coverages = zip(*self.tables["estimate"], strict=True)
        return float(np.interp(coverage, coverages, levels))


def _require_positive(what: str, *values: float) -> None:
    if not all(0 < value < math.inf for value in values):
        raise ValueError(f"{what} must be positive and finite")
