"""What `system-one batch` is asked to do, whether with a file or with a folder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class BatchRequest:
    model: str
    revision: str | None
    device: str | None
    dtype: str | None
    compile: bool

    rows: str
    state_columns: list[str] | None
    id_column: str | None
    encoding: str | None
    stdin_format: str | None
    sheet: str | None
    media: bool
    locale: str | None

    questions: Path | None
    score_readout: str
    abstain_below: float | None
    windows: bool | None
    """None leaves it to the model."""
    calibrated: bool
    chunk_rows: int | None

    out: str
    keep_columns: bool
    probabilities: bool
    write_as: Literal["array", "lines"] | None
    overwrite: bool

    workers: int | None
    scheduler: str | None

    def __post_init__(self) -> None:
        if self.workers and self.scheduler:
            raise ValueError("Give --workers for a cluster on this machine, or --scheduler for your own, and not both.")

    @property
    def is_on_dask(self) -> bool:
        return bool(self.workers or self.scheduler)
