import json
import math

import pytest
import torch

from hf_sedd import SEDDConfig, SEDDModel, evaluate
from hf_sedd.corpus import TokenSequence
from hf_sedd.likelihood import estimate_bound
from hf_sedd.vocabulary import character_tokenizer
from tests.hf_sedd.tiny import tiny_model

LETTERS = torch.tensor([0.5, 0.25, 0.125, 0.125])
ENTROPY = 1.75
TEXT = "aaaabbcd" * 64  # in exactly those shares


class Oracle(SEDDModel):
    """The exact scores of independent letters. Its features are the noised token and the noise level."""

    def modulations(self, sigma):
        return sigma

    def encode(self, ids, sigma, attention_mask=None):
        return torch.stack([ids.float(), sigma[:, None].expand(ids.shape)], -1)

    def logits_at(self, features, places):
        ids, sigma = features[places.unbind(-1)].unbind(-1)
        kept = (-sigma[:, None]).exp()
        if self.config.graph == "absorb":
            noised = torch.cat([kept * LETTERS, 1 - kept], -1)
        else:
            noised = kept * LETTERS + (1 - kept) / 4
        return (noised / noised.gather(-1, ids.long()[:, None])).log()


@pytest.mark.parametrize(
    ("graph", "noise"), [("absorb", "loglinear"), ("uniform", "geometric"), ("uniform", "loglinear")]
)
def test_exact_scores_give_the_entropy_within_the_standard_error(graph, noise):
    sizes = {"hidden_size": 2, "num_attention_heads": 1, "num_hidden_layers": 1, "max_position_embeddings": 32}
    model = Oracle(
        SEDDConfig(vocab_size=4 + (graph == "absorb"), graph=graph, noise=noise, scale_by_sigma=False, **sizes)
    )
    model.tokenizer = character_tokenizer("abcd")

    bounds = [evaluate(model, TEXT, draws=200, seed=seed) for seed in range(20)]

    errors = torch.tensor([(bound.bits_per_token - ENTROPY) / bound.standard_error for bound in bounds])
    assert errors.mean().abs() < 1
    assert 0.6 < errors.std() < 1.5  # the stated error is the true one
    assert bounds[0].standard_error < 0.05
    assert bounds[0].perplexity == pytest.approx(2 ** bounds[0].bits_per_token)


def test_the_bound_on_shakespeare_is_the_originals_loss(cli, converted, held_out_shakespeare):
    result = cli("evaluate", converted("hub-layout"), held_out_shakespeare, "--draws", 2, "--json")
    assert json.loads(result.stdout)["bits_per_token"] == pytest.approx(3.01, abs=0.04)


@pytest.mark.parametrize("noise", ["loglinear", "geometric"])
def test_forcing_a_mask_gives_the_same_bound_with_less_noise(noise):
    model, examples = tiny_model(noise=noise, sigma_max=5.0), [TokenSequence(torch.arange(6), given=3)]
    plain, forced = (
        estimate_bound(model, examples, draws=20_000, batch_size=2000, always_mask=always) for always in (False, True)
    )
    assert forced.bits_per_token == pytest.approx(plain.bits_per_token, abs=3 * plain.standard_error)
    assert forced.standard_error < plain.standard_error / 2


def test_a_new_model_knows_nothing():
    model = SEDDModel(tiny_model().config).eval()
    model.tokenizer = tiny_model().tokenizer
    bound = evaluate(model, TEXT + "abc")
    assert bound.tokens == len(TEXT) + 3
    assert bound.bits_per_token == pytest.approx(math.log2(model.config.tokens), abs=3 * bound.standard_error)


def test_a_file_saved_on_windows_gives_the_same_bound(cli, converted, tmp_path):
    (tmp_path / "clean.txt").write_bytes(b"To be,\nor not\n")
    (tmp_path / "windows.txt").write_bytes(b"\xef\xbb\xbfTo be,\r\nor not\r\n")
    clean, windows = (
        cli("evaluate", converted("uniform"), tmp_path / name, "--draws", 8) for name in ("clean.txt", "windows.txt")
    )
    assert clean.stdout == windows.stdout != ""


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"", "is empty"), (b" \n", "is empty"), (b"\xff\xfeT\0", "not UTF-8"), (b"1 + 1", "no token for")],
)
def test_a_bad_text_file_is_named(cli, converted, tmp_path, content, message):
    (tmp_path / "text.txt").write_bytes(content)
    result = cli("evaluate", converted("uniform"), tmp_path / "text.txt")
    assert (result.exit_code, message in result.stderr) == (2, True)
