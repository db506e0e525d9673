import json
import math
from dataclasses import asdict

import pytest
import torch
from transformers import GPT2Config, GPT2LMHeadModel, RobertaConfig, RobertaForMaskedLM

from hf_sedd import evaluate, load_demo
from hf_sedd.judging import Judge, write_samples
from hf_sedd.vocabulary import character_tokenizer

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


def test_the_command_gives_the_verdict_alone_or_beside_the_bound(cli, folder, judge, tmp_path):
    options = ["--judge", folder, "--samples", 3, "--batch-size", 2, "--length", 12, "--steps", 4, "--seed", 1]
    model = load_demo()
    texts = write_samples(model, 3, length=12, batch_size=2, steps=4, seed=1)
    assert [len(text) for text in set(texts)] == [12, 12, 12]
    verdict = judge.score(texts)
    assert cli("evaluate", "demo", *options).stdout == f"{verdict}\n"

    (tmp_path / "text.txt").write_text(text := "To be, or not to be")
    both = cli("evaluate", "demo", tmp_path / "text.txt", *options, "--draws", 2, "--json")
    bound = evaluate(model, text, length=12, batch_size=2, draws=2, seed=1)
    assert json.loads(both.stdout) == asdict(bound) | {"judge": {"name": str(folder), **asdict(verdict)}}
    assert (bound.blocks, bound.tokens) == (2, len(text))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Give a text"),
        (["text.txt", "--samples", 2], "Add --judge"),
        (["--judge", "."], "The judge . could not be loaded"),
        (["text.txt", "--length", 129], "past the model's context of 128"),
    ],
)
def test_a_bad_call_is_explained(cli, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "text.txt").write_text("To be")
    result = cli("evaluate", "demo", *arguments)
    assert (result.exit_code, message in result.stderr) == (2, True)
