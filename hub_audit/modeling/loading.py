"""The checks that only a load can make: of its arguments, of the code and config in use, and of what was loaded."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hub_audit.artifact.errors import ArtifactError, Fault, some_of
from hub_audit.artifact.hashing import sha256_file
from hub_audit.artifact.layout import CONFIG, INDEX, WEIGHTS
from hub_audit.artifact.manifest import Manifest
from hub_audit.artifact.running import IS_BUNDLED, running_file
from hub_audit.modeling.backbones import DROPOUT

OTHER_WEIGHT_OPTIONS = ("variant", "subfolder", "gguf_file", "state_dict", "key_mapping", "transformers_weights")

# Settings that say how to run the model or where it came from, not what it computes.
FREE_SETTINGS = {
    *("dtype", "torch_dtype", "attn_implementation", "output_attentions", "output_hidden_states", "return_dict"),
    *("use_cache", "_name_or_path", "transformers_version", "architectures", "auto_map", "custom_pipelines"),
}
UNSET = "nothing"


def refuse_other_weights(kwargs: dict[str, Any]) -> None:
    given = [f"{option}=" for option in OTHER_WEIGHT_OPTIONS if kwargs.get(option)]
    if kwargs.get("use_safetensors") is False:
        given.append("use_safetensors=False")
    if given:
        cause = "this option would load weights other than the audited ones; leave it out"
        raise ArtifactError(Fault(option, cause) for option in given)
    if (kwargs.pop("adapter_kwargs", None) or {}).get("_adapter_model_path"):
        raise ArtifactError(
            [Fault("adapter_config.json", "an adapter would change the audited weights; merge it first")]
        )


def running_code_faults(manifest: Manifest) -> Iterator[Fault]:
    """Remote code runs from transformers' module cache, which may hold another commit's files or damaged ones."""
    if not IS_BUNDLED:
        return
    for name in manifest.files:
        if name.endswith(".py"):
            path = running_file(name)
            found = sha256_file(path) if path.is_file() else UNSET
            if found != manifest.files[name].sha256:
                cause = f"the running code is not this artifact's; load again, and if this stays, delete {path.parent}"
                yield Fault(name, cause, manifest.files[name].sha256, found)


def config_faults(verified: dict[str, Any], in_hand: dict[str, Any], prefix: str = "") -> Iterator[Fault]:
    for key in sorted((verified.keys() | in_hand.keys()) - FREE_SETTINGS, key=str):
        if DROPOUT.fullmatch(str(key)):  # only training reads it
            continue
        expected, found = verified.get(key, UNSET), in_hand.get(key, UNSET)
        if isinstance(expected, dict) and isinstance(found, dict):
            yield from config_faults(expected, found, f"{prefix}{key}.")
        elif expected != found:
            yield Fault(CONFIG, f"the config in use differs from the audited one in {prefix}{key}", expected, found)


def check_loaded_keys(folder: Path, loading_info: dict[str, Any]) -> None:
    """The stock loader fills a missing or misshapen tensor with random values and only warns."""
    file = WEIGHTS if (folder / WEIGHTS).exists() else INDEX
    faults = [
        Fault(file, f"the tensor {name} has the wrong shape", tuple(expected), tuple(found))
        for name, found, expected in sorted(loading_info["mismatched_keys"])
    ]
    if missing := loading_info["missing_keys"]:
        faults.append(Fault(file, f"tensors that the model needs are missing: {some_of(missing)}"))
    if unexpected := loading_info["unexpected_keys"]:
        faults.append(Fault(file, f"it holds tensors that the model does not have: {some_of(unexpected)}"))
    if faults:
        raise ArtifactError(faults)
