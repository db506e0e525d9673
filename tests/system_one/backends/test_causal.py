"""Reading the state once must give what separate, whole prompts give."""

import gc
import logging
import weakref

import pytest
import torch

from system_one import SystemOne
from system_one.backends.causal import strategies
from system_one.runtime.tree import ROOT, Tree
from tests.compare import assert_same
from tests.system_one.architectures import assert_reads_like_whole_prompts, by_whole_prompts
from tests.system_one.tiny import ARCHITECTURES, EVERY_TYPE, QUESTIONS, STATE, tiny_backbone, tiny_model, tiny_tokenizer


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_every_architecture_is_read_exactly(architecture):
    engine = SystemOne(tiny_backbone(architecture), tiny_tokenizer())
    assert_reads_like_whole_prompts(engine, [STATE, "Short."])
    assert engine.backend.packs == (architecture not in ("lfm2", "mamba", "bloom"))


@pytest.mark.parametrize("attention", ["eager", "sdpa"])
@pytest.mark.parametrize("template", [True, False])
def test_pieces_and_a_shared_opening_are_exact(attention, template, monkeypatch):
    tokenizer = tiny_tokenizer() if template else tiny_tokenizer(None)
    engine = SystemOne(tiny_backbone(attn_implementation=attention), tokenizer, token_budget=256)
    assert_reads_like_whole_prompts(engine, [f"{STATE} {number}" for number in range(4)])
    monkeypatch.setattr(strategies, "PIECE", 7)
    assert_reads_like_whole_prompts(engine, [STATE])


@pytest.mark.parametrize("architecture", ["llama", "mistral", "lfm2"])
def test_the_state_is_read_once(architecture):
    engine = SystemOne(tiny_backbone(architecture), tiny_tokenizer())
    questions = {str(n): {"type": "noul", "instructions": f"{n}?"} for n in range(16)}
    usage = engine.system_one(STATE * 40, questions)["usage"]
    assert engine.tokens(STATE * 40, questions) < usage["input_tokens"] < 1.5 * engine.tokens(STATE * 40, questions)
    assert usage["output_tokens"] == 0


def test_questions_are_read_together_as_they_are_alone():
    model = tiny_model(content_free=False)
    questions = QUESTIONS | {"who": EVERY_TYPE["who"]}
    together = model.system_one(STATE, questions)["answers"]
    alone = {name: model.system_one(STATE, {name: each})["answers"][name] for name, each in questions.items()}

    assert_same(together, alone, 1e-3)
    assert together["refund"]["noul"] == pytest.approx(
        by_whole_prompts(model.engine, STATE, "refund")[1].exp().item(), abs=1e-3
    )


STATE_LENGTH, QUESTION_LENGTH = 3, 2
SEES = {
    "causal": lambda q, k, own: k <= q and (k < STATE_LENGTH or own),
    "state": lambda q, k, own: k < STATE_LENGTH or (own and k <= q),
    "prompt": lambda q, k, own: True,
    "set": lambda q, k, own: q < STATE_LENGTH or k < STATE_LENGTH or own,
}


@pytest.mark.parametrize("mode", SEES)
def test_changing_a_token_moves_exactly_the_positions_that_see_it(mode):
    """With one layer, nothing is seen at second hand."""
    backend = SystemOne(tiny_backbone(num_hidden_layers=1), tiny_tokenizer(), attention=mode).backend
    length = STATE_LENGTH + QUESTION_LENGTH * (1 if mode == "prompt" else 2)

    def hidden(tokens):
        tree = Tree()
        tree.state_length = STATE_LENGTH
        trunk = tree.grow(ROOT, tokens[:STATE_LENGTH])
        for start in range(STATE_LENGTH, length, QUESTION_LENGTH):
            tree.grow(trunk, tokens[start : start + QUESTION_LENGTH])
        slot = tree.want(range(length))
        with torch.no_grad():
            backend.run([tree])
        return slot.values

    tokens = list(range(30, 30 + length))
    question = [max(-1, (position - STATE_LENGTH) // QUESTION_LENGTH) for position in range(length)]
    for k in range(length):
        change = (hidden([*tokens[:k], 99, *tokens[k + 1 :]]) - hidden(tokens)).abs().amax(-1)
        assert change.isfinite().all()
        assert (change > 1e-5).tolist() == [SEES[mode](q, k, question[q] == question[k]) for q in range(length)]


@pytest.mark.parametrize("mode", ["state", "prompt", "set"])
@pytest.mark.parametrize("architecture", ["llama", "gemma3_text", "lfm2"])
def test_other_requests_never_matter_and_siblings_only_under_set(mode, architecture):
    engine = SystemOne(tiny_backbone(architecture), tiny_tokenizer(), attention=mode, codes=2)
    alone = {name: engine.system_one(STATE, {name: each})["answers"][name] for name, each in EVERY_TYPE.items()}
    batch = engine.system_one_batch([(STATE, EVERY_TYPE), (STATE + " More.", EVERY_TYPE)], set_size=1)
    assert_same(batch[0]["answers"], alone)
    together = engine.system_one(STATE, EVERY_TYPE)["answers"]["mood"]["confidence"]
    gap = abs(together - alone["mood"]["confidence"])
    assert gap > 1e-5 if mode == "set" else gap <= 1e-5


def test_cuda_graphs_are_refused_outside_causal():
    with pytest.raises(ValueError, match="CUDA graphs"):
        SystemOne(tiny_backbone(), tiny_tokenizer(), attention="state").compile("reduce-overhead")


def test_swapping_the_criteria_of_a_noul_swaps_its_answer(model):
    def yes(**criteria):
        question = {"type": "noul", "instructions": "Is it for this team?", "criteria": criteria}
        return model.system_one("My parcel has not been delivered.", {"q": question})["answers"]["q"]["noul"]

    found = yes(true="a late delivery", false="a forgotten password")
    assert found != pytest.approx(0.5, abs=1e-3)
    assert yes(false="a late delivery", true="a forgotten password") == pytest.approx(1 - found, abs=1e-4)


def failing_when_packed(model, kind, message, tensors):
    """Only a pass that is given a mask fails. `tensors` gets a weak reference to each such mask."""

    def fail(_model, _args, inputs):
        if inputs.get("attention_mask") is not None:
            tensors.append(weakref.ref(inputs["attention_mask"]))
            raise kind(message)

    return model.register_forward_pre_hook(fail, with_kwargs=True)


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        (torch.OutOfMemoryError, "CUDA"),
        (MemoryError, ""),
        (RuntimeError, "DefaultCPUAllocator: can't allocate memory"),
        (RuntimeError, "MPS backend out of memory"),
        (RuntimeError, "CUDA error: CUBLAS_STATUS_ALLOC_FAILED"),
    ],
)
def test_running_out_of_memory_in_the_probe_is_not_held_against_the_backbone(kind, message):
    engine, tensors = SystemOne(tiny_backbone(), tiny_tokenizer()), []
    with failing_when_packed(engine.model, kind, message, tensors), pytest.raises(kind):
        engine.system_one(STATE, QUESTIONS)
    gc.collect()
    assert [tensor() for tensor in tensors] == [None]
    assert engine.backend.packs


def test_a_failed_probe_is_logged_once_with_its_cause_and_keeps_no_tensor(caplog):
    engine, tensors = SystemOne(tiny_backbone(), tiny_tokenizer()), []
    with caplog.at_level(logging.INFO, "system_one"), failing_when_packed(engine.model, TypeError, "no mask", tensors):
        assert_reads_like_whole_prompts(engine, [STATE])
        assert_reads_like_whole_prompts(engine, ["Short."])
    gc.collect()
    assert [tensor() for tensor in tensors] == [None]
    assert caplog.messages == [
        "This llama backbone is read a slower way than packed, since it raises TypeError: no mask."
    ]


def test_a_fallback_that_the_architecture_forces_is_logged_once_too(caplog):
    with caplog.at_level(logging.INFO, "system_one"):
        assert_reads_like_whole_prompts(SystemOne(tiny_backbone("lfm2"), tiny_tokenizer()), [STATE, "Short."])
    assert caplog.messages == ["This lfm2 backbone is read a slower way than packed, since it has conv layers."]
