"""The config of a System One artifact: the backbone's own, and the settings that it is read with."""

from typing import Any, ClassVar

from transformers import CONFIG_MAPPING, AutoConfig, PreTrainedConfig


class SystemOneConfig(PreTrainedConfig):
    model_type = "system_one"
    sub_configs: ClassVar[dict[str, type]] = {"backbone_config": AutoConfig}
    has_no_defaults_at_init = True

    backbone_config: Any = None
    settings: dict[str, Any] | None = None
    own_output_layer: bool = False
    """Whether the backbone has one although its config says that it is tied to the embeddings."""

    def __post_init__(self, **kwargs: Any) -> None:
        backbone = self.backbone_config
        # A copy, because a config that is in use would have its attention implementation reset.
        fields = dict(backbone.to_dict() if isinstance(backbone, PreTrainedConfig) else backbone or {})
        kind = fields.pop("model_type", "llama")
        if kind not in CONFIG_MAPPING:
            raise ValueError(f"This transformers release does not know the backbone's architecture, {kind!r}.")
        fields.pop("_name_or_path", None)
        self.backbone_config = CONFIG_MAPPING[kind](**fields)
        super().__post_init__(**kwargs)

    def get_text_config(self, *args: Any, **kwargs: Any) -> PreTrainedConfig:
        return self.backbone_config.get_text_config(*args, **kwargs)
