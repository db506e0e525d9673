"""System One on simulated accelerators: the CPU's answers, with few waits."""

import random
from functools import cache, partial
from unittest import mock

import pytest
import torch

from system_one import SystemOne, SystemOneModel
from system_one.data.labels import to_example
from system_one.data.requests import Row
from system_one.runtime import transfers
from system_one.training.learner import Batch, Learner
from tests.compare import assert_same
from tests.devices import simdev
from tests.devices.placing import PLACEMENTS, placed, without_priors
from tests.system_one import multimodal
from tests.system_one.tiny import EVERY_TYPE, QUESTIONS, STATE, tiny_model
from tests.system_one.tiny_encoders import embedding_model, sentencepiece_tokenizer, seq2seq_backbone, seq2seq_model

OPTIONS = {name: QUESTIONS[name] for name in ("team", "mood")}
LONG = {f"long {number}": {"type": "noul", "instructions": f"{number} {STATE * 12}"} for number in range(3)}
MODELS = {
    "llama": tiny_model,
    "gemma3": partial(tiny_model, architecture="gemma3_text"),
    "lfm2": partial(tiny_model, architecture="lfm2"),
    "llava": multimodal.seeing_model,
    "qwen2 audio": multimodal.hearing_model,
    "t5": seq2seq_model,
    "bart": lambda: SystemOneModel.from_backbone(seq2seq_backbone("bart"), sentencepiece_tokenizer(opens=True)),
    "bert": embedding_model,
    "bert, other poolings": partial(embedding_model, pooling=("cls", "max", "lasttoken", "weightedmean")),
}
# Each is a model, the engine's settings, and the requests of one call. Together they take every way of reading.
CALLS = {
    "packed": ("llama", {}, [(STATE, EVERY_TYPE)]),
    "pointer": ("llama", {"readout": "codes", "spans": "pointer"}, [(STATE, EVERY_TYPE)]),
    "pieces": ("llama", {}, [(STATE * 30, QUESTIONS | LONG)]),
    "shared opening": ("llama", {"token_budget": 256}, [(f"{STATE} {number}", QUESTIONS) for number in range(3)]),
    "running on": ("gemma3", {"attention": "set"}, [(STATE, QUESTIONS)]),
    "past a window": ("gemma3", {}, [(STATE, QUESTIONS)]),
    "convolutions": ("lfm2", {}, [(STATE, EVERY_TYPE)]),
    "t5": ("t5", {}, [(STATE, EVERY_TYPE)]),
    "bart": ("bart", {}, [(STATE, QUESTIONS)]),
    "embedding": ("bert", {}, [(STATE, OPTIONS)]),
    "poolings": ("bert, other poolings", {}, [(STATE, OPTIONS)]),
}
MEDIA_CALLS = {
    "picture": ("llava", {}, [("", QUESTIONS, [multimodal.noise_picture()])]),
    "sound": ("qwen2 audio", {}, [("", QUESTIONS, [multimodal.tone(440)])]),
}
EVERY_CALL = CALLS | MEDIA_CALLS


def caller(model, call):
    _, settings, requests = EVERY_CALL[call]
    return partial(without_priors(model, **settings).system_one_batch, requests)


def build(call):
    return MODELS[EVERY_CALL[call][0]]()


@cache
def on_the_cpu(call):
    return caller(build(call), call)()


def answer(call, placement):
    with placed(build(call), placement) as model:
        return caller(model, call)()


@pytest.mark.parametrize("placement", PLACEMENTS)
@pytest.mark.parametrize("call", EVERY_CALL)
def test_every_placement_gives_the_cpus_answers(simulated, call, placement):
    assert_same(simulated(answer, call, placement), on_the_cpu(call), 1e-3)


def count_a_repeat(call):
    name, settings, requests = CALLS[call]
    engine = SystemOne(MODELS[name]().to("sim:0"), **settings)
    engine.system_one_batch(requests)
    with simdev.counting() as events, mock.patch.object(engine.backend, "run", wraps=engine.backend.run) as run:
        engine.system_one_batch(requests)
    return events, run.call_count


@pytest.mark.parametrize("call", CALLS)
def test_a_repeated_call_makes_one_sync_and_one_upload_a_round(simulated, call):
    """The search for a quotation takes several rounds of passes, and everything else one."""
    events, rounds = simulated(count_a_repeat, call)
    assert rounds in (range(2, 8) if call in ("packed", "convolutions", "t5") else [1])
    # A new cache sends a counter for each convolution or sliding layer. These models have one such layer.
    counters = sum(events.pop(key) for key in list(events) if key[0] == "upload" and "cache_utils" in key[1])
    assert simdev.totals(events) == {"sync": rounds, "upload": rounds}, events
    assert counters <= (rounds if call in ("convolutions", "past a window") else 0)


def answers_after_a_hidden_write(name):
    """torch does not count a write through `.data`, so only the samples that ride with the results can show it."""
    model, other = MODELS[name]().to("sim:0"), MODELS[name](seed=1)
    before = model.system_one(STATE, OPTIONS)
    for weight, new in zip(model.parameters(), other.parameters(), strict=True):
        version = weight._version
        weight.host.copy_(new.detach())
        assert weight._version == version
    return before, model.system_one(STATE, OPTIONS), other.system_one(STATE, OPTIONS)


@pytest.mark.parametrize("name", ["llama", "t5", "bert"])
def test_answers_follow_the_weights_on_a_device(simulated, name):
    before, after, expected = simulated(answers_after_a_hidden_write, name)
    assert_same(after, expected)
    assert before != expected


def answer_with_little_room():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(transfers, "MOST_WAITING", 0)
        (call := caller(tiny_model().to("sim:0"), "shared opening"))()
        with simdev.counting() as events:
            return call(), simdev.totals(events)["sync"]


def test_results_do_not_pile_up_on_the_device(simulated):
    replies, syncs = simulated(answer_with_little_room)
    assert_same(replies, on_the_cpu("shared opening"), 1e-3)
    assert syncs > 1


def gradient_norms(model):
    random.seed(0)  # training shuffles the options
    labels = {"refund": True, "team": "card", "mood": 1}
    learner = Learner(SystemOne(model)).eval()
    learner(Batch([to_example(Row(1, None, STATE, QUESTIONS, labels=labels), "")]))["loss"].backward()
    return [weight.grad.norm().item() for weight in model.parameters()]


def placed_gradient_norms(name, placement):
    with placed(MODELS[name](), placement) as model:
        return gradient_norms(model)


@pytest.mark.parametrize("placement", ["two", "no float64"])
@pytest.mark.parametrize("name", ["llama", "t5"])
def test_training_gets_the_cpus_gradients(simulated, name, placement):
    expected = gradient_norms(MODELS[name]())
    assert simulated(placed_gradient_norms, name, placement) == pytest.approx(expected, rel=1e-3, abs=1e-6)
    assert torch.tensor(expected).norm() > 0
