"""A stock decoder as a denoiser: its authors' numbers wherever it is placed, its blocks, its shift and its cache."""

import json
import math

import pytest
import torch
from huggingface_hub import ModelCard
from torch.testing import assert_close

import hf_sedd
from hub_audit import publish
from tests.compare import assert_same
from tests.hf_sedd.decoders import FAMILIES, LARGE, reference, tiny_decoder

CLOSE = {"atol": 1e-4, "rtol": 0}
AT_MASKS = """
import torch
ids, real = torch.tensor(ids), torch.tensor(real)
is_mask = (ids == model.config.mask_token_id) & real.bool()
others = torch.arange(model.config.vocab_size) != model.config.mask_token_id
result = model.log_probs(ids.to(model.input_device), attention_mask=real).cpu()[is_mask][:, others].tolist()
"""
KINDS = {
    "full": {},
    "shifted": {"backbone": "qwen2", "shifts_logits": True},
    "blocks": {"backbone": "qwen3", "attention_block": 4},
    "shifted blocks": {"attention_block": 4, "shifts_logits": True},
}


def inputs(name):
    given = reference(name)
    return {"ids": given.input_ids.tolist(), "real": given.attention_mask.tolist()}


def authors_log_probs(name):
    """From their raw logits: Dream's are shifted, and the mask is removed."""
    given, mask = reference(name), {"llada": 74, "dream": 75}[name]
    logits = given.logits.roll(1, 1) if name == "dream" else given.logits
    is_mask = (given.input_ids == mask) & given.attention_mask.bool()
    assert is_mask.any(-1).all() and not given.attention_mask.all()
    return logits[is_mask][:, torch.arange(logits.shape[-1]) != mask].log_softmax(-1).tolist()


def log_probs(model, name):
    with torch.no_grad():
        exec(AT_MASKS, variables := {"__name__": __name__, "model": model, **inputs(name)})
    return variables["result"]


@pytest.mark.parametrize("name", FAMILIES)
def test_a_published_conversion_gives_its_authors_numbers_with_no_package(hub, stranger, tmp_path, name):
    commit = hub.put("lab/original", LARGE / name / "hub")
    hf_sedd.convert("lab/original", tmp_path / "out")
    publish(tmp_path / "out", "me/model")

    loading = """
from transformers import AutoModel
model = AutoModel.from_pretrained("me/model", trust_remote_code=True, **options)
assert bool(options) == any(weight.is_meta for weight in model.parameters())
"""
    on_disk = {"device_map": "auto", "max_memory": {"cpu": "40KB"}, "offload_folder": str(tmp_path / "offload")}
    for options in ({}, on_disk):
        assert_same(stranger.run(loading + AT_MASKS, options=options, **inputs(name)), authors_log_probs(name), 1e-4)

    origin = {"architecture": FAMILIES[name], "source": "lab/original", "revision": commit, "license": None}
    assert hf_sedd.load("me/model").provenance == origin
    card = ModelCard.load("me/model")
    assert (card.data.base_model, f"[{FAMILIES[name]}]" in card.text) == ("lab/original", True)
    assert "Score Entropy" not in card.text
    usage = card.text.partition("```python\n")[2].partition("```")[0]
    assert stranger.run(usage + "result = model.family") == "decoder"


@pytest.mark.parametrize("name", FAMILIES)
def test_eager_attention_and_an_export_give_them_too(converted, tmp_path, name):
    folder = converted(f"large/{name}/hub")
    assert_same(log_probs(hf_sedd.load(folder, attn_implementation="eager"), name), authors_log_probs(name), 1e-4)
    if name == "dream":  # an export takes seconds
        hf_sedd.export(folder, tmp_path / "export")
        assert_same(log_probs(hf_sedd.load(tmp_path / "export"), name), authors_log_probs(name), 1e-4)


def test_the_bound_of_one_token_is_its_authors_cross_entropy(converted):
    model = hf_sedd.load(converted("large/llada/hub"))
    model.tokenizer.eos_token = None  # or a completion would be two tokens
    prompt, (token,) = (model.tokenizer.encode(text, add_special_tokens=False) for text in ("Say h", "i"))
    exact = -model.log_probs(torch.tensor([[*prompt, model.config.mask_token_id]]))[0, -1, token].item()
    bound = hf_sedd.evaluate(model, [{"prompt": "Say h", "completion": "i"}], draws=2)
    assert math.log(bound.perplexity) == pytest.approx(exact, abs=0.01)


@pytest.mark.parametrize("name", FAMILIES)
def test_lora_on_chats_lowers_their_bound_and_keeps_the_familys_sampler(cli, converted, tmp_path, name):
    base, turns = converted(f"large/{name}/hub"), (("user", "Say hi."), ("assistant", "hi"))
    chat = {"messages": [{"role": role, "content": content} for role, content in turns]}
    (tmp_path / "chats.jsonl").write_text(json.dumps(chat) + "\n")
    recipe = ["--from", base, "--lora-rank", 4, "--steps", 20, "--batch-size", 4, "--learning-rate", 0.01]

    result = cli("train", tmp_path / "chats.jsonl", tmp_path / "tuned", *recipe, "--device", "auto")

    assert result.exit_code == 0, result.stderr
    before, after = hf_sedd.load(base), hf_sedd.load(tmp_path / "tuned")
    old, new = (hf_sedd.evaluate(model, [chat], draws=64).bits_per_token for model in (before, after))
    assert new < 0.9 * old
    assert after.get_input_embeddings().weight.equal(before.get_input_embeddings().weight)
    assert after.generation_config.unmasking == before.generation_config.unmasking
    assert set(before.generation_config.eos_token_id) <= set(after.generation_config.eos_token_id)


@pytest.mark.parametrize("name", FAMILIES)
def test_lm_eval_scores_a_last_token_by_its_probability(converted, name):
    from lm_eval.api.instance import Instance

    from hf_sedd.harness import DiffusionLM

    scorer = DiffusionLM(converted(f"large/{name}/hub"))
    model, start = scorer.model, getattr(scorer.model.generation_config, "start_token_id", None)
    *prompt, token = [start] * (name == "dream") + model.tokenizer.encode("Say hi", add_special_tokens=False)
    exact = model.log_probs(torch.tensor([[*prompt, model.config.mask_token_id]]))[0, -1, token].item()
    [(found, _)] = scorer.loglikelihood([Instance("loglikelihood", {}, ("Say h", "i"), 0)])
    assert found == pytest.approx(exact, abs=0.01)


@pytest.mark.parametrize("kind", KINDS)
@torch.no_grad()
def test_padding_anywhere_changes_nothing(kind):
    model, ids = tiny_decoder(**KINDS[kind]), torch.arange(10, 20)[None]
    real = torch.tensor([[0, 0, 1, 1, 1, 0, 1, 1, 1, 1, 1, 1, 1, 0]]).bool()
    padded = torch.full(real.shape, -1).masked_scatter(real, ids)
    assert_close(model.encode(padded, [], real)[real], model.encode(ids, [])[0], **CLOSE)


@pytest.mark.parametrize(("kind", "first_to_see_it"), [("full", 0), ("blocks", 4), ("shifted blocks", 5)])
@torch.no_grad()
def test_a_token_is_seen_from_its_own_block_on(kind, first_to_see_it):
    model, ids = tiny_decoder(**KINDS[kind]), torch.arange(10, 22).repeat(2, 1)
    ids[1, 6] = 0
    one, other = model.encode(ids, [])
    assert ((one - other).abs().amax(-1) > 1e-5).tolist() == [place >= first_to_see_it for place in range(12)]


@pytest.mark.parametrize("padding", [0, 3])
@pytest.mark.parametrize("kind", KINDS)
@torch.no_grad()
def test_a_span_of_an_unchanged_canvas_gives_the_whole_passs_features(kind, padding):
    model, ids = tiny_decoder(**KINDS[kind]), torch.arange(10, 42).view(2, 16)
    real = torch.arange(16) >= torch.tensor([[0], [padding]])
    mask, cache = real if padding else None, model.new_cache()
    whole = model.encode(ids, [], mask)
    for span in (slice(0, 16), slice(3, 9), slice(8, 16), slice(15, 16)):
        found = model.encode_span(ids, [], mask, cache, span)
        assert_close(found[real[:, span]], whole[:, span][real[:, span]], **CLOSE)


@pytest.mark.parametrize("kind", ["blocks", "shifted blocks"])
@torch.no_grad()
def test_the_cache_of_finished_blocks_is_exact_as_the_canvas_grows(kind):
    model, ids = tiny_decoder(**KINDS[kind]), torch.arange(10, 22)[None]
    cache, blocks = model.new_cache(), []
    for end in (4, 8, 12):
        draft = ids[:, :end].masked_fill(torch.arange(end) >= end - 3, model.config.mask_token_id)
        model.encode_span(draft, [], None, cache, slice(end - 4, end))
        blocks.append(model.encode_span(ids[:, :end], [], None, cache, slice(end - 4, end)))
    assert_close(torch.cat(blocks, 1), model.encode(ids, []), **CLOSE)


@pytest.mark.parametrize("kind", ["blocks", "shifted blocks"])
@torch.no_grad()
def test_one_pass_beside_the_clean_text_gives_what_each_block_gets_alone(kind):
    model, clean = tiny_decoder(**KINDS[kind]), torch.arange(10, 22)[None]
    noised = clean.index_fill(1, torch.tensor([1, 3, 4, 6, 7, 8]), model.config.mask_token_id)
    texts = {start: torch.cat([clean[:, :start], noised[:, start : start + 4]], 1) for start in (0, 4, 8)}
    alone = [model.log_probs(text)[:, start:] for start, text in texts.items()]
    assert_close(model.log_probs(noised, clean_ids=clean), torch.cat(alone, 1), **CLOSE)


def test_a_backbone_that_cannot_see_its_whole_text_is_refused():
    with pytest.raises(ValueError, match="model_type must be"):
        tiny_decoder(backbone="mistral")
