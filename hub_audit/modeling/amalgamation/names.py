"""One namespace for many modules. Where two of them define the same name, one gets its module's name added."""

import ast
import builtins
from collections.abc import Iterator
from dataclasses import dataclass

from hub_audit.modeling.amalgamation.modules import Module


@dataclass(frozen=True)
class Origin:
    """What a global name stands for: `name` in `module`, or with no `module` a whole package."""

    module: str
    name: str


class Namespace:
    def __init__(self, modules: list[Module], entry: str) -> None:
        self.modules = {module.name: module for module in modules}
        self.origins = {module.name: dict(self._bindings(module)) for module in modules}
        wishes = [(name, origin, module) for module in modules for name, origin in self.origins[module.name].items()]
        self.names: dict[Origin, str] = {}
        self._taken: dict[str, Origin] = {}
        for name, origin, module in wishes:
            if origin.module not in self.modules or module.name == entry or name in module.shadowed:
                if self._taken.setdefault(name, origin) != origin:
                    raise ImportError(
                        f"{module.name} cannot be published: its `{name}` is not that of {self._taken[name].module}, "
                        "and they must share a file. Rename it, or import it under another name."
                    )
                if name == origin.name:
                    self.names[origin] = name
        for _, origin, _ in wishes:
            if origin.module in self.modules and origin not in self.names:
                self.names[origin] = self._free_name(origin)

    def renames(self, module: Module) -> dict[str, str]:
        joined = {name: origin for name, origin in self.origins[module.name].items() if origin.module in self.modules}
        return {name: self.names[origin] for name, origin in joined.items() if self.names[origin] != name}

    def imported(self, module: str, name: str) -> str:
        return self.names.get(self.origins[module][name], name)

    def _free_name(self, origin: Origin) -> str:
        name, parts = origin.name, origin.module.split(".")
        while self._taken.setdefault(name, origin) != origin:
            name = f"{name}_{parts.pop() if parts else ''}"
        return name

    def _bindings(self, module: Module) -> Iterator[tuple[str, Origin]]:
        """A later one takes the place of an earlier one."""
        used = {node.id for node in ast.walk(module.tree) if isinstance(node, ast.Name)} - module.shadowed
        yield from ((name, Origin("builtins", name)) for name in sorted(used & vars(builtins).keys()))
        yield from ((name, Origin(module.name, name)) for name in module.defined)
        for node in module.outside_imports:
            for each in node.names:
                path = each.name if each.asname else each.name.partition(".")[0]
                yield each.asname or path, Origin(getattr(node, "module", ""), path)
        for node in module.joined_imports:
            for each in node.names if node.module in self.modules else ():
                if each.asname:  # it becomes an assignment
                    yield each.asname, Origin(module.name, each.asname)
                else:
                    yield from self._definitions(self.modules[str(node.module)], each.name)

    def _definitions(self, module: Module, name: str) -> Iterator[tuple[str, Origin]]:
        if name in module.defined:
            yield name, Origin(module.name, name)
        else:
            yield from (each for each in dict(self._bindings(module)).items() if name == each[0])
