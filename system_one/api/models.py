"""From whatever names or holds a model to one that this package can work with."""

import copy
import os
from dataclasses import asdict
from typing import Any
from weakref import WeakKeyDictionary

from hub_audit.modeling.baseline import Baseline
from system_one.calibration import Calibration
from system_one.configuration_system_one import SystemOneConfig
from system_one.engine import SystemOne
from system_one.modeling_system_one import SystemOneModel
from system_one.runtime.int8 import adopt_quantizer
from system_one.wrapping.loading import load_model

Model = SystemOneModel | str | os.PathLike[str]
"""A loaded model, whether by this package or by `AutoModel`, or an artifact's folder or Hub repo id."""

_adopted: WeakKeyDictionary[Any, tuple[Any, SystemOneModel]] = WeakKeyDictionary()


def model_of(model: Any) -> SystemOneModel:
    if isinstance(model, str | os.PathLike):
        return load_model(os.fspath(model))
    if isinstance(model, SystemOneModel):
        return model
    if getattr(model, "family", None) != SystemOneModel.family:
        raise TypeError(f"A {type(model).__name__} is no System One model. Make one with system_one.wrap.")
    if hasattr(model, "_drop_calibration_of_other_weights"):  # the code of releases up to 0.2.0 cannot
        model._drop_calibration_of_other_weights()
    stamp = model.calibration, repr(model.config.settings)
    if model not in _adopted or _adopted[model][0] != stamp:
        _adopted[model] = stamp, _adopt(model)
    return _adopted[model][1]


def name_of(model: Model) -> str | None:
    """Its folder or repo id, unless it is loaded."""
    return os.fspath(model) if isinstance(model, str | os.PathLike) else None


def name_or_model(model: Model) -> str | SystemOneModel:
    """For work that loads a named one in its own way."""
    name = name_of(model)
    return model_of(model) if name is None else name


def engine_of(model: Model | SystemOne) -> SystemOne:
    return model if isinstance(model, SystemOne) else model_of(model).engine


def sharing_weights(model: SystemOneModel) -> SystemOneModel:
    """It shares the weights, and has settings and a calibration of its own."""
    other = copy.copy(model)
    other.config = copy.copy(model.config)
    other._drop_calibration_of_other_weights()
    return other


def _adopt(remote: Any) -> SystemOneModel:
    """An artifact's own code has classes of its own, which are not this package's."""
    config = SystemOneConfig(backbone_config=remote.backbone.config, settings=remote.config.settings)
    model = SystemOneModel(config, remote.backbone).train(remote.training)
    model.calibration = Calibration.load(asdict(remote.calibration))
    for name in ("tokenizer", "processor", "provenance", "manifest_sha256"):
        setattr(model, name, getattr(remote, name))
    if getattr(remote, "_baseline", None):  # the code of releases up to 0.2.0 keeps none
        model._baseline = Baseline.adopted(remote._baseline)
        model._stored_dtype = getattr(remote, "_stored_dtype", None)
    adopt_quantizer(model, remote.backbone)
    return model
