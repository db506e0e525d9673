"""Block diffusion, against BD3-LM's own outputs and against sums over every set of masks."""

import math
from functools import partial
from itertools import combinations

import pytest
import torch
from torch.testing import assert_close

from hf_sedd import convert, evaluate
from tests.hf_sedd.decoders import tiny_decoder
from tests.hf_sedd.successors import SUCCESSORS, reference
from tests.hf_sedd.tiny import tiny_model

BLOCK = 4
TEXT = "To be, or no"
NETWORKS = {
    "bd3lm": partial(tiny_model, predicts="probabilities", time_conditioning=False),
    "decoder": tiny_decoder,
    "shifted decoder": partial(tiny_decoder, shifts_logits=True),
}
AS_A_STRANGER = """
import sys
import torch
from safetensors.torch import load_file
from transformers import AutoModel

model, theirs = AutoModel.from_pretrained(folder, trust_remote_code=True), load_file(reference)
noised, clean = theirs["input_ids"], theirs["clean_ids"]
hits = (noised != model.config.mask_token_id).float()[..., None].expand(-1, -1, 2)
result = {
    "log_probs": model.log_probs(noised, clean_ids=clean).tolist(),
    "prefix_log_probs": model.log_probs(theirs["prefix_ids"]).tolist(),
    "losses": sys.modules[type(model).__module__].row_losses(model, clean, clean, None, theirs["t"], hits).tolist(),
}
"""


@pytest.fixture(scope="module", params=NETWORKS)
def model(request):
    return NETWORKS[request.param](attention_block=BLOCK)


@torch.no_grad()
def exact_nats(model, ids, given):
    """Each block after the clean ones before it. A set of k masks among n places weighs 1 / (k C(n, k))."""
    total = 0.0
    for start in range(0, len(ids), BLOCK):
        places = range(max(start, given), min(start + BLOCK, len(ids)))
        for count in range(1, len(places) + 1):
            for masked in map(list, combinations(places, count)):
                noised = ids[: start + BLOCK].clone()
                noised[masked] = model.config.mask_token_id
                nats = -model.log_probs(noised[None])[0, masked, ids[masked]].sum().item()
                total += nats / (count * math.comb(len(places), count))
    return total


def test_a_stranger_gets_the_authors_probabilities_and_loss(stranger, tmp_path):
    convert(SUCCESSORS / "bd3lm/hub", tmp_path, tokenizer=SUCCESSORS / "bd3lm/tokenizer")
    theirs = reference("bd3lm")
    found = stranger.run(AS_A_STRANGER, folder=tmp_path, reference=SUCCESSORS / "bd3lm/reference.safetensors")
    for name in ("log_probs", "prefix_log_probs"):
        ours, expected = torch.tensor(found[name]), getattr(theirs, name)
        assert_close(ours.clamp(min=-1e5), expected.clamp(min=-1e5), atol=1e-4, rtol=0)
    assert_close(torch.tensor(found["losses"]), theirs.loss_per_token.sum(-1), atol=0, rtol=1e-5)


@torch.no_grad()
def test_one_pass_beside_the_clean_text_gives_what_each_block_gets_alone_however_it_is_padded(model):
    clean = model.tokenizer("To be, or n", return_tensors="pt").input_ids
    noised = clean.index_fill(1, torch.tensor([1, 4, 6, 7, 10]), model.config.mask_token_id)
    alone = []
    for start in range(0, clean.shape[1], BLOCK):
        alone.append(model.log_probs(torch.cat([clean[:, :start], noised[:, start : start + BLOCK]], 1))[0, start:])

    def padded(ids):
        return torch.cat([torch.nn.functional.pad(ids, sides, value=-1) for sides in ((3, 0), (0, 3))])

    real = padded(clean) >= 0
    found = model.log_probs(padded(noised), attention_mask=real, clean_ids=padded(clean))
    assert_close(found[real], torch.cat(alone * 2), atol=1e-5, rtol=0)


@torch.no_grad()
def test_the_loss_averages_to_the_exact_bound_without_the_first_token(model):
    ids = model.tokenizer(TEXT, return_tensors="pt").input_ids
    rows = ids.expand(4000, -1)
    with torch.random.fork_rng():
        torch.manual_seed(0)
        loss = model(rows, labels=rows).loss.item()
    assert loss == pytest.approx(exact_nats(model, ids[0], given=1) / (len(TEXT) - 1), rel=0.03)


def test_the_bound_is_the_exact_one_within_its_error(model, monkeypatch):
    monkeypatch.setattr(model.generation_config, "start_token_id", 0, raising=False)
    bound = evaluate(model, [TEXT], draws=4000)
    exact = exact_nats(model, torch.tensor([0, *model.tokenizer.encode(TEXT)]), given=1) / len(TEXT) / math.log(2)
    assert bound.tokens == len(TEXT) and bound.standard_error < 0.05
    assert bound.bits_per_token == pytest.approx(exact, abs=4 * bound.standard_error + 0.01)


@torch.no_grad()
def test_the_cache_of_finished_blocks_is_exact_as_the_text_grows(model):
    ids = torch.randint(40, (2, 14), generator=torch.Generator().manual_seed(0))
    real = torch.ones_like(ids, dtype=torch.bool)
    real[0, :2] = real[1, :6] = False
    modulations, cache = model.modulations(torch.ones(1)), model.new_cache()
    whole = model.encode(ids, modulations, real)
    for span in (slice(0, 6), slice(6, 10), slice(10, 14)):
        canvas, present = ids[:, : span.stop], real[:, : span.stop]
        masked = canvas.index_fill(1, torch.arange(span.start, span.stop), model.config.mask_token_id)
        model.encode_span(masked, modulations, present, cache, span)
        found = model.encode_span(canvas, modulations, present, cache, span)
        assert_close(found[real[:, span]], whole[:, span][real[:, span]], atol=1e-5, rtol=0)


def test_a_network_that_reads_time_has_no_cache():
    assert tiny_model(attention_block=BLOCK).new_cache() is None
