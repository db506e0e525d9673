"""Both families behind one face: how to build a tiny one, and code that sets `result` to what `model` computes."""

from dataclasses import dataclass
from typing import Any

from hf_sedd import MaskedLMModel, SEDDModel
from system_one import Calibration, SystemOneModel
from tests.hf_sedd.masked_lms import tiny_masked_lm
from tests.hf_sedd.tiny import tiny_model as tiny_sedd
from tests.system_one.tiny import EVERY_TYPE, STATE
from tests.system_one.tiny import tiny_model as tiny_system_one

SHARDED = {"max_shard_size": "70KB"}


@dataclass(frozen=True)
class Family:
    name: str
    installed: type
    build: Any
    use: str

    def outputs(self, model):
        exec(self.use, variables := {"model": model})
        return variables["result"]


def calibrated(seed=0):
    model = tiny_system_one(seed)
    model.calibration = Calibration({"noul": 2.0 + seed}, tables={"found:text": [[0, 1]]})
    return model


USE_SEDD = """
import torch
ids = torch.tensor([[1, 2, model.config.mask_token_id, 4]])
result = {
    "scores": model(ids, sigma=0.5).logits[0, 2].tolist(),
    "filled": model.infill(ids, steps=4, generator=torch.Generator().manual_seed(0)).tolist(),
    "text": model.generate_text("To be", max_new_tokens=9, steps=4, seed=0),
}
"""
USE_SYSTEM_ONE = f"""
result = model.system_one({STATE!r}, {EVERY_TYPE!r})["answers"]
"""
FAMILIES = [
    Family("sedd", SEDDModel, tiny_sedd, USE_SEDD),
    Family("system_one", SystemOneModel, calibrated, USE_SYSTEM_ONE),
]
MASKED_LM = Family("masked_lm", MaskedLMModel, tiny_masked_lm, USE_SEDD)
