"""A run's checkpoints, which lie in its output folder until the artifact takes their place."""

import json
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from transformers.trainer import TRAINER_STATE_NAME

from hub_audit.cards import check_output

RUN_SCHEMA = "hub_audit_training_run_v1"


@dataclass(frozen=True)
class Checkpoints:
    out: Path
    settings: dict[str, Any]  # all that a resumed run must share with the run that was cut off
    resume: bool
    overwrite: bool

    @property
    def folder(self) -> Path:
        return self.out / "checkpoints"

    @property
    def record(self) -> Path:
        return self.folder / "run.json"

    def check(self) -> None:
        unfinished = self.record.is_file()
        if unfinished and self.resume:
            self._check_same_run()
        elif unfinished and not self.overwrite:
            raise FileExistsError(
                f"{self.out} holds an unfinished run. Pass --resume to continue it, or --overwrite to start again."
            )
        elif not unfinished and self.folder.is_dir() and any(self.folder.iterdir()):
            raise FileExistsError(f"{self.folder} holds files that this command did not write. Choose another folder.")
        else:
            check_output(self.out, self.overwrite)

    def begin(self) -> None:
        if not (self.resume and self.record.is_file()):
            self.remove()
            self.folder.mkdir(parents=True)
            self.record.write_text(json.dumps({"schema_version": RUN_SCHEMA, **self.settings}, indent=2))

    def latest(self) -> str | None:
        """The Trainer writes its state last, so a checkpoint whose state cannot be read was cut short."""
        whole = {}
        for state in self.folder.glob(f"checkpoint-*/{TRAINER_STATE_NAME}"):
            with suppress(ValueError):
                whole[json.loads(state.read_bytes())["global_step"]] = str(state.parent)
        return whole[max(whole)] if whole else None

    def remove(self) -> None:
        if self.folder.exists():
            shutil.rmtree(self.folder)

    def _check_same_run(self) -> None:
        before = json.loads(self.record.read_bytes())
        changes = [
            f"{name} was {before.get(name)!r} and is now {value!r}"
            for name, value in self.settings.items()
            if before.get(name) != value
        ]
        if changes:
            raise ValueError(
                f"The run in {self.out} had other settings: {'; '.join(changes)}. Repeat its command to resume it."
            )
