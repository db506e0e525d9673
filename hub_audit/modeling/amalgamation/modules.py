"""The modules that a model needs, each with the names that it binds and uses."""

import ast
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path

from hub_audit.artifact.running import OWN_PACKAGE

REQUIRED_PACKAGES = {"torch", "transformers", "huggingface_hub", "safetensors", "numpy", *sys.stdlib_module_names}
REQUIRED_PACKAGES |= {"filelock"}  # torch and huggingface_hub both bring it
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
SCOPES = (*DEFINITIONS, ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


@dataclass(frozen=True)
class Module:
    name: str
    code: bytes
    packages: frozenset[str]
    """Those whose modules are joined. Any other is imported as usual."""

    @cached_property
    def tree(self) -> ast.Module:
        return ast.parse(self.code)

    @cached_property
    def joined_imports(self) -> list[ast.ImportFrom]:
        imports = (node for node in ast.walk(self.tree) if isinstance(node, ast.ImportFrom))
        return [node for node in imports if str(node.module).partition(".")[0] in self.packages]

    @cached_property
    def starting_imports(self) -> list[ast.ImportFrom]:
        """The joined imports that run when it is imported, in that order."""
        at_top = set(in_scope(self.tree))
        imports = (node for node in self.joined_imports if node in at_top and not _for_types_only(node, self))
        return sorted(imports, key=lambda node: node.lineno)

    @cached_property
    def outside_imports(self) -> list[ast.Import | ast.ImportFrom]:
        """Those that bind a global name."""
        imports = (node for node in in_scope(self.tree) if isinstance(node, ast.Import | ast.ImportFrom))
        return [node for node in imports if node not in self.joined_imports]

    @cached_property
    def defined(self) -> list[str]:
        return [name for node in in_scope(self.tree) if (name := _bound(node))]

    @cached_property
    def shadowed(self) -> set[str]:
        """Names that also mean something else in it, such as an argument, so that renaming them is not safe."""
        names = set[str]()
        for node in ast.walk(self.tree):
            if isinstance(node, ast.arg):
                names.add(node.arg)
            elif isinstance(node, ast.Global):
                names.update(node.names)
            elif isinstance(node, DEFINITIONS):
                inner = (
                    each for each in in_scope(node) if isinstance(node, ast.ClassDef) or type(each) is not ast.Name
                )
                names.update(filter(None, map(_bound, inner)))
        return names


def in_scope(scope: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(scope):
        yield child
        if not isinstance(child, SCOPES):
            yield from in_scope(child)


def _bound(node: ast.AST) -> str | None:
    if isinstance(node, ast.Name):
        return node.id if isinstance(node.ctx, ast.Store) else None
    return node.name if isinstance(node, (*DEFINITIONS, ast.ExceptHandler, ast.MatchAs, ast.MatchStar)) else None


def closure(entry: str, unused: frozenset[str], plugins: tuple[str, ...] = (), *, lazy: bool = True) -> list[Module]:
    """`entry` and all that it imports from its own package and from hub_audit, each after those that it starts with.

    The same for each of `plugins`. Without `lazy`, what is imported only inside functions is not followed.
    """
    packages, started, ordered = frozenset({entry.partition(".")[0], OWN_PACKAGE}), set(unused), list[Module]()

    def visit(name: str) -> None:
        if name not in started:
            started.add(name)
            module = _checked_module(name, _source(name).encode(), packages)
            for node in module.starting_imports:
                visit(str(node.module))
            ordered.append(module)

    for name in (entry, *plugins):
        visit(name)
    for module in ordered if lazy else ():  # it grows meanwhile, by what is imported inside functions
        for node in module.joined_imports:
            if not _for_types_only(node, module):
                visit(str(node.module))
    return ordered


@cache
def _checked_module(name: str, code: bytes, packages: frozenset[str]) -> Module:
    """Bundles share most of their modules, so each is parsed once."""
    module = Module(name, code, packages)
    _check_imports(module, module.tree)
    return module


def _for_types_only(node: ast.ImportFrom, module: Module) -> bool:
    guards = (each for each in module.tree.body if isinstance(each, ast.If))
    return any(node in guard.body and ast.unparse(guard.test).endswith("TYPE_CHECKING") for guard in guards)


def _source(module: str) -> str:
    spec = find_spec(module) if module != "__main__" else None
    if spec is None or spec.origin is None or spec.submodule_search_locations is not None:
        raise ImportError(f"{module} cannot be published: only a module in a file of its own can, not a package.")
    return Path(spec.origin).read_text(encoding="utf-8")


def _check_imports(module: Module, node: ast.AST, optional: bool = False) -> None:
    if isinstance(node, ast.Import | ast.ImportFrom) and node not in module.joined_imports:
        names = (
            [each.name for each in node.names]
            if isinstance(node, ast.Import)
            else ["." * node.level + str(node.module)]
        )
        for package in (name.partition(".")[0] for name in names):
            if not package or package in module.packages:
                raise ImportError(
                    f"{module.name} cannot be published: write line {node.lineno} as `from pkg.module import x`."
                )
            if package not in REQUIRED_PACKAGES and not optional:
                raise ImportError(
                    f"{module.name} cannot be published: line {node.lineno} imports {package}, which those who load "
                    "the model may not have. Put the import inside a `try`."
                )
    for child in ast.iter_child_nodes(node):
        _check_imports(module, child, optional or isinstance(node, ast.Try))
