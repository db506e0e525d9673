import json
import shutil

import numpy as np
import pytest
import torch
from huggingface_hub import ModelCard
from torch.testing import assert_close

from hf_sedd import SEDDModel, convert, sha256_file
from hf_sedd.vocabulary import character_tokenizer
from hub_audit import verify
from tests.hf_sedd.reference import CLOSE, FIXTURES, TOKENIZER, reference
from tests.loopback_hub import read_folder


def assert_gives_reference(artifact, name):
    expected, model = reference(name), SEDDModel.from_pretrained(artifact)
    assert_close(model(expected.input_ids, sigma=expected.sigma).logits, expected.log_score, **CLOSE)
    return model


def test_a_hub_repo_converts_with_its_commit_and_no_invented_licence(hub, cli, tmp_path):
    commit = hub.put("louaaron/sedd-small", read_folder(FIXTURES / "hub-layout") | {"README.md": b"# No licence"})

    result = cli("convert", "louaaron/sedd-small", tmp_path, "--tokenizer", TOKENIZER, "--json")

    assert json.loads(result.stdout)["manifest_sha256"] == verify(tmp_path).manifest_sha256
    model = assert_gives_reference(tmp_path, "hub-layout")
    assert model.provenance == {"source": "louaaron/sedd-small", "revision": commit, "license": None}
    card = ModelCard.load(tmp_path / "README.md")
    assert (card.data.license, card.data.base_model) == (None, "louaaron/sedd-small")
    assert sha256_file(tmp_path / "model.safetensors") in card.text


def test_a_model_of_gpt2s_size_gets_gpt2s_tokenizer(hub, tmp_path, tmp_path_factory):
    stand_in, folder = character_tokenizer(map(chr, range(50257))), tmp_path_factory.mktemp("gpt2")
    stand_in.save_pretrained(folder)
    hub.put("openai-community/gpt2", read_folder(folder) | {"config.json": b"{}"})
    config = json.loads((FIXTURES / "uniform/config.json").read_text()) | {"tokens": 50257}
    weights = torch.load(FIXTURES / "uniform/pytorch_model.bin")
    for name in ("vocab_embed.embedding", "output_layer.linear.weight", "output_layer.linear.bias"):
        weights[name] = weights[name][torch.arange(50257) % 65]
    torch.save(weights, tmp_path / "pytorch_model.bin")
    (tmp_path / "config.json").write_text(json.dumps(config))

    convert(tmp_path, tmp_path / "out")

    model = SEDDModel.from_pretrained(tmp_path / "out")
    assert model.tokenizer.encode("Hello world") == stand_in.encode("Hello world")
    assert model.generate_text("Hello <mask:2> world", steps=2)[0].endswith(" world")


@pytest.mark.parametrize("source", ["training-run", "training-run/checkpoints-meta/checkpoint.pth"])
def test_a_training_run_gives_its_average_by_default(source, tmp_path):
    convert(FIXTURES / source, tmp_path, tokenizer=TOKENIZER)
    assert assert_gives_reference(tmp_path, "training-run-ema").weights_variant == "ema"


def test_a_runs_latest_snapshot_is_taken(tmp_path, converted):
    run = shutil.copytree(FIXTURES / "training-run", tmp_path / "run")
    (run / "checkpoints").mkdir()
    online = SEDDModel.from_pretrained(converted("training-run-online")).state_dict()
    torch.save({"model": online, "step": 10**9}, run / "checkpoints/checkpoint_10.pth")
    torch.save(
        {"model": {name: 0 * value for name, value in online.items()}, "step": 9}, run / "checkpoints/checkpoint_9.pth"
    )

    convert(run, tmp_path / "out", tokenizer=TOKENIZER)

    assert_gives_reference(tmp_path / "out", "training-run-online")


@pytest.mark.parametrize("stored", [np.ravel, np.asfortranarray, np.float64])
def test_npz_weights_convert_flat_or_shaped(stored, tmp_path):
    weights = torch.load(FIXTURES / "uniform/pytorch_model.bin")
    np.savez_compressed(tmp_path / "weights.npz", **{name: stored(value.numpy()) for name, value in weights.items()})
    shutil.copy(FIXTURES / "uniform/config.json", tmp_path)
    shutil.copytree(TOKENIZER, tmp_path, dirs_exist_ok=True)

    convert(tmp_path, tmp_path / "out")

    assert_gives_reference(tmp_path / "out", "uniform")


def test_audited_v1_keeps_its_weights_byte_for_byte_and_opens_unconverted(converted):
    source = FIXTURES / "audited-v1"
    assert (converted("audited-v1") / "model.safetensors").read_bytes() == (source / "model.safetensors").read_bytes()
    assert_gives_reference(source, "audited-v1")


@pytest.mark.parametrize("name", ["hub-layout", "audited-v1", "training-run-ema"])
def test_no_local_path_is_recorded(converted, name):
    assert not [file for file, data in read_folder(converted(name)).items() if str(FIXTURES).encode() in data]


def edited(key, value):
    def edit(folder):
        config = json.loads((folder / "config.json").read_text())
        config["model"][key] = value
        (folder / "config.json").write_text(json.dumps(config))

    return edit


@pytest.mark.parametrize(
    ("damage", "options", "message"),
    [
        (lambda folder: (folder / "pytorch_model.bin").unlink(), [], "holds no SEDD weights"),
        (lambda folder: (folder / "config.json").unlink(), [], "has no config.json beside it"),
        (lambda folder: (folder / "config.json").write_text("{"), [], "config.json cannot be read"),
        (lambda folder: (folder / "config.json").write_text("[]"), [], "not a SEDD config"),
        (
            lambda folder: (folder / "pytorch_model.bin").write_text("version https://git-lfs.github.com/spec/v1"),
            [],
            "LFS",
        ),
        (lambda folder: torch.save({"weight": torch.ones(2)}, folder / "pytorch_model.bin"), [], "no SEDD network"),
        (edited("n_blocks", 3), [], "tensors are missing: blocks.2"),
        (edited("n_blocks", 10**9), [], "too few for 1,000,000,000 blocks"),
        (edited("cond_dim", 64), [], "where the config implies"),
        (lambda folder: None, [], "Pass --tokenizer"),
        (lambda folder: None, ["--weights", "ema"], "no moving average"),
        (lambda folder: character_tokenizer("abc").save_pretrained(folder), [], "has 3 tokens, but the model has 65"),
    ],
)
def test_a_bad_source_is_named_and_nothing_is_written(cli, tmp_path, damage, options, message):
    damage(shutil.copytree(FIXTURES / "uniform", tmp_path / "source"))

    result = cli("convert", tmp_path / "source", tmp_path / "out", *options)

    assert result.exit_code == 2
    assert message in result.stderr
    assert not (tmp_path / "out").exists()


def test_neither_the_source_nor_an_occupied_folder_is_overwritten(cli, tmp_path):
    source = shutil.copytree(FIXTURES / "uniform", tmp_path / "source")

    assert "is not empty" in cli("convert", source, tmp_path, "--tokenizer", TOKENIZER).stderr
    assert "holds the source" in cli("convert", source, source, "--tokenizer", TOKENIZER, "--overwrite").stderr
    assert read_folder(source) == read_folder(FIXTURES / "uniform")
