"""The config of a System One artifact: the backbone's own, and the settings that it is read with."""

from typing import Any, ClassVar

from transformers import AutoConfig, PreTrainedConfig

from system_one.backends.registry import stored_backend


class SystemOneConfig(PreTrainedConfig):
    """The `backbone_config`, and the `settings` that the backbone is read with."""

    model_type = "system_one"
    sub_configs: ClassVar[dict[str, type]] = {"backbone_config": AutoConfig}
    has_no_defaults_at_init = True

    backbone_config: Any = None
    settings: dict[str, Any] | None = None
    own_output_layer: bool = False
    """Whether the backbone has one although its config says that it is tied to the embeddings."""

    def __post_init__(self, **kwargs: Any) -> None:
        self.backbone_config = stored_backend(self).backbone_config(self.backbone_config)
        super().__post_init__(**kwargs)

    def get_text_config(self, *args: Any, **kwargs: Any) -> PreTrainedConfig:
        return self.backbone_config.get_text_config(*args, **kwargs)
