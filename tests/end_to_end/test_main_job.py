"""From an artifact to a stranger's outputs."""

import re

import pytest
import torch
from huggingface_hub import ModelCard

from hub_audit import publish, verify
from tests.compare import assert_same

REPO = "tester/model"
LOAD = """
from transformers import AutoModel
model = AutoModel.from_pretrained(source, trust_remote_code=True, **options)
assert type(model).__module__.startswith("transformers_modules.")
"""


def test_a_stranger_loads_what_was_published_then_saves_it_and_loads_it_offline(
    hub, stranger, family, pristine, expected, tmp_path
):
    pin = {"manifest_sha256": publish(pristine(sharded=True), REPO).manifest_sha256}
    save = "model.save_pretrained(copy)"

    assert_same(stranger.run(LOAD + family.use + save, source=REPO, options=pin, copy=tmp_path), expected)

    verify(tmp_path)
    hub.requests.clear()
    for source in (REPO, tmp_path):
        assert_same(stranger.run(LOAD + family.use, offline=True, source=source, options={}), expected)
    assert not hub.requests


def test_the_cards_snippet_runs(hub, stranger, pristine):
    publish(pristine(), REPO)
    card = ModelCard(hub.files(REPO)["README.md"].decode())
    assert card.data.library_name == "transformers"
    stranger.run(re.search(r"```python\n(.*?)```", card.text, re.DOTALL)[1])


@pytest.mark.parametrize("share", [0, 0.6])
def test_offloading_to_disk_changes_nothing(family, pristine, expected, tmp_path, share):
    size = (pristine() / "model.safetensors").stat().st_size
    options = {"device_map": "auto", "max_memory": {"cpu": max(1, int(share * size))}, "offload_folder": tmp_path}
    model = family.installed.from_pretrained(pristine(), **options)

    assert "disk" in model.hf_device_map.values()
    assert share or all(weight.is_meta for weight in model.parameters())
    assert_same(family.outputs(model), expected)


def test_a_stranger_can_choose_the_dtype(stranger, family, pristine):
    code = LOAD + family.use + "result = str(model.dtype)"
    assert stranger.run(code, source=pristine(), options={"dtype": "bfloat16"}) == str(torch.bfloat16)


FIRST_LOAD = """
import io, logging, pickle
logging.getLogger("transformers").addHandler(logging.StreamHandler(said := io.StringIO()))
"""


def test_a_first_load_warns_once_and_gives_a_model_that_pickles(hub, stranger, family, pristine, expected):
    hub.put(REPO, pristine())
    copied = "model = pickle.loads(pickle.dumps(model))\n"
    counted = "\nresult = [result, said.getvalue().count('was downloaded')]"
    found, warnings = stranger.run(FIRST_LOAD + LOAD + copied + family.use + counted, source=REPO, options={})
    assert_same(found, expected)
    assert warnings == 1
