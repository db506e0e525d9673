"""The original implementation's files: the Hub layout, a training run, or any weights file beside its config.

They are read through `hub_audit`'s checkpoint readers, so nothing that a pickle names is ever run.
"""

import json
import math
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import yaml
from torch import Tensor

from hf_sedd.configuration_sedd import SEDDConfig
from hf_sedd.formats.original import shape_mismatches
from hf_sedd.network.ddit import tensor_shapes
from hub_audit.checkpoints.groups import Role, find_groups, strip_wrappers
from hub_audit.checkpoints.npz_loader import NpzWeightLoader
from hub_audit.checkpoints.profiles.sedd import find_ddit
from hub_audit.checkpoints.reader import read_checkpoint
from hub_audit.checkpoints.records import TensorRecord
from hub_audit.checkpoints.values import load_tensors
from hub_audit.errors import some_of
from hub_audit.layout import CONFIG, WEIGHTS
from hub_audit.sources import HubSource, Source

RUN_CONFIG = ".hydra/config.yaml"
RUN_CHECKPOINT = re.compile(r"checkpoints-meta/checkpoint\.pth|checkpoints/checkpoint_\d+\.pth")
HUB_WEIGHTS = (WEIGHTS, "pytorch_model.bin")
FREQUENCIES = "rotary_emb.inv_freq"


@dataclass(frozen=True)
class OriginalFiles:
    config: Path
    weights: Path

    @classmethod
    def around(cls, weights: Path) -> "OriginalFiles":
        folder = weights.absolute().parent
        places = [folder / f"{weights.stem}.{CONFIG}", folder / CONFIG, folder / "config.yaml"]
        for config in (*places, folder / RUN_CONFIG, folder.parent / RUN_CONFIG):
            if config.is_file():
                return cls(config, weights)
        raise FileNotFoundError(f"{weights} has no {CONFIG} beside it, and lies in no training run with {RUN_CONFIG}.")

    @classmethod
    def inside(cls, source: Source) -> "OriginalFiles":
        if isinstance(source, HubSource):
            names = source.listing or list(HUB_WEIGHTS)
        else:
            paths = (*source.folder.glob("*"), *source.folder.glob("checkpoints*/*"))
            names = [path.relative_to(source.folder).as_posix() for path in paths]
        single = [name for name in HUB_WEIGHTS if name in names][:1]
        archives = [name for name in names if name.lower().endswith(".npz")]
        snapshots = list(filter(RUN_CHECKPOINT.fullmatch, names))
        where = source.repo_id or source.folder
        if not (candidates := single or snapshots or archives):
            raise FileNotFoundError(
                f"{where} holds no SEDD weights: no {' or '.join(HUB_WEIGHTS)}, no training checkpoint and no NPZ file."
            )
        if candidates is archives and len(archives) > 1:
            raise ValueError(f"{where} holds several NPZ files: {some_of(archives)}. Name the one to convert.")
        folder = source.fetch([CONFIG, RUN_CONFIG, *candidates])
        files = [folder / name for name in candidates]
        return cls.around(max(files, key=_step) if candidates is snapshots else files[0])

    def read_config(self) -> dict[str, Any]:
        try:
            text = self.config.read_text(encoding="utf-8-sig")
            return json.loads(text) if self.config.suffix == ".json" else _with_floats(yaml.safe_load(text))
        except (ValueError, yaml.YAMLError) as error:
            raise ValueError(f"{self.config} cannot be read: {error}") from None

    def read_weights(self, config: SEDDConfig, variant: str | None) -> tuple[dict[str, Tensor], str]:
        """The tensors in float32, and which variant they are: the moving average if there is one, unless told."""
        checkpoint = read_checkpoint(self.weights)
        groups = find_groups(checkpoint.tree)
        if (network := find_ddit(groups)) is None:
            raise ValueError(f"{self.weights} holds no SEDD network. `hub-audit inspect --profile sedd` says why.")
        records = strip_wrappers({record.name: record for record in network.tensors})
        average = next((group.tensors for group in groups if group.role is Role.EMA), None)
        variant = variant or ("ema" if average else "online")
        if variant == "ema":
            records |= self._named_average(records, average)

        # An NPZ may store each tensor flat.
        shapes = {name: record.shape for name, record in records.items()}
        expected = tensor_shapes(config) if config.num_hidden_layers <= len(records) else {}
        shapes |= {name: shape for name, shape in expected.items() if shapes.get(name) == (math.prod(shape),)}
        if causes := list(shape_mismatches(config, shapes)):
            raise ValueError(f"{self.weights} does not fit {self.config.name}: {'; '.join(causes)}.")
        if checkpoint.format == "npz":
            with NpzWeightLoader.from_path(self.weights) as archive:
                arrays = {name: archive.get_weight(record.name, shapes[name]) for name, record in records.items()}
            return {name: torch.tensor(array, dtype=torch.float32) for name, array in arrays.items()}, variant
        return {name: tensor.float().view(shapes[name]) for name, tensor in load_tensors(records).items()}, variant

    def _named_average(
        self, records: dict[str, TensorRecord], average: list[TensorRecord] | None
    ) -> dict[str, TensorRecord]:
        """The averages are an unnamed list, in the order of the checkpoint's own parameters."""
        if not average:
            raise ValueError(f"{self.weights} holds one set of weights and no moving average. Leave out --weights.")
        names = [name for name in records if name != FREQUENCIES]
        if len(names) != len(average):
            raise ValueError(
                f"{self.weights} has {len(average)} averages for {len(names)} parameters. Pass --weights online."
            )
        return dict(zip(names, average, strict=True))


def _step(snapshot: Path) -> int:
    tree = read_checkpoint(snapshot).tree
    step = tree.get("step") if isinstance(tree, dict) else None
    return step if isinstance(step, int) else -1


def _with_floats(value: Any) -> Any:
    """PyYAML reads 1e-4 as text."""
    if isinstance(value, dict):
        return {key: _with_floats(inner) for key, inner in value.items()}
    with suppress(ValueError):
        return float(value) if isinstance(value, str) else value
    return value
