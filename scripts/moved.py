"""Keeps the released paths of the benchmarks working."""

import runpy
import sys
from pathlib import Path
from typing import Any


def forward(benchmark: str, namespace: dict[str, Any]) -> None:
    """Runs or imports `benchmark`, whichever was done to the script that has this `namespace`."""
    sys.path.insert(0, str(Path(__file__).parents[1]))
    namespace.update(runpy.run_module(f"benchmarks.{benchmark}", run_name=namespace["__name__"], alter_sys=True))
