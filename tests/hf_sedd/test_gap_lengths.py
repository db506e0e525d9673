"""Gaps of unknown length."""

import pytest
import torch
from torch.nn.functional import one_hot

from hf_sedd import resolving
from tests.hf_sedd.masked_lms import byte_pair_tokenizer
from tests.hf_sedd.test_gap_text import Reciter, ids_of
from tests.hf_sedd.test_samplers import NETWORKS

TEXT = "Dear Maria, thank you for your patience"


@pytest.fixture
def reciter():
    """It knows its text by position, so only the right length puts the next typed token where it expects it."""
    tokenizer = byte_pair_tokenizer()
    return Reciter(tokenizer, ids_of(tokenizer, TEXT, "!" * 64))


@pytest.mark.parametrize(
    "prompt",
    [
        "Dear Maria, <mask:?> you for your patience",
        "Dear Maria, <mask:?> your patience",
        "Dear <mask:2-5> you for your patience",
        "<mask: 1 – 9 >, thank you for your patience",
        "Dear <mask:1-3>, thank <mask:?> your patience",
        "Dear <mask:1>, thank <mask:1-99999999> your patience",
    ],
)
def test_a_gap_takes_the_length_that_joins_its_neighbours_up(reciter, prompt):
    assert reciter.generate_text(prompt) == [TEXT]
    *_, last = resolving(reciter, prompt)
    assert "".join(piece for piece, _ in last.pieces) == TEXT


def test_a_length_outside_the_range_is_not_taken(reciter):
    seen = []
    reciter.generate_text("Dear Maria, <mask:2-3> you for your patience", callback=seen.append)
    assert seen[0].sequences.shape[1] - len(ids_of(reciter.tokenizer, TEXT)) in (1, 2)


def test_with_no_neighbours_the_likeliest_filling_decides(reciter):
    def sure_only_of_three(ids, modulations, attention_mask=None):
        lengths = torch.full((len(ids),), ids.shape[1]) if attention_mask is None else attention_mask.sum(-1)
        sureness = torch.where(lengths == 3, 20.0, 1.0)[:, None, None]
        return sureness * one_hot(reciter.by_heart[: ids.shape[1]], reciter.config.vocab_size)

    reciter.encode = sure_only_of_three
    assert reciter.generate_text("<mask:?>") == [reciter.tokenizer.decode(reciter.by_heart[:3])]


@pytest.mark.parametrize("network", NETWORKS)
def test_every_absorbing_network_settles_each_prompt_by_itself(network):
    model, prompts = NETWORKS[network](), ["To <mask:?> or not", "So <mask:2-4>."]
    if "uniform" in network:
        with pytest.raises(ValueError, match="needs an absorbing model"):
            model.generate_text(prompts)
        return
    together = model.generate_text(prompts, do_sample=False)
    assert together == [model.generate_text(prompt, do_sample=False)[0] for prompt in prompts]
    assert together[0].startswith("To ") and together[0].endswith(" or not") and "mask" not in together[0]


@pytest.mark.parametrize("size", ["0-3", "4-2", "1-", "-3", "??", "1-2-3", "1..3"])
def test_a_bad_range_is_refused(reciter, size):
    with pytest.raises(ValueError, match="is not a gap"):
        reciter.generate_text(f"Dear <mask:{size}>")
