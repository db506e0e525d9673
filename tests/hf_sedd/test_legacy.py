import json
import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file
from torch.nn.functional import one_hot
from torch.testing import assert_close

from hf_sedd import ARTIFACT_SCHEMA, SEDDModel, load_hf_sedd_model, sha256_file, validate_artifact_config
from hub_audit import ArtifactError
from tests.hf_sedd.reference import CLOSE, FIXTURES, fit, reference

V1 = FIXTURES / "audited-v1"
BIAS = "output_layer.linear.bias"


def normalised(weights):
    return weights.clamp(min=0) / weights.clamp(min=0).sum(-1, keepdim=True)


@torch.no_grad()
def test_the_originals_sampling_code_gets_the_originals_numbers():
    model, graph, noise, config, metadata = load_hf_sedd_model(V1, "cpu")
    expected = reference("audited-v1")
    ids, t, dt = expected.input_ids, expected.t.view(-1, 1), expected.dt.view(-1, 1)
    sigma, rate = noise(t)
    log_score = model(ids, sigma)
    score = log_score.exp()

    assert (config.model.length, config["tokens"], graph.dim, graph.absorb) == (32, 65, 66, True)
    assert (metadata["schema_version"], model.training) == (ARTIFACT_SCHEMA, False)
    assert_close(log_score, expected.log_score, **CLOSE)
    assert_close(graph.score_entropy(log_score, sigma, ids, expected.clean), expected.score_entropy, **CLOSE)
    euler = one_hot(ids, 66) + (dt * rate)[..., None] * graph.reverse_rate(ids, score)
    assert_close(normalised(euler), expected.euler, **CLOSE)
    for name, removed in (("analytic", sigma - noise(t - dt)[0]), ("noise_removal", sigma)):
        weights = graph.staggered_score(score, removed) * graph.transp_transition(ids, removed)
        wanted = getattr(expected, name)
        assert_close(normalised(weights[..., : wanted.shape[-1]]), wanted, **CLOSE)


def test_the_graph_draws_at_its_stated_rates():
    graph = load_hf_sedd_model(V1, "cpu")[1]
    torch.manual_seed(0)
    masks = graph.sample_limit(1, 5000)
    score = torch.linspace(0, 0.02, 66).expand(1, 5000, 66)
    rate = graph.reverse_rate(masks, score)

    assert fit(graph.sample_rate(masks, rate)[0].bincount()[None], rate[0, :1] + one_hot(masks[0, :1])) > 1e-3
    noised = graph.sample_transition(torch.zeros_like(masks), torch.tensor([[4.0]]).log())
    assert (noised == 65).float().mean() == pytest.approx(0.75, abs=0.02)


def edit_json(path, change):
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))


def resealed(change_tensors=None, change_config=None):
    """The change, with the metadata brought up to date, so that only the deeper checks can see it."""

    def damage(folder):
        tensors = {name: value.clone() for name, value in load_file(folder / "model.safetensors").items()}
        (change_tensors or len)(tensors)
        save_file(tensors, folder / "model.safetensors")
        edit_json(folder / "config.json", change_config or len)

        def record(metadata):
            for entry in (metadata["config"], metadata["weights"]["model"]):
                entry |= {
                    "sha256": sha256_file(folder / entry["file"]),
                    "size_bytes": (folder / entry["file"]).stat().st_size,
                }

        edit_json(folder / "inference_metadata.json", record)

    return damage


def metadata_with(change):
    return lambda folder: edit_json(folder / "inference_metadata.json", change)


def flip_a_byte(folder):
    data = bytearray((folder / "model.safetensors").read_bytes())
    data[-4] ^= 1
    (folder / "model.safetensors").write_bytes(data)


@pytest.mark.parametrize(
    ("damage", "error", "message"),
    [
        (lambda folder: (folder / "noise.safetensors").unlink(), FileNotFoundError, "noise.safetensors"),
        (lambda folder: (folder / "config.json").write_text("{}"), RuntimeError, "config.json: its size"),
        (flip_a_byte, RuntimeError, "model.safetensors: its SHA-256"),
        (metadata_with(lambda data: data.update(weights_variant="ema")), ValueError, "weights_variant"),
        (metadata_with(lambda data: data["config"].update(file="../config.json")), ValueError, "config.file"),
        (metadata_with(lambda data: data["config"].update(sha256="A" * 64)), ValueError, "lower-case"),
        (metadata_with(lambda data: data["weights"]["noise"].update(tensor_count=2)), ValueError, "tensor_count"),
        (resealed(lambda tensors: tensors[BIAS].fill_(torch.nan)), ValueError, "NaN"),
        (resealed(lambda tensors: tensors.update(other=tensors.pop(BIAS))), ValueError, f"missing: {BIAS}"),
        (resealed(lambda tensors: tensors.update({BIAS: torch.ones(3)})), ValueError, "shape"),
        (resealed(lambda tensors: tensors.update({BIAS: tensors[BIAS].half()})), ValueError, "not float32"),
        (resealed(change_config=lambda config: config.update(extra=1)), ValueError, "unexpected keys: extra"),
    ],
)
def test_each_fault_raises_its_documented_error(tmp_path, damage, error, message):
    folder = shutil.copytree(V1, tmp_path / "v1")
    damage(folder)

    with pytest.raises(error, match=message):
        load_hf_sedd_model(folder, "cpu")
    with pytest.raises(ArtifactError, match=message):
        SEDDModel.from_pretrained(folder)


def test_verify_false_skips_only_the_hashing(tmp_path):
    folder = shutil.copytree(V1, tmp_path / "v1")
    flip_a_byte(folder)
    metadata_with(lambda data: data.update(run="seven"))(folder)
    assert load_hf_sedd_model(folder, "cpu", verify=False)[4]["run"] == "seven"

    resealed(lambda tensors: tensors[BIAS].fill_(torch.inf))(folder)
    with pytest.raises(ValueError, match="infinite"):
        load_hf_sedd_model(folder, "cpu", verify=False)


@pytest.mark.parametrize(
    ("section", "key", "value"),
    [
        ("graph", "type", "uniform"),
        ("noise", "sigma_min", 21),
        ("noise", "sigma_max", float("inf")),
        ("sampling", "steps", True),
        ("sampling", "noise_removal", 1),
        ("sampling", "eps", 0),
        ("model", "n_heads", 3),
        ("model", "dropout", 1),
        ("model", "length", 32.0),
        ("tokenizer", "identifier", ""),
        ("tokenizer", "add_special_tokens", 0),
    ],
)
def test_each_config_rule_names_its_key(section, key, value):
    config = json.loads((V1 / "config.json").read_text())
    assert validate_artifact_config(config) == config
    config[section][key] = value
    with pytest.raises(ValueError, match=f"{section}.{key}"):
        validate_artifact_config(config)
