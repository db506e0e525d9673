"""A model that is about to be wrapped, as the backends see it. No artifact carries this."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from transformers import AutoTokenizer

from hub_audit.artifact.layout import CONFIG, is_inside
from hub_audit.artifact.sources import Source
from hub_audit.modeling.loading import check_loaded_keys
from hub_audit.modeling.wrapping import read_backbone_config


@dataclass(frozen=True)
class Loaded:
    backbone: Any
    tokenizer: Any
    """Or a processor."""
    settings: dict[str, Any] = field(default_factory=dict)
    """Those that suit these very weights. The caller's own come first."""


class Checkpoint:
    """A folder or one commit of a Hub repo. Its files are fetched as they are asked for."""

    def __init__(self, name: str | os.PathLike[str], source: Source, subfolder: str = "") -> None:
        self.name, self.source, self.subfolder = name, source, subfolder
        self._files_read: set[Path] = set()

    def within(self, subfolder: str) -> "Checkpoint":
        """The part of it that lies there."""
        name = self.full_name(subfolder)
        if name == ".":
            return self
        if not is_inside(name):
            raise ValueError(f"The backbone names the folder {subfolder!r}, which is not inside it.")
        part = Checkpoint(f"{self.name}/{subfolder}", self.source, name)
        part._files_read = self._files_read
        return part

    def full_name(self, name: str) -> str:
        """From the top of the folder or repo."""
        return str(PurePosixPath(self.subfolder, name))

    def files_used(self) -> set[Path]:
        """Those that were asked for, and the weights beside each config among them."""
        used = set(self._files_read)
        for folder in {path.parent for path in self._files_read if path.name == CONFIG}:
            used.update([*folder.glob("*.safetensors")] or folder.glob("pytorch_model*.bin"))
        return {path.absolute() for path in used}

    @cached_property
    def config(self) -> Any:
        self.path(CONFIG)
        return read_backbone_config(self.source.folder / self.subfolder, self.name)

    @cached_property
    def config_fields(self) -> dict[str, Any]:
        """Its config as it is stored, which can be read even if transformers does not know the architecture."""
        return self.json_object(CONFIG)

    @property
    def architecture(self) -> str:
        """The name of the class that it was saved from, if its config tells."""
        return next(iter(self.config_fields.get("architectures") or ()), "")

    def has(self, name: str) -> bool:
        return is_inside(name) and self.source.has(self.full_name(name))

    def path(self, name: str) -> Path | None:
        if not self.has(name):
            return None
        path = self.source.fetch([self.full_name(name)]) / self.full_name(name)
        self._files_read.add(path)
        return path

    def json(self, name: str) -> Any:
        """Empty if there is no such file."""
        path = self.path(name)
        try:
            return {} if path is None else json.loads(path.read_bytes())
        except ValueError as error:
            raise ValueError(f"The backbone's {self.full_name(name)} is not valid JSON: {error}.") from None

    def json_object(self, name: str) -> dict[str, Any]:
        content = self.json(name)
        if not isinstance(content, dict):
            raise ValueError(f"The backbone's {self.full_name(name)} must hold a JSON object.")
        return content

    def pretrained(self, loader: Any, **options: Any) -> Any:
        """What `loader.from_pretrained` makes of this very commit, running none of its code."""
        name = self.source.repo_id or self.source.folder
        if self.subfolder:
            options["subfolder"] = self.subfolder
        return loader.from_pretrained(name, revision=self.source.commit, trust_remote_code=False, **options)

    def load(
        self,
        model_class: Any,
        dtype: Any,
        tokenizer_class: Any = AutoTokenizer,
        may_lack: Sequence[str] = (),
        **options: Any,
    ) -> Loaded:
        """Refuses weights that are missing or misshapen, unless their names start as one of `may_lack` does."""
        tokenizer = self.pretrained(tokenizer_class)
        backbone, loading_info = self.pretrained(
            model_class, dtype=dtype, output_loading_info=True, use_kernels=False, **options
        )
        missing = [key for key in loading_info["missing_keys"] if not key.startswith(tuple(may_lack))]
        # Old checkpoints carry buffers that are no longer kept, so what is left over is no fault.
        check_loaded_keys(
            self.source.folder / self.subfolder, loading_info | {"unexpected_keys": [], "missing_keys": missing}
        )
        return Loaded(backbone, tokenizer)


class LoadedCheckpoint(Checkpoint):
    """A model that its caller has loaded already. It has a class and a config, and no files."""

    def __init__(self, model: Any) -> None:
        model = getattr(model, "_orig_mod", model)  # inside torch.compile's wrapper
        self._model = model.get_base_model() if hasattr(model, "get_base_model") else model  # inside peft's
        self.name, self.config = type(self._model).__name__, model.config
        self.config_fields = vars(model.config)

    @property
    def architecture(self) -> str:
        """That of a user's subclass is the stock class that it extends."""
        classes = type(self._model).__mro__
        stock = (each for each in classes if each.__module__.startswith("transformers.models."))
        return next(stock, classes[0]).__name__

    def has(self, name: str) -> bool:
        return False
