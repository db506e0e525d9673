"""Vectors against sentence-transformers' own, and answers against what anyone would say."""

import pytest
import torch
from sentence_transformers import SentenceTransformer
from torch.testing import assert_close

from hub_audit.modeling.output import save_artifact
from system_one import Calibration, SystemOneModel
from system_one.data.labels import to_example
from system_one.data.rows import Row
from system_one.evaluation.calibrate import calibrate
from system_one.wrapping.wrap import wrapped
from tests.system_one.tiny import QUESTIONS, STATE
from tests.system_one.tiny_encoders import embedding_model, sentence_encoder_folder

TEXTS = [STATE, "Card", "  The CARD never arrived. "]
PROMPTS = {"prompts": {"query": "query: ", "passage": "paid: "}}
LAYOUTS = {
    "mean": {},
    "cls": {"pooling": {"pooling_mode_cls_token": True}},
    "two": {"pooling": {"pooling_mode_max_tokens": True, "pooling_mode_mean_sqrt_len_tokens": True}},
    "last": {"pooling": {"pooling_mode": "lasttoken"}, "modules": ["Pooling"]},
    "lower case": {"transformer": {"do_lower_case": True}},
    "default prompt": {"general": PROMPTS | {"default_prompt_name": "passage"}},
    "unpooled prompt": {"general": PROMPTS, "pooling": {"pooling_mode": "weightedmean", "include_prompt": False}},
}
TOPICS = dict.fromkeys(["billing", "shipping", "password_reset"])


def vectors(model):
    return model.engine.backend.embed(TEXTS)


@pytest.fixture(scope="module")
def minilm():
    return wrapped("sentence-transformers/all-MiniLM-L6-v2")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_folder_is_embedded_as_sentence_transformers_does(layout, tmp_path):
    folder = sentence_encoder_folder(tmp_path / "encoder", **LAYOUTS[layout])
    SentenceTransformer(str(folder), device="cpu").save(str(tmp_path / "newer"))
    for source in (folder, tmp_path / "newer"):
        reference = SentenceTransformer(str(source), device="cpu")
        encode = reference.encode_query if layout == "unpooled prompt" else reference.encode
        expected = torch.tensor(encode(TEXTS, normalize_embeddings=True))
        save_artifact(wrapped(source), tmp_path / "artifact", overwrite=True)
        assert_close(vectors(SystemOneModel.from_pretrained(tmp_path / "artifact")), expected, atol=1e-5, rtol=0)


def test_minilm_is_embedded_as_sentence_transformers_does(minilm):
    expected = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu").encode(TEXTS)
    assert_close(vectors(minilm), torch.tensor(expected), atol=1e-5, rtol=0)
    with pytest.raises(ValueError, match="context is 256"):
        minilm.system_one("word " * 255, {"q": QUESTIONS["team"]})


def test_a_module_that_would_be_left_out_is_refused(tmp_path):
    with pytest.raises(ValueError, match="Transformer, Pooling, Dense"):
        wrapped(sentence_encoder_folder(tmp_path, modules=["Pooling", "Dense"]))


@pytest.mark.parametrize(
    ("state", "topics"),
    [
        ("I forgot my password.", ["password_reset"]),
        ("Where is my parcel?", ["shipping"]),
        ("Lovely weather today.", []),
    ],
)
def test_minilm_answers_plain_questions_rightly(minilm, state, topics):
    question = {"type": "choice", "criteria": TOPICS}
    answers = minilm.system_one(state, {"one": question, "any": question | {"multiple": True}})["answers"]
    assert answers["any"]["choices"] == topics
    assert answers["one"]["choice"] in (topics or TOPICS)


@pytest.mark.parametrize("told", ["descriptions", "examples"])
def test_options_whose_names_say_nothing_are_told_by(told, minilm):
    meanings = {"A": "My dog is barking.", "B": "The invoice is overdue."}
    examples = [{"state": state, "label": label} for label, state in meanings.items()]
    fields = (
        {"criteria": meanings} if told == "descriptions" else {"criteria": dict.fromkeys("AB"), "examples": examples}
    )
    requests = [(state, {"q": {"type": "choice", **fields}}) for state in ("a puppy", "unpaid bills")]
    assert [reply["answers"]["q"]["choice"] for reply in minilm.system_one_batch(requests)] == ["A", "B"]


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


def test_training_points_to_calibration(cli, jsonl, tmp_path):
    save_artifact(embedding_model(), tmp_path / "encoder")
    rows = jsonl([{"state": STATE, "questions": {"q": QUESTIONS["team"]}, "labels": {"q": "card"}}])
    result = cli("train", tmp_path / "encoder", rows, tmp_path / "out")
    assert (result.exit_code, "system-one calibrate" in result.stderr) == (2, True)
