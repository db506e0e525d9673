"""The audited models that the page shows."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import hf_sedd
import hub_audit
import system_one
from playground.jobs import Turns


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

    @property
    def sees(self) -> bool:
        return getattr(self.model.processor, "image_processor", None) is not None

    @property
    def chats(self) -> bool:
        return bool(getattr(self.model.tokenizer, "chat_template", None))

    def rows_for(self, gigabytes: float) -> int:
        """How many rows it reads in about the time that a model of that size takes for one."""
        size = sum(each.size_bytes for each in self.description.manifest.files.values())
        return int(gigabytes * 1e9 / size)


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
