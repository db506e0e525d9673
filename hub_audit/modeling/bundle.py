"""Copy a model's code into an artifact.

It is one file, since transformers fetches each file of remote code with a request and a warning of its own.
"""

import shutil
from pathlib import Path

from hub_audit.artifact.running import IS_BUNDLED, running_file


def entry_name(module: str) -> str:
    return module.rpartition(".")[2]


def write_bundle(entry: str, folder: Path, unused: frozenset[str] = frozenset(), plugins: tuple[str, ...] = ()) -> None:
    """Write the module named `entry` and all that it imports from its own package and from hub_audit.

    An import of an `unused` module, which must stand inside a function, is written as an error instead.
    `plugins` are further modules to carry, which nothing imports by name.
    """
    name = f"{entry_name(entry)}.py"
    if IS_BUNDLED:
        shutil.copyfile(running_file(name), folder / name)
    else:
        from hub_audit.modeling.amalgamation.joining import joined_code

        (folder / name).write_bytes(joined_code(entry, unused, plugins).encode())
