"""Finding a successor's files and tokenizer, and refusing what a plain DDiT would get wrong."""

import json
import os
import shutil
from functools import reduce

import pytest
import torch
import yaml
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer, models
from torch.testing import assert_close
from transformers import PreTrainedTokenizerFast

from hf_sedd import SEDDModel, convert
from hf_sedd.vocabulary import character_tokenizer
from hub_audit.checkpoints.ddit.configs import read_config
from hub_audit.checkpoints.groups import find_groups
from hub_audit.checkpoints.reader import read_checkpoint
from hub_audit.checkpoints.values import load_tensors
from tests.hf_sedd.successors import REFUSED, SUCCESSORS, checkpoint, reference, source
from tests.loopback_hub import read_folder

WIDE = ("vocab_embed.embedding", "output_layer.linear.weight", "output_layer.linear.bias")


def saved_state(name):
    """A run's weights and average, without the objects that its pickle names."""
    weights, average = find_groups(read_checkpoint(checkpoint(name)).tree)[:2]
    online, averaged = (load_tensors({tensor.name: tensor for tensor in group.tensors}) for group in (weights, average))
    return {"state_dict": online, "ema": {"shadow_params": list(averaged.values())}}


def edited_run(name, folder, changes=None, state=None):
    """A run whose config lies only in `.hydra`. `changes` are keyed by dotted paths."""
    config = read_config(SUCCESSORS / name / "run/.hydra/config.yaml")
    for path, value in (changes or {}).items():
        *sections, key = path.split(".")
        reduce(dict.get, sections, config)[key] = value
    for part in (".hydra", "checkpoints"):
        (folder / "run" / part).mkdir(parents=True)
    (folder / "run/.hydra/config.yaml").write_text(yaml.safe_dump(config))
    torch.save(state or saved_state(name), folder / "run/checkpoints/last.ckpt")
    return folder / "run"


def edited_hub(name, folder, states=None, **changes):
    hub = shutil.copytree(SUCCESSORS / name / "hub", folder / "hub")
    config, tensors = json.loads((hub / "config.json").read_text()), load_file(hub / "model.safetensors")
    (hub / "config.json").write_text(json.dumps(config | changes))
    wide = {key: value[torch.arange(states) % 40] for key, value in tensors.items() if states and key.endswith(WIDE)}
    save_file(tensors | wide, hub / "model.safetensors")
    return hub


def converted(path, name, folder):
    convert(path, folder / "out", tokenizer=name and SUCCESSORS / name / "tokenizer")
    return SEDDModel.from_pretrained(folder / "out")


def assert_holds_the_average(model, name):
    published = load_file(SUCCESSORS / name / "hub/model.safetensors")
    assert_close({f"backbone.{key}": value for key, value in model.state_dict().items()}, published, atol=0, rtol=0)


def refusal(cli, path, folder, *options):
    result = cli("convert", path, folder / "out", *options)
    assert result.exit_code == 2
    assert not (folder / "out").exists()
    return " ".join(result.stderr.split())


@pytest.fixture
def tokenizers(hub, tmp_path_factory):
    """Stand-ins for GPT-2's and BERT's on the loopback Hub, of the real sizes."""
    for repo, size, special in (
        ("openai-community/gpt2", 50257, {}),
        ("google-bert/bert-base-uncased", 30522, {"mask_token": "w103", "pad_token": "w0"}),
    ):
        backend = Tokenizer(models.WordLevel({f"w{index}": index for index in range(size)}, "w1"))
        folder = tmp_path_factory.mktemp("tokenizer")
        PreTrainedTokenizerFast(tokenizer_object=backend, **special).save_pretrained(folder)
        hub.put(repo, read_folder(folder) | {"config.json": b"{}"})


@pytest.mark.parametrize(
    ("name", "states", "tokens", "mask_id", "pad_id"),
    [
        ("mdlm", 50258, 50259, None, 50258),
        ("mdlm", 30522, 30522, 103, 0),
        ("radd", 50258, 50259, None, 50258),
        ("duo", 50258, 50258, None, 50257),
        ("udlm", 30522, 30522, None, 0),
    ],
)
def test_a_hub_repo_gets_the_tokenizer_of_its_size(hub, tokenizers, tmp_path, name, states, tokens, mask_id, pad_id):
    commit = hub.put("lab/model", read_folder(edited_hub(name, tmp_path, states)))

    model = converted("lab/model", None, tmp_path)

    assert (len(model.tokenizer), model.config.mask_id, model.tokenizer.pad_token_id) == (tokens, mask_id, pad_id)
    assert model.provenance == {
        "architecture": name.upper(),
        "source": "lab/model",
        "revision": commit,
        "license": None,
    }


@pytest.mark.parametrize(("named", "size"), [("gpt2", "50,257"), ("bert-base-uncased", "30,522")])
def test_the_tokenizer_that_a_run_names_must_fit(cli, tokenizers, tmp_path, named, size):
    run = edited_run("mdlm", tmp_path, {"data.tokenizer_name_or_path": named})
    assert f"The tokenizer has {size} tokens" in refusal(cli, run, tmp_path)


def test_a_run_gets_the_tokenizer_that_it_names(hub, tmp_path):
    hub.put("lab/letters", read_folder(SUCCESSORS / "mdlm-inner-mask/tokenizer") | {"config.json": b"{}"})
    run = edited_run("mdlm-inner-mask", tmp_path, {"data.tokenizer_name_or_path": "lab/letters"})
    assert converted(run, None, tmp_path).config.mask_id == 3


@pytest.mark.parametrize("layout", ["hub", "run"])
def test_an_unknown_tokenizer_is_asked_for(cli, hub, tmp_path, layout):
    assert "Pass --tokenizer" in refusal(cli, SUCCESSORS / "mdlm" / layout, tmp_path)


@pytest.mark.parametrize(("name", "other"), [("mdlm", "mdlm-inner-mask"), ("mdlm-inner-mask", "mdlm"), ("udlm", "duo")])
def test_a_tokenizer_that_would_move_the_mask_is_refused(cli, tmp_path, name, other):
    message = refusal(cli, SUCCESSORS / name / "hub", tmp_path, "--tokenizer", SUCCESSORS / other / "tokenizer")
    assert "Use the tokenizer that it was trained with" in message


@pytest.mark.parametrize("layout", ["hub", "run", "lone"])
@pytest.mark.parametrize(("name", "family"), REFUSED.items())
def test_classes_are_refused_by_name(cli, tmp_path, name, family, layout):
    assert f"holds {family}, and cannot" in refusal(cli, source(name, layout, tmp_path), tmp_path)


@pytest.mark.parametrize(
    ("name", "disguise"), [("bd3lm", {"model_type": "mdlm", "block_size": None}), ("udlm-cfg", {"cfg": False})]
)
def test_their_tensors_alone_give_them_away(cli, tmp_path, name, disguise):
    assert (REFUSED | {"bd3lm": "BD3-LM"})[name] in refusal(cli, edited_hub(name, tmp_path, **disguise), tmp_path)


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("mdlm", {"parameterization": "ar"}, "holds an autoregressive model"),
        ("mdlm", {"backbone": "dimamba"}, "its backbone is 'dimamba'"),
        ("mdlm", {"noise.type": "cosine"}, "its noise.type is 'cosine'"),
        ("mdlm", {"parameterization": "d3pm", "T": 1000}, "holds D3PM, and cannot be converted: its subs_masking"),
        ("mdlm", {"diffusion": "uniform"}, "holds uniform with the parameterization subs"),
        ("mdlm", {"time_conditioning": "${eval:1}"}, "time_conditioning must be True or False"),
        ("mdlm", {"model.length": "${eval:24}"}, "not '${eval:24}'"),
        ("mdlm", {"model.n_blocks": 3}, "tensors are missing: blocks.2"),
        ("mdlm", {"model.n_heads": 4}, "rotary_emb.inv_freq has shape"),
        ("mdlm", {"model.n_heads": None}, "no model.n_heads or n_heads"),
        ("mdlm", {"model.type": "ddit_wot"}, "tensors are missing: blocks.0.norm1.bias"),
        ("mdlm-sedd", {"time_conditioning": False}, "its time_conditioning is False"),
        ("duo", {"noise.type": "cosine"}, "its noise.type is 'cosine'"),
        ("duo", {"noise.eps": 0.1}, "its noise.eps is 0.1"),
        ("duo", {"algo.causal_attention": True}, "its algo.causal_attention is True"),
        ("duo", {"algo.ignore_bos": True}, "its algo.ignore_bos is True"),
        ("duo", {"algo.name": "d3pm"}, "holds d3pm with the parameterization mean"),
        ("udlm", {"subs_masking": True}, "its subs_masking is True"),
    ],
)
def test_a_run_that_would_give_wrong_numbers_is_refused(cli, tmp_path, name, changes, message):
    run = edited_run(name, tmp_path, changes)
    assert message in refusal(cli, run, tmp_path, "--tokenizer", SUCCESSORS / name / "tokenizer")


@pytest.mark.parametrize(
    ("changes", "message"), [({"causal": True}, "its causal is True"), ({"model_type": "eso"}, "the model type eso")]
)
def test_so_is_such_a_hub_config(cli, tmp_path, changes, message):
    assert message in refusal(cli, edited_hub("duo", tmp_path, **changes), tmp_path)


@pytest.mark.parametrize(
    ("name", "changes", "expected"),
    [
        ("mdlm", {"T": 1000}, {"noise": "loglinear"}),
        ("mdlm", {"parameterization": "d3pm", "subs_masking": True, "T": 1000}, {"predicts": "probabilities"}),
        ("mdlm", {"noise.type": "geometric", "noise.sigma_max": 9}, {"noise": "geometric", "sigma_max": 9}),
        ("duo", {"algo.time_conditioning": False}, {"time_conditioning": False}),
    ],
)
def test_variants_of_the_same_denoiser_convert(tmp_path, name, changes, expected):
    model = converted(edited_run(name, tmp_path, changes), name, tmp_path)

    assert {key: getattr(model.config, key) for key in expected} == expected
    assert_holds_the_average(model, name)


def test_a_sedd_run_from_duos_code_gives_the_scores_of_one_from_mdlms(tmp_path):
    changes = {"algo.name": "sedd", "algo.parameterization": "score"}
    run = edited_run("duo", tmp_path, changes, saved_state("mdlm-sedd"))

    model = converted(run, "mdlm-sedd", tmp_path)

    twin = converted(SUCCESSORS / "mdlm-sedd/run", "mdlm-sedd", tmp_path / "twin")
    ids = torch.tensor([[3, model.config.mask_token_id, 5]])
    assert_close(model(ids, 0.5).logits, twin(ids, 0.5).logits, atol=0, rtol=0)
    assert model.provenance["architecture"] == "SEDD"


def test_another_tokenizer_of_the_same_size_as_the_sources_own_is_refused(cli, tmp_path):
    hub = edited_hub("mdlm", tmp_path)
    shutil.copytree(SUCCESSORS / "mdlm/tokenizer", hub, dirs_exist_ok=True)
    size = len(converted(hub, "mdlm", tmp_path / "same").tokenizer)
    character_tokenizer(map(chr, range(1000, 1000 + size))).save_pretrained(tmp_path / "other")
    assert "a tokenizer of its own" in refusal(cli, hub, tmp_path, "--tokenizer", tmp_path / "other")


@pytest.mark.parametrize(
    ("name", "changes", "opening"),
    [
        ("mdlm", {}, "<|endoftext|>"),
        ("duo", {}, "<|endoftext|>"),
        ("udlm", {}, "[CLS]"),
        ("udlm", {"data.add_special_tokens": False}, None),
    ],
)
def test_the_token_that_opened_every_training_text_is_stored(tmp_path, name, changes, opening):
    model = converted(edited_run(name, tmp_path, changes), name, tmp_path)
    assert getattr(model.generation_config, "start_token_id", None) == model.tokenizer.get_vocab().get(opening)


def test_radd_was_trained_without_one(tmp_path):
    assert "start_token_id" not in converted(SUCCESSORS / "radd/hub", "radd", tmp_path).generation_config.to_dict()


@pytest.mark.parametrize("layout", ["hub", "run", "lone"])
def test_bd3lm_converts_with_its_blocks_and_its_sampler(tmp_path, layout):
    model, theirs = converted(source("bd3lm", layout, tmp_path), "bd3lm", tmp_path), reference("bd3lm")

    found = model.log_probs(theirs.prefix_ids)

    assert_close(found.clamp(min=-1e5), theirs.prefix_log_probs.clamp(min=-1e5), atol=1e-4, rtol=0)
    assert (model.config.attention_block, model.provenance["architecture"]) == (4, "BD3-LM")
    settings = {"unmasking": "random", "top_p": 0.9, "start_token_id": model.tokenizer.bos_token_id}
    assert model.generation_config.to_dict().items() >= settings.items()


def test_bd3lm_without_its_block_mask_sees_the_whole_text(tmp_path):
    assert converted(edited_hub("bd3lm", tmp_path, cross_attn=False), "bd3lm", tmp_path).config.attention_block is None


@pytest.mark.parametrize(("key", "value"), [("causal", True), ("adaln", False), ("time_conditioning", True)])
def test_another_bd3lm_is_refused_by_its_key(cli, tmp_path, key, value):
    assert f"its {key} is {value}" in refusal(cli, edited_hub("bd3lm", tmp_path, **{key: value}), tmp_path)


def test_an_artifacts_tokenizer_serves_another_conversion(tmp_path):
    first = converted(SUCCESSORS / "mdlm/hub", "mdlm", tmp_path)
    convert(SUCCESSORS / "mdlm/hub", tmp_path / "second", tokenizer=tmp_path / "out")
    assert SEDDModel.from_pretrained(tmp_path / "second").config.mask_id is first.config.mask_id is None


def test_a_compiled_student_is_taken_without_its_teacher(tmp_path):
    state = saved_state("duo")
    student = {key.replace("backbone.", "backbone._orig_mod."): value for key, value in state["state_dict"].items()}
    teacher = {key.replace("backbone.", "teacher."): 0 * value for key, value in state["state_dict"].items()}
    run = edited_run("duo", tmp_path, {"algo.name": "distillation"}, state | {"state_dict": teacher | student})
    assert_holds_the_average(converted(run, "duo", tmp_path), "duo")


def test_a_hub_configs_cond_dim_yields_to_the_tensors(tmp_path):
    assert_holds_the_average(converted(edited_hub("mdlm", tmp_path, cond_dim=129), "mdlm", tmp_path), "mdlm")


def test_a_runs_latest_checkpoint_is_taken_with_its_own_config(tmp_path):
    run = edited_run("mdlm-inner-mask", tmp_path, {"time_conditioning": False}, {"global_step": 2})
    shutil.copy(checkpoint("mdlm-inner-mask"), run / "checkpoints/0-3.ckpt")

    model = converted(run, "mdlm-inner-mask", tmp_path)

    assert model.config.time_conditioning
    assert list(model.provenance["files"]) == ["checkpoints/0-3.ckpt"]


def test_a_folder_of_checkpoints_must_hold_just_one(cli, tmp_path):
    (folder := tmp_path / "downloads").mkdir()
    shutil.copy(checkpoint("duo"), folder / "duo.ckpt")
    assert_holds_the_average(converted(folder, "duo", tmp_path / "first"), "duo")

    shutil.copy(checkpoint("mdlm"), folder / "mdlm.ckpt")
    assert "several checkpoints: duo.ckpt, mdlm.ckpt" in refusal(cli, folder, tmp_path)


def test_nothing_that_the_pickle_names_is_run(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    run = edited_run("mdlm", tmp_path, state=saved_state("mdlm") | {"hyper_parameters": {"tokenizer": MakesFolder()}})

    assert_holds_the_average(converted(run, "mdlm", tmp_path), "mdlm")
    assert not (tmp_path / "made").exists()
