"""Whether this code runs from the installed package, or as the remote code that an artifact carries."""

from pathlib import Path

OWN_PACKAGE = __name__.partition(".")[0]
IS_BUNDLED = OWN_PACKAGE != "hub_audit"


def running_file(name: str) -> Path:
    """Where transformers keeps the running copy of a bundled file."""
    return Path(__file__).with_name(name)
