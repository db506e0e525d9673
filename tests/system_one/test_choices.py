"""Optional and multiple choices, on a text-to-text stand-in with the real ones' leanings."""

import csv
import json

import httpx2
import pytest
import torch

import system_one
from system_one import QuestionError, SystemOne, SystemOneModel
from system_one.backends.seq2seq.backend import Seq2SeqBackend
from tests.system_one.builders import BUILDERS
from tests.system_one.server.conftest import serve  # noqa: F401
from tests.system_one.tiny import tiny_model
from tests.system_one.tiny_encoders import embedding_model

CUES = {
    "billing": ["billing", "charged"],
    "shipping": ["shipping", "parcel"],
    "password reset": ["password"],
    "sales": ["sales", "quote"],
    "EUR": ["EUR", "euros"],
    "USD": ["USD", "dollars"],
}
LEANINGS = {"USD": 2.0, "sales": 2.0, "none of these": -3.0, "no": 6.0}
QUEUES = {"type": "choice", "instructions": "Which team?", "criteria": list(CUES)[:4]}
PERHAPS = QUEUES | {"optional": True}
ANY = QUEUES | {"multiple": True}
AWAY = "Out of office: I am away until Monday."


@pytest.fixture
def leaning(monkeypatch):
    """Like flan-t5, it notices what a message is about, but favours some options, shuns none, and says no."""
    model = BUILDERS["seq2seq"](scored_tokens="all")  # it gives a reply its whole score at the end token

    def squeezed(text):
        return model.tokenizer.decode(model.tokenizer(text).input_ids, skip_special_tokens=True).replace(" ", "")

    def score(prompt, reply):
        message, _, question = prompt.partition(squeezed("Question:"))
        noticed = [squeezed(name) for name, cues in CUES.items() if any(squeezed(cue) in message for cue in cues)]
        is_right = any(name in question for name in noticed) if reply == squeezed("yes") else reply in noticed
        return 5.0 * is_right + {squeezed(name): each for name, each in LEANINGS.items()}.get(reply, 0.0)

    def text(tree, nodes):
        return model.tokenizer.decode([tree.tokens[each] for each in nodes], skip_special_tokens=True).replace(" ", "")

    def run(backend, trees):
        for tree in trees:
            for node, wants in tree.wanted.items():
                path = tree.path(node)
                end = next(place for place, each in enumerate(path, 1) if each in tree.prompt_ends)
                whole = score(text(tree, path[:end]), text(tree, path[end:]))
                for want in wants:
                    tokens = torch.tensor([want.slot.tokens[place] for place in want.places])
                    want.slot.fill(want.places, whole * tokens.eq(model.tokenizer.eos_token_id))
            tree.wanted.clear()

    monkeypatch.setattr(Seq2SeqBackend, "run", run)
    return model


def ask(model, state, question, **options):
    return model.system_one(state, {"q": question}, **options)["answers"]["q"]


@pytest.mark.parametrize(
    ("state", "options", "forced", "expected"),
    [
        ("Total: 500. Thank you.", ["EUR", "USD"], {"EUR", "USD"}, None),
        ("Total: 500 euros.", ["EUR", "USD"], {"EUR"}, "EUR"),
        (AWAY, QUEUES["criteria"], set(CUES), None),
        ("Where is my parcel?", QUEUES["criteria"], {"shipping"}, "shipping"),
    ],
)
def test_an_optional_choice_is_null_when_no_option_fits(leaning, state, options, forced, expected):
    assert ask(leaning, state, QUEUES | {"criteria": options})["choice"] in forced
    answer = ask(leaning, state, PERHAPS | {"criteria": options})
    assert answer["choice"] == expected
    assert list(answer["probabilities"]) == options
    assert answer["none"] + sum(answer["probabilities"].values()) == pytest.approx(1)
    assert answer["confidence"] == answer["probabilities"].get(expected, answer["none"])


@pytest.mark.parametrize("fillers", [0, 40])
def test_an_optional_choice_among_many_or_in_a_long_state(leaning, fillers):
    question = PERHAPS | {"criteria": [*QUEUES["criteria"], *(f"desk {number}" for number in range(fillers))]}
    engine, padding = SystemOne(leaning, context=400, window_tokens=32), "The sun is out. " * 80 * (not fillers)
    assert ask(engine, padding + "Where is my parcel? " + padding, question, windows=True)["choice"] == "shipping"
    assert ask(engine, padding + AWAY, question, windows=True)["choice"] is None


@pytest.mark.parametrize(
    "criteria",
    [
        QUEUES["criteria"],
        [*QUEUES["criteria"], *(f"desk {number}" for number in range(30))],
        {name: f"Is it about {name}?" for name in QUEUES["criteria"]},
    ],
)
def test_a_multiple_choice_tells_its_options_apart(leaning, criteria):
    expected = {
        "You charged my card twice.": ["billing"],
        "You charged me, and no parcel came.": ["billing", "shipping"],
        AWAY: [],
    }
    assert {state: ask(leaning, state, ANY | {"criteria": criteria})["choices"] for state in expected} == expected


def test_a_multiple_choice_takes_one_prompt_and_a_stored_artifact_keeps_its_reading(leaning):
    def prompts(engine):
        return len(engine.prepare(AWAY, {"q": ANY}).inputs[0].prompt_ends)

    assert prompts(leaning.engine) == 1
    leaning.config.settings = leaning.config.settings | {"multiple": "yes_no"}
    assert prompts(SystemOne(leaning)) == 4
    assert ask(SystemOne(leaning), "You charged my card twice.", ANY)["choices"] == []


@pytest.mark.parametrize(
    ("question", "problem"),
    [
        (QUEUES | {"optional": "perhaps"}, "'optional' must be true or false"),
        (PERHAPS | {"criteria": ["a", "None of these."]}, "Leave out one of the two"),
        (PERHAPS | {"multiple": True}, "unknown field 'optional'"),
        (PERHAPS | {"examples": [{"state": "Hi", "label": "none"}]}, r"has the label \[\]"),
    ],
)
def test_a_bad_optional_choice_is_refused(model, question, problem):
    with pytest.raises(QuestionError, match=problem):
        ask(model, AWAY, question)


def test_none_is_null_in_tables_commands_and_the_server(leaning, cli, serve, tmp_path):  # noqa: F811
    rows = system_one.predict(leaning, [AWAY, "A quote, please."], {"q": PERHAPS}, probabilities=True, progress=False)
    away, quote = rows
    assert (away["q.answer"], quote["q.answer"], away["error"]) == (None, "sales", None)
    assert away["q.probability"] == away["q.probability.none of these"] > 0.5

    body = {"state": AWAY, "questions": {"q": PERHAPS}}
    served = httpx2.post(f"{serve(leaning)}/v1/systemone", json=body, timeout=60).json()["answers"]["q"]
    assert (served["choice"], served["x_none"]) == (None, pytest.approx(away["q.probability"]))

    leaning.save_pretrained(tmp_path / "model")
    (tmp_path / "q.yaml").write_text("q:\n  type: choice\n  Optional: yes\n  criteria: [billing, sales]\n")
    from_file = cli("ask", tmp_path / "model", AWAY, "-q", tmp_path / "q.yaml", "--json")
    assert json.loads(from_file.stdout)["answers"]["q"]["choice"] is None
    drawn = cli("ask", tmp_path / "model", AWAY, "--optional-choice", "Which? [billing, sales]").stdout
    assert drawn.index("none of these") < drawn.index("billing")


LESSONS = {"the card never arrived": "card", "She wants a refund.": "loan", "$1,250 on 13/04/2026,": None}
TAUGHT = {"q": {"type": "choice", "instructions": "What is it?", "optional": True, "criteria": ["card", "loan"]}}


def lessons(count):
    return [(f"{words * 3} {number}", label) for number in range(count) for words, label in LESSONS.items()]


@pytest.mark.parametrize("build", [tiny_model, embedding_model])
def test_rows_labelled_with_an_empty_list_calibrate_it_and_are_promised(build, tmp_path):
    with (tmp_path / "rows.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("text", "q"), *((state, label or "[]") for state, label in lessons(24))])
    options = {"coverage": 0.8, "choose_readout": False, "progress": False}
    system_one.calibrate(build(), tmp_path / "rows.csv", TAUGHT, tmp_path / "out", **options)
    model = SystemOneModel.from_pretrained(tmp_path / "out")
    answers = [model.system_one(f"{words * 3} 7")["answers"]["q"] for words in LESSONS]
    assert [answer["choice"] for answer in answers] == list(LESSONS.values())
    assert all(answer["prediction_set"][:1] in ([], [answer["choice"]]) for answer in answers)
    sets = [row["q.prediction_set"] for row in system_one.predict(model, [each for each, _ in lessons(8)])]
    assert any(None in each for each in sets)

    wrong = [{"state": state, "labels": {"q": "card"}} for state, label in lessons(1) if label is None]
    assert [(each.label, each.answer) for each in system_one.evaluate(model, wrong).mistakes] == [("card", None)]
    with pytest.raises(QuestionError, match="it is not optional, and was"):
        model.system_one(AWAY, {"q": TAUGHT["q"] | {"optional": False}})


def test_rows_labelled_with_an_empty_list_train_it(tmp_path):
    rows = [{"state": state, "labels": {"q": label or []}} for state, label in lessons(8)]
    recipe = {"epochs": 6, "learning_rate": 1e-2, "lora_rank": 0, "progress": False}
    system_one.train(tiny_model(), rows, TAUGHT, tmp_path / "out", **recipe)
    model = SystemOneModel.from_pretrained(tmp_path / "out")
    assert [ask(model, f"{words * 3} 9", TAUGHT["q"])["choice"] for words in LESSONS] == list(LESSONS.values())
