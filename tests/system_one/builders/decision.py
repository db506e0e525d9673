from system_one import SystemOneModel
from tests.system_one.tiny import tiny_backbone, tiny_tokenizer

TEMPLATE = (
    "<|im_start|>{{ state if state is string else state|tojson }}\n{{ question.instructions }}\n"
    "{% for option in question.options %}"
    "{{ question.labels[loop.index0] }}. {{ option }} {{ question.descriptions[loop.index0] }}\n"
    "{% endfor %}<|im_end|>:<|mark|>"
)
SETTINGS = {
    "labels": {"noul": ["N", "Y"], "score": list("01234"), "choice": list("PQRSTU")},
    "temperature": {"noul": 0.7, "choice": 1.6, "score": 2},
    "noul_options": ["false", "true"],
}


def build(seed=0, template=TEMPLATE, **settings):
    backbone = tiny_backbone(seed=seed)
    backbone.config.decision_settings = SETTINGS | {"chat_template": template}
    return SystemOneModel.from_backbone(backbone, tiny_tokenizer(), **settings)
