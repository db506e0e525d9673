import argparse
import shlex

import pytest
import torch

from tests.hub_audit.checkpoints.helpers import inspect, refusal, run, saved

UNPROVABLE = {
    "compatible_executable_tokenizer_api_verified",
    "native_discrete_tokenizer_complete",
    "can_encode_native_music3_tokens",
}


def tensors(*names):
    return {name: torch.ones(1) for name in names}


def flow_vae():
    """The layout reported for the real dav.pth."""
    sizes = {"encoder": 119, "decoder": 119, "flow": 304}
    stacks = [f"{part}.layers.{n}.weight" for part, count in sizes.items() for n in range(count)]
    projections = [f"{part}_proj.{kind}" for part in ("mean", "logs", "dec_in") for kind in ("weight", "bias")]
    return tensors(*stacks, *projections)


def judge(tmp_path, contents):
    report = inspect(saved(tmp_path, contents, "dav.pth"), "--profile", "music3-dav")
    return report, {name for name, present in report["capabilities"].items() if present}


def test_real_layout_is_only_a_flow_vae(tmp_path):
    report, present = judge(tmp_path, flow_vae())
    assert report["state_dict"]["tensor_count"] == 548
    assert report["verdict"].startswith("BLOCKED: only a continuous Flow-VAE path exists")
    assert present == {
        "waveform_analysis_encoder_weights",
        "continuous_gaussian_posterior_heads",
        "waveform_decoder_weights",
        "continuous_flow_weights",
    }
    found = {term: search["tensor_count"] for term, search in report["searches"].items() if search["present"]}
    assert found == {"encoder": 119, "decoder": 119}
    assert (len(report["searches"]["encoder"]["examples"]), report["searches"]["encoder"]["truncated"]) == (12, True)
    assert report["verdict"] in run("inspect", tmp_path / "dav.pth", "--profile", "music3-dav").stdout


@pytest.mark.parametrize("config", [{"config": {"n_codebooks": 8}}, {"args": argparse.Namespace(width=4)}])
def test_candidate_weights_and_config_are_still_unverified(tmp_path, config):
    report, present = judge(tmp_path, {"generator": flow_vae() | tensors("quantizer.0.codebook.weight"), **config})
    assert report["verdict"].startswith("BLOCKED: candidate tokenizer weights and a config exist")
    assert report["capabilities"].keys() - present == UNPROVABLE


def test_verdict_lists_what_is_missing(tmp_path):
    settings = {"config": None, "notes": {"codebook": 1024}}
    optimizer = {"optimizer": {"state": tensors("codebook.weight")}}
    report, _ = judge(tmp_path, {"model": tensors("encoder.weight", "rvq.weight"), **settings, **optimizer})
    assert report["verdict"].startswith("BLOCKED:")
    assert report["verdict"].endswith("It is missing codebook weights, an architecture config.")


def test_terms_match_whole_consecutive_parts_ignoring_case_and_plurals(tmp_path):
    names = [
        "Codebooks/0",
        "62000_generator.w",
        "62000.x.generator",
        "autoencoder.w",
        "vqgan.w",
        "res_VQ.w",
        "codecs.w",
    ]
    searches = judge(tmp_path, tensors(*names))[0]["searches"]
    found = {term: search["tensor_count"] for term, search in searches.items() if search["present"]}
    assert found == {"generator": 2, "62000_generator": 1, "vq": 1, "codebook": 1, "codec": 1}


def ddit(vocab=11, width=16, cond=6, blocks=3, heads=2):
    shapes = {
        "vocab_embed.embedding": (vocab, width),
        "sigma_map.mlp.0.bias": (cond,),
        "rotary_emb.inv_freq": (width // heads // 2,),
        "output_layer.linear.bias": (vocab,),
    }
    for block in range(blocks):
        shapes[f"blocks.{block}.attn_qkv.weight"] = (3 * width, width)
        shapes[f"blocks.{block}.adaLN_modulation.weight"] = (6 * width, cond)
    return {f"module.{name}": torch.ones(shape) for name, shape in shapes.items()}


def test_sedd_profile_gives_sizes_and_the_convert_command(tmp_path):
    file = saved(tmp_path, {"model": ddit(), "ema": {"shadow_params": [torch.ones(1)]}}, "my run.pth")
    report = inspect(file, "--profile", "sedd")
    assert report["sizes"] == {"vocab_size": 11, "hidden_size": 16, "cond_dim": 6, "n_blocks": 3, "n_heads": 2}
    assert report["capabilities"] == {"ddit_weights": True, "ema_weights": True, "optimizer_state": False}
    assert shlex.split(report["command"]) == ["hf-sedd", "convert", str(file), "OUT"]


def test_sedd_profile_blocks_other_networks(tmp_path):
    file = saved(tmp_path, flow_vae())
    assert inspect(file, "--profile", "sedd")["verdict"].startswith("BLOCKED: not a DDiT")
    assert "sedd or music3-dav" in refusal("inspect", file, "--profile", "gpt")
