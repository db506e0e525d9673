"""What the server keeps for a while: uploads and jobs, each with a folder of its own."""

import shutil
import time
from pathlib import Path
from threading import RLock
from typing import Generic, TypeVar

KEPT_SECONDS = 3600  # after it was last used
CAPACITY = 200


class Kept:
    """Something on a shelf."""

    is_busy = False

    def discard(self) -> None:
        """It has left the shelf."""


Item = TypeVar("Item", bound=Kept)


class Shelf(Generic[Item]):
    def __init__(self, root: Path) -> None:
        self._root, self._lock = root, RLock()
        self._items: dict[str, Item] = {}
        self._used: dict[str, float] = {}

    def folder(self, id: str) -> Path:
        (self._root / id).mkdir(parents=True, exist_ok=True)
        return self._root / id

    def put(self, id: str, item: Item) -> None:
        with self._lock:
            self._items[id], self._used[id] = item, time.monotonic()
            if len(self._items) > CAPACITY:
                self.drop(min(self._items, key=lambda each: (self._items[each].is_busy, self._used[each])))

    def get(self, id: str) -> Item | None:
        with self._lock:
            if id in self._items:
                self._used[id] = time.monotonic()
            return self._items.get(id)

    def drop(self, id: str) -> None:
        with self._lock:
            self._used.pop(id, None)
            item = self._items.pop(id, None)
        if item:
            item.discard()
        shutil.rmtree(self._root / id, ignore_errors=True)

    def clear(self) -> None:
        for id in list(self._items):
            self.drop(id)

    def sweep(self, older_than: float = KEPT_SECONDS) -> None:
        with self._lock:
            for id, item in list(self._items.items()):
                if item.is_busy:
                    self._used[id] = time.monotonic()
                elif time.monotonic() - self._used[id] >= older_than:
                    self.drop(id)
