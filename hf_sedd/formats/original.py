"""What every outside layout shares: the original implementation's nested config, and its tensors."""

from collections.abc import Iterator, Mapping
from typing import Any

from transformers import GenerationConfig

from hf_sedd.checks import require_choice, require_count
from hf_sedd.configuration_sedd import SEDDConfig
from hf_sedd.diffusion.configuration import GRAPHS
from hf_sedd.generation.settings import default_generation_config
from hf_sedd.network.ddit import tensor_shapes
from hub_audit.artifact.errors import some_of

NETWORK_SETTINGS = {
    "hidden_size": "model.hidden_size",
    "cond_dim": "model.cond_dim",
    "num_hidden_layers": "model.n_blocks",
    "num_attention_heads": "model.n_heads",
    "max_position_embeddings": "model.length",
    "dropout": "model.dropout",
    "scale_by_sigma": "model.scale_by_sigma",
    "graph": "graph.type",
    "noise": "noise.type",
    "sigma_min": "noise.sigma_min",
    "sigma_max": "noise.sigma_max",
}
SAMPLING_SETTINGS = ("predictor", "steps", "noise_removal", "eps")


def network_config(original: Any) -> SEDDConfig:
    settings = {name: _look_up(original, path) for name, path in NETWORK_SETTINGS.items()}
    require_count("tokens", tokens := _look_up(original, "tokens"))
    require_choice("graph.type", settings["graph"], GRAPHS)
    return SEDDConfig(vocab_size=tokens + GRAPHS[settings["graph"]].extra_states, **settings)


def generation_config(original: Mapping[str, Any]) -> GenerationConfig:
    sampling = original.get("sampling") or {}
    return default_generation_config(**{name: sampling[name] for name in SAMPLING_SETTINGS if name in sampling})


def shape_mismatches(config: SEDDConfig, found: Mapping[str, tuple[int, ...]]) -> Iterator[str]:
    """How the `found` tensors differ from those that `config` describes."""
    if config.num_hidden_layers > len(found):  # and building that many blocks, to name their tensors, could take hours
        yield f"its {len(found)} tensors are too few for {config.num_hidden_layers:,} blocks"
        return
    yield from differences(tensor_shapes(config), found)


def differences(expected: Mapping[str, tuple[int, ...]], found: Mapping[str, tuple[int, ...]]) -> Iterator[str]:
    if missing := expected.keys() - found.keys():
        yield f"tensors are missing: {some_of(missing)}"
    if unexpected := found.keys() - expected.keys():
        yield f"it holds unexpected tensors: {some_of(map(str, unexpected))}"
    if misshapen := [name for name in expected if found.get(name, expected[name]) != expected[name]]:
        name, more = misshapen[0], f", and {len(misshapen) - 1} more differ" if misshapen[1:] else ""
        yield f"{name} has shape {found[name]} where the config implies {expected[name]}{more}"


def _look_up(original: Any, path: str) -> Any:
    value = original
    for key in path.split("."):
        if not isinstance(value, Mapping) or key not in value:
            raise ValueError(f"The config has no {path}, so it is not a SEDD config, or not a whole one.")
        value = value[key]
    return value
