"""The two JSON files of the audited v1 layout. Each check raises a ValueError that names the key."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from hf_sedd.checks import require_choice, require_count, require_number

ARTIFACT_SCHEMA = "sedd_math_tool_hf_inference_v1"
FILES = {"config": "config.json", "weights.model": "model.safetensors", "weights.noise": "noise.safetensors"}

Rule = Callable[[str, Any], None]


def _one_of(*choices: Any) -> Rule:
    return lambda name, value: require_choice(name, value, choices)


def _number(rule: str, holds: Callable[[float], bool]) -> Rule:
    return lambda name, value: require_number(name, value, rule, holds)


def _text(rule: str, pattern: str) -> Rule:
    def check(name: str, value: Any) -> None:
        if not isinstance(value, str) or not re.fullmatch(pattern, value, re.DOTALL):
            raise ValueError(f"{name} must be {rule}, not {value!r}.")

    return check


POSITIVE = _number("above 0", lambda value: value > 0)
BOOLEAN = _one_of(True, False)
CONFIG_RULES = {
    "artifact_format": _one_of(ARTIFACT_SCHEMA),
    "tokens": require_count,
    "graph": {"type": _one_of("absorb")},
    "noise": {"type": _one_of("loglinear"), "sigma_min": POSITIVE, "sigma_max": POSITIVE},
    "sampling": {"predictor": _one_of("euler"), "steps": require_count, "noise_removal": BOOLEAN, "eps": POSITIVE},
    "model": {
        "name": _text("a string", ".*"),
        "type": _one_of("ddit"),
        **dict.fromkeys(("hidden_size", "cond_dim", "length", "n_blocks", "n_heads"), require_count),
        "scale_by_sigma": BOOLEAN,
        "dropout": _number("of at least 0 and below 1", lambda value: 0 <= value < 1),
    },
    "tokenizer": {
        "identifier": _text("a string that is not empty", ".+"),
        "vocab_sha256": _text("64 hexadecimal digits", "[0-9a-fA-F]{64}"),
        "add_special_tokens": _one_of(False),
    },
}


def _record_rules(record: str, **more: Rule) -> dict[str, Rule]:
    sha256 = _text("64 lower-case hexadecimal digits", "[0-9a-f]{64}")
    return {"file": _one_of(FILES[record]), "sha256": sha256, "size_bytes": require_count, **more}


METADATA_RULES = {
    "schema_version": _one_of(ARTIFACT_SCHEMA),
    "weights_variant": _one_of("online"),
    "config": _record_rules("config"),
    "weights": {
        part: _record_rules(f"weights.{part}", dtype=_one_of("float32"), tensor_count=require_count)
        for part in ("model", "noise")
    },
}


def validate_artifact_config(config: Any) -> dict[str, Any]:
    """Checks a v1 `config.json`, which has exactly the known keys at every level.

    Args:
        config: The parsed file.

    Returns:
        The same, as a dict.

    Raises:
        ValueError: If a key is missing or unknown, or a value is unfit.
    """
    checked = _check("config", config, CONFIG_RULES, exact=True)
    noise, model = checked["noise"], checked["model"]
    if noise["sigma_min"] >= noise["sigma_max"]:
        raise ValueError(
            f"config.noise.sigma_min ({noise['sigma_min']}) must be below sigma_max ({noise['sigma_max']})."
        )
    if model["hidden_size"] % model["n_heads"]:
        raise ValueError(f"config.model.n_heads ({model['n_heads']}) must divide hidden_size ({model['hidden_size']}).")
    return checked


def validate_metadata(metadata: Any) -> dict[str, Any]:
    """Check a parsed v1 `inference_metadata.json`. Keys that v1 does not define pass through."""
    return _check("metadata", metadata, METADATA_RULES, exact=False)


def file_records(metadata: Mapping[str, Any]) -> dict[str, Mapping[str, Any]]:
    records = (metadata["config"], metadata["weights"]["model"], metadata["weights"]["noise"])
    return {record["file"]: record for record in records}


def _check(name: str, section: Any, rules: Mapping[str, Any], exact: bool) -> dict[str, Any]:
    if not isinstance(section, Mapping):
        raise ValueError(f"{name} must be a JSON object, not {section!r}.")
    if missing := [key for key in rules if key not in section]:
        raise ValueError(f"{name} is missing {', '.join(missing)}.")
    if exact and (unknown := [str(key) for key in section if key not in rules]):
        raise ValueError(f"{name} has unexpected keys: {', '.join(unknown)}.")
    checked = dict(section)
    for key, rule in rules.items():
        if isinstance(rule, Mapping):
            checked[key] = _check(f"{name}.{key}", section[key], rule, exact)
        else:
            rule(f"{name}.{key}", section[key])
    return checked
