from transformers import AutoModelForTokenClassification

from system_one import SystemOneModel
from tests.system_one.tiny_encoders import task_backbone, wordpiece_tokenizer

LABELS = ["O", *(f"{prefix}-{label}" for label in ("PERSON", "MONEY", "DATE") for prefix in "BI")]
QUESTIONS = {
    "who": {"type": "text", "instructions": "Who is named?"},
    "paid": {"type": "number", "instructions": "What amount of money is mentioned?"},
}


def build(seed=0, **settings):
    backbone = task_backbone(AutoModelForTokenClassification, LABELS, seed)
    return SystemOneModel.from_backbone(backbone, wordpiece_tokenizer(), **settings)
