import pickle
import runpy

import pytest
import torch
from peft import LoraConfig, get_peft_model
from torch.testing import assert_close

from hub_audit.common import products
from hub_audit.common.products import faster_products
from system_one import SystemOne
from tests.compare import assert_same
from tests.system_one.tiny import QUESTIONS, STATE, tiny_backbone, tiny_tokenizer

pytestmark = pytest.mark.skipif(not products.HAS_ONEDNN, reason="this processor has no use for oneDNN")


@pytest.fixture
def taken(monkeypatch):
    """The layers whose products went to oneDNN, now that products of 1,024 multiplications count as large."""
    layers, product = [], products.onednn_product
    monkeypatch.setattr(products, "LARGE_PRODUCT", 1024)
    monkeypatch.setattr(products, "onednn_product", lambda layer, rows: layers.append(layer) or product(layer, rows))
    return layers


def ask(backbone):
    return SystemOne(backbone, tiny_tokenizer()).system_one(STATE, QUESTIONS)


@pytest.mark.parametrize("adapted", [False, True])
def test_onednn_gives_the_same_answers_and_leaves_the_backbone_as_it_was(taken, adapted):
    backbone = tiny_backbone()
    if adapted:
        backbone = get_peft_model(backbone, LoraConfig(target_modules=["q_proj"], init_lora_weights=False)).eval()
    with torch.backends.mkldnn.flags(enabled=False, allow_tf32=None):
        portable = ask(backbone)
    assert not taken
    assert_same(ask(backbone), portable)
    assert set(taken) == {layer for layer in backbone.modules() if type(layer) is torch.nn.Linear}
    assert b"hub_audit" not in pickle.dumps(backbone)


def test_only_large_plain_float32_products_without_gradients_are_taken(taken):
    class Quantised(torch.nn.Linear): ...

    plain, half, other, rows = (
        torch.nn.Linear(8, 8),
        torch.nn.Linear(8, 8).bfloat16(),
        Quantised(8, 8),
        torch.randn(16, 8),
    )
    with faster_products(torch.nn.ModuleList([plain, half, other])):
        expected = plain(rows)
        with torch.no_grad():
            plain(rows[:15]), half(rows.bfloat16()), other(rows)
            with torch.autocast("cpu"):
                assert plain(rows).dtype == torch.bfloat16
            assert not taken
            assert_close(plain(rows), expected)
    assert taken == [plain]


def test_a_forward_of_the_callers_own_stays():
    layer = torch.nn.Linear(8, 8)
    layer.forward = torch.neg
    with faster_products(layer):
        assert layer.forward is torch.neg
    assert layer.forward is torch.neg


def test_a_compiled_model_is_traced_whole_and_once_and_keeps_onednn(monkeypatch):
    monkeypatch.setattr(products, "_VECTORS", "AVX512")
    model, graphs = torch.nn.Sequential(torch.nn.Linear(8, 8)), []
    compiled = torch.compile(
        model, fullgraph=True, dynamic=True, backend=lambda graph, _: graphs.append(graph) or graph
    )
    for rows in (torch.randn(2, 8), torch.randn(200_000, 8)):
        expected = model(rows)
        with torch.no_grad(), faster_products(model):
            assert_close(compiled(rows), expected)
    (graph,) = graphs
    assert "onednn_product" in graph.code


def test_the_code_of_a_second_artifact_shares_the_operator():
    runpy.run_path(products.__file__)
    rows, weight = torch.randn(2, 4, 8)
    assert_close(torch.ops.hf_sedd.onednn_product(rows, weight, None), rows @ weight.T)
