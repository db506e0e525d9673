"""Keeps a released module path importable after its code has moved."""

import sys
from collections.abc import Mapping
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType


class _Aliases(MetaPathFinder, Loader):
    def __init__(self, moved: Mapping[str, str]) -> None:
        self.moved = moved

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in self.moved else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(self.moved[module.__name__])


def keep_importable(moved: Mapping[str, str]) -> None:
    """Importing a key of `moved` gives the very module that its value names."""
    sys.meta_path.insert(0, _Aliases(moved))
