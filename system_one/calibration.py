"""What `calibration.json` holds, and how it bends raw probabilities into honest ones."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import torch

CALIBRATION_FILE = "calibration.json"
VERSION = 4
DTYPES = ("float16", "bfloat16", "float32", "float64")
IN_WINDOWS = "/windows"  # ends the key of whatever was fitted on rows that were read in windows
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
    "listed:text",
    "listed:number",
    "listed:date",
    "listed:records",
)


@dataclass(frozen=True)
class Prior:
    """One question's own calibration: its log-probabilities, less their mean, times `weights`, less `offsets`."""

    readout: str
    """How the options were read when this was fitted. It says nothing about any other reading."""
    offsets: Sequence[float]
    weights: Sequence[Sequence[float]] | None = None
    temperature: float | None = None
    head: Sequence[Sequence[float]] | None = None
    """[options, width]. Its product with a sentence encoder's vector for the state is added to the scores."""
    shares: Sequence[float] | None = None
    """How often each option was the label. An empty state gets these."""
    unlabelled: Sequence[int] = field(default_factory=list)
    """The options that were never the label. Each keeps the probability that it has without this prior."""
    strength: float = 1.0
    """Below 1, the scores go only this part of the way from where they are without this prior."""

    def __post_init__(self) -> None:
        rows = [self.offsets, *(self.weights or ())]
        if len(rows) not in (1, len(self.offsets) + 1) or not np.isfinite(np.array(rows, float)).all():
            raise ValueError("a prior needs finite offsets, and weights that are a square of that side")
        _require_positive("a prior's temperature", 1 if self.temperature is None else self.temperature)
        for name, part in {"head": self.head, "shares": self.shares}.items():
            if part is not None and (len(part) != len(self.offsets) or not np.isfinite(np.array(part, float)).all()):
                raise ValueError(f"a prior's {name} must be finite, with an entry for each offset")
        if not set(self.unlabelled) < set(range(len(self.offsets))) or not 0 < self.strength <= 1:
            raise ValueError("a prior's unlabelled options must be some of its options, and its strength at most 1")

    @property
    def is_partial(self) -> bool:
        """Whether it needs the reading that it improves on, for `blend`."""
        return bool(self.unlabelled) or self.strength < 1

    def blend(self, fitted: torch.Tensor, plain: torch.Tensor) -> torch.Tensor:
        """Log-probabilities, from the scores that `apply` gave and the log-probabilities without this prior."""
        fitted = (fitted / (self.temperature or 1)).log_softmax(-1)
        scores = self.strength * fitted + (1 - self.strength) * plain
        labelled = [option for option in range(len(self.offsets)) if option not in self.unlabelled]
        blended = plain.clone()
        if len(plain) > 1:  # a multiple choice, with a slot for each option
            blended[labelled] = scores[labelled].log_softmax(-1)
        else:
            blended[:, labelled] = scores[:, labelled].log_softmax(-1) + plain[:, labelled].logsumexp(-1, keepdim=True)
        return blended

    def apply(self, scores: torch.Tensor, vector: torch.Tensor | None = None) -> torch.Tensor:
        """[1, options] log-probabilities, or [options, 2] of a multiple choice, to scores that are not normalised."""
        if self.head is not None and vector is not None:
            added = self._head @ vector - self._offsets
            return scores + (added if scores.shape == (1, len(added)) else torch.stack([0 * added, added], 1))
        if self.weights is not None:
            scores = (scores - scores.mean()) @ self._matrix
        return scores - self._offsets

    @cached_property
    def _offsets(self) -> torch.Tensor:
        return torch.tensor(self.offsets)

    @cached_property
    def _matrix(self) -> torch.Tensor:
        return torch.tensor(self.weights, dtype=torch.float32)

    @cached_property
    def _head(self) -> torch.Tensor:
        return torch.tensor(self.head, dtype=torch.float32)


@dataclass(frozen=True)
class FirstUse:
    """What a question's first use would measure: its `LabelBias`, and the `shift` that its examples teach.

    On a sentence encoder there is only the shift, which is that of each option's vector.
    """

    settings: str
    """The digest of those that it was measured under. It says nothing about any others."""
    offsets: Sequence[Any]
    scales: Sequence[float] | None = None
    margin: float | None = None
    shift: Sequence[Sequence[float]] | None = None

    def __post_init__(self) -> None:
        parts = (self.offsets, self.scales or 0, self.margin or 0, self.shift or 0)
        if not all(np.isfinite(np.array(part, float)).all() for part in parts):
            raise ValueError("a first use's figures must be finite")

    @cached_property
    def shift_tensor(self) -> torch.Tensor:
        """Zero if there is no `shift`."""
        return torch.tensor(self.shift or 0.0)


@dataclass(frozen=True)
class Promise:
    """What was shown for one question on held-out rows.

    Of the answers whose confidence is at least `answer_from`, at most `max_error` are wrong; if no threshold achieved
    that, it is None and no answer counts. The options with a probability of at least `set_from` hold the truth
    `coverage` of the time.
    """

    max_error: float | None = None
    answer_from: float | None = None
    coverage: float | None = None
    set_from: float | None = None
    settings: str | None = None
    """The digest of those that it was shown under. Version 2 has none."""
    window_tokens: int | None = None
    """That setting, which is not in the digest, if the rows were read in windows."""
    rivals: str | None = None
    """For a quoted value, the digest of the questions that competed for it."""

    def __post_init__(self) -> None:
        figures = (self.max_error, self.answer_from, self.coverage, self.set_from)
        if not all(value is None or 0 <= value <= 1 for value in figures):
            raise ValueError("a promise's figures must be from 0 to 1")

    def holds_under(self, settings: str, window_tokens: int, rivals: str | None = None) -> bool:
        is_read_alike = self.settings in (None, settings) and self.window_tokens in (None, window_tokens)
        return is_read_alike and self.rivals == rivals

    def withholds(self, confidence: float) -> bool:
        return self.max_error is not None and (self.answer_from is None or confidence < self.answer_from)


@dataclass(frozen=True)
class StoredQuestion:
    """A question that was calibrated on."""

    name: str
    fields: Mapping[str, Any]
    """As its caller wrote them, without the examples, which are the user's own rows."""
    fingerprint: str
    """With the examples."""
    examples: int = 0
    owns_name: bool = True
    """False if the rows asked other questions under this name too, so that it tells nothing."""
    owns_instructions: bool = True

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and isinstance(self.fields, Mapping) and isinstance(self.fingerprint, str)):
            raise ValueError("a stored question needs a name, its fields and a fingerprint")


@dataclass(frozen=True)
class SeenRows:
    """Filters of the rows that a model was fitted on, one for each run. `fitting.seen` writes and reads them."""

    trained: Sequence[str] = field(default_factory=list)
    calibrated: Sequence[str] = field(default_factory=list)
    unrecorded: Sequence[str] = field(default_factory=list)
    """Has "training" or "calibration" if that was also done by a release that kept no filter."""


@dataclass(frozen=True)
class AnswerCounts:
    """How one question was answered over some rows. It holds nothing of their text."""

    answers: Mapping[str, int] = field(default_factory=dict)
    """By the question's `categories`."""
    confidence: Mapping[str, int] = field(default_factory=dict)
    """By the lower edge of each bin."""
    abstained: int = 0

    def __post_init__(self) -> None:
        counts = (*self.answers.values(), *self.confidence.values(), self.abstained)
        if not all(isinstance(count, int) and count >= 0 for count in counts):
            raise ValueError("counts of answers must be whole numbers")

    @property
    def rows(self) -> int:
        return sum(self.confidence.values())


@dataclass(frozen=True)
class Calibration:
    """What `calibrate` fitted. A question's probabilities are softmax(corrected scores / T).

    Attributes:
        temperatures: T for each kind of question that has no fit of its own, and `default` for the rest.
        tables: Increasing [raw, calibrated] knots for probabilities such as `found`.
    """

    temperatures: Mapping[str, float] = field(default_factory=dict)
    default: float = 1.0
    tables: Mapping[str, Sequence[Sequence[float]]] = field(default_factory=dict)
    priors: Mapping[str, Prior] = field(default_factory=dict)
    """By the question's fingerprint, as `promises` and `first_uses` are."""
    promises: Mapping[str, Promise] = field(default_factory=dict)
    version: int = field(default=VERSION, compare=False)
    """That of the file which it came from."""
    first_uses: Mapping[str, FirstUse] = field(default_factory=dict)
    questions: Sequence[StoredQuestion] = ()
    """Versions 1 and 2 have none, and no `seen`."""
    seen: SeenRows | None = None
    dtype: str | None = None
    """The type that the model computed in. Its promises hold in no other. Versions 1 to 3 do not say."""
    legible: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By fingerprint, the writing that labelled rows show to be read, though the vocabulary says otherwise."""
    usual: Mapping[str, AnswerCounts] = field(default_factory=dict)
    """By fingerprint, the answers to the rows that it was fitted on. Drift is measured from these."""

    def __post_init__(self) -> None:
        if self.dtype not in (None, *DTYPES):
            raise ValueError(f"its dtype must be one of {', '.join(DTYPES)}, not {self.dtype!r}")
        _require_positive("temperatures", self.default, *self.temperatures.values())
        for name, knots in self.tables.items():
            if name.removesuffix(IN_WINDOWS) not in TABLES:
                raise ValueError(f"there is no table {name!r}; the tables are {', '.join(TABLES)}")
            if not knots or not all(0 <= raw <= 1 and 0 <= calibrated <= 1 for raw, calibrated in knots):
                raise ValueError(f"table {name!r} must hold [raw, calibrated] pairs from 0 to 1")
            if not all(low[0] < high[0] and low[1] <= high[1] for low, high in pairwise(knots)):
                raise ValueError(f"the knots of table {name!r} must increase")

    @classmethod
    def load(cls, source: "Calibration | Mapping[str, Any] | str | Path | None") -> "Calibration":
        """From a path or a file's content, in any released version. A ValueError says what is wrong with it."""
        if isinstance(source, Calibration | None):
            return source or cls()
        try:
            fields = dict(source if isinstance(source, Mapping) else json.loads(Path(source).read_bytes()))
            if (version := fields.get("version", VERSION)) not in range(1, VERSION + 1):
                raise ValueError(f"its version is {version!r}, and this release reads up to {VERSION}")
            priors = {key: Prior(**prior) for key, prior in fields.pop("priors", {}).items()}
            promises = {key: Promise(**promise) for key, promise in fields.pop("promises", {}).items()}
            first_uses = {key: FirstUse(**each) for key, each in fields.pop("first_uses", {}).items()}
            fields["questions"] = tuple(StoredQuestion(**each) for each in fields.get("questions", ()))
            fields["usual"] = {key: AnswerCounts(**each) for key, each in fields.get("usual", {}).items()}
            if fields.get("seen") is not None:
                fields["seen"] = SeenRows(**fields["seen"])
            return cls(**fields, priors=priors, promises=promises, first_uses=first_uses)
        except (TypeError, ValueError, AttributeError) as error:
            raise ValueError(f"The calibration cannot be used: {error}.") from None

    def save(self, folder: Path) -> None:
        """Writes `calibration.json` into `folder`."""
        (folder / CALIBRATION_FILE).write_text(json.dumps(asdict(self) | {"version": VERSION}) + "\n", newline="\n")

    @property
    def abstains(self) -> bool:
        """Whether it promises an error rate for any question."""
        return any(promise.max_error is not None for promise in self.promises.values())

    @cached_property
    def in_windows(self) -> "Calibration":
        """For a state that is read in windows, each of which is another chance of a false find.

        What was fitted on such rows comes first, and the rest stands in for it. Promises do not stand in.
        """
        promises = {
            key.removesuffix(IN_WINDOWS) if key.endswith(IN_WINDOWS) else key + IN_WINDOWS: promise
            for key, promise in self.promises.items()
        }
        fits = {name: _windows_first(getattr(self, name)) for name in ("temperatures", "tables", "priors")}
        return replace(self, promises=promises, **fits)  # type: ignore[arg-type]

    @property
    def is_for_first_quoting(self) -> bool:
        """Whether it has tables for spans as release 0.2.0 read them."""
        return self.version <= 2 and any(name.endswith((":text", ":number", ":date")) for name in self.tables)

    def promises_hold_in(self, dtype: str | None) -> bool:
        """Whether a model that computes in `dtype` rounds as the one that they were shown on."""
        return dtype is None or self.dtype in (None, dtype)

    def without_promises(self) -> "Calibration":
        """For rounded weights, in any type. A question that had a promised error rate then always abstains."""
        promises = {
            key: replace(promise, answer_from=None, coverage=None, set_from=None)
            for key, promise in self.promises.items()
            if promise.max_error is not None
        }
        return replace(self, promises=promises, dtype=None)

    def prior_for(self, fingerprint: str, readout: str) -> Prior | None:
        """A question's own prior, if it was fitted on that readout."""
        prior = self.priors.get(fingerprint)
        return prior if prior and prior.readout == readout else None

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


def _windows_first(fits: Mapping[str, Any]) -> dict[str, Any]:
    return {**fits, **{key.removesuffix(IN_WINDOWS): fit for key, fit in fits.items() if key.endswith(IN_WINDOWS)}}


def _require_positive(what: str, *values: float) -> None:
    if not all(0 < value < math.inf for value in values):
        raise ValueError(f"{what} must be positive and finite")
