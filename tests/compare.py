import pytest


def flat(value, path=""):
    if isinstance(value, dict | list):
        members = value.items() if isinstance(value, dict) else enumerate(value)
        return {place: leaf for key, inner in members for place, leaf in flat(inner, f"{path}/{key}").items()}
    return {path: value}


def assert_same(found, expected, tolerance=1e-4):
    """Two JSON values, equal but for rounding."""
    assert flat(found) == pytest.approx(flat(expected), abs=tolerance)


def without_span_confidence(value):
    """Release 0.2.0 gave a text, number or date no `confidence`. What it stored must not have moved it from `found`."""
    if isinstance(value, list):
        return [without_span_confidence(each) for each in value]
    if not isinstance(value, dict):
        return value
    if {"span", "found", "confidence"} <= value.keys():
        value = dict(value)
        assert value.pop("confidence") == pytest.approx(max(value["found"], 1 - value["found"]), abs=1e-4)
    return {key: without_span_confidence(each) for key, each in value.items()}


def assert_as_released(found, expected, tolerance=1e-4):
    assert_same(without_span_confidence(found), expected, tolerance)
