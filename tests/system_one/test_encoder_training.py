from base64 import b64decode

import pytest
import torch
from safetensors.torch import load_file
from torch.testing import assert_close
from transformers import AutoModelForMaskedLM

import system_one
from hub_audit import verify
from hub_audit.common.training.trainer import Reporter
from hub_audit.modeling.output import save_artifact
from system_one import QuestionError
from tests.system_one.tickets import ASKED, QUICKLY, tickets
from tests.system_one.tiny_encoders import embedding_model, task_backbone, wordpiece_tokenizer

NEW_ROWS = tickets(32, start=500)


def accuracies(model, questions=ASKED, **options):
    report = system_one.evaluate(model, NEW_ROWS, questions, progress=False, **options)
    return {name: metrics.accuracy.value for name, metrics in report.questions.items()}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    out = tmp_path_factory.mktemp("trained")
    return system_one.train(embedding_model(likeness_scale=20.0), tickets(128), ASKED, out, **QUICKLY)


def test_several_questions_and_yes_or_no_are_learnt_at_once(trained):
    assert min(accuracies(trained.model).values()) > 0.9
    assert min(accuracies(trained.model, calibrated=False).values()) > 0.9
    assert verify(trained.path).manifest_sha256 == trained.manifest_sha256
    assert "yes/no, choice" in (trained.path / "README.md").read_text()
    assert "abstained" not in trained.model.system_one("paid card calm")["answers"]["mood"]


def test_the_body_is_tuned_and_the_table_of_tokens_is_not(trained):
    before, after = embedding_model().backbone.state_dict(), trained.model.backbone.state_dict()
    assert torch.equal(before["embeddings.word_embeddings.weight"], after["embeddings.word_embeddings.weight"])
    assert not torch.equal(before["encoder.layer.0.output.dense.weight"], after["encoder.layer.0.output.dense.weight"])


def test_a_stranger_gets_the_same_answers(trained, hub, stranger):
    hub.put("team/tuned", trained.path)
    code = """
        from transformers import AutoModel
        result = AutoModel.from_pretrained("team/tuned", trust_remote_code=True).system_one(state)["answers"]["refund"]
    """
    expected = trained.model.system_one("refund loan calm")["answers"]["refund"]["noul"]
    assert stranger.run(code, state="refund loan calm")["noul"] == pytest.approx(expected, abs=1e-5)


def test_what_it_learnt_survives_rounding_and_calibrating(trained, tmp_path):
    export = system_one.export(trained.path, tmp_path / "fast", quantize="int8", questions=ASKED).model
    assert min(accuracies(export).values()) > 0.9
    again = system_one.calibrate(export, tickets(24, start=800), progress=False).model
    assert min(accuracies(again).values()) > 0.9


def test_a_question_is_known_in_another_case_though_its_options_then_sort_otherwise(trained):
    respelt = {"team": ASKED["team"] | {"instructions": "WHICH team", "criteria": ["card", "Loan"]}}
    plain, other = (trained.model.system_one("paid loan calm", each, calibrated=False) for each in (ASKED, respelt))
    assert other["answers"]["team"]["probabilities"]["Loan"] == plain["answers"]["team"]["probabilities"]["loan"]


def test_a_yes_or_no_question_that_it_was_not_taught_is_refused(trained):
    with pytest.raises(QuestionError, match="only the yes/no questions that `train` or `distill` has taught it"):
        trained.model.system_one("paid", {"late": {"type": "noul", "instructions": "Is it late?"}})


def test_training_again_forgets_the_vectors_of_the_questions_that_are_left_out(trained, tmp_path):
    again = system_one.train(trained.path, tickets(16), {"team": ASKED["team"]}, tmp_path / "again", progress=False)
    with pytest.raises(QuestionError, match="cannot answer this yes/no one"):
        again.model.system_one("paid", {"refund": ASKED["refund"]})


@pytest.mark.parametrize("architecture", ["bert", "modernbert"])
def test_a_plain_masked_language_model_learns_and_abstains_on_anything_else(architecture, tmp_path):
    tokens = dict.fromkeys(["bos_token_id", "cls_token_id"], 2) | dict.fromkeys(["eos_token_id", "sep_token_id"], 3)
    backbone = task_backbone(AutoModelForMaskedLM, architecture=architecture, initializer_range=0.1, **tokens)
    for part in (backbone, wordpiece_tokenizer()):
        part.save_pretrained(tmp_path / "plain")
    asked = {name: ASKED[name] for name in ("refund", "team")}
    model = system_one.train(tmp_path / "plain", tickets(64), asked, tmp_path / "out", **QUICKLY).model
    assert min(accuracies(model, asked).values()) > 0.9
    assert model.system_one("a card", {"q": {"type": "choice", "criteria": ["card", "paid"]}})["answers"]["q"][
        "abstained"
    ]


@pytest.mark.parametrize("options", [["--device", "cpu"], ["--device", "auto", "--lora-rank", 2]], ids=str)
def test_a_run_that_is_cut_off_resumes_to_the_same_model(cli, jsonl, tmp_path, monkeypatch, options):
    save_artifact(embedding_model(), tmp_path / "base")
    rows = jsonl([{"state": row.pop("text"), "questions": ASKED, "labels": row} for row in tickets(32)])

    def run(out, *more):
        return cli("train", tmp_path / "base", rows, tmp_path / out, "--save-every", 2, *options, *more)

    def cut_off(self, args, state, control, **_):
        if state.global_step == 3:
            raise KeyboardInterrupt

    assert run("unbroken").exit_code == 0
    with monkeypatch.context() as patch:
        patch.setattr(Reporter, "on_step_begin", cut_off)
        assert run("cut").exit_code != 0
    run("cut", "--resume")
    assert_close(*(load_file(tmp_path / name / "model.safetensors") for name in ("cut", "unbroken")))
    assert (tmp_path / "cut/config.json").read_text() == (tmp_path / "unbroken/config.json").read_text()


def test_long_rows_are_learnt_in_windows(tmp_path):
    model, asked = embedding_model(context=64, window_tokens=12, likeness_scale=20.0), {"team": ASKED["team"]}
    rows = [{"text": f"{row['team']} {row['text']}. " * 8, "team": row["team"]} for row in tickets(16)]
    result = system_one.train(model, rows, asked, tmp_path / "out", windows=True, held_out=0, **QUICKLY)
    assert system_one.evaluate(result.model, rows, progress=False).overall.accuracy.value > 0.9


def test_a_trained_question_keeps_the_scale_that_it_was_trained_at(trained):
    """Two options get a scale of 3, whatever the setting is later."""
    model, asked, text = trained.model, {"team": ASKED["team"]}, "paid loan calm"
    stored = [each for each in model.backbone.config.trained_options.values() if each["kind"] == "choice"]
    vectors = torch.frombuffer(bytearray(b64decode(stored[0]["vectors"])), dtype=torch.float32).view(2, -1)
    hidden = model.backbone(**model.tokenizer(text, return_tensors="pt")).last_hidden_state.mean(1)
    expected = (3 * torch.cosine_similarity(vectors, hidden)).softmax(0)
    for engine in (model.engine, system_one.SystemOne(model, likeness_scale=1.5)):
        assert engine.run([(text, asked)])[0].probabilities["team"][0] == pytest.approx(expected.tolist(), abs=1e-5)
