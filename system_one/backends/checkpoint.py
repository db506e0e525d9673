"""A model that is about to be wrapped, as the backends see it. No artifact carries this."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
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

    def __init__(self, name: str | os.PathLike[str], source: Source) -> None:
        self.name, self.source = name, source

    @cached_property
    def config(self) -> Any:
        self.path(CONFIG)
        return read_backbone_config(self.source.folder, self.name)

    @property
    def architecture(self) -> str:
        """The name of the class that it was saved from, if its config tells."""
        return next(iter(self.config.architectures or ()), "")

    def has(self, name: str) -> bool:
        return is_inside(name) and self.source.has(name)

    def path(self, name: str) -> Path | None:
        if not self.has(name):
            return None
        return self.source.fetch([name]) / name

    def json(self, name: str) -> Any:
        """Empty if there is no such file."""
        path = self.path(name)
        try:
            return {} if path is None else json.loads(path.read_bytes())
        except ValueError as error:
            raise ValueError(f"The backbone's {name} is not valid JSON: {error}.") from None

    def pretrained(self, loader: Any, **options: Any) -> Any:
        """What `loader.from_pretrained` makes of this very commit, running none of its code."""
        name = self.source.repo_id or self.source.folder
        return loader.from_pretrained(name, revision=self.source.commit, trust_remote_code=False, **options)

    def load(
        self, model_class: Any, dtype: Any, tokenizer_class: Any = AutoTokenizer, may_lack: Sequence[str] = ()
    ) -> Loaded:
        """Refuses weights that are missing or misshapen, unless their names start as one of `may_lack` does."""
        tokenizer = self.pretrained(tokenizer_class)
        backbone, loading_info = self.pretrained(model_class, dtype=dtype, output_loading_info=True, use_kernels=False)
        missing = [key for key in loading_info["missing_keys"] if not key.startswith(tuple(may_lack))]
        # Old checkpoints carry buffers that are no longer kept, so what is left over is no fault.
        check_loaded_keys(self.source.folder, loading_info | {"unexpected_keys": [], "missing_keys": missing})
        return Loaded(backbone, tokenizer)


class LoadedCheckpoint(Checkpoint):
    """A model that its caller has loaded already. It has a class and a config, and no files."""

    def __init__(self, model: Any) -> None:
        self._model = model.get_base_model() if hasattr(model, "get_base_model") else model  # inside peft's wrapper
        self.name, self.config = type(self._model).__name__, model.config

    @property
    def architecture(self) -> str:
        return type(self._model).__name__

    def has(self, name: str) -> bool:
        return False
