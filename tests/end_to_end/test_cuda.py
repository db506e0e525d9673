import re
from unittest.mock import patch

import pytest
import torch

from hf_sedd.diffusion_model import DiffusionModel
from tests.compare import assert_same, flat
from tests.hf_sedd.tiny import tiny_model

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
TWO_GPUS = pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two CUDA GPUs")


@pytest.fixture
def expected(family):
    """What a CPU gives when it samples as an accelerator does."""
    with patch.object(DiffusionModel, "on_accelerator", True):
        return family.outputs(family.build())


def test_cuda_graphs_replay_the_samplers_network():
    model = tiny_model().cuda()
    eager = model.generate(max_new_tokens=40, steps=16, seed=0)
    model.compile(mode="reduce-overhead", fullgraph=True)
    assert (model.generate(max_new_tokens=40, steps=16, seed=0) == eager).float().mean() > 0.8


def test_float32_on_a_gpu_gives_the_cpus_outputs(family, pristine, expected):
    assert_same(family.outputs(family.installed.from_pretrained(pristine(), device_map="cuda")), expected, 1e-3)


def test_bfloat16_on_a_gpu_stays_near_them(family, pristine, expected):
    model = family.installed.from_pretrained(pristine(), device_map="cuda", dtype=torch.bfloat16)
    found, wanted = flat(family.outputs(model)), flat(expected)
    smooth = [place for place in wanted if any(part in place for part in ("scores", "noul", "probabilities"))]
    assert [found[place] for place in smooth] == pytest.approx([wanted[place] for place in smooth], abs=0.15)


@pytest.mark.parametrize("devices", [(0, "cpu"), ("cpu", 0), pytest.param((0, 1), marks=TWO_GPUS)], ids=str)
def test_a_model_split_between_its_two_layers_gives_the_same_outputs(family, expected, tmp_path, devices):
    model = family.build()
    if family.name == "system_one":  # tied, they would have to share a device
        model.backbone.config.tie_word_embeddings = model.config.tie_word_embeddings = False
        model.backbone.lm_head.weight = torch.nn.Parameter(model.backbone.lm_head.weight.clone())
    model.save_pretrained(tmp_path)
    inner = r"(.*?\.\d+|backbone\.model\.\w+|backbone\.\w+|\w+)\."
    names = [name for name, _ in model.named_modules(remove_duplicate=False)]
    parts = list(dict.fromkeys(match[1] for name in names if (match := re.match(inner, f"{name}."))))
    parts = [part for part in parts if not any(other.startswith(f"{part}.") for other in parts)]
    second = next(index for index, part in enumerate(parts) if part.endswith(".1"))
    device_map = {part: devices[index >= second] for index, part in enumerate(parts)}

    assert_same(family.outputs(family.installed.from_pretrained(tmp_path, device_map=device_map)), expected, 1e-3)
