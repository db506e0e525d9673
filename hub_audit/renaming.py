"""Keeps a released name of an argument or attribute working after it has changed."""

from collections.abc import Callable
from functools import wraps
from operator import attrgetter
from typing import Any, TypeVar

T = TypeVar("T")


def formerly(**new_names: str) -> Callable[[T], T]:
    """For a function or a class, with each old name as a keyword."""

    def decorate(target: Any) -> Any:
        if isinstance(target, type):
            for old, new in new_names.items():
                setattr(target, old, vars(target)[new] if callable(vars(target).get(new)) else _forwarding(new))
            target.__init__ = decorate(target.__init__)  # type: ignore[misc]
            return target

        @wraps(target)
        def call(*arguments: Any, **keywords: Any) -> Any:
            return target(*arguments, **{new_names.get(name, name): value for name, value in keywords.items()})

        vars(call)["former_names"] = {new: old for old, new in new_names.items()}
        return call

    return decorate


def _forwarding(name: str) -> property:
    return property(attrgetter(name), lambda self, value: setattr(self, name, value))
