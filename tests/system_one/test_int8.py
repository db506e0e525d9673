import json

import pytest
import torch
from safetensors.torch import load_file
from torchao.quantization import Int8DynamicActivationInt8WeightConfig, Int8Tensor, Int8WeightOnlyConfig, quantize_
from transformers import AutoModelForCausalLM, TorchAoConfig

from hub_audit import ArtifactError
from system_one import SystemOneModel, wrap
from system_one.wrapping.wrap import wrapped
from tests.system_one.multimodal import noise_picture, seeing_model
from tests.system_one.tiny import QUESTIONS, STATE, tiny_backbone, tiny_tokenizer
from tests.system_one.tiny_encoders import sentence_encoder_folder, sentencepiece_tokenizer, seq2seq_backbone

TEAM = {"team": QUESTIONS["team"]}
WIDE = {"hidden_size": 128, "intermediate_size": 256}  # so that the scales weigh little, as in a real model


def saved(folder, architecture="llama", **changes):
    if architecture == "bert":
        folder.mkdir()
        return sentence_encoder_folder(folder)
    if architecture in ("t5", "mt5"):
        parts = seq2seq_backbone(architecture), sentencepiece_tokenizer()
    else:
        parts = tiny_backbone(architecture, **changes), tiny_tokenizer()
    for part in parts:
        part.save_pretrained(folder)
    return folder


def probabilities(model, media=None):
    return model.system_one(STATE, TEAM, media)["answers"]["team"]["probabilities"]


def int8_names(model):
    return {name for name, weight in model.named_parameters() if isinstance(weight, Int8Tensor)}


@pytest.fixture(scope="module")
def backbone(tmp_path_factory):
    return saved(tmp_path_factory.mktemp("backbone"), **WIDE)


@pytest.fixture(scope="module")
def int8(backbone, tmp_path_factory):
    wrap(backbone, folder := tmp_path_factory.mktemp("int8"), quantize="int8")
    return folder


@pytest.mark.parametrize("architecture", ["llama", "qwen3", "gemma3_text", "lfm2", "t5", "mt5", "bert"])
def test_it_answers_as_a_float_model_whose_weights_were_rounded_by_hand(architecture, cli, tmp_path):
    source = saved(tmp_path / "backbone", architecture)
    result = cli("wrap", source, tmp_path / "out", "--quantize", "int8")
    assert result.exit_code == 0, result.stderr
    loaded, reference = SystemOneModel.from_pretrained(tmp_path / "out"), wrapped(source)
    unrounded = probabilities(reference)

    assert dict(loaded.named_parameters()).keys() == dict(reference.named_parameters()).keys()  # the same are tied
    assert isinstance(loaded.get_input_embeddings().weight, Int8Tensor)
    with torch.no_grad():
        for weight in map(reference.get_parameter, int8_names(loaded)):
            step = (weight.abs().amax(1, keepdim=True) / 127.5).clamp(min=1e-12)
            weight.copy_((weight * (1 / step)).round().clamp(-128, 127) * step)
    assert probabilities(loaded) == pytest.approx(probabilities(reference), abs=2e-5)
    assert probabilities(loaded) != unrounded


def test_the_file_holds_a_byte_a_weight_and_a_tied_table_once(backbone, int8):
    def size(folder):
        return sum(tensor.nbytes for tensor in load_file(folder / "model.safetensors").values())

    assert size(int8) < 0.27 * size(backbone)
    assert "hf-sedd[quantize]" in (int8 / "README.md").read_text()


def test_a_stranger_loads_it_from_the_hub_and_saves_it_again(backbone, int8, hub, stranger, tmp_path):
    hub.put("ana/int8", int8)
    code = """
        from transformers import AutoModel
        AutoModel.from_pretrained("ana/int8", trust_remote_code=True).save_pretrained(copy, max_shard_size="100KB")
        model = AutoModel.from_pretrained(copy, trust_remote_code=True)
        answer = model.system_one(state, questions)["answers"]["team"]
        result = answer["probabilities"], str(model.get_output_embeddings().weight.qdata.dtype)
    """
    found = stranger.run(code, copy=tmp_path / "copy", state=STATE, questions=TEAM)
    assert found == [pytest.approx(probabilities(wrapped(backbone, quantize="int8")), abs=1e-5), "torch.int8"]


def test_a_changed_weight_fails_the_audit(backbone, tmp_path):
    wrap(backbone, tmp_path, quantize="int8")
    raw = (tmp_path / "model.safetensors").read_bytes()
    (tmp_path / "model.safetensors").write_bytes(raw[:-1] + bytes([raw[-1] ^ 1]))
    with pytest.raises(ArtifactError, match="SHA-256"):
        SystemOneModel.from_pretrained(tmp_path)


@pytest.mark.parametrize(("stored", "asked"), [("bfloat16", torch.float32), ("float32", torch.bfloat16)])
def test_it_computes_in_the_type_that_is_asked_for(stored, asked, tmp_path):
    wrap(saved(tmp_path / "backbone"), tmp_path / "out", dtype=stored, quantize="int8")
    model = SystemOneModel.from_pretrained(tmp_path / "out", dtype=asked)
    assert {weight.dtype for weight in model.parameters()} == {asked}
    assert model.get_output_embeddings().weight is model.get_input_embeddings().weight
    expected = probabilities(SystemOneModel.from_pretrained(tmp_path / "out"))
    assert probabilities(model) == pytest.approx(expected, abs=0.05)


def test_a_look_up_dequantises_only_its_own_rows(int8, monkeypatch):
    table, ids = SystemOneModel.from_pretrained(int8).get_input_embeddings(), torch.tensor([[5, 9], [9, 0]])
    whole, dequantize, rows = table.weight.dequantize(), Int8Tensor.dequantize, []
    monkeypatch.setattr(Int8Tensor, "dequantize", lambda tensor: rows.append(len(tensor)) or dequantize(tensor))
    assert torch.equal(table(ids), whole[ids])
    assert rows == [4]


def test_a_vision_tower_stays_in_floats(tmp_path):
    seeing = seeing_model()
    for part in (seeing.backbone, seeing.processor):
        part.save_pretrained(tmp_path / "backbone")
    wrap(tmp_path / "backbone", tmp_path / "out", quantize="int8")
    model, media = SystemOneModel.from_pretrained(tmp_path / "out"), [noise_picture()]
    assert {"vision" in name for name in int8_names(model)} == {False}
    assert probabilities(model, media) == pytest.approx(probabilities(wrapped(tmp_path / "backbone"), media), abs=0.05)


def test_calibrating_keeps_the_weights_and_training_is_refused(backbone, cli, jsonl, tmp_path):
    wrap(backbone, folder := tmp_path / "int8", quantize="int8")
    before = load_file(folder / "model.safetensors")
    labels = ["card", "billing"] * 10
    rows = jsonl({"state": f"Ana paid {n}", "questions": TEAM, "labels": {"team": to}} for n, to in enumerate(labels))

    folder = tmp_path / "calibrated"
    assert cli("calibrate", tmp_path / "int8", rows, folder).exit_code == 0
    assert (folder / "calibration.json").exists()
    torch.testing.assert_close(load_file(folder / "model.safetensors"), before, rtol=0, atol=0)
    assert int8_names(SystemOneModel.from_pretrained(folder))
    assert "int8 weights cannot be trained" in cli("train", folder, rows, tmp_path / "trained").stderr


def test_a_backbone_in_torchaos_int8_wraps_as_it_is(backbone, tmp_path):
    settings = TorchAoConfig(Int8WeightOnlyConfig(set_inductor_config=False))
    theirs = AutoModelForCausalLM.from_pretrained(backbone, quantization_config=settings)
    for part in (theirs, tiny_tokenizer()):
        part.save_pretrained(tmp_path / "theirs")
    wrap(tmp_path / "theirs", tmp_path / "wrapped")
    SystemOneModel.from_backbone(theirs, tiny_tokenizer()).save_pretrained(tmp_path / "saved")

    ids = torch.tensor([[5, 6, 7]])
    for name in ("wrapped", "saved"):
        torch.testing.assert_close(SystemOneModel.from_pretrained(tmp_path / name)(ids).logits, theirs(ids).logits)
    with pytest.raises(ValueError, match="quantised already, by torchao"):
        wrap(tmp_path / "theirs", tmp_path / "twice", quantize="int8")


def test_other_quantised_backbones_are_refused_by_name(backbone, cli, tmp_path):
    scheme = Int8DynamicActivationInt8WeightConfig(set_inductor_config=False)
    quantize_(by_hand := tiny_backbone("qwen3"), scheme)
    for theirs in (by_hand, AutoModelForCausalLM.from_pretrained(backbone, quantization_config=TorchAoConfig(scheme))):
        with pytest.raises(ValueError, match=r"cannot store \(Int8Tensor\)"):
            SystemOneModel.from_backbone(theirs, tiny_tokenizer()).save_pretrained(tmp_path / "out")

    config = saved(tmp_path / "gptq") / "config.json"
    stored = {"quantization_config": {"quant_method": "gptq", "bits": 4}}
    config.write_text(json.dumps(json.loads(config.read_text()) | stored))
    assert "quantised by gptq" in cli("wrap", config.parent, tmp_path / "out").stderr


@pytest.mark.parametrize(("architecture", "changes"), [("gpt2", {"n_layer": 16}), ("mamba", {})])
def test_an_architecture_that_int8_does_not_suit_is_refused(architecture, changes, cli, tmp_path):
    refused = cli("wrap", saved(tmp_path / "backbone", architecture, **changes), tmp_path / "out", "--quantize", "int8")
    assert f"A {architecture} backbone cannot be quantised" in refused.stderr
    assert not (tmp_path / "out/config.json").exists()


def test_another_width_is_refused(backbone):
    with pytest.raises(ValueError, match="not 'int4'"):
        wrapped(backbone, quantize="int4")


def test_the_missing_extra_is_named(backbone, int8, cli, monkeypatch, tmp_path):
    monkeypatch.setattr("system_one.runtime.int8.is_torchao_available", lambda: False)
    for command in (["wrap", backbone, tmp_path, "--quantize", "int8"], ["ask", int8, "Hello", "--noul", "Is it?"]):
        assert "pip install 'hf-sedd[quantize]'" in cli(*command).stderr
