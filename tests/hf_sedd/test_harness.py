import importlib
import math
import sys

import pytest
import torch
from datasets import Dataset
from lm_eval import simple_evaluate
from lm_eval.api.instance import Instance
from lm_eval.api.registry import get_model
from lm_eval.tasks import TaskManager

from hf_sedd import SEDDConfig, SEDDModel, load_demo
from hf_sedd.harness import DiffusionLM
from hf_sedd.vocabulary import character_tokenizer
from tests.hf_sedd.tiny import tiny_model

LETTERS = "abcd"
CONTEXT = 12
LIKELY, UNLIKELY = math.log(0.7), math.log(0.1)


class Alphabet(SEDDModel):
    """Goes round the alphabet from the first token that it sees: each place has its letter with probability 0.7.

    Given that token the others are independent, so the bound is the likelihood itself.
    """

    def modulations(self, sigma):
        return []

    def encode(self, ids, modulations, attention_mask=None):
        due = (ids[:, :1] + torch.arange(ids.shape[1])) % 4
        return torch.where(due[..., None] == torch.arange(5), LIKELY, UNLIKELY)

    def output_logits(self, features):
        return features


class Ignorant(Alphabet):
    """Independent letters, of which a has probability 0.7."""

    def encode(self, ids, modulations, attention_mask=None):
        return torch.tensor([LIKELY] + [UNLIKELY] * 4).expand(*ids.shape, 5)


def stub(kind, **options):
    sizes = {"hidden_size": 2, "num_attention_heads": 1, "num_hidden_layers": 1, "max_position_embeddings": CONTEXT}
    meaning = {"predicts": "probabilities", "time_conditioning": False, "scale_by_sigma": False}
    model = kind(SEDDConfig(vocab_size=5, **meaning, **sizes))
    model.tokenizer = character_tokenizer(LETTERS)
    return DiffusionLM(model, **options)


def ask(lm, kind, *requests):
    return getattr(lm, kind)([Instance(kind, {}, arguments, index) for index, arguments in enumerate(requests)])


def run_task(model, rows, task, **options):
    task = {
        "task": "local",
        "custom_dataset": lambda **_: {"test": Dataset.from_list(rows)},
        "test_split": "test",
        **task,
    }
    manager = TaskManager(include_defaults=False)
    return simple_evaluate(model, tasks=[task], task_manager=manager, bootstrap_iters=0, **options)


def test_a_choice_task_gets_the_closed_forms_likelihoods():
    rows = [
        {"question": "ab", "choices": ["c", "a", "cdab"], "answer": 0},
        {"question": "d", "choices": ["ba", "ab", "aa"], "answer": 2},
    ]
    fields = {"doc_to_text": "question", "doc_to_choice": "choices", "doc_to_target": "answer", "target_delimiter": ""}
    task = {"output_type": "multiple_choice", "metric_list": [{"metric": "acc"}], **fields}

    results = run_task(stub(Alphabet, draws=2000), rows, task)

    assert results["results"]["local"]["acc,none"] == 0.5
    answers = [answer for sample in results["samples"]["local"] for answer in sample["filtered_resps"]]
    exact = [LIKELY, UNLIKELY, 4 * LIKELY, 2 * UNLIKELY, 2 * LIKELY, LIKELY + UNLIKELY]
    assert [value for value, _ in answers] == pytest.approx(exact, rel=0.04)
    assert [greedy for _, greedy in answers] == [True, False, True, False, True, False]


def test_a_perplexity_task_scores_every_token_once_past_the_context():
    text = "aab" * 9
    task = {"output_type": "loglikelihood_rolling", "doc_to_text": "", "doc_to_target": "text"}
    results = run_task(
        stub(Ignorant, draws=2000), [{"text": text}], task | {"metric_list": [{"metric": "bits_per_byte"}]}
    )
    exact = -(2 * LIKELY + UNLIKELY) / 3 / math.log(2)
    assert results["results"]["local"]["bits_per_byte,none"] == pytest.approx(exact, rel=0.02)


def test_the_registered_name_loads_an_artifact_and_writes_as_the_model_does():
    model, prompt = load_demo(), "ROMEO:\nWhat is th"
    (greedy,) = model.generate_text(prompt, max_new_tokens=12, steps=12, unmasking="confidence", do_sample=False)
    rows = [{"prompt": prompt, "answer": greedy.removeprefix(prompt).partition(" ")[0]}]
    task = {"output_type": "generate_until", "doc_to_text": "prompt", "doc_to_target": "answer"}
    task |= {"generation_kwargs": {"until": [" "], "max_gen_toks": 12}, "metric_list": [{"metric": "exact_match"}]}

    results = run_task("hf-sedd", rows, task, model_args="pretrained=demo,draws=8", device="cpu", batch_size="auto")

    assert results["samples"]["local"][0]["filtered_resps"] == [rows[0]["answer"]] != [""]
    assert get_model("dummy").__name__ == "DummyLM"  # lm-eval's own models are still there


def test_what_does_not_fit_keeps_the_nearest_context():
    long = LETTERS * 5
    answers = ask(stub(Alphabet), "loglikelihood", (long + "a", "b"), ("a", long[1:]), (long, "abcc"), ("a", ""))
    assert [value for value, _ in answers[:2]] == pytest.approx([LIKELY, 19 * LIKELY], rel=0.02)
    assert [greedy for _, greedy in answers] == [True, True, False, True]
    assert answers[-1][0] == 0


def test_text_is_cut_at_the_earliest_stop_or_at_the_end_token():
    lm = stub(Alphabet)
    requests = [("a", {"until": ["a", "cd"], "max_gen_toks": 9}), ("cd", {"until": [], "max_gen_toks": 15})]
    assert ask(lm, "generate_until", *requests) == ["b", (LETTERS * 4)[:15]]
    lm.model.generation_config.eos_token_id = LETTERS.index("d")
    assert ask(lm, "generate_until", requests[1]) == ["abc"]


@pytest.mark.parametrize("settings", [{}, {"graph": "uniform", "noise": "geometric"}])
def test_answers_repeat_and_greedy_means_what_generation_writes(settings):
    lm = DiffusionLM(tiny_model(**settings), draws=4, steps=4)
    (written,) = ask(lm, "generate_until", ("To be", {"max_gen_toks": 4}))
    requests = [("To be", written), ("To be", written[:-1] + ("x" if written[-1] != "x" else "y"))]
    answers = ask(lm, "loglikelihood", *requests)
    assert [greedy for _, greedy in answers] == [True, False]
    assert ask(lm, "loglikelihood", *reversed(requests)) == answers[::-1]

    sampled = [("To be", {"max_gen_toks": 12, "do_sample": True, "temperature": 1.0})] * 2
    first, second = samples = ask(lm, "generate_until", *sampled)
    assert first != second
    assert ask(lm, "generate_until", *sampled) == samples


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.delitem(sys.modules, "hf_sedd.harness")
    monkeypatch.setitem(sys.modules, "lm_eval.models", None)
    with pytest.raises(ImportError, match=r"hf-sedd\[eval\]"):
        importlib.import_module("hf_sedd.harness")
