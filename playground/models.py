"""The loaded models, which visitors use in turns."""

import os
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from threading import Condition
from typing import Any, TypeVar

import hf_sedd
import hub_audit
import system_one

T = TypeVar("T")


class Turns:
    """A lock that is taken in the order in which it was asked for, so that a long job cannot keep it."""

    def __init__(self) -> None:
        self._line, self._moved = deque[object](), Condition()

    def __enter__(self) -> None:
        with self._moved:
            self._line.append(ticket := object())
            self._moved.wait_for(lambda: self._line[0] is ticket)

    def __exit__(self, *_: object) -> None:
        with self._moved:
            self._line.popleft()
            self._moved.notify_all()

    def give_way(self) -> None:
        self.__exit__()
        self.__enter__()

    def each(self, work: Iterator[T]) -> Iterator[T]:
        """Takes a turn for each item, and holds none between them."""
        while True:
            with self:
                item = next(work, None)
            if item is None:
                return
            yield item


@dataclass(frozen=True)
class Hosted:
    source: str
    description: hub_audit.Description
    model: Any
    turns: Turns = field(default_factory=Turns)

    @property
    def name(self) -> str:
        return self.source if self.description.commit else self.description.folder.resolve().name

    @property
    def reads(self) -> bool:
        return isinstance(self.model, system_one.SystemOneModel)


def host_models(
    sources: Sequence[str | os.PathLike[str]], device: str | None, dtype: str | None, **pins: str | None
) -> list[Hosted]:
    described = {os.fspath(source): hub_audit.describe(source, **pins) for source in sources}
    if sealed := [source for source, each in described.items() if each.manifest.is_sealed]:
        raise ValueError(f"{Path(sealed[0]).name} is neither a System One nor a diffusion artifact.")
    reads = [each.manifest.family == "system_one" for each in described.values()]
    if not reads or len(set(reads)) < len(reads):
        raise ValueError("The playground takes one System One artifact, one diffusion artifact, or one of each.")
    hosted = []
    for (source, each), is_reader in zip(described.items(), reads, strict=True):
        options: dict[str, Any] = {"revision": each.commit, "manifest_sha256": each.manifest.sha256}
        load = system_one.load if is_reader else hf_sedd.load
        if dtype:
            options["dtype"] = dtype
        model = load(source, device=device, **options)
        hosted.append(Hosted(source, each, model))
    return hosted
