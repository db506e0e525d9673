"""Small checkpoints with random weights, in each layout that transformers' decision pipeline reads."""

import json

import torch
import transformers
from safetensors.torch import save_file

from tests.system_one.builders.decision import SETTINGS, TEMPLATE
from tests.system_one.tiny import ARCHITECTURES, tiny_backbone, tiny_tokenizer

TOGETHER = (
    "{{ state|tojson }}{% for each in questions %}\n{{ each.name }}: {{ each.instructions }} "
    "{{ each.options|join(' ') }}<|mark|>{% endfor %}"
)
LETTERS = list("ABCDEFGHIJKLMNOP")


def _write(folder, name, value):
    (folder / name).write_text(json.dumps(value))


def _qwen():
    config = transformers.Qwen2Config(
        **ARCHITECTURES["llama"], vocab_size=len(tiny_tokenizer()), initializer_range=0.15
    )
    return transformers.Qwen2ForCausalLM(config)


def _adapter(model, folder, targets):
    from peft import LoraConfig, get_peft_model

    config = LoraConfig(r=2, target_modules=targets, init_lora_weights=False, task_type="CAUSAL_LM")
    get_peft_model(model, config).save_pretrained(folder, save_embedding_layers=False)


def labels(folder, template=TEMPLATE, architecture="llama", **changes):
    tiny_backbone(architecture).save_pretrained(folder)
    _write(folder, "decision.json", SETTINGS | changes)
    if template:
        (folder / "decision_template.jinja").write_text(template)


def labels_with_adapter(folder):
    labels(folder, adapter="lora")
    _adapter(tiny_backbone(), folder / "lora", ["q_proj", "lm_head"])


def saved_head(folder, template=TEMPLATE):
    from transformers.decision import DecisionConfig

    config = transformers.JevConfig(text_config=_qwen().config, hidden_size=32, softcap=3.0, initializer_range=0.15)
    model = transformers.JevForDecision(config)
    model.decision_config = DecisionConfig(**SETTINGS | {"labels": {}}, chat_template=template)
    model.save_pretrained(folder)


def head_and_adapter(folder):
    model = _qwen()
    model.save_pretrained(folder)
    _adapter(model, folder / "adapter", ["q_proj", "down_proj"])
    save_file({"proj.weight": torch.randn(24, 32) / 4, "proj.bias": torch.randn(24)}, folder / "head.safetensors")
    ranges = {"noul": [0, 2], "score": [2, 8], "choice": [8, 24]}
    slots = {"num_slots": 24, "ranges": ranges, "verbalizers": ["false", "true", *"012345", *LETTERS]}
    _write(folder, "judge_config.json", {"slots": slots})
    _write(folder, "calibration.json", {"per_kind": SETTINGS["temperature"]})


def readout(folder, **changes):
    _qwen().save_pretrained(folder)
    save_file({"weight": torch.randn(16, 32) / 4}, folder / "readout.safetensors")
    _write(folder, "decision_config.json", {"codes": LETTERS, "temperature": 1.3, "prompt": "d3"} | changes)


LAYOUTS = {
    "labels": labels,
    "labels, recurrent": lambda folder: labels(folder, architecture="lfm2"),
    "labels, generic prompt": lambda folder: labels(folder, template=None),
    "labels, one prompt": lambda folder: labels(folder, template=TOGETHER),
    "labels, adapter": labels_with_adapter,
    "saved head": saved_head,
    "saved head, one prompt": lambda folder: saved_head(folder, TOGETHER),
    "head and adapter": head_and_adapter,
    "readout": readout,
    "readout, both ways": lambda folder: readout(folder, attention_mode="noncausal_full_attention"),
}


def decision_folder(folder, layout=labels, **options):
    with torch.random.fork_rng():
        torch.manual_seed(0)
        layout(folder, **options)
    tiny_tokenizer().save_pretrained(folder)
    return folder
