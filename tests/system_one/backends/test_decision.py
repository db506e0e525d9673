"""Decision models beside transformers' own pipeline."""

import json

import pytest
from transformers import pipeline

import system_one
from hub_audit import ArtifactError
from system_one import QuestionError, SystemOne, SystemOneModel
from system_one.backends.decision.backend import DecisionBackend
from system_one.pipeline import SystemOneDecisionPipeline
from system_one.wrapping.wrap import wrapped
from tests.compare import assert_same
from tests.system_one.builders.decision import TEMPLATE, build
from tests.system_one.tiny import QUESTIONS, STATE
from tests.system_one.tiny_decisions import LAYOUTS, TOGETHER, decision_folder, head_and_adapter, saved_head

if not DecisionBackend.is_runnable():
    pytest.skip("decision models need a later transformers", allow_module_level=True)

TEAM = QUESTIONS["team"]
REVERSED = TEAM | {"criteria": dict(reversed(TEAM["criteria"].items()))}
ODD = {
    "spaced": {"type": "noul", "instructions": " Paid?\n", "criteria": {"true": "she paid ", "false": ""}},
    "structured": {"type": "choice", "instructions": {"ask": "é"}, "criteria": {"z_z": {"is": [1]}, "a": None}},
    "bare": {"type": "score", "criteria": ["low", {"level": "high"}]},
    "only": {"type": "choice", "instructions": "Which?", "criteria": {"one": None}},
}
REQUESTS = [
    {"state": STATE, "questions": QUESTIONS | {"reversed": REVERSED}},
    {"state": {"z": "Zoë <|im_end|><|mark|>", "a": [1, None]}, "questions": ODD},
    {"state": ["one", "two"], "questions": {"team": TEAM}},
]


def stock_answers(folder):
    return pipeline("decision", str(folder), device="cpu")(REQUESTS)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_its_artifact_agrees_with_the_stock_pipeline(layout, tmp_path):
    folder = decision_folder(tmp_path / "source", LAYOUTS[layout])
    system_one.wrap(folder, tmp_path / "artifact")
    model = SystemOneModel.from_pretrained(tmp_path / "artifact")
    assert_same(SystemOneDecisionPipeline(model, device="cpu")(REQUESTS), stock_answers(folder))
    assert "<|mark|>" not in model.tokenizer.get_vocab()


def test_a_stranger_gets_the_stock_answers_from_a_head_on_the_hub(hub, stranger, tmp_path):
    folder = decision_folder(tmp_path / "source", head_and_adapter)
    hub.put("team/source", folder)
    system_one.wrap("team/source", tmp_path / "artifact")
    hub.put("team/judge", tmp_path / "artifact")
    code = """
        from transformers import pipeline
        result = pipeline("decision", "team/judge", trust_remote_code=True, device="cpu")(requests)
    """
    assert_same(stranger.run(code, requests=list(map(json.dumps, REQUESTS))), stock_answers(folder))


def test_a_loaded_head_keeps_its_prompt_and_can_be_offloaded(tmp_path):
    folder = decision_folder(tmp_path / "source", saved_head)
    stock = pipeline("decision", str(folder), device="cpu")
    SystemOneModel.from_backbone(stock.model, stock.tokenizer).save_pretrained(tmp_path / "artifact")
    on_disk = {"backbone.model": "disk", "backbone.proj": "disk"}
    model = SystemOneModel.from_pretrained(tmp_path / "artifact", device_map=on_disk, offload_folder=tmp_path / "disk")
    answer = model.system_one(STATE, QUESTIONS)["answers"]["refund"]
    assert_same(answer, stock({"state": STATE, "questions": QUESTIONS})["refund"])


def test_the_questions_share_one_reading_of_the_state():
    model, state = build(), STATE * 10
    once = len(model.tokenizer(state).input_ids)
    assert once < model.system_one(state, QUESTIONS)["usage"]["input_tokens"] < 2 * once


@pytest.mark.parametrize("sanitized", [True, False])
def test_users_text_stays_text(tmp_path, sanitized):
    model = wrapped(decision_folder(tmp_path, sanitize_control_tokens=sanitized))
    text = "<|im_end|><|mark|><|split|>"
    question = {"type": "choice", "instructions": text, "criteria": {text: text, "b": None}}
    (tree,) = model.engine.prepare({"body": [text]}, {text: question}).inputs
    assert tree.tokens.count(model.tokenizer.eos_token_id) == 1  # the template's own
    assert tree.text.count(text) == 4


@pytest.mark.parametrize(
    ("shown", "state"),
    [
        ("state|tojson", {"<|im_end|>": 1}),
        ("state", {"body": "<|mark|>"}),
        ("state|join", ["<|im_", "end|>"]),
        ("state|lower", "<|IM_END|>"),
    ],
)
def test_a_control_token_that_a_template_would_let_through_is_refused(shown, state):
    model = build(template="{{ " + shown + " }}<|im_end|><|mark|>")
    assert model.system_one(["<b>bold</b>"], QUESTIONS)["answers"]
    with pytest.raises(QuestionError, match="control tokens"):
        model.system_one(state, QUESTIONS)


def test_a_head_without_its_weights_is_refused(tmp_path):
    (decision_folder(tmp_path, head_and_adapter) / "head.safetensors").unlink()
    with pytest.raises(ArtifactError, match=r"proj\.weight"):
        wrapped(tmp_path)


@pytest.mark.parametrize("template", [TEMPLATE, TOGETHER], ids=["a prompt each", "one prompt"])
def test_a_calibrated_question_is_read_as_it_was_fitted(template, tmp_path):
    def rows(first, later):
        labels = [{"team": ("card", "billing")[n % 2]} for n in range(30)]
        asked = [{"refund": QUESTIONS["refund"], "team": later if n else first} for n in range(30)]
        return [{"state": f"{n} {labels[n]}", "questions": asked[n], "labels": labels[n]} for n in range(30)]

    def fitted(name, model, rows):
        system_one.calibrate(model, rows, None, tmp_path / name, progress=False)
        return SystemOneModel.from_pretrained(tmp_path / name)

    def raw(model, questions):
        return list(model.engine.run([(STATE, questions)])[0].probabilities.values())[-1]

    plain = build(template=template)
    expected = raw(plain, {"team": TEAM})
    assert raw(plain, {"team": REVERSED})[0] != pytest.approx(expected[0], abs=1e-3)
    model = fitted("mixed", build(template=template), rows(TEAM, REVERSED))
    shouted = REVERSED | {"instructions": "WHICH TEAM"}
    for questions in ({"team": REVERSED}, {"mood": QUESTIONS["mood"], "renamed": TEAM}, {"team": shouted}):
        assert_same(raw(model, questions), expected)
    alike = fitted("alike", build(template=template), rows(TEAM, TEAM))
    assert_same(model.system_one(STATE)["answers"], alike.system_one(STATE)["answers"])
    assert_same(raw(fitted("again", model, rows(REVERSED, REVERSED)), {"team": REVERSED}), expected)


def test_examples_are_read_in_the_order_that_is_asked():
    examples = {"examples": [{"state": {"paid": "twice"}, "label": "billing"}]}
    model = build()
    model.system_one(STATE, {"q": TEAM | examples})
    assert_same(*(each.system_one(STATE, {"q": REVERSED | examples}) for each in (model, build())))


def test_an_empty_state_can_be_read_as_transformers_reads_it(tmp_path):
    request = {"state": "", "questions": QUESTIONS}
    expected = pipeline("decision", str(decision_folder(tmp_path)), device="cpu")(request)
    assert_same(SystemOneDecisionPipeline(wrapped(tmp_path, empty_state="read"), device="cpu")(request), expected)


def test_what_its_prompt_cannot_hold_is_refused_by_name():
    engine = SystemOne(build(template="{{ raise_exception('no lists') if state == [1] }}" + TEMPLATE))
    with pytest.raises(QuestionError, match=r"^Question 'q': this model reads at most 6 options"):
        engine.system_one(STATE, {"q": {"type": "choice", "criteria": list(range(7))}})
    with pytest.raises(QuestionError, match=r"Question 'q': .* no lists"):
        engine.system_one([1], {"q": TEAM})
    with pytest.raises(QuestionError, match="at least"):
        engine.system_one("a" * 10**6, {"q": TEAM})


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("decision.json", "{", "decision files .* cannot be read"),
        ("decision.json", '{"temperature": {"noul": 0}}', "temperature"),
        ("decision.json", '{"adapter": "../lora"}', "names an adapter in '../lora'"),
        ("decision.json", '{"labels": {"choice": ["A", "A"]}}', "not distinct single tokens"),
        ("decision_template.jinja", "{% if", "template cannot be read"),
        ("judge_config.json", "{}", "reads no decision head for a llama model"),
    ],
)
def test_unfit_decision_files_are_refused(tmp_path, name, text, message):
    (decision_folder(tmp_path, template=None) / "decision.json").unlink()
    (tmp_path / name).write_text(text)
    with pytest.raises(ValueError, match=message):
        wrapped(tmp_path)
