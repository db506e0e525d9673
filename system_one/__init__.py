"""System One: typed, calibrated decisions read off a language model without decoding."""

from hub_audit.exports import lazy_exports

_HOMES = {
    "SystemOneConfig": "system_one.configuration_system_one",
    "SystemOneModel": "system_one.modeling_system_one",
    "SystemOne": "system_one.engine",
    "SlotReader": "system_one.slot_reader",
    "Settings": "system_one.settings",
    "Calibration": "system_one.calibration",
    "QuestionError": "system_one.questions.base",
    "wrap": "system_one.wrapping",
}

__all__ = list(_HOMES)
__getattr__ = lazy_exports(__name__, _HOMES)
