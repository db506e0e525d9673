"""Every network keeps the contract of a transformers model, with no package installed."""

from functools import cache, partial
from pathlib import Path

import pytest

from tests.hf_sedd import contract
from tests.hf_sedd.decoders import tiny_decoder
from tests.hf_sedd.masked_lms import tiny_masked_lm
from tests.hf_sedd.tiny import tiny_model

NETWORKS = {
    "sedd": tiny_model,
    "mdlm": partial(tiny_model, predicts="probabilities", time_conditioning=False),
    "bd3lm": partial(tiny_model, predicts="probabilities", time_conditioning=False, attention_block=4),
    "uniform": partial(tiny_model, graph="uniform"),
    "llada": tiny_decoder,
    "dream": partial(tiny_decoder, backbone="qwen2", shifts_logits=True),
    "bert": partial(tiny_masked_lm, architecture="bert"),
    "roberta": partial(tiny_masked_lm, architecture="roberta"),
    "modernbert": tiny_masked_lm,
}
RUN_CHECKS = """
import traceback
from pathlib import Path

from transformers import dynamic_module_utils

# Parsing the same code again at each of some forty loads would take most of the time.
parse, parsed = dynamic_module_utils.get_imports, {}


def get_imports(file):
    code = Path(file).read_bytes()
    if code not in parsed:
        parsed[code] = parse(file)
    return parsed[code]


dynamic_module_utils.get_imports = get_imports
result = {}
for name, function in CHECKS.items():
    try:
        function(Path(home) / "artifact", Path(home) / name)
    except BaseException:
        result[name] = traceback.format_exc()
"""


@pytest.fixture(scope="module")
def failures(stranger_process, tmp_path_factory):
    """One process runs all of a network's checks, since importing the Trainer and peft takes longer than any."""

    @cache
    def of(network):
        home = tmp_path_factory.mktemp(network)
        NETWORKS[network]().save_pretrained(home / "artifact")
        return stranger_process.run(Path(contract.__file__).read_text() + RUN_CHECKS, home=home, offline=True)

    return of


@pytest.mark.parametrize("check", contract.CHECKS)
@pytest.mark.parametrize("network", NETWORKS)
def test_the_contract(failures, network, check):
    if check in failures(network):
        pytest.fail(failures(network)[check], pytrace=False)
