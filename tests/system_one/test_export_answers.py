"""The graph that ends in answers, through the manual's snippet, against the answers in Python."""

import re
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st
from transformers import BertTokenizer

import hub_audit
import system_one
from system_one import Calibration, QuestionError, SystemOneModel
from system_one.backends.static.model import StaticConfig, StaticModel
from system_one.exporting.language import OtherLanguage
from system_one.prompting.tokenizer import Tokenizer
from system_one.prompting.vocabulary import OTHER_LANGUAGE, Vocabulary
from tests.stranger import CHECKOUT
from tests.system_one.builders import BUILDER_MODULES, BUILDERS
from tests.system_one.tiny import QUESTIONS, STATE
from tests.system_one.tiny_encoders import wordpiece_tokenizer

SNIPPET = re.findall(r"```python\n(.*?)```", (CHECKOUT / "docs/export.md").read_text(), re.DOTALL)[-1]
WORDS = ["card", "loan", "refund"]
ASKED = {
    "team": {"type": "choice", "criteria": WORDS[::-1]},
    "perhaps": {"type": "choice", "instructions": "Any?", "criteria": WORDS[:2], "optional": True},
    "level": {"type": "score", "criteria": ["card", "loan", "refund"]},
    "tags": {"type": "choice", "instructions": "Which ones?", "criteria": WORDS, "multiple": True},
}
UNFITTED = {"others": {"type": "choice", "instructions": "And?", "criteria": ["paid", "late"], "multiple": True}}
UNFITTED["guess"] = {"type": "score", "instructions": "How much?", "criteria": ["low", "medium", "high"]}
TEXTS = [STATE, " Card CARD card 7\n", "loan loan loan 12", "card loan", "refund [SEP] card", "refund " * 200]


ENGLISH = ["because", "would", "their", "the", "card", "refund"]
STRANGE = ["bitte", "meine", "karte", "sperren", "wurde", "gestohlen", "heute"]


def english_tokenizer():
    """The tiny one, with the words by which a vocabulary is known to be English."""
    pieces = wordpiece_tokenizer().get_vocab()
    return BertTokenizer(
        {piece: n for n, piece in enumerate(dict.fromkeys([*sorted(pieces, key=pieces.get), *ENGLISH]))}
    )


def labelled(word, n):
    level = WORDS.index(word)
    labels = {"team": word, "perhaps": None if word == "refund" else word, "level": level, "tags": [word]}
    return {"state": f"{word} {word} {WORDS[n % 3]} {n}", "labels": labels}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """Calibrated with promises, and read with a prefix."""
    tokenizer = english_tokenizer()
    torch.manual_seed(0)
    table = StaticModel(StaticConfig(vocab_size=len(tokenizer), hidden_size=32, max_position_embeddings=512))
    model = SystemOneModel.from_backbone(table, tokenizer, text_prefix="a: ", likeness_scale=2.0)
    rows = [labelled(word, n) for n in range(50) for word in WORDS]
    model = system_one.calibrate(model, rows, ASKED, max_error=0.2, coverage=0.8, progress=False).model
    model.calibration = replace(model.calibration, tables={"multiple": [[0.1, 0.2], [0.3, 0.25], [0.6, 0.9]]})
    return system_one.export(model, tmp_path_factory.mktemp("export") / "served", questions=ASKED | UNFITTED)


def snippets_answer(folder):
    variables = {}
    exec(SNIPPET.replace('"served/', f'"{folder}/').partition("\nfound = ")[0], variables)
    return variables["answer"], variables["setup"]["options"]


def assert_answers_as_python(export, questions):
    answer, options = snippets_answer(export.path)
    abstentions = set()
    for text in TEXTS:
        found = answer(text)
        for name, expected in export.model.system_one(text.strip(), questions)["answers"].items():
            names = np.array(options[name])
            keys = [str(level) for level in range(len(names))] if expected["type"] == "score" else names
            each = expected["probabilities"] | {"none of these": expected.get("none")}
            assert found[f"{name}.probabilities"] == pytest.approx([each[key] for key in keys], abs=1e-5)
            if expected["type"] == "score":
                chosen = [names[int(expected["score"])]]
            else:
                chosen = expected["choices"] if "choices" in expected else filter(None, [expected["choice"]])
            assert list(names[found[f"{name}.chosen"]]) == sorted(chosen)
            assert found[f"{name}.abstained"] == expected.get("abstained", False)
            abstentions.add(expected.get("abstained"))
            if "prediction_set" in expected:
                in_set = np.array(keys)[found[f"{name}.prediction_set"]]
                assert set(in_set) == {key or "none of these" for key in expected["prediction_set"]}
    return abstentions


def test_it_gives_pythons_probabilities_choices_sets_and_abstentions(served):
    assert assert_answers_as_python(served, ASKED | UNFITTED) == {True, False}
    hub_audit.verify(served.path)


def test_a_classifier_answers_so_too(tmp_path):
    questions = {"team": (QUESTIONS | getattr(BUILDER_MODULES["classifier"], "QUESTIONS", {}))["team"]}
    questions["perhaps"] = questions["team"] | {"optional": True}
    export = system_one.export(BUILDERS["classifier"](), tmp_path, questions=questions)
    assert_answers_as_python(export, questions)


@pytest.mark.parametrize("text", ["", " \n", "\u200b", "我的卡还没有到", "card 😀 Привет", "😀", " ".join(STRANGE)])
def test_it_gives_no_answer_about_what_is_empty_or_cannot_be_read(served, text):
    found = snippets_answer(served.path)[0](text)
    assert found["team.abstained"] and not found["team.chosen"].any() and not found["tags.chosen"].any()
    assert found["team.probabilities"] == pytest.approx([1 / 3] * 3)


@given(st.lists(st.sampled_from([*ENGLISH, *STRANGE, *STRANGE, "Zahlung", "karte,", "karte?!", "a.b", "7", "\n"])))
@example([*STRANGE[:4], STRANGE[0]])
@example(["Bitte", *STRANGE[1:5], "their"])
@settings(deadline=None, derandomize=True, database=None)
def test_its_rule_for_another_language_is_the_vocabularys(english, words):
    vocabulary, rule = english
    text = " ".join(words)
    found = rule(torch.tensor(list(map(ord, text)), dtype=torch.int64))
    assert bool(found) == (vocabulary.coverage(text).writing == OTHER_LANGUAGE)


@pytest.fixture(scope="module")
def english():
    vocabulary = Vocabulary(Tokenizer(english_tokenizer()))
    return vocabulary, OtherLanguage(vocabulary.whole_words())


def test_a_text_past_the_context_is_an_error(served):
    answer, _ = snippets_answer(served.path)
    spare = 512 - served.model.engine.tokens("card", ASKED)
    answer("card" + " card" * spare)
    with pytest.raises(Exception, match="longer than the model's context of 512 tokens"):
        answer("card" + " card" * (spare + 1))


def test_it_is_saved_again_only_with_the_calibration_that_it_holds(served, tmp_path):
    model = SystemOneModel.from_pretrained(served.path)
    model.save_pretrained(tmp_path, max_shard_size="4KB")
    before, after = (snippets_answer(folder)[0](STATE)["team.probabilities"] for folder in (served.path, tmp_path))
    assert np.array_equal(before, after)
    model.calibration = Calibration()
    model.save_pretrained(tmp_path)
    assert not list(tmp_path.glob("answers*"))


def test_questions_that_need_more_than_the_text_are_refused(tmp_path):
    with pytest.raises(ValueError, match="an NLI cross-encoder that reads more than the text"):
        system_one.export(BUILDERS["nli"](), tmp_path, questions={"team": ASKED["team"]})
    with pytest.raises(QuestionError, match="only a question with options"):
        system_one.export(BUILDERS["qa"](), tmp_path, questions={"who": {"type": "text", "instructions": "Who?"}})
