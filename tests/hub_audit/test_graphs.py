import copy
import pickle
import shutil
import sys

import numpy as np
import onnx
import pytest
import torch
from torch import nn

import hub_audit
from hub_audit import ArtifactError
from hub_audit.exporting.export import Traced, export_graphs
from hub_audit.modeling.graphs import import_onnxruntime
from hub_audit.modeling.saving import list_saved_files
from tests.hub_audit.modeling_toy_export import ToyExport, ToyExportConfig

IDS = torch.tensor([[1, 2, 3, 4, 5], [0, 0, 9, 8, 7], [15, 3, 3, 1, 6]])


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(16, 32, padding_idx=0)
        self.first, self.second, self.head = nn.Linear(32, 48), nn.Linear(48, 32, bias=False), nn.Linear(32, 12)

    def forward(self, ids):
        hidden = self.first(self.embed(ids))
        return hidden, self.head(self.second(hidden.relu()).mean(1))


@pytest.fixture(scope="module")
def network():
    torch.manual_seed(0)
    return Network().requires_grad_(False)


def traced(module, **options):
    return Traced(module, {"ids": IDS[:2, :3]}, {"ids": {0: "rows", 1: "tokens"}}, ["hidden", "scores"], **options)


@pytest.fixture(scope="module")
def graphs(network):
    modules = {
        "rounded": traced(network, keep_floats=["head.*"]),
        "exact": traced(network, keep_floats=["*.weight"]),
    }
    return export_graphs(modules, "int8")


@pytest.fixture(scope="module")
def saved(graphs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    ToyExport(ToyExportConfig(graphs=graphs.layout), graphs).save_pretrained(folder)
    return folder


@pytest.mark.parametrize("ids", [IDS, IDS[:1, :1]])
def test_a_graph_in_floats_computes_what_its_module_does_at_any_shape(graphs, network, ids):
    torch.testing.assert_close(graphs("exact", ids=ids), list(network(ids)))


def test_int8_rounds_each_channel_and_each_token_by_its_own_scale(graphs, network):
    def rounded(rows, largest):
        scales = (rows.abs().amax(-1, keepdim=True) / largest).clamp(min=1e-30)
        return (rows / scales).round() * scales

    expected = rounded(network.embed(IDS), 127) @ rounded(network.first.weight, 63).T + network.first.bias
    hidden, scores = graphs("rounded", ids=IDS)
    torch.testing.assert_close(hidden, expected)
    assert 0 < (scores - network(IDS)[1]).abs().max() < 0.01
    assert torch.equal(graphs("rounded", ids=IDS[2:, :1])[0], hidden[2:, :1])


class Normalised(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.first, self.second = nn.LayerNorm(256), nn.Linear(256, 64), nn.Linear(64, 256)
        nn.init.normal_(self.norm.bias, std=0.1)

    def forward(self, tokens):
        hidden = self.first(self.norm(tokens))
        return hidden, self.second(nn.functional.gelu(hidden - 1))


def test_int8_stays_close_after_a_normalisation_whatever_a_token_holds():
    torch.manual_seed(0)
    module = Normalised().requires_grad_(False)
    in_one_channel, in_one_block = torch.eye(256)[:40] * 1000, torch.arange(256)[None] < 32
    tokens = torch.cat([torch.randn(20, 256), in_one_channel, in_one_block, torch.zeros(1, 256)])[None]
    example = Traced(module, {"tokens": torch.randn(2, 3, 256)}, {"tokens": {0: "rows", 1: "tokens"}}, ["a", "b"])
    graphs = export_graphs({"network": example}, "int8")
    assert "network/rotation" in graphs.state_dict()
    for found, expected in zip(graphs("network", tokens=tokens), module(tokens), strict=True):
        assert (found - expected).norm(dim=-1).max() < 0.05 * expected.norm(dim=-1).median()
    assert torch.equal(graphs("network", tokens=tokens[:, 7:8])[1], graphs("network", tokens=tokens)[1][:, 7:8])


def test_named_layers_stay_in_floats_and_graphs_share_their_weights(graphs):
    weights = graphs.state_dict()
    assert {name for name in weights if weights[name].dtype == torch.int8} == {
        "rounded/first/weight/int8",
        "rounded/second/weight/int8",
    }
    assert sum("embed" in name for name in weights) == sum("head/weight" in name for name in weights) == 1


def test_an_export_loads_pickles_and_saves_in_shards_with_the_same_results(graphs, saved, tmp_path):
    model = ToyExport.from_pretrained(saved)
    model.save_pretrained(tmp_path, max_shard_size="4KB")
    assert len(list(tmp_path.glob("*.safetensors"))) > 2
    model.graphs("rounded", ids=IDS)
    expected = graphs("rounded", ids=IDS)[1]
    for each in (model, pickle.loads(pickle.dumps(model)), ToyExport.from_pretrained(tmp_path)):
        assert torch.equal(each.graphs("rounded", ids=IDS)[1], expected)
    for folder in (saved, tmp_path):
        session = import_onnxruntime().InferenceSession(folder / "rounded.onnx")
        assert np.array_equal(session.run(["scores"], {"ids": IDS.numpy()})[0], expected)


def test_a_graph_names_no_path_of_this_machine(saved):
    assert b".py" not in (saved / "rounded.onnx").read_bytes()


def test_a_graph_follows_its_weights_and_torchs_threads(graphs, monkeypatch):
    own = copy.deepcopy(graphs)
    before = own("exact", ids=IDS)[0]
    own.get_parameter("rounded/first/bias").add_(1)
    torch.testing.assert_close(own("exact", ids=IDS)[0], before + 1)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    assert own._session("exact").runtime.get_session_options().intra_op_num_threads == 3


def test_it_is_published_and_loaded_without_this_package(graphs, saved, stranger):
    hub_audit.publish(saved, "me/toy")
    hub_audit.verify("me/toy", download_weights=False)
    found = stranger.run(f"""
        import os, torch
        from transformers import AutoModel
        os.environ.pop("ORT_DISABLE_TELEMETRY", None)
        model = AutoModel.from_pretrained("me/toy", trust_remote_code=True)
        scores = model.graphs("rounded", ids=torch.tensor({IDS.tolist()}))[1]
        result = scores.tolist(), os.environ["ORT_DISABLE_TELEMETRY"]
    """)
    assert list(found) == [graphs("rounded", ids=IDS)[1].tolist(), "1"]


def first_weight(model):
    return next(tensor for tensor in model.graph.initializer if tensor.external_data)


def outside_the_folder(model):
    first_weight(model).external_data[0].value = "../model.safetensors"


def at_another_offset(model):
    first_weight(model).external_data[1].value = "0"


def in_an_attribute(model):
    model.graph.node.append(onnx.helper.make_node("Constant", [], ["extra"], value=first_weight(model)))


def of_another_library(model):
    model.graph.node[0].domain = "org.example"


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (outside_the_folder, "from elsewhere"),
        (at_another_offset, "from elsewhere"),
        (in_an_attribute, "from elsewhere"),
        (of_another_library, "not a standard one"),
    ],
)
def test_the_audit_refuses_a_graph_that_reads_or_runs_anything_else(saved, tmp_path, edit, cause):
    folder = shutil.copytree(saved, tmp_path / "edited")
    model = onnx.load(folder / "rounded.onnx", load_external_data=False)
    edit(model)
    (folder / "rounded.onnx").write_bytes(model.SerializeToString())
    with pytest.raises(ArtifactError, match=r"rounded\.onnx"):
        ToyExport.from_pretrained(folder, verify=False)

    (folder / "inference_metadata.json").unlink()
    list_saved_files(folder, family="toy", weights_variant=None, provenance={})
    for check in (hub_audit.verify, ToyExport.from_pretrained):
        with pytest.raises(ArtifactError, match=cause):
            check(folder)


@pytest.mark.parametrize("options", [{"device_map": "auto"}, {"dtype": torch.bfloat16}])
def test_another_device_or_type_is_refused(saved, options):
    with pytest.raises(ValueError, match="on the CPU"):
        ToyExport.from_pretrained(saved, **options)
    model = ToyExport.from_pretrained(saved, device_map="cpu").to("cpu").float()
    for change in (model.half, lambda: model.to("meta")):
        with pytest.raises(ValueError, match="on the CPU"):
            change()


def test_without_onnxruntime_it_is_audited_but_not_loaded(saved, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    hub_audit.verify(saved)
    with pytest.raises(ImportError, match="pip install onnxruntime"):
        ToyExport.from_pretrained(saved)
