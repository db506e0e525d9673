"""Whether this code runs from the installed package, or as the remote code that an artifact carries."""

from importlib import import_module
from pathlib import Path

OWN_PACKAGE = __name__.partition(".")[0]
IS_BUNDLED = OWN_PACKAGE != "hub_audit"


def running_file(name: str) -> Path:
    """Where transformers keeps the running copy of a bundled file."""
    return Path(__file__).with_name(name)


def import_if_installed(module: str) -> None:
    """For a module that registers something when it is imported. A bundle has already run those that it carries."""
    if not IS_BUNDLED:
        import_module(module)
