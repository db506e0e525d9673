"""The samplers of LLaDA, Dream and block diffusion, and their caches."""

from functools import cache

import pytest
import torch

from hf_sedd import load
from hf_sedd.generation.settings import default_generation_config
from tests.end_to_end.test_main_job import LOAD
from tests.hf_sedd.decoders import reference, tiny_decoder
from tests.hf_sedd.masked_lms import tiny_masked_lm
from tests.hf_sedd.reference import fit
from tests.hf_sedd.tiny import tiny_model

# The authors count steps over all blocks, and their guidance from 0.
REPLIES = {
    "llada": {
        "reply": {"steps": 16},
        "reply_blocks": {"block_length": 8, "steps": 4},
        "reply_guided": {"steps": 16, "guidance_scale": 2.5},
        "reply_threshold": {"block_length": 8, "threshold": 0.3},
    },
    "dream": {
        "reply": {"steps": 16, "unmasking": "confidence"},
        "reply_entropy": {"steps": 8},
        "reply_margin": {"steps": 8, "unmasking": "margin"},
    },
}
REPLY = """
import torch
chat, greedy = [{"role": "user", "content": "Say hi."}], {"max_new_tokens": 16, "do_sample": False}
prompt = model.tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")["input_ids"]
result = {
    name: [model.generate(prompt, **greedy, **own)[0, -16:].tolist(), *model.generate_text(chat, **greedy, **own)]
    for name, own in replies.items()
}
"""
PADDED = torch.tensor([[3, 1, 4, 1, 5, 9, 2], [6, 5, 3, -1, -1, -1, -1]])


@pytest.fixture(scope="module")
def large(converted):
    return cache(lambda name: load(converted(f"large/{name}/hub")))


def widths_read(model):
    """A list that gets the number of columns of each pass."""
    widths = []
    model.get_input_embeddings().register_forward_hook(lambda module, inputs, output: widths.append(output.shape[1]))
    return widths


@pytest.mark.parametrize("name", REPLIES)
def test_every_reply_is_its_authors_with_no_package(converted, large, stranger, name):
    found = stranger.run(LOAD + REPLY, source=converted(f"large/{name}/hub"), options={}, replies=REPLIES[name])
    replies = {key: ids.flatten().tolist() for key, ids in vars(reference(name)).items() if key.startswith("reply")}
    assert found == {key: [ids, large(name).tokenizer.decode(ids)] for key, ids in replies.items()}


def test_lladas_threshold_takes_as_many_passes_as_its_authors(large):
    passes, options = [], REPLIES["llada"]["reply_threshold"]
    large("llada").generate(reference("llada").prompt_ids, max_new_tokens=16, callback=passes.append, **options)
    assert len(passes) == 10


def test_a_shifted_model_never_has_a_mask_first(large):
    dream = large("dream")
    assert dream.generate_text("<mask:2>i", seed=0)[0].endswith("i")
    with pytest.raises(ValueError, match="cannot open with a mask"):
        dream.infill(torch.tensor([[dream.config.mask_token_id, 3]]))


@pytest.mark.parametrize("guidance_scale", [1.0, 2.0])
@pytest.mark.parametrize("shifts_logits", [False, True])
@pytest.mark.parametrize("cache", ["prefix", "dual"])
def test_a_cache_gives_the_plain_text_wherever_no_key_can_go_stale(cache, shifts_logits, guidance_scale):
    """At one step a block none is used again, and a single layer's depend on their own tokens alone."""
    model = tiny_decoder(shifts_logits=shifts_logits)
    options = {"max_new_tokens": 12, "block_length": 4, "unmasking": "confidence", "guidance_scale": guidance_scale}

    def written(**more):
        return model.generate(PADDED, PADDED >= 0, seed=0, **options, **more).tolist()

    assert written(steps=1, cache=cache) == written(steps=1)
    del model.backbone.model.layers[1:]
    assert written(steps=4, cache=cache) == written(steps=4)


@pytest.mark.parametrize(
    ("cache", "expected"), [(None, [13] * 6), ("prefix", [13, 6, 6, 13, 3, 3]), ("dual", [13, 3, 3, 13, 3, 3])]
)
def test_after_a_blocks_first_pass_a_cache_spares_the_rest(cache, expected):
    model = tiny_decoder()
    widths = widths_read(model)
    model.generate(PADDED, PADDED >= 0, max_new_tokens=6, block_length=3, unmasking="confidence", cache=cache)
    assert widths == expected


def test_a_network_without_a_cache_refuses_one():
    with pytest.raises(ValueError, match="keeps keys and values"):
        tiny_masked_lm().generate(cache="dual")


def block_diffusion(network, **settings):
    if network == "DDiT":
        model = tiny_model(predicts="probabilities", time_conditioning=False, attention_block=4, **settings)
    else:
        model = tiny_decoder(attention_block=4, shifts_logits=network == "shifted decoder", **settings)
    model.generation_config = default_generation_config(schedule="even", unmasking="random")
    return model


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"unmasking": "diffusion", "steps": 3, "guidance_scale": 2.0},
        {"unmasking": "confidence", "block_length": 2, "block_size": 6},
        {"eos_token_id": list(range(10, 14)), "num_return_sequences": 3},
    ],
)
@pytest.mark.parametrize("network", ["DDiT", "decoder", "shifted decoder"])
def test_the_cache_of_finished_blocks_gives_the_uncached_text_past_the_context(network, options):
    model = block_diffusion(network, max_position_embeddings=16)
    prompts = PADDED.masked_fill(PADDED == 1, model.config.mask_token_id)
    cached, uncached = (
        model.generate(prompts, prompts >= 0, max_new_tokens=30, seed=0, use_cache=use_cache, **options)
        for use_cache in (True, False)
    )
    assert cached.equal(uncached) and model.config.mask_token_id not in cached and cached.shape[1] == 37


def test_a_block_takes_a_pass_for_each_mask_and_no_more():
    model = block_diffusion("DDiT", max_position_embeddings=16)
    widths = widths_read(model)
    model.generate(PADDED[1:, :3], max_new_tokens=18)
    assert widths == [4, *[8, 4, 4, 4] * 3, 12, 4, 4, 4, 8, 4, 4, 4]


@torch.no_grad()
def test_block_diffusion_draws_a_block_in_any_order_given_the_clean_ones_before():
    """Blocks of two over three tokens: the prompt's block has one mask, and the next is the mean of its two orders."""
    model = tiny_model(vocab_size=4, predicts="probabilities", time_conditioning=False, attention_block=2)
    for name, weight in model.named_parameters():
        weight *= 3 if "attn" in name or "vocab" in name else 1  # so that the tokens depend on each other
    texts = torch.cartesian_prod(torch.tensor([1]), *[torch.arange(3)] * 3)

    def chance(place, *hidden):
        log_probs = model.log_probs(texts.index_fill(1, torch.tensor([place, *hidden]), 3))
        return log_probs[:, place].gather(-1, texts[:, place, None])[:, 0].exp()

    exact = chance(1, 2, 3) * (chance(2, 3) * chance(3) + chance(3, 2) * chance(2)) / 2
    options = {"schedule": "even", "unmasking": "random", "num_return_sequences": 6000, "seed": 0}
    drawn = model.generate(texts[:1, :1], max_new_tokens=3, **options)
    assert fit((drawn[:, 1:] @ torch.tensor([9, 3, 1])).bincount(minlength=27)[None], exact[None]) > 1e-3
