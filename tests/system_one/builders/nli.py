from transformers import AutoModelForSequenceClassification

from system_one import SystemOneModel
from tests.system_one.tiny_encoders import task_backbone, wordpiece_tokenizer

LABELS = ["contradiction", "neutral", "entailment"]


def build(seed=0, **settings):
    backbone = task_backbone(AutoModelForSequenceClassification, LABELS, seed)
    return SystemOneModel.from_backbone(backbone, wordpiece_tokenizer(), **settings)
