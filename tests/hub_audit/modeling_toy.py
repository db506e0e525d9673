"""The smallest audited model: tied embeddings, a few layers, a file of its own and a pipeline."""

import json
from typing import ClassVar

import torch
from transformers import Pipeline, PreTrainedConfig

from hub_audit.modeling.model import AuditedModel


class ToyConfig(PreTrainedConfig):
    model_type = "toy"

    vocab_size: int = 16
    hidden_size: int = 8
    num_hidden_layers: int = 2
    tie_word_embeddings: bool = True


class ToyPipeline(Pipeline):
    _load_tokenizer = False

    def _sanitize_parameters(self):
        return {}, {}, {}

    def preprocess(self, text):
        return {"input_ids": self.model.tokenizer(text, return_tensors="pt").input_ids}

    def _forward(self, inputs):
        return self.model(**inputs)

    def postprocess(self, outputs):
        return outputs["logits"].tolist()


class ToyModel(AuditedModel):
    config_class = ToyConfig
    family = "toy"
    pipelines: ClassVar = {"toy": ToyPipeline}
    _tied_weights_keys: ClassVar = {"head.weight": "embed.weight"}
    _no_split_modules: ClassVar = []

    def __init__(self, config):
        super().__init__(config)
        width = config.hidden_size
        self.embed = torch.nn.Embedding(config.vocab_size, width)
        self.layers = torch.nn.Sequential(*(torch.nn.Linear(width, width) for _ in range(config.num_hidden_layers)))
        self.head = torch.nn.Linear(width, config.vocab_size, bias=False)
        self.temperature = 1.0
        self.post_init()

    def forward(self, input_ids, labels=None):
        logits = self.head(self.layers(self.embed(input_ids))) / self.temperature
        if labels is None:
            return {"logits": logits}
        return {"loss": torch.nn.functional.cross_entropy(logits.mT, labels), "logits": logits}

    def _save_companions(self, folder):
        super()._save_companions(folder)
        (folder / "calibration.json").write_text(json.dumps(self.temperature))

    def _load_companions(self, folder):
        super()._load_companions(folder)
        self.temperature = json.loads((folder / "calibration.json").read_text())
