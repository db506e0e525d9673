import json
import math
from dataclasses import asdict
from statistics import stdev

import pytest
import torch
from transformers import GPT2Config, GPT2LMHeadModel, RobertaConfig, RobertaForMaskedLM

from hf_sedd import compare_samplers, evaluate, load_demo
from hf_sedd.judging import Judge
from hf_sedd.vocabulary import character_tokenizer
from tests.hf_sedd.decoders import tiny_decoder
from tests.hf_sedd.tiny import tiny_model

CONTEXT = 8
TOKENIZER = character_tokenizer(map(chr, range(128)), end_token=True)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    torch.manual_seed(0)
    sizes = {"n_positions": CONTEXT, "n_embd": 16, "n_layer": 1, "n_head": 2, "initializer_range": 0.5}
    model = GPT2LMHeadModel(GPT2Config(vocab_size=129, bos_token_id=128, eos_token_id=128, **sizes))
    folder = tmp_path_factory.mktemp("judge")
    model.save_pretrained(folder)
    TOKENIZER.save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def judge(folder):
    return Judge(str(folder), "cpu")


def surprise(judge, before, character):
    """One pass for one token."""
    logits = judge.model(torch.tensor([before])).logits[0, -1]
    return -logits.log_softmax(-1)[ord(character)].item()


def test_only_the_texts_are_scored_and_every_token_counts_alike(judge):
    verdict = judge.score(["aab", "", "z"], ["Hi ", "unused", ""])

    ids = [128, *b"Hi aab"]
    nats = sum(surprise(judge, ids[:place], chr(ids[place])) for place in (4, 5, 6)) + surprise(judge, [128], "z")
    assert verdict.perplexity == pytest.approx(math.exp(nats / 4), rel=1e-4)
    assert verdict.entropy == pytest.approx((math.log(3) - 2 / 3 * math.log(2) + 0) / 2)
    assert (verdict.tokens, verdict.samples) == (4, 2)


def test_a_text_past_the_judges_context_is_scored_whole(judge):
    text = "To be, or not t"
    ids = [128, *text.encode()]
    starts = [0] * 8 + [4] * 4 + [7] * 3
    nats = sum(surprise(judge, ids[start:place], chr(ids[place])) for place, start in enumerate(starts, 1))
    verdict = judge.score([text])
    assert (verdict.tokens, verdict.perplexity) == (15, pytest.approx(math.exp(nats / 15), rel=1e-4))

    after_a_long_context = judge.score(["t"], [text[:-1]])
    assert math.log(after_a_long_context.perplexity) == pytest.approx(surprise(judge, ids[7:15], "t"), rel=1e-4)


def test_a_judge_that_sees_the_answer_is_refused(tmp_path):
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    RobertaForMaskedLM(RobertaConfig(vocab_size=129, initializer_range=0.5, **sizes)).save_pretrained(tmp_path)
    TOKENIZER.save_pretrained(tmp_path)
    with pytest.raises(ValueError, match="must be a causal language model"):
        Judge(str(tmp_path))


@pytest.mark.parametrize(("texts", "contexts", "message"), [([""], None, "empty"), (["a"], [], "one for each")])
def test_what_cannot_be_judged_is_named(judge, texts, contexts, message):
    with pytest.raises(ValueError, match=message):
        judge.score(texts, contexts)


def test_the_errors_are_those_of_the_mean_over_samples(judge):
    texts = ["aab", "xyz", "ccc", "To "]
    alone = [judge.score([text]) for text in texts]
    verdict = judge.score(texts)

    nats = stdev(math.log(each.perplexity) for each in alone) / 2
    assert verdict.perplexity_error == pytest.approx(verdict.perplexity * nats, rel=1e-4)
    assert verdict.entropy_error == pytest.approx(stdev(each.entropy for each in alone) / 2)
    assert alone[0].perplexity_error is None


def test_each_sampler_runs_at_each_step_count_and_its_passes_are_counted(judge):
    model = tiny_model(predicts="probabilities", time_conditioning=False)
    samplers = [{}, {"unmasking": "confidence"}, {"unmasking": "confidence", "guidance_scale": 2.0, "steps": 3}]

    table = compare_samplers(model, judge, steps=[4, 200], samplers=samplers, samples=8, length=12, seed=1)

    assert [row.steps for row in table.rows] == [4, 200, 4, 200, 3]
    assert [row.passes.value for row in table.rows[2:]] == [4, 12, 6]
    assert 10 < table.rows[1].passes.value <= 12  # of 200 steps, only those that lift a mask need the network
    generator = torch.Generator().manual_seed(1)
    first_batch = model.generate_text(["", ""], steps=4, max_new_tokens=12, generator=generator)
    assert table.rows[0].texts[:2] == first_batch
    assert all(row.verdict == judge.score(row.texts) and row.seconds.error is not None for row in table.rows)

    left, right = table.plot().axes
    assert len(left.containers) == len(right.containers) == 3
    assert list(right.containers[1].lines[0].get_ydata()) == [row.verdict.entropy for row in table.rows[2:4]]


def test_passes_from_a_cache_are_counted_too(judge):
    plain = {"unmasking": "confidence", "schedule": "even", "block_length": 4, "steps": 2}
    table = compare_samplers(tiny_decoder(), judge, samplers=[plain, plain | {"cache": "dual"}], samples=2, length=8)
    assert [row.passes.value for row in table.rows] == [4, 4]


def test_real_text_is_judged_in_passages_of_the_samples_length(judge):
    table = compare_samplers(tiny_model(), judge, steps=[1], text="To be, or not to b", samples=9, length=4)
    assert table.real_text == judge.score(["To b", "e, o", "r no", "t to"])


def test_the_command_gives_one_table_and_one_plot_beside_the_bound(cli, folder, judge, tmp_path):
    (file := tmp_path / "text.txt").write_text(text := "To be, or not to be, that is the question")
    options = [file, "--judge", folder, "--samples", 3, "--length", 12, "--draws", 2, "--seed", 1, "--device", "auto"]
    options += ["--steps", "2, 4", "--sampler", "default", "--sampler", "top-k=3, suppress_tokens=[1, 2],steps=5"]
    model, samplers = load_demo(), [{}, {"top_k": 3, "suppress_tokens": [1, 2], "steps": 5}]
    table = compare_samplers(model, judge, steps=[2, 4], samplers=samplers, text=text, samples=3, length=12, seed=1)
    bound = evaluate(model, text, length=12, draws=2, seed=1)

    facts = json.loads(cli("evaluate", "demo", *options, "--json").stdout)
    sentence, _, _, _, *lines = cli("evaluate", "demo", *options, "--plot", tmp_path / "a.png").stdout.splitlines()

    assert (facts.items() >= asdict(bound).items(), sentence) == (True, str(bound))
    assert [row["verdict"] for row in facts["samplers"]] == [asdict(row.verdict) for row in table.rows]
    assert facts["real_text"] == asdict(table.real_text)
    cells = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]
    names = [["default", "2"], ["default", "4"], ["top_k=3, suppress_tokens=[1, 2]", "5"], ["Real text", ""]]
    assert [row[:2] for row in cells] == names
    assert cells[-1][-1] == f"{table.real_text.entropy:.3f} ± {table.real_text.entropy_error:.3f}"
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_one_rows_verdict_is_under_judge_in_json(cli, folder):
    facts = json.loads(cli("evaluate", "demo", "--judge", folder, "--length", 4, "--steps", 1, "--json").stdout)
    assert facts["judge"] == {"name": str(folder), **facts["samplers"][0]["verdict"]}
    assert facts["judge"]["samples"] == 16


@pytest.mark.parametrize(
    ("sampler", "message"), [({"heat": 1}, "heat"), ({"seed": 1}, "no setting of a sampler"), ({"steps": 0}, "steps")]
)
def test_a_wrong_sampler_is_refused_before_any_is_run(judge, sampler, message):
    with pytest.raises(ValueError, match=message):
        compare_samplers(tiny_model(), judge, samplers=[{}, sampler], progress=lambda *_: pytest.fail("It ran."))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Give a text"),
        (["text.txt", "--samples", 2], "Add --judge"),
        (["--judge", ".", "--steps", "8,x"], "--steps takes whole numbers"),
        (["--judge", ".", "--sampler", "confidence"], "--sampler takes"),
        (["--judge", ".", "--plot", "nowhere/a.png"], "is no folder"),
        (["text.txt", "--card"], "Give a folder"),
        (["--judge", "."], "The judge . could not be loaded"),
        (["text.txt", "--length", 129], "past the model's context of 128"),
    ],
)
def test_a_bad_call_is_explained(cli, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "text.txt").write_text("To be")
    result = cli("evaluate", "demo", *arguments)
    assert (result.exit_code, message in result.stderr) == (2, True)
