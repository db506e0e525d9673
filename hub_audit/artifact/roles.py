"""What a file is to a model, told by its name alone."""

from enum import Enum, auto
from pathlib import Path

from hub_audit.artifact.layout import CONFIG, MANIFEST, SIGNATURE, files_under, matches


class Role(Enum):
    LITTER = auto()  # what file managers, editors, git and Python leave behind
    UNRELATED = auto()  # keys, a trainer's state and records of the model: no part of it, whatever a config says
    LICENCE = auto()  # published with the model, but not hashed
    DOCUMENT = auto()  # text, media and tables, which are the model's only if a config names them
    MODEL = auto()  # a loader reads it without being asked to
    EXPORT = auto()  # the weights for another runtime
    SCRIPT = auto()  # Python, which runs if a config names it
    UNKNOWN = auto()


# transformers reads whatever is in these.
LOADER_FOLDERS = ("additional_chat_templates", "custom_generate")
_LICENCES = ("licen[cs]e", "license-model", "license-code", "license-apache", "license-mit", "notice", "copying")
_TOKENIZER_FILES = (
    *("tokenizer*.json", "tokenizer.model*", "vocab.*", "merges.txt", "*.model", "*.spm", "*.tiktoken"),
    *("added_tokens.json", "special_tokens_map.json", "chat_template.*", "audio_tokenizer_config.json"),
    *("tekken.json", "bpe.codes", "dict.txt", "prophetnet.tokenizer", "normalizer.json", "byte_maps.json"),
    *("emoji.json", "entity_vocab.json", "target_vocab.json", "vocab-src.json", "vocab-tgt.json"),
    *("word_pronunciation.json", "word_shape.json", "speaker_embeddings_path.json"),
)

# The first role that matches wins. A pattern that ends in a slash stands for a folder, and all that is in it.
_PATTERNS = {
    Role.LITTER: (".*", ".*/", "__pycache__/", "__macosx/", "thumbs.db", "desktop.ini", "*~", "*~/"),
    Role.UNRELATED: (
        *(MANIFEST, SIGNATURE, "*.lock", "*.cdx.json"),
        *("*.pem", "*.pub", "*.key", "*.env", "id_rsa", "id_ecdsa", "id_ed25519", "credentials*.json", "secrets.json"),
        *("checkpoint-[0-9]*/", "runs/", "logs/", "wandb/", "*.log", "*.tfevents.*", "*_results.json"),
        *("trainer_state.json", "training_args.bin", "optimizer.pt", "optimizer.bin", "scheduler.pt", "scheduler.bin"),
        *("scaler.pt", "rng_state*.pth"),
    ),
    Role.LICENCE: (*(stem + suffix for stem in _LICENCES for suffix in ("", ".md", ".txt")), "use_policy.md"),
    Role.DOCUMENT: (
        *("*.md", "*.rst", "*.pdf", "*.html", "*.ipynb", "readme.txt"),
        *("*.png", "*.jpg", "*.jpeg", "*.gif", "*.svg", "*.webp", "*.wav", "*.mp3", "*.mp4"),
        *("*.csv", "*.tsv", "*.jsonl", "*.parquet", "*.xlsx"),
    ),
    Role.MODEL: (
        # Weights
        *("*.safetensors", "*.index.json", "*.index.*.json", "*.gguf", "adapter_model.*"),
        *("pytorch_model*.bin", "diffusion_pytorch_model*.bin", "pytorch_*_weights.bin", "learned_embeds.bin"),
        # transformers, PEFT and this package
        *(CONFIG, "generation_config.json", "adapter_config.json", "calibration.json", "*processor_config.json"),
        *("quantize_config.json", "quant_config.json", "quantization_config.json", "hf_quant_config.json"),
        *("decision.json", "decision_template.jinja", *(f"{folder}/" for folder in LOADER_FOLDERS)),
        *_TOKENIZER_FILES,
        # sentence-transformers
        *("modules.json", "config_sentence_transformers.json", "sentence_*_config.json", "router_config.json"),
        *("cnn_config.json", "lstm_config.json", "wordembedding_config.json", "idf.json"),
        *("whitespacetokenizer_config.json", "phrasetokenizer_config.json"),
        # diffusers
        *("model_index.json", "modular_model_index.json", "modular_config.json", "pipeline.py"),
        *("scheduler_config.json", "guider_config.json", "mel_config.json"),
    ),
    Role.EXPORT: (
        *("*.onnx", "*.onnx_data*", "*.onnx.data", "*openvino_*.bin", "*openvino_*.xml", "*.tflite", "*.mlpackage/"),
        *("tf_model*.h5", "*flax_model*.msgpack", "rust_model.ot"),
    ),
    Role.SCRIPT: ("*.py",),
}


def role(name: str) -> Role:
    """The role of the file at `name`, a path inside a model's folder. A folder's name ends in a slash."""
    *folders, file = name.split("/")
    steps = [*(f"{folder}/" for folder in folders), file]
    for candidate, patterns in _PATTERNS.items():
        for step in steps:
            of_its_kind = tuple(pattern for pattern in patterns if pattern.endswith("/") == step.endswith("/"))
            if matches(step, of_its_kind):
                return candidate
    return Role.UNKNOWN


def is_tokenizer_file(name: str) -> bool:
    return matches(name, (*_TOKENIZER_FILES, "additional_chat_templates/*.jinja")) and is_loadable(name)


def is_editable(name: str) -> bool:
    """Whether its owner may change the file and have it listed again. It must not decide what the weights compute."""
    return name == "generation_config.json" or is_tokenizer_file(name)


def is_loadable(name: str) -> bool:
    """Whether loading one of this package's own artifacts could pick the file up."""
    first, nested, _ = name.partition("/")
    if nested and not matches(first, LOADER_FOLDERS):
        return False
    return role(name) in (Role.MODEL, Role.SCRIPT)


def loadable_files(folder: Path) -> set[str]:
    """Looks only where loaders do: a training run's folder may hold many checkpoints further down."""
    names = {path.name for path in folder.iterdir() if not path.is_dir()}
    names |= {f"{inner}/{name}" for inner in LOADER_FOLDERS for name in files_under(folder / inner)}
    return set(filter(is_loadable, names))
