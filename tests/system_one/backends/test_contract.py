"""What every backend owes its users. Each is asked all that it declares, and refuses the rest."""

import csv
import json
import re
from dataclasses import fields

import httpx2
import pytest
import torch

import system_one
from hub_audit import review_code
from hub_audit.modeling.output import save_artifact
from system_one import QuestionError, Settings, SystemOne, SystemOneModel
from system_one.backends.causal.backend import CausalBackend
from system_one.backends.causal.trees import TreeBackend
from system_one.backends.registry import MODULES, backend_class
from system_one.questions.registry import BUILT_IN, kind_of
from tests.compare import assert_same
from tests.system_one.builders import BUILDER_MODULES, BUILDERS
from tests.system_one.server.conftest import serve  # noqa: F401
from tests.system_one.tiny import EVERY_TYPE, QUESTIONS, STATE, tiny_backbone, tiny_tokenizer

EXAMPLES = [{"state": "It never came.", "label": "card_arrival"}, {"state": {"paid": "twice"}, "label": "billing"}]
EVERY_KIND = EVERY_TYPE | {
    "taught": QUESTIONS["team"] | {"examples": EXAMPLES},
    "perhaps": QUESTIONS["team"] | {"optional": True},
    "defined": {"type": "noul", "criteria": {"true": "she paid", "false": "she never paid"}},
    "people": {"type": "text", "multiple": True, "instructions": "Who is named?"},
    "payments": {"type": "records", "instructions": "Which payments?", "fields": {"paid": EVERY_TYPE["paid"]}},
}
BOXES = {name: {"type": name, "instructions": "Where?"} for name in ("box", "boxes")}


@pytest.fixture(params=MODULES, scope="module")
def kind(request):
    if not backend_class(request.param).is_runnable():
        pytest.skip("it needs a later transformers")
    return request.param


@pytest.fixture(scope="module")
def backend(kind):
    return backend_class(kind)


@pytest.fixture(scope="module")
def build(kind):
    return BUILDERS[kind]


@pytest.fixture(scope="module")
def asked(kind, backend):
    questions = EVERY_KIND | getattr(BUILDER_MODULES[kind], "QUESTIONS", {})
    return {name: question for name, question in questions.items() if backend.can_answer(kind_of(question))}


@pytest.fixture(scope="module")
def main(asked):
    """The name of a question that can be labelled: a choice, or else a text."""
    return "team" if "team" in asked else "who"


@pytest.fixture(scope="module")
def expected(build, asked):
    return build().system_one(STATE, asked)["answers"]


@pytest.fixture(scope="module")
def saved(kind, build, tmp_path_factory):
    save_artifact(build(), folder := tmp_path_factory.mktemp(kind))
    return folder


def labelled_rows(main, count):
    """Distinct rows. Most have the same label, and each label has its own words, so there is something to learn."""
    teams = ["card", "billing", "card", "card_arrival", "card", "card"]
    words = {
        "card": "the card never arrived",
        "billing": "She wants a refund.",
        "card_arrival": "$1,250 on 13/04/2026,",
    }
    labels = teams if main == "team" else [None, "Ana", None, None, None, None]
    return [
        {"state": f"Ana: {words[teams[n % 6]] * 3} {100 + n}", "labels": {main: labels[n % 6]}} for n in range(count)
    ]


def assert_same_in_protocol(answers, expected):
    assert answers.keys() == expected.keys()
    for name, answer in expected.items():
        shared = answer.keys() - {"confidence", "choices", "score", "abstained", "none"}  # the protocol has its own
        assert_same({key: answers[name][key] for key in shared}, {key: answer[key] for key in shared})


def test_every_kind_that_it_declares_is_asked_here(backend, asked):
    assert {each.kind for each in backend.answers} - BOXES.keys() == set(map(kind_of, asked.values()))
    assert {each.kind for each in backend.learns} <= {"noul", *(each.kind for each in backend.answers)}
    assert {*backend.defaults} <= {*backend.settings_read} <= {each.name for each in fields(Settings)}


def test_an_answer_depends_on_neither_order_nor_siblings(backend, build, asked, expected):
    model = build()
    for name, question in asked.items():
        if isinstance(question.get("criteria"), dict) and not backend.reads_given_order:
            question = question | {"criteria": dict(reversed(question["criteria"].items()))}
        if "examples" in question:
            question = question | {"examples": question["examples"][::-1]}
        rivals = {}  # only the questions that compete for one value may move each other
        if "span" in expected[name]:
            rivals = {other: asked[other] for other in reversed(asked) if other != name and "span" in expected[other]}
        alone = model.system_one(STATE, rivals | {"renamed": question})["answers"]["renamed"]
        if not backend.reads_given_order:
            alone.get("choices", []).reverse()
        assert_same(alone, expected[name])


@pytest.mark.parametrize("token_budget", [16, 65536])
def test_an_answer_does_not_depend_on_its_batch(build, asked, expected, token_budget):
    engine = SystemOne(build(), token_budget=token_budget)
    replies = engine.system_one_batch([(state, asked) for state in (STATE + " More.", STATE, "No.", STATE * 2)])
    assert_same(replies[1]["answers"], expected)
    with pytest.raises(AssertionError):
        assert_same(replies[2]["answers"], expected)


@pytest.mark.parametrize("device_map", ["auto", "disk"])
def test_an_answer_does_not_depend_on_placement(saved, asked, expected, device_map, tmp_path):
    if device_map == "disk":
        parts = SystemOneModel.from_pretrained(saved).backbone.named_children()
        device_map = {f"backbone.{name}": "disk" for name, _ in parts}
    half = sum(path.stat().st_size for path in saved.glob("*.safetensors")) // 2
    model = SystemOneModel.from_pretrained(
        saved, device_map=device_map, max_memory={"cpu": half}, offload_folder=tmp_path
    )
    assert "disk" in model.hf_device_map.values()
    assert_same(model.system_one(STATE, asked)["answers"], expected)


def test_a_stranger_loads_it_from_the_hub_saves_it_again_and_is_refused_by_name(
    backend, saved, asked, expected, hub, stranger, tmp_path
):
    hub.put("team/reader", saved)
    code = """
        from transformers import AutoModel, pipeline
        model = AutoModel.from_pretrained("team/reader", trust_remote_code=True)
        model.save_pretrained(again)
        model = AutoModel.from_pretrained(again, trust_remote_code=True)
        result = {"answers": model.system_one(state, asked)["answers"], "refusals": []}
        decide = pipeline("decision", "team/reader", trust_remote_code=True, device="cpu")
        result["decisions"] = decide({"state": state, "questions": asked})
        for question in others:
            try:
                model.system_one(state, {"odd": question})
            except ValueError as error:
                result["refusals"].append(str(error))
    """
    others = [each for each in (EVERY_KIND | BOXES).values() if not backend.can_answer(kind_of(each))]
    result = stranger.run(code, state=STATE, asked=asked, others=others, again=tmp_path / "again")
    assert_same(result["answers"], expected)
    assert_same_in_protocol(result["decisions"], expected)
    assert [backend.description in each for each in result["refusals"]] == [True] * len(others)


def test_its_cards_example_runs(saved, capsys):
    (code,) = re.findall(r"```python\n(.*?)```", (saved / "README.md").read_text(), re.DOTALL)
    exec(code[code.index("reply =") :], {"model": SystemOneModel.from_pretrained(saved)})
    assert "'type'" in capsys.readouterr().out


def test_an_artifact_carries_only_what_its_backend_can_use(backend, saved):
    code = (saved / "modeling_system_one.py").read_text()
    carried = {path.replace("/", ".") for path in re.findall(r"^# (\S+)\.py$", code, re.MULTILINE)}
    ancestors = {each.__module__ for each in backend.__mro__}
    assert carried & set(MODULES.values()) == ancestors & set(MODULES.values())
    unused = set()
    if not any(each.quotes_state for each in backend.answers):
        unused |= {"questions.spans", "questions.lists", "values.dates", "values.amounts", "values.locales"}
    if not backend.takes_new_types:
        unused |= {"prompting.builder", "prompting.media", "questions.boxes", "readouts.names"}
    if not (backend.takes_new_types or issubclass(backend, TreeBackend)):
        unused.add("runtime.tree")
    assert not carried & {f"system_one.{name}" for name in unused}
    assert review_code(saved).known


@pytest.mark.parametrize("state", ["", " \n\u200b", {}, {"text": "", "tags": [None]}])
def test_a_state_without_content_gets_the_prior(build, asked, state):
    for answer in build().system_one(state, asked)["answers"].values():
        if "none" in answer:
            assert answer["choice"] is None
        elif "confidence" in answer and "span" not in answer:
            assert list(answer["probabilities"].values()) == pytest.approx([1 / 3] * 3)
        assert answer.get("noul", 0.5) == pytest.approx(0.5)
        assert not any(answer.get(key) for key in ("choices", "text", "values", "records"))


def test_every_kind_says_whether_it_abstained(build, asked, expected):
    model = build()
    for name, answer in model.system_one(STATE, asked, abstain_below=1e-9)["answers"].items():
        assert answer.pop("abstained") is (answer.get("interval") == [20, 60])  # which rules nothing out
        assert_same(answer, {key: each for key, each in expected[name].items() if key != "abstained"})
    unsure = model.system_one(STATE, asked, abstain_below=1)["answers"]
    assert all(answer["abstained"] for answer in unsure.values() if answer.get("found") not in (0, 1))


def test_examples_move_the_answer_and_are_read_once(build, asked, expected):
    if "team" not in asked:
        pytest.skip("only questions with options take examples")
    model, plain, passes = build(), expected["team"]["probabilities"], []
    least = min(plain, key=plain.get)
    taught = {"q": asked["team"] | {"examples": [{"state": STATE + "!", "label": least}]}}
    assert model.system_one(STATE, taught)["answers"]["q"]["probabilities"][least] > 1.2 * plain[least]

    run = model.engine.backend.run
    model.engine.backend.run = lambda inputs: (passes.append(inputs), run(inputs))
    with torch.inference_mode():
        model.system_one("Another row.", taught)
        assert len(passes) == 1
        model.system_one(STATE, {"q": taught["q"] | {"instructions": "First met in inference mode?"}})


def test_what_cannot_be_answered_is_refused_by_name_before_any_work(backend, build, asked, main):
    model = build()
    model.engine.backend.run = lambda inputs: pytest.fail("something was read")
    too_long = QUESTIONS["team"] | {"examples": [{"state": "a " * 3000, "label": "card"}]}
    with pytest.raises(QuestionError, match="Question 'odd'"):
        model.system_one(STATE, {main: asked[main], "odd": too_long})
    for question in (EVERY_KIND | BOXES).values():
        if not backend.can_answer(kind_of(question)):
            with pytest.raises(QuestionError, match=f"Question 'odd': .* {backend.description}, which answers .* wrap"):
                model.system_one(STATE, {main: asked[main], "odd": question})
    with pytest.raises(ValueError, match="cannot take image"):
        model.system_one(STATE, asked, media=[{"type": "image", "bytes": b""}])


def test_a_setting_that_does_not_apply_is_refused(backend, build):
    model, changes = build(), {"text_prefix": "query: ", "codes": 2, "system": "Be brief.", "locale": "en-GB"}
    for name in changes.keys() - backend.settings_read:
        with pytest.raises(ValueError, match=f"{name!r} does not apply to {backend.description}"):
            SystemOne(model, **{name: changes[name]})
    assert SystemOne(model, **model.engine.settings.to_dict()).settings == model.engine.settings


def test_a_long_state_is_refused_or_read_in_windows(build, asked):
    model, state = build(context=200, window_tokens=32), "The card never arrived. " * 45 + STATE
    asked = {name: question for name, question in asked.items() if name not in ("people", "payments")}
    with pytest.raises(QuestionError, match="windows=True"):
        model.system_one(state, asked)
    for answer in model.system_one(state, asked, windows=True)["answers"].values():
        assert answer["window"]
        if answer.get("span"):
            assert state[slice(*answer["span"])] == answer["text"]


def test_it_keeps_a_promise_on_the_rows_that_showed_it(build, asked, main, tmp_path):
    rows, questions = labelled_rows(main, 96), {main: asked[main]}
    system_one.calibrate(build(), rows, questions, tmp_path, max_error=0.7, choose_readout=False, progress=False)
    model = SystemOneModel.from_pretrained(tmp_path)
    answers = [reply["answers"][main] for reply in model.system_one_batch([(row["state"], None) for row in rows])]
    given = [(answer, row) for answer, row in zip(answers, rows, strict=True) if not answer["abstained"]]
    wrong = [answer[answer["type"]] != row["labels"][main] for answer, row in given]
    assert given and sum(wrong) <= 0.7 * len(given)
    other = asked[main] | {"instructions": "What are the names of the people mentioned?"}
    assert model.system_one(STATE, {"other": other})["answers"]["other"]["abstained"]
    assert all(model.system_one(nothing)["answers"][main]["abstained"] for nothing in ("", {"text": None}, None))


def test_the_commands_work_alike(backend, saved, asked, main, expected, cli, jsonl, tmp_path):
    (questions := tmp_path / "questions.json").write_text(json.dumps(asked))
    rows = jsonl([{"state": STATE}], "one.jsonl")
    assert cli("batch", saved, rows, tmp_path / "out.jsonl", "-q", questions).exit_code == 0
    assert_same(json.loads((tmp_path / "out.jsonl").read_text())["answers"], expected)
    assert cli("batch", saved, rows, tmp_path / "out.csv", "-q", questions, "--abstain-below", 1).exit_code == 0
    (row,) = csv.DictReader((tmp_path / "out.csv").open())
    assert row[f"{main}.abstained"] == str(expected[main].get("found") not in (0, 1))

    questions.write_text(json.dumps({main: asked[main]}))
    rows = jsonl(labelled_rows(main, 30))
    assert cli("calibrate", saved, rows, tmp_path / "fitted", "-q", questions).exit_code == 0
    before, after = (
        json.loads(cli("evaluate", model, rows, "-q", questions, "--json", "--no-card").stdout)["questions"][main]
        for model in (saved, tmp_path / "fitted")
    )
    assert after["nll"]["value"] < before["nll"]["value"]

    questions.write_text(json.dumps({"age": EVERY_TYPE["age"]}))
    result = cli("batch", saved, rows, tmp_path / "ages.jsonl", "-q", questions)
    assert (result.exit_code, "'age'" in result.stderr) == ((0, False) if "age" in asked else (2, True))


def test_it_is_served(build, asked, main, expected, serve):  # noqa: F811
    body = {"state": STATE, "questions": asked}
    answers = httpx2.post(f"{serve(build())}/v1/systemone", json=body, timeout=60).json()["answers"]
    assert_same_in_protocol(answers, expected)


def test_every_built_in_kind_is_asked_here():
    assert set(map(kind_of, (EVERY_KIND | BOXES).values())) == BUILT_IN.keys()


class Halving(CausalBackend):
    """Every token is half as likely as not, so a reply's probability is 2 to the minus its length."""

    def run(self, trees):
        for tree in trees:
            for want in (want for wants in tree.wanted.values() for want in wants):
                want.slot.fill(want.places, torch.full((len(want.places),), 0.5).log())
            tree.wanted.clear()


def test_a_stub_behind_the_seam_gives_its_known_answer(monkeypatch):
    monkeypatch.setattr("system_one.engine.backend_class", lambda name: Halving)
    engine = SystemOne(tiny_backbone(), tiny_tokenizer(), content_free=False)
    question = {"type": "choice", "instructions": "?", "criteria": dict.fromkeys(["^", "~`"])}
    found = engine.system_one(STATE, {"q": question})["answers"]["q"]["probabilities"]
    assert found == pytest.approx({"^": 2 / 3, "~`": 1 / 3})
