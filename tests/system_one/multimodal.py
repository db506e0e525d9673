"""Small backbones of real vision and audio architectures, with random weights."""

import numpy as np
import torch
import transformers
from PIL import Image

from system_one import SystemOneModel
from tests.system_one.tiny import ARCHITECTURES, tiny_tokenizer

RATE = 16_000


def _tokenizer(placeholders, **tokens):
    template = (
        "{% for message in messages %}<|im_start|>{{ message.role }}\n{% for part in message.content %}"
        "{{ part.text if part.type == 'text' else '" + placeholders + "' }}{% endfor %}<|im_end|>\n{% endfor %}"
        "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
    )
    return tiny_tokenizer(template, extra_special_tokens=tokens, pad_token="<|endoftext|>")


def _wrapped(config, processor, settings):
    torch.manual_seed(0)
    backbone = transformers.AutoModelForMultimodalLM.from_config(config)
    return SystemOneModel.from_backbone(backbone, processor, **{"codes": 2} | settings)


def _text(architecture, tokenizer):
    sizes = {"vocab_size": len(tokenizer), "initializer_range": 0.15, "bos_token_id": 0, "eos_token_id": 2}
    return ARCHITECTURES[architecture] | sizes | {"model_type": architecture}


VISION = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2}
VISION |= {"image_size": 32, "patch_size": 8}


def seeing_model(**settings):
    tokenizer = _tokenizer("<image>", image_token="<image>")
    pictures = transformers.CLIPImageProcessorPil(size={"height": 32, "width": 32}, do_center_crop=False)
    processor = transformers.LlavaProcessor(pictures, tokenizer, 8, "default", tokenizer.chat_template, "<image>", 1)
    config = transformers.LlavaConfig(
        vision_config=VISION,
        text_config=_text("llama", tokenizer),
        image_token_index=tokenizer.image_token_id,
        vision_feature_layer=-1,
    )
    return _wrapped(config, processor, settings)


def gemma_model():
    """Its picture tokens see each other both ways, by token type."""
    tokenizer = _tokenizer("<boi>", boi_token="<boi>", eoi_token="<eoi>", image_token="<image>")
    pictures = transformers.Gemma3ImageProcessorPil(size={"height": 32, "width": 32})
    processor = transformers.Gemma3Processor(pictures, tokenizer, tokenizer.chat_template, image_seq_length=4)
    text = _text("gemma3_text", tokenizer) | {"sliding_window": 512}
    config = transformers.Gemma3Config(
        text_config=text, vision_config=VISION, mm_tokens_per_image=4, image_token_index=tokenizer.image_token_id
    )
    model = _wrapped(config, processor, {})
    torch.nn.init.normal_(model.backbone.model.multi_modal_projector.mm_input_projection_weight)
    return model


def hearing_model(**settings):
    tokens = {"audio_token": "<|AUDIO|>", "audio_bos_token": "<|audio_bos|>", "audio_eos_token": "<|audio_eos|>"}
    tokenizer = _tokenizer("<|audio_bos|><|AUDIO|><|audio_eos|>", **tokens)
    ear = transformers.WhisperFeatureExtractor(feature_size=32, chunk_length=1)
    processor = transformers.Qwen2AudioProcessor(ear, tokenizer, tokenizer.chat_template)
    audio = {"num_mel_bins": 32, "d_model": 32, "encoder_layers": 1, "encoder_attention_heads": 2}
    config = transformers.Qwen2AudioConfig(
        audio_config=audio | {"encoder_ffn_dim": 64, "max_source_positions": 50, "initializer_range": 0.15},
        text_config=_text("llama", tokenizer),
        audio_token_index=tokenizer.audio_token_id,
    )
    return _wrapped(config, processor, settings)


def noise_picture(seed=0, size=(40, 30)):
    return Image.fromarray(np.random.default_rng(seed).integers(256, size=(*size[::-1], 3), dtype=np.uint8))


def tone(hertz, rate=RATE, seconds=0.3):
    samples = 0.5 * np.sin(2 * np.pi * hertz * np.arange(round(rate * seconds)) / rate)
    return {"type": "audio", "audio": samples, "sampling_rate": rate}
