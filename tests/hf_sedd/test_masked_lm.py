import json
import re

import pytest
import torch
from safetensors.torch import load_file
from torch.testing import assert_close
from transformers import AutoModel, pipeline

import hf_sedd
from hf_sedd.wrapping import from_masked_lm
from hub_audit import publish
from tests.compare import assert_same
from tests.end_to_end.families import MASKED_LM
from tests.end_to_end.test_main_job import LOAD, REPO
from tests.hf_sedd.masked_lms import ARCHITECTURES, PROSE, masked_lm, tiny_masked_lm
from tests.system_one.tiny import tiny_backbone, tiny_tokenizer

AT_RANDOM = {"unmasking": "diffusion", "temperature": 3.0, "num_return_sequences": 200, "seed": 0}


@pytest.fixture(params=ARCHITECTURES)
def architecture(request):
    return request.param


def saved(folder, *parts):
    for part in parts:
        part.save_pretrained(folder)
    return folder


@pytest.fixture
def artifact(cli, tmp_path, architecture):
    assert cli("wrap", saved(tmp_path / "stock", *masked_lm(architecture)), tmp_path / "wrapped").exit_code == 0
    return tmp_path / "wrapped"


@torch.no_grad()
def test_its_probabilities_are_the_stock_models_however_a_row_is_padded(architecture):
    stock, tokenizer = masked_lm(architecture)
    framed = tokenizer(f"thank {tokenizer.mask_token} for it", return_tensors="pt").input_ids
    at = framed[0].tolist().index(tokenizer.mask_token_id)
    logits = stock(framed).logits[0, at].index_fill(0, torch.tensor(tokenizer.mask_token_id), -torch.inf)

    model, text = tiny_masked_lm(architecture=architecture), framed[0, 1:-1].tolist()
    ids = torch.tensor([[*text, -1, -1], [-1, -1, *text], [text[0], -1, -1, *text[1:]], [*text, 7, 7]])
    found = model.log_probs(ids, attention_mask=ids >= 0)[ids == tokenizer.mask_token_id]
    assert_close(found[:3], logits.log_softmax(0).expand(3, -1), atol=1e-4, rtol=0)
    assert not found[3].allclose(found[0], atol=1e-4)


@torch.no_grad()
def test_with_its_special_tokens_it_is_the_stock_model_layer_by_layer(architecture):
    stock, tokenizer = masked_lm(architecture)
    stock.set_attn_implementation("eager")
    batch = tokenizer([f"thank {tokenizer.mask_token} for it", "to"], padding=True, return_tensors="pt")
    model, real = tiny_masked_lm(architecture=architecture), batch.attention_mask.bool()
    layers = {"output_hidden_states": True, "output_attentions": True}
    found, expected = model(**batch, **layers), stock(batch.input_ids, attention_mask=real, **layers)
    is_token = torch.arange(model.config.vocab_size) != tokenizer.mask_token_id
    assert_close(found.logits[real][:, is_token], expected.logits[real][:, is_token], atol=1e-4, rtol=0)
    for ours, theirs in zip(found.hidden_states, expected.hidden_states, strict=True):
        assert_close(ours[real], theirs[real], atol=1e-4, rtol=0)
    for ours, theirs in zip(found.attentions, expected.attentions, strict=True):
        assert_close(ours.transpose(1, 2)[real], theirs.transpose(1, 2)[real], atol=1e-4, rtol=0)
    bare = model(batch.input_ids[:1, 1:-1], **layers)
    assert_close(bare.logits[0], found.logits[0, 1:-1], atol=1e-4, rtol=0)
    assert_close(bare.attentions[0][0], expected.attentions[0][0, :, 1:-1, 1:-1], atol=1e-4, rtol=0)


def test_a_gap_after_a_space_gets_one_space_and_no_special_token(architecture):
    model = tiny_masked_lm(architecture=architecture)
    for text in model.generate_text(
        "Dear MARIA,thank you for <mask:3> within <mask> (<mask:2>). To ", max_new_tokens=2, **AT_RANDOM
    ):
        assert re.fullmatch(r"Dear MARIA,thank you for \S.* within \S+ \([^ ].*\)\. To \S.*", text, re.DOTALL), text
        assert "  " not in text and "##" not in text
        assert not any(token in text for token in (*model.tokenizer.all_special_tokens, "[unused0]"))
    drawn = model.generate(max_new_tokens=8, **AT_RANDOM)
    assert not set(drawn.unique().tolist()) & set(model.tokenizer.all_special_ids)


def test_the_tokenizers_own_mask_is_a_gap():
    model = tiny_masked_lm(architecture="bert")
    assert model.generate_text("For [MASK].", seed=0) == model.generate_text("For <mask>.", seed=0)


def test_it_is_published_and_a_stranger_loads_it_whole_or_offloaded(artifact, architecture, hub, stranger, tmp_path):
    expected = MASKED_LM.outputs(tiny_masked_lm(architecture=architecture))
    publish(artifact, REPO)
    offloading = {"device_map": "auto", "max_memory": {"cpu": "50KB"}, "offload_folder": tmp_path / "offload"}
    on_disk = "assert 'disk' in model.hf_device_map.values()\n"
    assert_same(stranger.run(LOAD + MASKED_LM.use, source=REPO, options={}), expected)
    assert_same(stranger.run(LOAD + on_disk + MASKED_LM.use, source=REPO, options=offloading), expected)
    card = (artifact / "README.md").read_text()
    assert f"`{architecture}` masked language model" in card and "| 2 | 32 | 2 |" in card
    assert "class DDiT" not in (artifact / "modeling_masked_lm.py").read_text()


@pytest.mark.parametrize("architecture", ["modernbert"])
def test_the_commands_and_the_pipeline_take_it(cli, artifact, tmp_path):
    (text,) = hf_sedd.load(artifact).generate_text("To <mask:3>.", seed=1)
    assert json.loads(cli("generate", artifact, "To <mask:3>.", "--seed", 1, "--json").stdout) == {"samples": [text]}
    assert pipeline("text-generation", artifact, trust_remote_code=True)("To <mask:3>.", seed=1) == [
        {"generated_text": text}
    ]
    (tmp_path / "a.txt").write_text(PROSE)
    assert (
        5
        < json.loads(cli("evaluate", artifact, tmp_path / "a.txt", "--draws", 64, "--json").stdout)["bits_per_token"]
        < 14
    )


@pytest.mark.parametrize("architecture", ["modernbert", "bert"])
@pytest.mark.parametrize("lora", [[], ["--lora-rank", 2]])
def test_training_lowers_its_bound(cli, artifact, tmp_path, lora):
    (tmp_path / "a.txt").write_text("thank you for " * 40)
    options = ["--steps", 30, "--batch-size", 4, "--length", 12, "--learning-rate", 0.01, "--gradient-checkpointing"]
    result = cli("train", tmp_path / "a.txt", tmp_path / "out", "--from", artifact, *options, *lora)
    assert result.exit_code == 0, result.stderr

    before, after = (AutoModel.from_pretrained(each, trust_remote_code=True) for each in (artifact, tmp_path / "out"))
    old, new = (hf_sedd.evaluate(each, "thank you for " * 4, draws=64).bits_per_token for each in (before, after))
    assert new < 0.9 * old
    old, new = (load_file(each / "model.safetensors") for each in (artifact, tmp_path / "out"))
    kept = [name for name in old if old[name].equal(new[name])]
    assert any("embeddings" in name for name in kept) == bool(lora)


def test_what_is_no_masked_language_model_is_refused(cli, tmp_path):
    stock, tokenizer = masked_lm("bert")
    for message, parts in {
        "not a masked language model": (tiny_backbone(), tiny_tokenizer()),
        "has no head": (stock.bert, tokenizer),
    }.items():
        result = cli("wrap", saved(tmp_path / message, *parts), tmp_path / "out")
        assert (result.exit_code, message in result.stderr) == (2, True), result.stderr
    with pytest.raises(ValueError, match="at most 62 tokens"):
        from_masked_lm(*masked_lm("roberta"), length=63)
    assert tiny_masked_lm(architecture="roberta").generate(max_new_tokens=62).shape == (1, 62)
