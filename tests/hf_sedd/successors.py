"""Small models written by the code of SEDD's successors, with that code's results on them."""

import shutil
from types import SimpleNamespace

from safetensors.torch import load_file

from tests.hf_sedd.reference import FIXTURES

SUCCESSORS = FIXTURES / "successors"
FAMILIES = {
    "mdlm": "MDLM",
    "mdlm-inner-mask": "MDLM",
    "mdlm-sedd": "SEDD",
    "radd": "RADD",
    "duo": "DUO",
    "udlm": "UDLM",
}
REFUSED = {"udlm-cfg": "class-conditioned UDLM"}


def reference(name):
    return SimpleNamespace(**load_file(SUCCESSORS / name / "reference.safetensors"))


def checkpoint(name):
    return (
        SUCCESSORS / name / "run" / ("checkpoints-meta/checkpoint.pth" if name == "radd" else "checkpoints/last.ckpt")
    )


def source(name, layout, folder):
    """`layout` is "hub", "run", or "lone" for the run's checkpoint with nothing around it."""
    return shutil.copy(checkpoint(name), folder) if layout == "lone" else SUCCESSORS / name / layout
