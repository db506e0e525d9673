"""Whether figures can be drawn. Importing this does not import matplotlib."""

from importlib.util import find_spec

INSTALL_PLOTTING = "pip install 'hf-sedd[plot]'"


def can_plot() -> bool:
    return find_spec("matplotlib") is not None


def require_plotting() -> None:
    if not can_plot():
        raise ImportError(f"A plot needs the plot extra: {INSTALL_PLOTTING}")
