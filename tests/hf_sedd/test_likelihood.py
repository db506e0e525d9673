import json
import math
import shutil
from pathlib import Path
from statistics import stdev

import pytest
import torch
from huggingface_hub import ModelCard

from hf_sedd import SEDDConfig, SEDDModel, evaluate, load, sha256_file
from hf_sedd.diffusion.loss import row_losses, to_time
from hf_sedd.examples import TokenSequence, collate
from hf_sedd.likelihood import estimate_bound
from hf_sedd.vocabulary import character_tokenizer
from tests.hf_sedd.masked_lms import tiny_masked_lm
from tests.hf_sedd.texts import AMHARIC
from tests.hf_sedd.tiny import CHARACTERS, tiny_model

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
@pytest.mark.parametrize("graph", ["absorb", "uniform"])
def test_weighted_noise_gives_the_mean_of_the_plain_loss(graph, noise):
    model, ids = tiny_model(graph=graph, noise=noise, sigma_max=5.0), torch.arange(6)
    torch.manual_seed(0)
    rows = collate([TokenSequence(ids, given=3)] * 10_000)
    with torch.no_grad():
        t = to_time(torch.rand(10_000))
        plain = row_losses(model, rows["input_ids"], rows["labels"], None, t, torch.rand(10_000, 6, 2)) / 3
    prior = model.config.build_graph().prior_loss(model.config.build_noise().total(torch.tensor(1.0)).item())

    bound = estimate_bound(model, [TokenSequence(ids, given=3)], draws=10_000, batch_size=2000)

    assert math.log(bound.perplexity) == pytest.approx(plain.mean().item() + prior, abs=4 * plain.std().item() / 100)


@pytest.mark.parametrize("graph", ["absorb", "uniform"])
def test_the_error_on_one_token_completions_is_the_spread_over_seeds(graph):
    model = tiny_model(graph=graph, num_hidden_layers=1)
    rows = [{"prompt": "ab", "completion": letter} for letter in "abcde" * 20]

    bounds = [evaluate(model, rows, batch_size=1000, seed=seed) for seed in range(40)]

    spread = stdev(bound.bits_per_token for bound in bounds)
    errors = sorted(bound.standard_error for bound in bounds)
    assert 0.75 < errors[20] / spread < 1.35
    assert errors[-1] < 2 * errors[0]  # no run is fooled by the hits that it happened to miss


def test_the_noise_is_the_seeds_alone_and_dropout_is_off():
    model, rows = tiny_model(), [{"prompt": "a", "completion": "b" * size} for size in range(1, 9)]
    expected = evaluate(model, rows, draws=4, batch_size=2).bits_per_token
    state = torch.get_rng_state()

    assert evaluate(model.train(), rows, draws=4, batch_size=12).bits_per_token == pytest.approx(expected, rel=1e-5)
    assert all(module.training for module in model.modules())
    assert torch.equal(state, torch.get_rng_state())


def test_a_cap_takes_blocks_from_all_parts_of_the_text():
    model, blocks = tiny_model(), [TokenSequence(torch.full((8,), token)) for token in range(12)]
    reports = []
    capped = estimate_bound(model, blocks, draws=2, max_tokens=24, progress=lambda *report: reports.append(report))
    assert capped == estimate_bound(model, blocks[::4], draws=2)
    assert (capped.tokens, reports[-1]) == (24, (6, 6))


@pytest.mark.parametrize(
    ("text", "tokens", "size"),
    [
        ("aé€", 3, 6),
        ([{"prompt": "aaa", "completion": "€€"}], 2, 6),
        ([{"messages": [{"role": "user", "content": "aaa"}, {"role": "assistant", "content": "é"}]}], 2, 2),
    ],
)
def test_bits_per_byte_count_the_scored_text_in_utf_8(text, tokens, size):
    model = tiny_model()
    model.tokenizer = character_tokenizer(CHARACTERS[:-2] + "é€")
    bound = evaluate(model, text, draws=4)
    assert bound.bits_per_byte == pytest.approx(bound.bits_per_token * tokens / size)
    assert bound.bits_per_byte_error == pytest.approx(bound.standard_error * tokens / size)


def test_a_path_or_a_list_is_read_and_a_files_name_is_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model, one, two = tiny_model(), Path("valid.txt"), Path("notes")
    one.write_text("To be,")
    two.write_text("or not")

    def bound(text):
        return evaluate(model, text, draws=2)

    assert bound(one) == bound("To be,") == bound(["To be,"])
    assert bound([one, two]) == bound(("To be,", {"text": "or not"})) == bound("To be,\n\nor not").over_bytes(12)
    assert bound(["valid.txt"]).tokens == 9
    assert bound("a" * 300).tokens == 300
    for name in ("valid.txt", "notes", "misspelt.jsonl"):
        with pytest.raises(ValueError, match="looks like the name of a file"):
            bound(name)
    for wrong, message in (([], "empty"), ([3], "Item 1 is of the type int"), (["a", {"completion": "b"}], "Item 2")):
        with pytest.raises(ValueError, match=message):
            bound(wrong)


def test_unknown_tokens_never_flatter_the_bound(cli, tmp_path):
    (model := tiny_masked_lm(architecture="bert")).save_pretrained(tmp_path / "model")
    (tmp_path / "amharic.txt").write_text(AMHARIC, encoding="utf-8")
    result = cli("evaluate", tmp_path / "model", tmp_path / "amharic.txt")
    assert (result.exit_code, model.tokenizer.unk_token in result.stderr) == (2, True)

    known, with_one_unknown = (evaluate(model, "thank you " * 10 + word, draws=2) for word in ("", "ሰላም"))
    assert (with_one_unknown.tokens, with_one_unknown.bits_per_byte) == (known.tokens, None)
    assert known.bits_per_byte is not None


def test_the_bound_goes_into_the_card_beside_what_is_there(cli, converted, tmp_path):
    folder = shutil.copytree(converted("hub-layout"), tmp_path / "model")
    (card := folder / "README.md").write_text(card.read_text() + "\nMy own note.\n")
    before = ModelCard.load(card)
    (text := tmp_path / "secret.txt").write_text("To be, or not to be")

    assert "is in the card" in cli("evaluate", folder, text, "--draws", 2, "--card").stderr
    cli("evaluate", folder, text, "--draws", 2, "--card", "--dataset", "Hamlet")
    bound = json.loads(cli("evaluate", folder, text, "--draws", 4, "--card", "--dataset", "Hamlet", "--json").stdout)

    after = ModelCard.load(card)
    figures = [
        (each.metric_type, each.metric_value) for each in after.data.eval_results if each.dataset_name == "Hamlet"
    ]
    assert figures == [(name, round(bound[name], 3)) for name in ("perplexity", "bits_per_token", "bits_per_byte")]
    assert (len(after.data.eval_results), after.text, after.data.tags) == (6, before.text, before.data.tags)
    assert "secret" not in card.read_text()
    assert load(folder).manifest_sha256 == load(converted("hub-layout")).manifest_sha256


def test_the_bound_on_training_text_stays_out_of_the_card(cli, tmp_path):
    (text := tmp_path / "text.txt").write_text("To be")
    model = tiny_model()
    model.provenance = {"training": {"data_sha256": sha256_file(text)}}
    model.save_pretrained(tmp_path / "model")
    result = cli("evaluate", tmp_path / "model", text, "--card")
    assert (result.exit_code, "was trained on" in result.stderr) == (2, True)


def test_a_new_model_knows_nothing():
    model = SEDDModel(tiny_model().config).eval()
    model.tokenizer = tiny_model().tokenizer
    bound = evaluate(model, TEXT + "abc")
    assert bound.tokens == len(TEXT) + 3
    assert bound.bits_per_token == pytest.approx(math.log2(model.config.tokens), abs=1e-3)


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


def test_a_short_text_gets_enough_draws_for_its_error_to_mean_something():
    bounds = [evaluate(tiny_model(), "To be, or not to be", draws=2, seed=seed) for seed in range(10)]
    mean = sum(bound.bits_per_token for bound in bounds) / len(bounds)
    assert all(abs(bound.bits_per_token - mean) < 4 * bound.standard_error for bound in bounds)


def test_a_batch_of_empty_rows_is_refused():
    empty = torch.zeros(1, 0, dtype=torch.long)
    with pytest.raises(ValueError, match="no tokens"):
        tiny_model()(empty, labels=empty)
