"""A run's checkpoints and its record, which lie in its output folder. Whatever else is put among them is left alone."""

import json
import math
import re
import shutil
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from transformers.trainer import OPTIMIZER_NAME, SCHEDULER_NAME, TRAINER_STATE_NAME

from hub_audit.artifact.errors import ArtifactError
from hub_audit.artifact.manifest import Manifest, read_manifest
from hub_audit.hub.card_text import model_digests
from hub_audit.modeling.output import check_output
from hub_audit.modeling.staging import STAGING_PREFIX

RUN_SCHEMA = "hub_audit_training_run_v2"
FIRST_RUN_SCHEMA = "hub_audit_training_run_v1"  # it has fewer settings, and its run read every file of a folder
RECORD = "checkpoints/run.json"
TOKENS, BEST = "tokens.safetensors", "best-bound"
CHECKPOINT = re.compile(r"checkpoint-[0-9]+")
KEPT_CHECKPOINTS = 2  # the last may turn out to be damaged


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
    keep: int | None = None  # how many of the latest stay

    @property
    def folder(self) -> Path:
        return self.record.parent

    @property
    def record(self) -> Path:
        return self.out / RECORD

    @property
    def earlier_steps(self) -> list[int]:
        """The lengths that the run had before it was extended."""
        return self._stored().get("earlier_steps", [])

    def check(self) -> None:
        is_known, is_finished = self.record.is_file(), "outcome" in self._stored()
        if is_known and self.resume:
            self._check_same_run()
            if is_finished and self._holds_another_model():
                check_output(self.out, self.overwrite)
        elif is_finished and not self.overwrite:
            raise FileExistsError(
                f"{self.out} holds a finished run. Choose another folder, extend it with --resume and more --steps, "
                "or pass --overwrite to start again."
            )
        elif is_known and not self.overwrite:
            raise FileExistsError(
                f"{self.out} holds an unfinished run. Pass --resume to continue it, or --overwrite to start again."
            )
        elif not is_known and self._checkpoints():
            raise FileExistsError(f"{self.folder} holds files that this command did not write. Choose another folder.")
        else:
            check_output(self.out, self.overwrite)

    def outcome(self) -> dict[str, Any] | None:
        """What `finish` was given, if this very run is to be resumed, has finished, and its model is still there."""
        with suppress(ArtifactError, ValueError, OSError, KeyError):
            read_manifest(self.out)
            is_same = not self._changes(self.settings) or self._is_own_base()
            if self.resume and is_same and not self._holds_another_model():
                return self._stored()["outcome"]
        return None

    def became_own_base(self) -> bool:
        """Whether the run saved over the model that it started from, and was cut off before it could tidy up."""
        return "outcome" not in self._stored() and self._is_own_base()

    def begin(self) -> None:
        if not (self.resume and self.record.is_file()):
            self.remove()
            self._write({"schema_version": RUN_SCHEMA, **self.settings})
            return
        for checkpoint in self._checkpoints():
            if not self._is_whole(checkpoint):
                shutil.rmtree(checkpoint)
        record = self._stored()
        record.pop("outcome", None)
        if self._is_extension():
            record |= {"steps": self.settings["steps"], "earlier_steps": [*self.earlier_steps, record["steps"]]}
        if not self._checkpoints():
            record.pop("earlier_steps", None)
        if record != self._stored():
            self._write(record)

    def latest(self) -> str | None:
        return next((str(path) for path in reversed(self._checkpoints()) if self._is_whole(path)), None)

    def prune(self, unless_told: int = KEPT_CHECKPOINTS) -> None:
        for checkpoint in self._checkpoints()[: -(self.keep or unless_told)]:
            shutil.rmtree(checkpoint)

    def finish(self, manifest: Manifest, outcome: dict[str, Any]) -> None:
        """Keeps what it takes to extend the run. The tokens go, since they are a copy of the data."""
        self.prune(unless_told=1)
        (self.folder / TOKENS).unlink(missing_ok=True)
        self._write(self._stored() | {"outcome": outcome, "model_digests": sorted(model_digests(manifest))})

    def remove(self) -> None:
        """The record goes last, so that what a kill leaves is still this run."""
        if not self.record.is_file():
            return
        for folder in (*self._checkpoints(), self.folder / BEST):
            if folder.exists():
                shutil.rmtree(folder)
        (self.folder / TOKENS).unlink(missing_ok=True)
        self.record.unlink()
        if not any(self.folder.iterdir()):
            self.folder.rmdir()

    def _stored(self) -> dict[str, Any]:
        with suppress(ValueError, OSError):
            return _read_record(self.record)
        return {}

    def _write(self, record: dict[str, Any]) -> None:
        """The record is replaced whole, and a new folder appears with it or not at all."""
        draft = self.out / f"{STAGING_PREFIX}run"
        draft.mkdir(parents=True, exist_ok=True)
        try:
            (draft / self.record.name).write_text(json.dumps(record, indent=2))
            if self.folder.exists():
                (draft / self.record.name).replace(self.record)
            else:
                draft.rename(self.folder)
        except OSError as error:
            raise OSError(f"The run's record could not be written in {self.out}: {error}") from error
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def _is_own_base(self) -> bool:
        with suppress(ArtifactError, ValueError, OSError):
            manifest = read_manifest(self.out)
            started = self.settings | {"base": manifest.provenance.get("base_manifest_sha256")}
            return manifest.sha256 == self.settings.get("base") and not self._changes(started)
        return False

    def _holds_another_model(self) -> bool:
        with suppress(ArtifactError):
            return model_digests(read_manifest(self.out)).isdisjoint(self._stored().get("model_digests", ()))
        return False

    def _is_extension(self) -> bool:
        return self.settings.get("steps", 0) > self._stored().get("steps", math.inf)

    def _checkpoints(self) -> list[Path]:
        """By step."""
        own = (path for path in self.folder.glob("*/") if CHECKPOINT.fullmatch(path.name))
        return sorted(own, key=lambda path: (len(path.name), path.name))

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
        settings = dict(self.settings)
        if self._is_extension():
            del settings["steps"]
        try:
            changes = self._changes(settings)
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
