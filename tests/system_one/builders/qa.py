from transformers import AutoModelForQuestionAnswering

from system_one import SystemOneModel
from tests.system_one.tiny_encoders import task_backbone, wordpiece_tokenizer


def build(seed=0, **settings):
    backbone = task_backbone(AutoModelForQuestionAnswering, seed=seed)
    return SystemOneModel.from_backbone(backbone, wordpiece_tokenizer(), **settings)
