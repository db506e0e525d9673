"""The families of artifacts, as the packages beside this one declare them.

A declaration is a file and no entry point, so that it is found where the source is not installed, as in a Space.
"""

import tomllib
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

DECLARATION = "hub_audit_families.toml"


@dataclass(frozen=True)
class Family:
    name: str
    """As its manifests give it."""
    title: str
    model_type: str
    module: str
    """The entry file of its artifacts."""
    class_name: str
    distribution: str
    card_values: str | None = None
    """As `module:function`: what gives its card's template further values, from an artifact's folder."""

    @property
    def package(self) -> str:
        return self.module.partition(".")[0]

    def model_class(self) -> Any:
        return getattr(import_module(self.module), self.class_name)


@cache
def declared_families() -> tuple[Family, ...]:
    """None of their code is imported."""
    families = []
    for path in sorted(Path(__file__).parents[2].glob(f"*/{DECLARATION}")):
        declaration = tomllib.loads(path.read_text(encoding="utf-8"))
        families += [Family(**entry, distribution=declaration["distribution"]) for entry in declaration["family"]]
    return tuple(families)
