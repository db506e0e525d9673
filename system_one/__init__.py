"""System One: typed, calibrated decisions read off a language model without decoding."""

from hub_audit.aliases import keep_importable
from hub_audit.exports import lazy_exports

_HOMES = {
    "SystemOneConfig": "system_one.configuration_system_one",
    "SystemOneModel": "system_one.modeling_system_one",
    "SystemOne": "system_one.engine",
    "SlotReader": "system_one.slot_reader",
    "Settings": "system_one.settings",
    "Calibration": "system_one.calibration",
    "QuestionError": "system_one.questions.base",
    "as_questions": "system_one.intake.forms",
    "wrap": "system_one.wrapping",
}
MOVED_MODULES = {
    "system_one.execution": "system_one.backends.causal",
    "system_one.execution.backbone": "system_one.backends.causal.backbone",
    "system_one.execution.batching": "system_one.backends.batching",
    "system_one.execution.executor": "system_one.backends.causal.executor",
    "system_one.execution.masks": "system_one.backends.causal.masks",
    "system_one.execution.strategies": "system_one.backends.causal.strategies",
    "system_one.execution.tree": "system_one.backends.tree",
    "system_one.files.questions": "system_one.intake.files",
    "system_one.files.table": "hub_audit.records.table",
}

keep_importable(MOVED_MODULES)
__all__ = list(_HOMES)
__getattr__ = lazy_exports(__name__, _HOMES)
