"""Copy a model's code into an artifact.

transformers finds remote code only through relative imports in one flat folder. So the entry module's import
closure is written flat, `pkg.a.b` as `pkg__a__b.py`, with the import lines rewritten to match.
"""

import ast
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

OWN_PACKAGE = __name__.partition(".")[0]
IS_BUNDLED = OWN_PACKAGE != "hub_audit"  # whether this very module is running as an artifact's remote code
REQUIRED_PACKAGES = {"torch", "transformers", "huggingface_hub", "safetensors", "numpy", *sys.stdlib_module_names}
REQUIRED_PACKAGES |= {"filelock"}  # torch and huggingface_hub both bring it

# transformers stops following imports at the first file that it has cached. Unless the entry file names every
# module, a download that fails halfway is never completed.
MODULE_LIST = "\n\nif False:  # tells transformers to fetch every module of this model\n"


@dataclass(frozen=True)
class Import:
    module: str
    line: int
    takes_names: bool  # written with `from`
    optional: bool  # inside a `try`


def entry_name(module: str) -> str:
    return module.rpartition(".")[2]


def write_bundle(entry: str, folder: Path, unused: frozenset[str] = frozenset()) -> None:
    """Write the module named `entry` and all that it imports from its own package and from hub_audit.

    An import of an `unused` module, which must stand on one line inside a function, is written as an error instead.
    """
    if IS_BUNDLED:
        _copy_running_code(entry, folder)
        return
    for name, code in _flatten(entry, unused).items():
        (folder / f"{name}.py").write_bytes(code.encode())


def running_file(name: str) -> Path:
    """Where transformers keeps the running copy of a bundled file."""
    return Path(__file__).with_name(name)


def _copy_running_code(entry: str, folder: Path) -> None:
    path = running_file(f"{entry_name(entry)}.py")
    modules = {found.module for found in _imports(ast.parse(path.read_bytes())) if found.module.startswith(".")}
    for name in {path.name, *(f"{module[1:]}.py" for module in modules)}:
        shutil.copyfile(running_file(name), folder / name)


@cache
def _flatten(entry: str, unused: frozenset[str] = frozenset()) -> dict[str, str]:
    packages = {entry.partition(".")[0], OWN_PACKAGE}

    def flat(module: str) -> str:
        return entry_name(entry) if module == entry else module.replace(".", "__")

    bundle: dict[str, str] = {}
    waiting = [entry]
    while waiting:
        module = waiting.pop()
        if flat(module) in bundle:
            continue
        code = _source_file(module).read_text(encoding="utf-8")
        lines = code.split("\n")
        for found in _imports(ast.parse(code)):
            package = found.module.partition(".")[0]
            line = lines[found.line - 1]
            if found.module in unused:
                error = f'raise ImportError("This artifact does not carry {found.module}.")'
                lines[found.line - 1] = line.replace(line.strip(), error)
            elif package in packages and found.takes_names and line.lstrip().startswith("from "):
                lines[found.line - 1] = line.replace(f"from {found.module} ", f"from .{flat(found.module)} ", 1)
                waiting.append(found.module)
            elif not package or package in packages:
                raise ImportError(
                    f"{module} cannot be published: write line {found.line} as `from pkg.module import x`."
                )
            elif package not in REQUIRED_PACKAGES and not found.optional:
                raise ImportError(
                    f"{module} cannot be published: line {found.line} imports {package}, which those who load the "
                    "model may not have. Put the import inside a `try`."
                )
        bundle[flat(module)] = "\n".join(lines)
    others = sorted(bundle.keys() - {flat(entry)})
    bundle[flat(entry)] += MODULE_LIST + "".join(f"    from .{name} import *\n" for name in others)
    return bundle


def _source_file(module: str) -> Path:
    spec = find_spec(module) if module != "__main__" else None
    if spec is None or spec.origin is None or spec.submodule_search_locations is not None:
        raise ImportError(f"{module} cannot be published: only a module in a file of its own can, not a package.")
    return Path(spec.origin)


def _imports(node: ast.AST, optional: bool = False) -> Iterator[Import]:
    if isinstance(node, ast.Import):
        yield from (Import(alias.name, node.lineno, False, optional) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield Import("." * node.level + (node.module or ""), node.lineno, True, optional)
    for child in ast.iter_child_nodes(node):
        yield from _imports(child, optional or isinstance(node, ast.Try))
