"""The smallest model whose network is graphs."""

from transformers import PreTrainedConfig

from hub_audit.modeling.graphs import Graphs
from hub_audit.modeling.model import AuditedModel


class ToyExportConfig(PreTrainedConfig):
    model_type = "toy_export"

    graphs: dict | None = None


class ToyExport(AuditedModel):
    config_class = ToyExportConfig
    family = "toy"

    def __init__(self, config, graphs=None):
        super().__init__(config)
        self.graphs = graphs or Graphs(config.graphs)
        self.post_init()
