"""The text of the joined file: the imports once, then each module as it was written, under its own heading."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from itertools import accumulate
from pathlib import Path

from hub_audit.modeling.amalgamation.modules import DEFINITIONS, Module, closure
from hub_audit.modeling.amalgamation.names import Namespace

RULE = "# " + "=" * 118
NOT_CARRIED = 'raise ImportError("This artifact does not carry {}.")'
# Imported only on paths that remote code never takes.
INSTALLED_ONLY = frozenset({__name__, "hub_audit.hub.cards", "hub_audit.artifact.contents"})


@dataclass(frozen=True, order=True)
class Edit:
    start: int
    end: int
    text: str


@cache
def joined_code(entry: str, unused: frozenset[str] = frozenset(), plugins: tuple[str, ...] = ()) -> str:
    modules = closure(entry, unused | INSTALLED_ONLY, plugins)
    namespace = Namespace(modules, entry)
    names = " and ".join([entry, *plugins])
    opening = f'"""{names}, joined with the modules that they need. Each stands under its own heading."""\n'
    sections = (f"\n{RULE}\n# {each.name.replace('.', '/')}.py\n{_body(each, namespace)}\n" for each in modules)
    return "\n".join([opening, *_shared_imports(modules), "", *sections])


def carried_plugins(entry: str, code: str) -> tuple[str, ...]:
    """The `plugins` that `code` says it was joined with, as far as they are modules that could travel with `entry`."""
    package = entry.partition(".")[0]
    named = re.findall(rf" and ({package}(?:\.\w+)+)", code.partition("\n")[0])
    source = Path(str(find_spec(package).origin)).parents[1]  # type: ignore[union-attr]
    present = (name for name in named if source.joinpath(*name.split(".")).with_suffix(".py").is_file())
    return tuple(name for name in present if _can_start(name))


def left_out_modules(entry: str, code: str, plugins: tuple[str, ...] = ()) -> frozenset[str]:
    """The `unused` that `code` says it was joined with, as far as `entry` can start without them, and must."""
    starting = closure(entry, INSTALLED_ONLY, plugins, lazy=False)
    needed = {module.name for module in starting}
    claimed = frozenset(re.findall(re.escape(NOT_CARRIED).replace(r"\{\}", r"([\w.]+)"), code)) - needed
    optional = {str(node.module) for module in starting for node in module.joined_imports} - needed
    return claimed | {name for name in optional if not _can_travel(name, claimed | needed)}


def _can_start(module: str) -> bool:
    try:
        closure(module, INSTALLED_ONLY, lazy=False)
    except ImportError:
        return False
    return True


def _can_travel(module: str, unused: frozenset[str]) -> bool:
    try:
        closure(module, unused | INSTALLED_ONLY)
    except ImportError:
        return False
    return True


def _shared_imports(modules: list[Module]) -> list[str]:
    whole, parts = set[str](), defaultdict[str, set[str]](set)
    for module in modules:
        for node in _hoisted(module):
            (whole if isinstance(node, ast.Import) else parts[str(node.module)]).update(map(ast.unparse, node.names))
    lines = [f"import {name}" for name in sorted(whole)]
    lines += [f"from {source} import {', '.join(sorted(names))}" for source, names in sorted(parts.items())]
    return sorted(lines, key=lambda line: "__future__" not in line)


def _hoisted(module: Module) -> list[ast.Import | ast.ImportFrom]:
    return [node for node in module.outside_imports if node in module.tree.body]


def _body(module: Module, namespace: Namespace) -> str:
    code = module.code
    for edit in sorted(_edits(module, namespace), reverse=True):
        code = code[: edit.start] + edit.text.encode() + code[edit.end :]
    return code.decode().strip()


def _edits(module: Module, namespace: Namespace) -> Iterator[Edit]:
    code, renames = module.code, namespace.renames(module)
    line_starts = [0, 0, *accumulate(map(len, code.splitlines(keepends=True)))]

    def whole(node: ast.stmt, text: str) -> Edit:
        start = line_starts[node.lineno] + node.col_offset
        end = line_starts[node.end_lineno or 0] + (node.end_col_offset or 0)
        # What follows can take its place, if it is at the same depth and stays itself.
        gap = rb"\n\s*?\n {%d}(?=\w)(?!from )" % node.col_offset if node.col_offset else rb"(?: *#.*)?\n+|; *"
        if not text and (rest := re.compile(gap).match(code, end)):
            return Edit(start, rest.end(), "")
        return Edit(start, end, text or "pass")

    yield from (whole(node, "") for node in _hoisted(module))
    for node in module.joined_imports:
        if (source := str(node.module)) in namespace.modules:
            aliases = {renames.get(each.asname, each.asname): each.name for each in node.names if each.asname}
            yield whole(node, "; ".join(f"{new} = {namespace.imported(source, old)}" for new, old in aliases.items()))
        else:
            yield whole(node, NOT_CARRIED.format(source))
    for each in ast.walk(module.tree):
        if isinstance(each, (ast.Name, *DEFINITIONS)):
            name = each.id if isinstance(each, ast.Name) else each.name
            if name in renames:
                word = re.compile(rb"\b%b\b" % name.encode()).search(code, line_starts[each.lineno] + each.col_offset)
                assert word
                yield Edit(*word.span(), renames[name])
