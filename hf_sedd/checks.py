"""Checks on settings. Each raises a ValueError that names the setting, the rule and the value."""

import math
from collections.abc import Callable, Collection
from numbers import Integral, Real
from typing import Any


def require_count(name: str, value: Any, least: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def require_number(name: str, value: Any, rule: str, holds: Callable[[float], bool]) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value) or not holds(float(value)):
        raise ValueError(f"{name} must be a number {rule}, not {value!r}.")


def require_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    # The types are compared too, because 1 == True.
    if not any(isinstance(value, type(choice)) and value == choice for choice in choices):
        raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}.")
