"""Python's collector goes through all that torch has imported whenever enough objects have lived a while.

Each row that waits for its batch holds a few dozen, none of them in a cycle. For a small network, those searches take a
tenth of the time and find nothing.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

RARELY = 100_000  # new objects between two collections, which is more than a chunk of rows holds


@contextmanager
def collecting_rarely() -> Iterator[None]:
    """Afterwards the collector is set as it was. One that is off, or as slow already, is left alone."""
    before = gc.get_threshold()
    if not 0 < before[0] < RARELY:
        yield
        return
    gc.set_threshold(RARELY)
    try:
        yield
    finally:
        gc.set_threshold(*before)
