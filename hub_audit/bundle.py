"""Copy a model's code into an artifact.

It is one file, since transformers fetches each file of remote code with a request and a warning of its own.
"""

import shutil
import sys
from pathlib import Path

OWN_PACKAGE = __name__.partition(".")[0]
IS_BUNDLED = OWN_PACKAGE != "hub_audit"  # whether this very module is running as an artifact's remote code
REQUIRED_PACKAGES = {"torch", "transformers", "huggingface_hub", "safetensors", "numpy", *sys.stdlib_module_names}
REQUIRED_PACKAGES |= {"filelock"}  # torch and huggingface_hub both bring it


def entry_name(module: str) -> str:
    return module.rpartition(".")[2]


def write_bundle(entry: str, folder: Path, unused: frozenset[str] = frozenset()) -> None:
    """Write the module named `entry` and all that it imports from its own package and from hub_audit.

    An import of an `unused` module, which must stand inside a function, is written as an error instead.
    """
    name = f"{entry_name(entry)}.py"
    if IS_BUNDLED:
        shutil.copyfile(running_file(name), folder / name)
    else:
        from hub_audit.amalgamation.joining import joined_code

        (folder / name).write_bytes(joined_code(entry, unused).encode())


def running_file(name: str) -> Path:
    """Where transformers keeps the running copy of a bundled file."""
    return Path(__file__).with_name(name)
