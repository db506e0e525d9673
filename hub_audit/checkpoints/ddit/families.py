"""Which of SEDD's successors trained a DDiT, and whether our DDiT gives its numbers.

Their tensors are nearly all alike, so a wrong guess would load without an error. What is not known is refused.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from hub_audit.checkpoints.ddit.configs import setting

MODEL_TYPES = {"mdlm": "MDLM", "duo": "DUO", "udlm": "UDLM"}
PARAMETERIZATIONS = {
    ("absorbing_state", "subs"): "MDLM",
    ("absorbing_state", "d3pm"): "D3PM",
    ("absorbing_state", "sedd"): "SEDD",
    ("uniform", "d3pm"): "UDLM",
}
# DUO's code base names the method first. Its distillation trains a DUO from a DUO.
ALGORITHMS = {
    **{(name, "mean"): "DUO" for name in ("duo", "duo_base", "distillation")},
    ("mdlm", "subs"): "MDLM",
    ("sedd", "sedd"): "SEDD",
    ("sedd", "score"): "SEDD",
}
# The values that each setting may have, if it is there.
SUPPORTED: dict[str, tuple[Any, ...]] = {
    "backbone": ("dit",),
    "algo.backbone": ("dit",),
    "causal": (False,),
    "algo.causal_attention": (False,),
    "algo.cross_attn": (False,),
    "algo.ignore_bos": (False,),  # the first token was never noised
    "prior.type": ("none",),
    "noise.type": ("loglinear", "log-linear", "geometric"),
    "noise.eps": (0.001, "1e-3", 0),  # with more, the network never saw our highest noise. PyYAML reads 1e-3 as text.
}
SUPPORTED_IN_FAMILY: dict[str, dict[str, tuple[Any, ...]]] = {
    "SEDD": dict.fromkeys(("time_conditioning", "algo.time_conditioning", "model.scale_by_sigma"), (True,)),
    "D3PM": {"subs_masking": (True,)},  # or the mask itself is predicted as a clean token
    "DUO": {"algo.subs_masking": (False,)},
    "UDLM": {"subs_masking": (False,)},
    "BD3-LM": {
        "algo.parameterization": ("subs",),
        "adaln": (True,),  # a run's model.adaln is another key, which its code ignores
        **dict.fromkeys(("time_conditioning", "algo.time_conditioning"), (False,)),
        **dict.fromkeys(("cross_attn", "algo.cross_attn", "algo.ignore_bos"), (True, False)),
    },
}


@dataclass(frozen=True)
class DDiTFamily:
    name: str
    obstacle: str | None = None  # why it cannot be converted, as a clause that begins with "it" or "its"


def identify(config: Any, tensor_names: Iterable[str]) -> DDiTFamily | None:
    """None for the layouts of SEDD's own code, and where nothing names a family."""
    if setting(config, "graph") is not None:
        return None
    names = set(tensor_names)
    family = _block_diffusion(config) if _is_block_diffusion(config, names) else _named_family(config)
    if family is None or family.obstacle:
        return family
    if setting(config, "cfg", "training.guidance") or any("cond_map." in name for name in names):
        return DDiTFamily(f"class-conditioned {family.name}", "it takes a class label, which a plain DDiT does not")
    for path, values in (SUPPORTED | SUPPORTED_IN_FAMILY.get(family.name, {})).items():
        if (value := setting(config, path, default=values[0])) not in values:
            return DDiTFamily(family.name, f"its {path} is {value!r:.60}, and not {values[0]!r}")
    return family


def _is_block_diffusion(config: Any, tensor_names: set[str]) -> bool:
    # Its code base trains other methods too, with the same buffers.
    has_buffers = "sampling_eps_min" in tensor_names and setting(config, "algo.name") is None
    return has_buffers or setting(config, "algo.name", "model_type") == "bd3lm"


def _block_diffusion(config: Any) -> DDiTFamily:
    if setting(config, "block_size") is None:
        return DDiTFamily("BD3-LM", "it has no config that gives its block_size")
    return DDiTFamily("BD3-LM")


def _named_family(config: Any) -> DDiTFamily | None:
    parameterization = setting(config, "algo.parameterization", "parameterization")
    if setting(config, "model.type") == "ddit_wot":
        return DDiTFamily("RADD")
    if parameterization == "ar":
        return DDiTFamily("an autoregressive model", "it is no diffusion")
    if parameterization is not None:
        method = str(setting(config, "algo.name", "diffusion", default="absorbing_state"))
        name = (PARAMETERIZATIONS | ALGORITHMS).get((method, str(parameterization)))
        return DDiTFamily(name) if name else _unknown(f"{method} with the parameterization {parameterization}")
    if model_type := setting(config, "model_type"):
        name = MODEL_TYPES.get(str(model_type).lower())
        return DDiTFamily(name) if name else _unknown(f"the model type {model_type}")
    return None


def _unknown(description: str) -> DDiTFamily:
    return DDiTFamily(description[:100], "it is none of SEDD, MDLM, RADD, DUO, UDLM and BD3-LM")
