"""The files of SEDD and its successors: the Hub layout, a training run, or any weights file with its config.

They are read through `hub_audit`'s checkpoint readers, so nothing that a pickle names is ever run.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hub_audit.artifact.errors import some_of
from hub_audit.artifact.layout import CONFIG, WEIGHTS
from hub_audit.artifact.sources import HubSource, Source
from hub_audit.artifact.tensors import TensorRecord
from hub_audit.checkpoints.ddit.configs import RUN_CONFIG, config_beside, config_inside, read_config, setting
from hub_audit.checkpoints.ddit.families import identify
from hub_audit.checkpoints.ddit.tensors import find_ddit, network_tensors
from hub_audit.checkpoints.groups import find_groups
from hub_audit.checkpoints.reader import read_checkpoint
from hub_audit.checkpoints.roles import GroupRole
from hub_audit.checkpoints.shadow_params import averaged_names

RUN_CHECKPOINT = re.compile(r"checkpoints-meta/checkpoint\.pth|checkpoints/(checkpoint_\d+\.pth|[^./][^/]*\.ckpt)")
HUB_WEIGHTS = (WEIGHTS, "pytorch_model.bin")


@dataclass(frozen=True)
class DDiTFiles:
    config: Path  # the weights file itself, if that holds it
    weights: Path

    @classmethod
    def around(cls, weights: Path) -> "DDiTFiles":
        # What a checkpoint says of itself comes first: a later run may have written over the folder's config.
        if config := weights if config_inside(read_checkpoint(weights)) else config_beside(weights):
            return cls(config, weights)
        raise FileNotFoundError(f"{weights} has no {CONFIG} beside it, and lies in no training run with {RUN_CONFIG}.")

    @classmethod
    def inside(cls, source: Source) -> "DDiTFiles":
        if isinstance(source, HubSource):
            names = list(filter(source.has, HUB_WEIGHTS)) or source.listing or list(HUB_WEIGHTS)
        else:
            paths = (*source.folder.glob("*"), *source.folder.glob("checkpoints*/*"))
            names = [path.relative_to(source.folder).as_posix() for path in paths]
        single = [name for name in HUB_WEIGHTS if name in names][:1]
        archives = [name for name in names if name.lower().endswith(".npz")]
        loose = archives or [name for name in names if name.endswith(".ckpt")]
        snapshots = list(filter(RUN_CHECKPOINT.fullmatch, names))
        where = source.repo_id or source.folder
        if not (candidates := single or snapshots or loose):
            raise FileNotFoundError(
                f"{where} holds no SEDD weights: no {' or '.join(HUB_WEIGHTS)}, no training checkpoint and no NPZ file."
            )
        if candidates is loose and len(loose) > 1:
            kind = "NPZ files" if archives else "checkpoints"
            raise ValueError(f"{where} holds several {kind}: {some_of(loose)}. Name the one to convert.")
        folder = source.fetch([CONFIG, RUN_CONFIG, *candidates])
        files = [folder / name for name in candidates]
        return cls.around(max(files, key=_step) if candidates is snapshots else files[0])

    def read_config(self) -> dict[str, Any]:
        if self.config == self.weights:
            return config_inside(read_checkpoint(self.weights)) or {}
        config = read_config(self.config)
        return config if self.config.suffix == ".json" else _with_floats(config)

    def successor_family(self) -> str | None:
        """None for the layouts of SEDD's own code. Refuses a model whose numbers a plain DDiT would not give."""
        groups = find_groups(read_checkpoint(self.weights).tree)
        family = identify(self.read_config(), (tensor.name for group in groups for tensor in group.tensors))
        if family and family.obstacle:
            raise ValueError(f"{self.weights} holds {family.name}, and cannot be converted: {family.obstacle}.")
        return family.name if family else None

    def read_records(self, variant: str | None) -> tuple[dict[str, TensorRecord], str]:
        """The network's tensors, and which variant they are: the moving average if there is one, unless told."""
        groups = find_groups(read_checkpoint(self.weights).tree)
        if (network := find_ddit(groups)) is None:
            raise ValueError(f"{self.weights} holds no SEDD network. `hub-audit inspect --profile sedd` says why.")
        records = network_tensors(network)
        average = next((group.tensors for group in groups if group.role is GroupRole.EMA), None)
        variant = variant or ("ema" if average else "online")
        if variant == "ema":
            records |= self._named_average(records, average)
        return records, variant

    def refuse_mismatches(self, causes: Iterable[str]) -> None:
        if listed := "; ".join(causes):
            config = "its own config" if self.config == self.weights else self.config.name
            raise ValueError(f"{self.weights} does not fit {config}: {listed}.")

    def _named_average(
        self, records: dict[str, TensorRecord], average: list[TensorRecord] | None
    ) -> dict[str, TensorRecord]:
        """The averages are an unnamed list, in the order of the checkpoint's own parameters."""
        if not average:
            raise ValueError(f"{self.weights} holds one set of weights and no moving average. Leave out --weights.")
        names = averaged_names(records)
        if len(names) != len(average):
            raise ValueError(
                f"{self.weights} has {len(average)} averages for {len(names)} parameters. Pass --weights online."
            )
        return dict(zip(names, average, strict=True))


def _step(snapshot: Path) -> int:
    step = setting(read_checkpoint(snapshot).tree, "step", "global_step")
    return step if isinstance(step, int) else -1


def _with_floats(value: Any) -> Any:
    """PyYAML reads 1e-4 as text."""
    if isinstance(value, dict):
        return {key: _with_floats(inner) for key, inner in value.items()}
    with suppress(ValueError):
        return float(value) if isinstance(value, str) else value
    return value
