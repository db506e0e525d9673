"""The answers of encoders whose vectors are known, and what they learn."""

import copy

import pytest
import torch
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers
from transformers import BertConfig, BertModel, PreTrainedTokenizerFast

import system_one
from hub_audit.modeling.output import save_artifact
from system_one import Calibration, SystemOne, SystemOneModel
from system_one.data.labels import to_example
from system_one.data.requests import Row
from system_one.evaluation.calibrate import calibrate
from system_one.wrapping.wrap import wrapped
from tests.system_one.tiny import QUESTIONS
from tests.system_one.tiny_encoders import (
    embedding_model,
    encoder_backbone,
    sentence_encoder_folder,
    wordpiece_tokenizer,
)

TOPICS = dict.fromkeys(["billing", "shipping", "password_reset"])
RELATED = ["billing invoice overdue unpaid bills", "shipping parcel", "password reset forgot", "dog barking puppy"]


@pytest.fixture(scope="module")
def topical():
    """A BERT with no layers, in which related words share a vector. Any other word has a shorter one of its own."""
    others = "[UNK] a b lovely weather today red seven"
    topics = {word: topic for topic, words in enumerate([*RELATED, *others.split()]) for word in words.split()}
    words = Tokenizer(models.WordLevel({word: index for index, word in enumerate(topics)}, "[UNK]"))
    words.normalizer, words.pre_tokenizer = normalizers.Lowercase(), pre_tokenizers.BertPreTokenizer()
    backbone = BertModel(BertConfig(vocab_size=len(topics), hidden_size=24, num_hidden_layers=0))
    backbone.embeddings.LayerNorm = torch.nn.Identity()
    with torch.no_grad():
        for weight in backbone.parameters():
            weight.zero_()
        for index, topic in enumerate(topics.values()):
            backbone.embeddings.word_embeddings.weight[index, topic] = 1.0 if topic < len(RELATED) else 0.2
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=words)
    return SystemOneModel.from_backbone(
        backbone, tokenizer, backend="embedding", wording={"unrelated": ["red", "seven"]}
    )


@pytest.mark.parametrize(
    ("state", "topics"),
    [
        ("I forgot my password.", ["password_reset"]),
        ("Where is my parcel?", ["shipping"]),
        ("Lovely weather today.", []),
    ],
)
def test_the_options_that_are_like_the_state_are_chosen(topical, state, topics):
    question = {"type": "choice", "criteria": TOPICS}
    questions = {"one": question, "any": question | {"multiple": True}, "perhaps": question | {"optional": True}}
    answers = topical.system_one(state, questions)["answers"]
    assert [answers["perhaps"]["choice"]] == (topics or [None])
    assert answers["any"]["choices"] == topics
    assert answers["one"]["choice"] in (topics or TOPICS)


def test_the_floor_of_an_optional_choice_is_the_encoders_own(topical):
    """All of this one's vectors lean one way, as e5's do, so that unrelated texts have a high cosine."""
    leaning = copy.deepcopy(topical)
    with torch.no_grad():
        table = leaning.backbone.embeddings.word_embeddings.weight
        table.copy_(table.sign())
        table[:, -1] = 2
    question = {"q": {"type": "choice", "optional": True, "criteria": ["billing", "shipping"]}}
    assert float(leaning.engine.backend.embed(["dog", "billing"]).prod(0).sum()) == pytest.approx(0.8)
    replies = leaning.system_one_batch([("dog", question), ("parcel", question)])
    assert [reply["answers"]["q"]["choice"] for reply in replies] == [None, "shipping"]


def test_examples_of_none_draw_their_like_away_from_an_option(topical):
    question = {"type": "choice", "optional": True, "criteria": TOPICS}
    taught = question | {"examples": [{"state": "dog barking parcel", "label": []}]}
    for state, expected in {"puppy puppy parcel": ["shipping", None], "parcel": ["shipping", "shipping"]}.items():
        answers = topical.system_one(state, {"plain": question, "taught": taught})["answers"]
        assert [answer["choice"] for answer in answers.values()] == expected


URGENCY = {"type": "score", "instructions": "How urgent is it?", "criteria": ["low", "medium", "high"]}


@pytest.mark.parametrize(
    "question",
    [
        URGENCY,
        URGENCY | {"criteria": ["it can wait", "today", "right away"]},
        *({"type": "choice", "criteria": each} for each in (["yes", "no"], ["spam", "not_spam"], [1, 2, 3])),
        {"type": "choice", "criteria": ["Low priority", "High priority"], "optional": True},
    ],
)
def test_a_matter_of_degree_gets_no_confident_answer(question):
    state = str(question["criteria"][0])  # so that this option is as near as one can be
    answer = embedding_model().system_one(state, {"q": question})["answers"]["q"]
    assert answer["abstained"]
    assert answer["confidence"] < 1 / len(question["criteria"]) + 0.25

    stored = embedding_model()
    stored.config.settings = {key: each for key, each in stored.config.settings.items() if key != "doubts_scales"}
    before = SystemOne(stored).system_one(state, {"q": question})["answers"]["q"]
    assert before["confidence"] > answer["confidence"] + 0.1 and "abstained" not in before


def test_words_of_degree_beside_a_topic_are_answered(topical):
    question = {"type": "choice", "criteria": {"low": "an invoice", "high": "a parcel"}}
    answer = topical.system_one("unpaid bills", {"q": question})["answers"]["q"]
    assert (answer["choice"], answer["confidence"] > 0.9, "abstained" in answer) == ("low", True, False)


@pytest.mark.parametrize("teacher", ["examples", "calibration", "stored examples"])
def test_labels_teach_a_matter_of_degree(topical, teacher):
    levels = {"dog": "red", "parcel": "seven", "invoice": "today"}
    model, questions = topical, {"q": URGENCY | {"criteria": list(levels.values())}}
    if teacher != "calibration":
        questions["q"]["examples"] = [{"state": word, "label": level} for word, level in levels.items()]
    if teacher != "examples":
        rows = [{"state": f"{word} {'a ' * n}", "labels": {"q": levels[word]}} for n in range(6) for word in levels]
        rows = rows if teacher == "calibration" else rows[:3]
        model, questions = system_one.calibrate(model, rows, questions, progress=False).model, None
    answer = model.system_one("unpaid bills", questions)["answers"]["q"]
    assert (answer["score"], answer["confidence"] > 0.8, "abstained" in answer) == (2, True, False)


@pytest.mark.parametrize(
    ("folder", "card", "given", "prefix"),
    [
        ("multilingual-e5-large", None, None, "query: "),
        ("copy", "---\nmodel-index:\n- name: e5-small-v2\n  results: []\n---\n", None, "query: "),
        ("e5-small-v2", None, "", ""),
        ("multilingual-e5-large-instruct", None, None, ""),
        ("copy", "---\n: [broken\n---\nIt beats e5-small-v2.", None, ""),
    ],
)
def test_a_prompt_that_only_a_card_tells_is_applied(folder, card, given, prefix, tmp_path):
    (tmp_path / folder).mkdir()
    sentence_encoder_folder(tmp_path / folder)
    if card:
        (tmp_path / folder / "README.md").write_text(card)
    engine = wrapped(tmp_path / folder, text_prefix=given).engine
    assert engine.render("a card", QUESTIONS["team"]) == f"{prefix}a card"


@pytest.mark.parametrize("told", ["descriptions", "examples"])
def test_options_whose_names_say_nothing_are_told_by(told, topical):
    meanings = {"A": "My dog is barking.", "B": "The invoice is overdue."}
    examples = [{"state": state, "label": label} for label, state in meanings.items()]
    fields = (
        {"criteria": meanings} if told == "descriptions" else {"criteria": dict.fromkeys("AB"), "examples": examples}
    )
    requests = [(state, {"q": {"type": "choice", **fields}}) for state in ("a puppy", "unpaid bills")]
    assert [reply["answers"]["q"]["choice"] for reply in topical.system_one_batch(requests)] == ["A", "B"]


@pytest.mark.parametrize("multiple", [False, True])
def test_a_head_learns_labels_that_the_names_contradict_and_is_stored(multiple, tmp_path):
    model = embedding_model()
    question = {"q": {"type": "choice", "multiple": multiple, "criteria": {"card": None, "loan": None}}}
    lessons = {"card": "loan", "loan": "card"}
    rows = [(f"{word} {n}", [label] if multiple else label) for n in range(30) for word, label in lessons.items()]
    rows += [("card card", rows[0][1])] * 20
    calibrate(model, [to_example(Row(1, state=s, questions=question, labels={"q": label}), "") for s, label in rows])
    save_artifact(model, tmp_path)

    loaded = SystemOneModel.from_pretrained(tmp_path)
    assert loaded.calibration == model.calibration != Calibration()
    for word, label in lessons.items():
        assert loaded.system_one(f"{word} 77", question)["answers"]["q"]["probabilities"][label] > 0.7
    assert loaded.system_one("", question)["answers"]["q"]["probabilities"]["loan"] == pytest.approx(32 / 63)


def test_an_artifact_without_a_context_reads_past_its_tokenizers_limit():
    tokenizer = wordpiece_tokenizer()
    tokenizer.model_max_length = 16
    model = SystemOneModel.from_backbone(encoder_backbone(), tokenizer, backend="embedding")
    question = {"q": {"type": "choice", "criteria": ["card", "loan"]}}
    assert model.system_one("card " * 30, question)["usage"]["input_tokens"] == 32


@pytest.mark.parametrize("setting", [{"pooling": 5}, {"wording": "x"}])
def test_a_setting_of_the_wrong_type_is_refused_by_name(setting):
    with pytest.raises(ValueError, match=f"Setting {next(iter(setting))!r} must be"):
        embedding_model(**setting)
