"""Converting LLaDA and Dream as they are released, and refusing what the stock decoders would get wrong."""

import json
import shutil
from pathlib import Path

import pytest
import torch
from huggingface_hub import constants
from safetensors.torch import load_file, save_file
from tokenizers.pre_tokenizers import ByteLevel
from torch.testing import assert_close
from transformers import AutoTokenizer

from hf_sedd import convert, load
from hf_sedd.vocabulary import character_tokenizer
from tests.hf_sedd.decoders import FAMILIES, LARGE, reference
from tests.hf_sedd.reference import FIXTURES, TOKENIZER
from tests.hf_sedd.test_convert_successors import refusal
from tests.loopback_hub import read_folder

MISSING = object()
HI = [{"role": "user", "content": "Say hi."}]


def edited(name, folder, **changes):
    hub = shutil.copytree(LARGE / name / "hub", folder / "hub")
    config = json.loads((hub / "config.json").read_text()) | changes
    (hub / "config.json").write_text(json.dumps({key: value for key, value in config.items() if value is not MISSING}))
    return hub


def in_shards(hub, dtype):
    """As the released ones are stored. Gives the tensors."""
    tensors = {name: tensor.to(dtype) for name, tensor in load_file(hub / "model.safetensors").items()}
    (hub / "model.safetensors").unlink()
    homes = {name: f"model-0000{index % 3 + 1}-of-00003.safetensors" for index, name in enumerate(tensors)}
    for file in set(homes.values()):
        save_file({name: tensors[name] for name in tensors if homes[name] == file}, hub / file)
    (hub / "model.safetensors.index.json").write_text(json.dumps({"weight_map": homes}))
    return tensors


@pytest.mark.parametrize("name", FAMILIES)
def test_shards_of_a_repo_keep_their_type_and_none_of_its_code_is_fetched(hub, cli, tmp_path, monkeypatch, name):
    monkeypatch.setattr("hf_sedd.formats.weights.SHARD_BYTES", 20_000)
    monkeypatch.setattr("hf_sedd.formats.weights.VALUES_PER_PIECE", 1000)
    in_shards(source := edited(name, tmp_path), torch.bfloat16)
    code = {f"{part}_{name}.py": b"raise SystemExit" for part in ("modeling", "configuration")}
    hub.put("lab/model", read_folder(source) | code | {"README.md": b"---\nlicense: mit\n---\n"})

    assert cli("convert", "lab/model", tmp_path / "out").exit_code == 0

    convert(LARGE / name / "hub", tmp_path / "whole")
    shards = sorted((tmp_path / "out").glob("*.safetensors"))
    stored = {key: tensor for shard in shards for key, tensor in load_file(shard).items()}
    assert_close(stored, load(tmp_path / "whole").bfloat16().state_dict(), atol=0, rtol=0)
    assert len(shards) > 1
    assert json.loads((tmp_path / "out/config.json").read_text())["dtype"] == "bfloat16"
    model = load(tmp_path / "out", dtype="bfloat16")
    assert {weight.dtype for weight in model.parameters()} == {torch.bfloat16}
    assert model.provenance["license"] == "mit"
    assert (
        len(model.generate(reference(name).prompt_ids, max_new_tokens=4)[0]) == reference(name).prompt_ids.numel() + 4
    )
    assert not [*Path(constants.HF_HUB_CACHE).rglob("*.py")]


def test_a_ddit_keeps_its_type_too(tmp_path):
    source = shutil.copytree(FIXTURES / "uniform", tmp_path / "source")
    weights = torch.load(source / "pytorch_model.bin")
    weights = {name: value if name.endswith("inv_freq") else value.half() for name, value in weights.items()}
    torch.save(weights, source / "pytorch_model.bin")

    convert(source, tmp_path / "out", tokenizer=TOKENIZER)

    assert_close(load_file(tmp_path / "out/model.safetensors"), dict(weights), atol=0, rtol=0)
    assert json.loads((tmp_path / "out/config.json").read_text())["dtype"] == "float16"


@pytest.mark.parametrize(
    ("name", "mask", "ends", "sampler"),
    [
        ("llada", "<|mdm_mask|>", ["<|endoftext|>", "<|eot_id|>"], {"block_length": 32, "temperature": 0}),
        ("dream", "<|mask|>", ["<|endoftext|>", "<|im_end|>"], {"unmasking": "entropy", "top_p": 0.95}),
    ],
)
def test_each_has_its_own_tokenizer_template_and_sampler(converted, name, mask, ends, sampler):
    model = load(converted(f"large/{name}/hub"))
    tokenizer, settings = model.tokenizer, model.generation_config.to_dict()

    prompt = tokenizer.apply_chat_template(HI, add_generation_prompt=True, return_dict=False)

    assert prompt == reference(name).prompt_ids.flatten().tolist()
    assert (tokenizer.mask_token, tokenizer.convert_ids_to_tokens(settings["eos_token_id"])) == (mask, ends)
    assert settings.items() >= (sampler | {"max_new_tokens": 64}).items()


def test_dreams_own_tokenizer_class_is_replaced_by_qwens_and_its_context_is_the_trained_one(tmp_path):
    source = edited("dream", tmp_path, max_position_embeddings=131072)
    (source / "tokenizer.json").unlink()
    letters = [each for each in sorted(ByteLevel.alphabet()) if each.isalpha() and each.isascii()]
    vocabulary = [*letters, *"0123456789.,:;!?Ġ", "hi", "Ġhi", "12"]
    special = dict(enumerate(["<|endoftext|>", "<|im_start|>", "<|im_end|>", "<|mask|>"], 72))
    (source / "vocab.json").write_text(json.dumps({token: id_ for id_, token in enumerate(vocabulary)}))
    (source / "merges.txt").write_text("#version: 0.2\nh i\nĠ hi\n1 2\n", encoding="utf-8")
    settings = {
        "tokenizer_class": "DreamTokenizer",
        "auto_map": {"AutoTokenizer": ["tokenization_dream.DreamTokenizer", None]},
        "added_tokens_decoder": {id_: {"content": token, "special": True} for id_, token in special.items()},
        "eos_token": "<|endoftext|>",
        "mask_token": "<|mask|>",
    }
    (source / "tokenizer_config.json").write_text(json.dumps(settings))

    convert(source, tmp_path / "out")

    model = load(tmp_path / "out")
    for tokenizer in (model.tokenizer, AutoTokenizer.from_pretrained(tmp_path / "out", trust_remote_code=True)):
        assert tokenizer.tokenize("hi hi 12<|mask|>") == ["hi", "Ġhi", "Ġ", "1", "2", "<|mask|>"]  # digits stay apart
    assert "tokenization_dream" not in (tmp_path / "out/tokenizer_config.json").read_text()
    assert (model.config.max_position_embeddings, model.generation_config.max_new_tokens) == (2048, 512)


def test_lladas_released_template_opens_a_turn_only_when_asked(tmp_path):
    source = edited("llada", tmp_path)
    turns = (source / "chat_template.jinja").read_text().partition("{% if")[0]
    always = r"{{ '<|start_header_id|>assistant<|end_header_id|>\n\n' }}"
    (source / "chat_template.jinja").write_text(turns + always)

    convert(source, tmp_path / "out")

    tokenizer = load(tmp_path / "out").tokenizer
    prompt = tokenizer.apply_chat_template(HI, add_generation_prompt=True, return_dict=False)
    assert prompt == reference("llada").prompt_ids.flatten().tolist()
    whole = tokenizer.apply_chat_template([*HI, {"role": "assistant", "content": "Hi."}], tokenize=False)
    assert whole.endswith("Hi.<|eot_id|>")


def test_tied_embeddings_are_the_head(tmp_path):
    source = edited("llada", tmp_path, weight_tying=True, n_kv_heads=None, embedding_size=None)
    tensors = load_file(source / "model.safetensors")
    del tensors["model.transformer.ff_out.weight"]
    save_file(tensors, source / "model.safetensors")

    convert(source, tmp_path / "out")

    assert load(tmp_path / "out").get_output_embeddings().weight.equal(tensors["model.transformer.wte.weight"])


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("llada", {"block_type": "sequential"}, "its block_type is 'sequential'"),
        ("llada", {"activation_type": MISSING}, "its config has no activation_type"),
        ("llada", {"weight_tying": MISSING}, "its config has no weight_tying"),
        ("llada", {"rope": False}, "its rope is False"),
        ("llada", {"block_group_size": 2}, "its block_group_size is 2"),
        *(("llada", {key: True}, f"its {key} is True") for key in ("alibi", "scale_logits", "input_emb_norm")),
        ("llada", {"d_model": "wide"}, "d_model must be a whole number"),
        ("llada", {"mask_token_id": MISSING}, "mask_token_id must be a whole number"),
        ("dream", {"rope_scaling": {"type": "yarn", "factor": 4}}, "its rope_scaling is {"),
        ("dream", {"rope_parameters": {"rope_type": "yarn"}}, "its rope_parameters.rope_type is 'yarn'"),
        ("dream", {"use_sliding_window": True}, "its use_sliding_window is True"),
        ("dream", {"quantization_config": {"bits": 4}}, "its quantization_config is {"),
        ("dream", {"mask_token_id": 3}, "which is not the tokenizer's mask"),
        ("llada", {"architectures": ["LLaDAMoEModelLM"]}, "holds LLaDA-MoE"),
        ("llada", {"architectures": ["LLaDA2MoeModelLM"], "model_type": "llada2_moe"}, "holds LLaDA2"),
        ("llada", {"architectures": ["LlavaLLaDAModelLM"]}, "holds the architecture 'LlavaLLaDAModelLM'"),
        ("dream", {"architectures": ["SDARForCausalLM"], "model_type": "sdar"}, "holds SDAR"),
        ("dream", {"architectures": MISSING, "model_type": "a2d-qwen3"}, "holds a tiny-a2d model"),
        ("dream", {"architectures": ["Qwen2ForCausalLM"], "model_type": "qwen2"}, "holds a qwen2 model"),
    ],
)
def test_another_network_is_refused_before_its_weights_are_looked_for(cli, tmp_path, name, changes, message):
    (edited(name, tmp_path, **changes) / "model.safetensors").unlink()
    assert message in refusal(cli, tmp_path / "hub", tmp_path)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"n_layers": 3}, "tensors are missing: model.layers.2"),
        ({"n_layers": 1}, "unexpected tensors: model.layers.1"),
        ({"n_layers": 10**9}, "too few for 1,000,000,000 layers"),
        ({"n_kv_heads": 2}, "where the config implies"),
        ({"n_heads": 5}, "attention heads"),
        ({"weight_tying": True}, "unexpected tensors: lm_head.weight"),
    ],
)
def test_tensors_that_do_not_fit_the_config_are_named(cli, tmp_path, changes, message):
    assert message in refusal(cli, edited("llada", tmp_path, **changes), tmp_path)


def test_a_tokenizer_that_does_not_load_can_be_replaced(cli, tmp_path):
    (edited("llada", tmp_path) / "tokenizer.json").unlink()
    assert "Pass --tokenizer" in refusal(cli, tmp_path / "hub", tmp_path)
    assert cli("convert", tmp_path / "hub", tmp_path / "out", "--tokenizer", LARGE / "llada/hub").exit_code == 0


def test_what_else_can_be_wrong_with_a_download_is_named(cli, tmp_path):
    source = edited("dream", tmp_path)
    character_tokenizer(map(chr, range(1000, 1076))).save_pretrained(tmp_path / "other")
    assert "a tokenizer of its own" in refusal(cli, source, tmp_path, "--tokenizer", tmp_path / "other")
    assert "Leave out --weights" in refusal(cli, source, tmp_path, "--weights", "ema")
    in_shards(source, torch.float8_e4m3fn)
    assert "not quantised" in refusal(cli, source, tmp_path)
    (source / "model-00002-of-00003.safetensors").unlink()
    assert "missing 1 of 3 shards" in refusal(cli, source, tmp_path)
    (source / "model.safetensors.index.json").unlink()
    assert "holds no weights" in refusal(cli, source, tmp_path)
