"""A sentence encoder with no network: a text's vector is the mean of its tokens' vectors."""

from typing import TYPE_CHECKING, Any

from system_one.backends.embedding.backend import EmbeddingBackend
from system_one.backends.embedding.head import with_head
from system_one.backends.static.model import StaticConfig, StaticModel
from system_one.settings import Settings

if TYPE_CHECKING:
    from system_one.backends.checkpoint import Checkpoint, Loaded


class StaticBackend(EmbeddingBackend):
    name = "static"
    description = "a table of static embeddings"
    method = "It answers by how like each option the state's words are. It knows topics, not word order or logic."
    learns = ()
    settings_read = tuple(
        name
        for name in EmbeddingBackend.settings_read
        if name not in ("pooling", "pool_prefix", "lower_case", "trained_for")
    )
    adds_special_tokens = False

    @classmethod
    def recognises(cls, checkpoint: "Checkpoint") -> bool:
        from system_one.backends.static.checkpoint import is_static

        return is_static(checkpoint)

    @classmethod
    def auto_class(cls, config: Any) -> Any:
        if config.model_type != StaticConfig.model_type:
            raise ValueError(f"A {config.model_type} model is not {cls.description}.")
        return StaticModel

    @classmethod
    def checkpoint_config(cls, checkpoint: "Checkpoint") -> Any:
        """Its sizes are those of the table, which `load` reads."""
        return StaticConfig()

    @classmethod
    def checkpoint_settings(cls, checkpoint: "Checkpoint") -> dict[str, Any]:
        from system_one.backends.static.checkpoint import StaticFiles

        return StaticFiles(checkpoint).settings()

    @classmethod
    def load(cls, checkpoint: "Checkpoint", settings: Settings, dtype: Any) -> "Loaded":
        from system_one.backends.static.checkpoint import StaticFiles

        return StaticFiles(checkpoint).load(dtype)

    @classmethod
    def backbone_config(cls, config: Any) -> Any:
        fields = config if isinstance(config, dict) else config.to_dict()
        return StaticConfig(**{key: fields[key] for key in fields.keys() - {"model_type", "_name_or_path"}})

    @classmethod
    def build(cls, config: Any, **options: Any) -> Any:
        return with_head(StaticModel._from_config(config))

    @classmethod
    def unused_modules(cls, settings: Settings, has_processor: bool) -> set[str]:
        return {*super().unused_modules(settings, has_processor), "system_one.backends.static.checkpoint"}
