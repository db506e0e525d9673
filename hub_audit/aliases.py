"""Keeps a released module path importable after its code has moved."""

import sys
from collections.abc import Mapping
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

_moved: dict[str, str | tuple[str, ...]] = {}


def keep_importable(moved: Mapping[str, str | tuple[str, ...]]) -> None:
    """Importing a key of `moved` gives the very module that its value names, or the names of all that it lists."""
    _moved.update(moved)


def new_homes(module: str) -> tuple[str, ...]:
    """Where the code of `module` is now. Empty unless it has moved."""
    homes = _moved.get(module, ())
    return (homes,) if isinstance(homes, str) else homes


class _Aliases(MetaPathFinder, Loader):
    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in _moved else None

    def exec_module(self, module: ModuleType) -> None:
        homes = [import_module(home) for home in new_homes(module.__name__)]
        if len(homes) == 1:
            sys.modules[module.__name__] = homes[0]
        else:
            for home in homes:
                vars(module).update({name: value for name, value in vars(home).items() if not name.startswith("__")})


sys.meta_path.insert(0, _Aliases())
