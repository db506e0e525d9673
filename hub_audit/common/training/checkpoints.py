"""A run's checkpoints, which lie in its output folder until the artifact takes their place."""

import json
import shutil
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from transformers.trainer import OPTIMIZER_NAME, SCHEDULER_NAME, TRAINER_STATE_NAME

from hub_audit.artifact.errors import ArtifactError
from hub_audit.artifact.manifest import read_manifest
from hub_audit.modeling.output import check_output
from hub_audit.modeling.staging import STAGING_PREFIX

RUN_SCHEMA = "hub_audit_training_run_v2"
FIRST_RUN_SCHEMA = "hub_audit_training_run_v1"  # it has fewer settings, and its run read every file of a folder
RECORD = "checkpoints/run.json"


def unfinished_schema(out: Path) -> str | None:
    """The format of the run that was cut off in `out`. None if there is no such run, or its record is damaged."""
    with suppress(ValueError, OSError):
        return _read_record(out / RECORD)["schema_version"]
    return None


def _read_record(path: Path) -> dict[str, Any]:
    record = json.loads(path.read_bytes())
    if not isinstance(record, dict) or record.get("schema_version") not in (RUN_SCHEMA, FIRST_RUN_SCHEMA):
        raise ValueError(f"{path} is not a run's record in a known format.")
    return record


@dataclass(frozen=True)
class Checkpoints:
    out: Path
    settings: dict[str, Any]  # all that a resumed run must share with the run that was cut off
    resume: bool
    overwrite: bool

    @property
    def folder(self) -> Path:
        return self.record.parent

    @property
    def record(self) -> Path:
        return self.out / RECORD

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

    def became_own_base(self) -> bool:
        """Whether the run saved over the model that it started from, and was cut off before it could tidy up."""
        with suppress(ArtifactError, ValueError, OSError):
            manifest = read_manifest(self.out)
            started = self.settings | {"base": manifest.provenance.get("base_manifest_sha256")}
            return manifest.sha256 == self.settings.get("base") and not self._changes(started)
        return False

    def begin(self) -> None:
        if self.resume and self.record.is_file():
            for checkpoint in self._checkpoints():
                if not self._is_whole(checkpoint):
                    shutil.rmtree(checkpoint)
            return
        self.remove()
        # The folder appears with its record already in it, or not at all.
        draft = self.out / f"{STAGING_PREFIX}run"
        draft.mkdir(parents=True, exist_ok=True)
        try:
            (draft / self.record.name).write_text(json.dumps({"schema_version": RUN_SCHEMA, **self.settings}, indent=2))
            draft.rename(self.folder)
        except OSError as error:
            shutil.rmtree(draft)
            raise OSError(f"The run could not be started in {self.out}: {error}") from error

    def latest(self) -> str | None:
        return next((str(path) for path in reversed(self._checkpoints()) if self._is_whole(path)), None)

    def remove(self) -> None:
        """The record goes last, so that what a kill leaves is still this run."""
        for checkpoint in self._checkpoints():
            shutil.rmtree(checkpoint)
        if self.folder.exists():
            shutil.rmtree(self.folder)

    def _checkpoints(self) -> list[Path]:
        """By step."""
        return sorted(self.folder.glob("checkpoint-*/"), key=lambda path: (len(path.name), path.name))

    def _is_whole(self, checkpoint: Path) -> bool:
        """The Trainer resumes without a word from one that lacks its optimiser, or a process's random state."""
        processes = self.settings.get("processes", 1)
        random_states = [f"rng_state_{rank}.pth" for rank in range(processes)] if processes > 1 else ["rng_state.pth"]
        archives = [checkpoint / name for name in (OPTIMIZER_NAME, SCHEDULER_NAME, *random_states)]
        with suppress(ValueError, OSError, SafetensorError):
            json.loads((checkpoint / TRAINER_STATE_NAME).read_bytes())
            weights = [safe_open(file, "pt") for file in checkpoint.glob("*.safetensors")]
            return bool(weights) and all(map(zipfile.is_zipfile, archives))
        return False

    def _check_same_run(self) -> None:
        try:
            changes = self._changes(self.settings)
        except ValueError as error:
            remedy = "Start again with --overwrite in place of --resume."
            raise ValueError(
                f"{self.record} is damaged or from a later release, so the run's settings are unknown. {remedy}"
            ) from error
        if changes:
            raise ValueError(
                f"The run in {self.out} had other settings: {'; '.join(changes)}. Repeat its command to resume it."
            )

    def _changes(self, settings: dict[str, Any]) -> list[str]:
        before = _read_record(self.record)
        if before["schema_version"] == FIRST_RUN_SCHEMA:
            before = settings | before
        return [
            f"{name} was {before.get(name)!r} and is now {value!r}"
            for name, value in settings.items()
            if before.get(name) != value
        ]
