"""A model as it is sent to other processes: by its name, commit and digest. Each of them loads and audits it once."""

import hashlib
import json
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from hub_audit.artifact.sources import open_source
from hub_audit.artifact.verification import check_files, open_manifest
from hub_audit.modeling.dtypes import dtype_name
from system_one.batch.resources import own_device, take_share_of_cores
from system_one.calibration import CALIBRATION_FILE, Calibration
from system_one.modeling_system_one import SystemOneModel
from system_one.runtime.weight_samples import WeightSamples, sample_weights, weights_differ
from system_one.wrapping.loading import load_model

LOADED_MODELS = 4
SAVE_IT = "Each worker loads the model from its files. Save it with save_pretrained, or give its folder or repo id."

_in_use = threading.Lock()  # an engine reads for one thread at a time, on all of its process's cores


@dataclass(frozen=True)
class InMemory:
    """Enough of a loaded model to tell whether its files hold that very model."""

    fit: str
    weights: WeightSamples

    @classmethod
    def of(cls, model: Any) -> "InMemory":
        calibration = asdict(Calibration.load(asdict(model.calibration))) | {"version": None}
        fit = json.dumps([calibration, model.config.settings], sort_keys=True)
        return cls(hashlib.sha256(fit.encode()).hexdigest(), sample_weights(model.backbone))

    def is_like(self, model: SystemOneModel) -> bool:
        return self.fit == self.of(model).fit and not weights_differ(self.weights, model.backbone)


@dataclass(frozen=True)
class ModelReference:
    name: str
    commit: str | None
    manifest_sha256: str
    dtype: str | None = None
    device: str | None = None
    compiled: bool = False
    in_memory: InMemory | None = field(default=None, compare=False)

    @classmethod
    def to(
        cls, model: Any, revision: str | None = None, manifest_sha256: str | None = None, **loading: Any
    ) -> "ModelReference":
        """It pins what the name stands for now, and reads no weights."""
        if not isinstance(model, str | os.PathLike):
            name, revision = _origin(model)
            manifest_sha256 = manifest_sha256 or model.manifest_sha256
            loading |= {"dtype": loading.get("dtype") or dtype_name(model.dtype), "in_memory": InMemory.of(model)}
            model = name
        source = open_source(model, revision=revision)
        digest = open_manifest(source, manifest_sha256).sha256
        return cls(source.repo_id or str(source.folder.resolve()), source.commit, digest, **loading)

    def calibration(self) -> Calibration:
        source = open_source(self.name, revision=self.commit)
        manifest = open_manifest(source, self.manifest_sha256)
        if manifest.family != SystemOneModel.family:
            raise ValueError(f"{self.name} is no System One model. Make one with `system-one wrap`.")
        check_files(source, manifest, weight_files=[])
        return Calibration.load(source.folder / CALIBRATION_FILE if CALIBRATION_FILE in manifest.files else None)

    @contextmanager
    def in_use(self) -> Iterator[SystemOneModel]:
        """The model, which no other thread uses meanwhile."""
        with _in_use:
            take_share_of_cores()
            yield _loaded(self)

    def require_as_in_memory(self) -> None:
        with self.in_use() as model:
            if self.in_memory and not self.in_memory.is_like(model):
                raise ValueError(f"The model has changed since it was loaded from {self.name}. {SAVE_IT}")


@lru_cache(maxsize=LOADED_MODELS)
def _loaded(reference: ModelReference) -> SystemOneModel:
    return load_model(
        reference.name,
        reference.device or own_device(),
        reference.dtype,
        reference.commit,
        reference.manifest_sha256,
        reference.compiled,
    )


def _origin(model: Any) -> tuple[str | Path, str | None]:
    """Where it was last loaded from or saved to."""
    if getattr(model, "family", None) != SystemOneModel.family or not model.manifest_sha256:
        raise ValueError(f"This {type(model).__name__} is no saved System One model. {SAVE_IT}")
    baseline = getattr(model, "_baseline", None)  # the code of releases up to 0.2.0 keeps none
    if baseline is None:
        return model.name_or_path, None
    if "source" in baseline.lineage and baseline.lineage["base_manifest_sha256"] == model.manifest_sha256:
        return baseline.lineage["source"], baseline.lineage["revision"]
    return baseline.weight_files[0].path.parent, None
