"""A model answers as a new one with the same weights and settings would, whatever it has been through."""

import copy
import pickle

import pytest
import torch
from peft import LoraConfig, get_peft_model

from hub_audit.modeling.output import save_artifact
from system_one import SystemOne, SystemOneModel
from system_one.calibration import Calibration
from system_one.training.learner import lora_targets
from tests.compare import assert_same
from tests.system_one.backends.test_contract import EVERY_KIND
from tests.system_one.builders import OPTION_BUILDERS
from tests.system_one.tiny import QUESTIONS, STATE, tiny_backbone, tiny_model, tiny_tokenizer
from tests.system_one.tiny_encoders import encoder_backbone, seq2seq_backbone, seq2seq_model, wordpiece_tokenizer

ASKED = {"team": QUESTIONS["team"], "mood": QUESTIONS["mood"], "taught": EVERY_KIND["taught"]}


@pytest.fixture(params=OPTION_BUILDERS)
def build(request):
    return OPTION_BUILDERS[request.param]


def answers(model, state=STATE):
    return model.system_one(state, ASKED)["answers"]


def pairs(model, other):
    return zip(model.parameters(), other.parameters(), strict=True)


def step(model, other, **options):
    for weight, target in pairs(model, other):
        weight.grad = (weight - target).detach()
    torch.optim.SGD(model.parameters(), lr=0.5, **options).step()


def four_values(model, other):
    with torch.no_grad():
        next(weight for weight in model.parameters() if weight.shape == (32, 32))[3, 5:9] += 2


CHANGES = {
    "load_state_dict": lambda model, other: model.load_state_dict(other.state_dict()),
    "assigned": lambda model, other: model.backbone.load_state_dict(other.backbone.state_dict(), assign=True),
    "step": step,
    "fused step": lambda model, other: step(model, other, fused=True),
    "through data": lambda model, other: [
        weight.data.lerp_(target.data, 0.5) for weight, target in pairs(model, other)
    ],
    "four values": four_values,
    "bfloat16": lambda model, other: model.to(torch.bfloat16),
    "rounded": lambda model, other: model.bfloat16().float(),
}


@pytest.mark.parametrize("change", CHANGES)
def test_answers_follow_the_weights(build, change):
    model, unused = build(), build()
    engine = SystemOne(model)
    before, _ = answers(model), answers(engine)
    for each in (model, unused):
        CHANGES[change](each, build(seed=1))
    assert answers(model) == answers(engine) == answers(unused) != before


def test_answers_follow_weights_that_were_made_in_inference_mode(build):
    with torch.inference_mode():
        answers(model := build())
        model.load_state_dict(build(seed=1).state_dict())
        assert answers(model) == answers(build(seed=1))


def test_answers_follow_adapters(build):
    model = build()
    plain = answers(model)

    def lora():
        return LoraConfig(target_modules=targets, init_lora_weights=False)

    def current():
        found = answers(model)
        assert found == answers(SystemOne(model))
        return found

    targets = lora_targets(model.backbone)
    adapted = get_peft_model(model.backbone, lora()).eval()
    first = current()
    adapted.add_adapter("second", lora())
    assert current() == first != plain
    with adapted.disable_adapter():
        assert_same(current(), plain, 1e-5)  # an adapted layer is never folded, which rounds otherwise
    assert current() == first
    adapted.set_adapter("second")
    second = current()
    assert second != first
    adapted.merge_and_unload()
    assert_same(current()["team"]["probabilities"], second["team"]["probabilities"])


def test_priors_from_under_autocast_are_not_used_outside_it(build):
    model = build()
    with torch.autocast("cpu", torch.bfloat16):
        answers(model)
    assert answers(model) == answers(build())


def test_answers_follow_the_chat_template():
    model, unused = tiny_model(), tiny_model()
    before = answers(model)
    model.tokenizer.chat_template = unused.tokenizer.chat_template = None
    assert answers(model) == answers(unused) != before


@pytest.mark.parametrize("offloaded", [False, True])
def test_unchanged_weights_are_not_measured_again(build, offloaded, tmp_path, monkeypatch):
    model, read = build(), []
    if offloaded:
        save_artifact(model, tmp_path / "model")
        placement = {"device_map": "auto", "max_memory": {"cpu": "90KB"}, "offload_folder": tmp_path}
        model = SystemOneModel.from_pretrained(tmp_path / "model", **placement)
        assert "disk" in model.hf_device_map.values()
    answers(model)
    run = model.engine.backend.run
    monkeypatch.setattr(model.engine.backend, "run", lambda inputs: (read.append(inputs), run(inputs)))
    answers(model.eval(), "Another state.")
    assert len(read) == 1


def test_a_cast_to_float16_is_refused_by_an_engine_that_was_made_before():
    engine = SystemOne(model := seq2seq_model())
    model.half()
    with pytest.raises(ValueError, match="overflow in float16"):
        answers(engine)


@pytest.fixture
def compiled_calls(monkeypatch):
    """Whether each call of a compiled module ran compiled. The compiler itself is left out."""
    calls = []

    def recording(function, **options):
        def call(*args, **kwargs):
            calls.append(torch._dynamo.eval_frame._stance.stance != "force_eager")
            return function(*args, **kwargs)

        return call

    monkeypatch.setattr(torch, "compile", recording)
    return calls


@pytest.mark.parametrize("architecture", ["llama", "lfm2", "seq2seq", "embedding"])
def test_a_new_engine_compiles_the_passes_that_the_first_did(architecture, compiled_calls):
    model = OPTION_BUILDERS.get(architecture, lambda: tiny_model(architecture=architecture))()
    model.compile()
    answers(model, STATE * 9)
    first = list(compiled_calls)
    assert set(first) == {True, False} or architecture == "lfm2"
    for renew in (lambda: setattr(model, "calibration", Calibration(default=2.0)), lambda: model.train().eval()):
        renew()
        compiled_calls.clear()
        answers(model, STATE * 9)
        assert compiled_calls == first != []


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))])
@pytest.mark.parametrize("kind", ["model", "compiled", "engine"])
def test_a_copy_answers_alike_and_is_independent(build, duplicate, kind, compiled_calls):
    model = build()
    model.calibration = Calibration(default=2.0)
    if kind == "compiled":
        model.compile()
    original = model.engine if kind == "engine" else model
    expected = answers(original)

    twin = duplicate(original)
    model.load_state_dict(build(seed=1).state_dict())

    assert_same(answers(twin), expected, 1e-6 if kind == "compiled" else 0)  # a copy is not compiled, so it pads less
    assert answers(original) != expected


def test_a_set_size_of_one_answers_and_is_stored(tmp_path):
    save_artifact(tiny_model(attention="set", set_size=1), tmp_path)
    expected = tiny_model(attention="set").system_one(STATE, QUESTIONS, set_size=1)
    assert_same(SystemOneModel.from_pretrained(tmp_path).system_one(STATE, QUESTIONS), expected)


@pytest.mark.parametrize(
    ("kind", "settings", "cause"),
    [
        *((kind, {"context": 2}, "context is 2") for kind in OPTION_BUILDERS),
        *((kind, {"wording": {"blanks": ["x y " * 3000]}}, "context is") for kind in ("causal", "seq2seq")),
        ("causal", {"locale": "Klingon"}, "locale 'Klingon'"),
        ("seq2seq", {"example_penalty": -1}, "'example_penalty' must be a number above 0"),
        ("embedding", {"likeness_scale": 0}, "'likeness_scale' must be a number above 0"),
    ],
)
def test_settings_that_cannot_answer_are_refused_at_once(kind, settings, cause):
    with pytest.raises(ValueError, match=cause):
        OPTION_BUILDERS[kind](**settings)


@pytest.mark.parametrize(
    ("backbone", "settings", "cause"),
    [
        (tiny_backbone, {"backend": "seq2seq"}, "not a text-to-text model"),
        (tiny_backbone, {"backend": "embedding"}, "gives logits"),
        (tiny_backbone, {"system": "x y " * 3000}, "context is 2048"),
        (lambda: tiny_backbone().model, {}, "no output layer"),
        (lambda: tiny_backbone("mamba"), {"attention": "set"}, "needs full-attention layers"),
        (seq2seq_backbone, {"backend": "causal"}, "not a causal language model"),
        (encoder_backbone, {}, "not a causal language model"),
    ],
)
def test_a_backbone_that_cannot_answer_so_is_refused_at_once(backbone, settings, cause):
    tokenizer = wordpiece_tokenizer() if backbone is encoder_backbone else tiny_tokenizer()
    with pytest.raises(ValueError, match=cause):
        SystemOneModel.from_backbone(backbone(), tokenizer, **settings)
