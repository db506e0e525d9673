import pytest


def flat(value, path=""):
    if isinstance(value, dict | list):
        members = value.items() if isinstance(value, dict) else enumerate(value)
        return {place: leaf for key, inner in members for place, leaf in flat(inner, f"{path}/{key}").items()}
    return {path: value}


def assert_same(found, expected, tolerance=1e-4):
    """Two JSON values, equal but for rounding."""
    assert flat(found) == pytest.approx(flat(expected), abs=tolerance)
