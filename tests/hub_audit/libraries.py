"""A tiny model of each library that `seal` knows: how that library saves it, and what it computes once loaded."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from hub_audit import verified_base
from tests.system_one.tiny import tiny_backbone, tiny_tokenizer
from tests.system_one.tiny_encoders import sentence_encoder_folder

BASE = "tester/base"
TEXT = "My parcel is late."


@dataclass(frozen=True)
class Library:
    name: str
    schema: str
    save: Callable
    outputs: Callable
    strays: tuple[str, ...]  # files that its loader would read if they were there


def save_language_model(folder, seed=0, **options):
    tiny_backbone(seed=seed).save_pretrained(folder, **options)
    tiny_tokenizer().save_pretrained(folder)
    return folder


@torch.no_grad()
def logits(model, tokenizer_folder):
    ids = AutoTokenizer.from_pretrained(tokenizer_folder)(TEXT, return_tensors="pt").input_ids
    return model.eval()(input_ids=ids).logits


def language_model_outputs(path):
    return logits(AutoModelForCausalLM.from_pretrained(path), path)


def save_adapter(folder, base=BASE):
    from peft import LoraConfig, get_peft_model

    model = AutoModelForCausalLM.from_pretrained(base)
    torch.manual_seed(0)
    get_peft_model(model, LoraConfig(target_modules=["q_proj"], init_lora_weights=False)).save_pretrained(folder)
    return folder


def adapter_outputs(path, base=None):
    from peft import PeftModel

    base = base or verified_base(path)
    return logits(PeftModel.from_pretrained(AutoModelForCausalLM.from_pretrained(base), path), base)


def sentence_outputs(path):
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(str(path), device="cpu").encode([TEXT], convert_to_tensor=True)


def save_pipeline(folder, seed=0):
    from diffusers import DDPMPipeline, DDPMScheduler, UNet2DModel

    torch.manual_seed(seed)
    blocks = {"down_block_types": ["DownBlock2D"], "up_block_types": ["UpBlock2D"], "block_out_channels": [8]}
    DDPMPipeline(UNet2DModel(8, norm_num_groups=2, **blocks), DDPMScheduler()).save_pretrained(folder)
    return folder


def pipeline_outputs(path):
    from diffusers import DiffusionPipeline

    run = DiffusionPipeline.from_pretrained(path)
    return torch.tensor(run(num_inference_steps=2, generator=torch.manual_seed(0), output_type="np").images)


V1, V2 = "hub_audit_artifact_v1", "hub_audit_artifact_v2"
TRANSFORMERS = Library(
    "transformers",
    V1,
    save_language_model,
    language_model_outputs,
    ("adapter_config.json", "added_tokens.json", "custom_generate/generate.py", "Model.fp16.safetensors"),
)
PEFT = Library("peft", V2, save_adapter, adapter_outputs, ("config.json", "other/adapter_config.json"))
SENTENCES = Library(
    "sentence-transformers",
    V1,
    sentence_encoder_folder,
    sentence_outputs,
    ("2_Normalize/config.json", "1_Pooling/model.safetensors", "added_tokens.json"),
)
DIFFUSERS = Library(
    "diffusers",
    V2,
    save_pipeline,
    pipeline_outputs,
    ("unet/diffusion_pytorch_model.safetensors.index.json", "unet/diffusion_pytorch_model.bin", "pipeline.py"),
)
LIBRARIES = [TRANSFORMERS, PEFT, SENTENCES, DIFFUSERS]


def flip_a_byte(path):
    """In place, and to the same size. Doing it twice restores the file."""
    with path.open("r+b") as stream:
        middle = path.stat().st_size // 2
        stream.seek(middle)
        byte = stream.read(1)[0]
        stream.seek(middle)
        stream.write(bytes([byte ^ 1]))


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder
