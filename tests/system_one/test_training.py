import itertools
import json
import random
import re

import pytest
import torch
from safetensors.torch import load_file
from scipy.io import wavfile
from torch.testing import assert_close

from hub_audit import verify
from hub_audit.common.training.trainer import Reporter
from hub_audit.modeling.output import save_artifact
from system_one import SystemOneModel
from tests.system_one.multimodal import RATE, hearing_model, noise_picture, seeing_model, tone
from tests.system_one.tiny import EVERY_TYPE, QUESTIONS

ASKED = {name: EVERY_TYPE[name] for name in ("refund", "team", "mood", "topics", "who", "age")}
CASES = {
    "Ana paid": {"refund": True, "team": "card", "mood": 0, "topics": ["loan"], "who": "Ana", "age": 25},
    "never arrived": {"refund": False, "team": "billing", "mood": 2, "topics": ["card"], "who": None, "age": 55},
}
ROWS = [{"state": state, "questions": ASKED, "labels": labels} for state, labels in CASES.items()] * 4
FAST = ["--full", "--learning-rate", 0.01, "--batch-size", 2, "--held-out", 0]


def losses(result):
    return [float(loss) for loss in re.findall(r"loss (\S+)", result.stderr)]


@pytest.mark.parametrize(
    "options", [[], ["--readout", "codes"], *(["--attention", mode] for mode in ("state", "prompt", "set"))], ids=str
)
def test_every_type_is_learnt_in_every_mode(cli, artifact, jsonl, tmp_path, options):
    result = cli("train", artifact, jsonl(ROWS), tmp_path / "out", *FAST, "--epochs", 25, *options)

    assert losses(result)[-1] < losses(result)[0] / 4
    model = SystemOneModel.from_pretrained(tmp_path / "out")
    assert model.config.settings["trained_for"] == ["choice", "noul", "number", "score", "text"]
    for state, labels in CASES.items():
        answers = model.system_one(state, ASKED)["answers"]
        assert (answers["refund"]["noul"] > 0.5, answers["mood"]["score"]) == (labels["refund"], labels["mood"])
        assert (answers["who"]["text"], answers["age"]["number"]) == (labels["who"], labels["age"])
        if not options:  # following shuffled codes takes far longer to learn than names do
            assert (answers["team"]["choice"], answers["topics"]["choices"]) == (labels["team"], labels["topics"])


@pytest.mark.parametrize(("who", "whole_words"), [("Anabel", True), ("Ana", False)])
def test_spans_are_whole_words_if_the_labels_are(cli, artifact, jsonl, tmp_path, who, whole_words):
    rows = [{"state": "Anabel paid", "questions": {"who": ASKED["who"]}, "labels": {"who": who}}] * 2
    cli("train", artifact, jsonl(rows), tmp_path / "out", *FAST)
    assert SystemOneModel.from_pretrained(tmp_path / "out").config.settings["whole_words"] is whole_words


def test_boxes_are_learnt(cli, jsonl, tmp_path):
    save_artifact(seeing_model(), tmp_path / "model")
    box = {"top": 0.1, "bottom": 0.5, "left": 0.3, "right": 0.9}
    asked = {
        "one": {"type": "box", "instructions": "Where?"},
        "all": {"type": "boxes", "instructions": "Where?", "max": 2},
    }
    for seed in (0, 1):
        noise_picture(seed).save(tmp_path / f"{seed}.png")
    labels = [{"one": box, "all": [box]}, {"one": None, "all": []}]
    rows = [{"media": f"{seed}.png", "questions": asked, "labels": labels[seed]} for seed in (0, 1)]

    cli("train", tmp_path / "model", jsonl(rows), tmp_path / "out", *FAST, "--epochs", 120)

    model = SystemOneModel.from_pretrained(tmp_path / "out")
    there, absent = (model.system_one(None, asked, noise_picture(seed))["answers"] for seed in (0, 1))
    assert there["one"]["box"] == pytest.approx(box, abs=0.03)
    assert (there["all"]["count"], absent["one"]["box"], absent["all"]["count"]) == (1, None, 0)


def test_a_small_audio_model_tells_two_sounds_apart_and_follows_a_spoken_question(cli, jsonl, tmp_path):
    """A middle tone asks whether the state's is low, and a very high one whether it is high."""
    save_artifact(hearing_model(), tmp_path / "model")
    draw = random.Random(0)

    def sound(hertz):
        path = tmp_path / f"{draw.random()}.wav"
        wavfile.write(path, RATE, tone(hertz * draw.uniform(0.97, 1.03))["audio"].astype("float32"))
        return {"type": "audio", "path": str(path)}

    def row(is_high, asks_high):
        spoken = {"type": "noul", "instructions": sound(6000 if asks_high else 1200)}
        questions = {"written": {"type": "noul", "instructions": "High?"}, "spoken": spoken}
        labels = {"written": is_high, "spoken": is_high == asks_high}
        return {"media": [sound(3000 if is_high else 300)], "questions": questions, "labels": labels}

    cases = list(itertools.product([False, True], repeat=2))
    rows = jsonl([row(*case) for case in cases * 4])
    cli(
        "train",
        tmp_path / "model",
        rows,
        tmp_path / "out",
        "--full",
        "--learning-rate",
        0.003,
        "--batch-size",
        4,
        "--epochs",
        40,
        "--held-out",
        0,
    )

    model = SystemOneModel.from_pretrained(tmp_path / "out")
    for fresh in (row(*case) for case in cases * 3):
        answers = model.system_one(None, fresh["questions"], fresh["media"])["answers"]
        assert {name: answer["noul"] > 0.5 for name, answer in answers.items()} == fresh["labels"]


def varied_rows(count):
    draw = random.Random(0)
    return [
        {"state": str(n), "questions": QUESTIONS, "labels": {"team": draw.choice(["card", "billing"])}}
        for n in range(count)
    ]


def test_a_lora_run_that_is_cut_off_resumes_to_the_same_merged_and_calibrated_model(
    cli, artifact, jsonl, tmp_path, monkeypatch
):
    options = [
        "--readout",
        "codes",
        "--held-out",
        0.5,
        "--batch-size",
        4,
        "--save-every",
        3,
        "--gradient-checkpointing",
    ]
    rows = jsonl(varied_rows(32))
    assert "Held-out rows" in cli("train", artifact, rows, tmp_path / "unbroken", *options).stdout

    def cut_off(self, args, state, control, **_):
        if state.global_step == 7:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Reporter, "on_step_begin", cut_off)
        cli("train", artifact, rows, tmp_path / "cut", *options)
    resumed = cli("train", artifact, rows, tmp_path / "cut", *options, "--resume")

    assert len(losses(resumed)) == 2
    before, unbroken, after = (
        load_file(folder / "model.safetensors") for folder in (artifact, tmp_path / "unbroken", tmp_path / "cut")
    )
    assert_close(after, unbroken)
    assert {name.split(".")[-2][-4:] for name in before if not torch.equal(before[name], after[name])} == {"proj"}
    assert "choice:small" in SystemOneModel.from_pretrained(tmp_path / "cut").calibration.temperatures


def test_two_processes_train_and_save_one_artifact(launch, artifact, jsonl, tmp_path):
    output = launch(
        "system_one", "train", artifact, jsonl(varied_rows(20)), tmp_path / "out", "--batch-size", 3, "--json"
    )
    assert json.loads(output)["manifest_sha256"] == verify(tmp_path / "out").manifest_sha256
    assert SystemOneModel.from_pretrained(tmp_path / "out").provenance["training"]["processes"] == 2


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"labels": {"who": "Bob"}}, "line 1: Question 'who': the label 'Bob' is not in the state"),
        ({"labels": {}}, "has a label"),
        ({"media": "a.png"}, "line 1: Media item 0: this backbone cannot take image"),
    ],
)
def test_a_bad_row_is_named_before_training(cli, artifact, jsonl, tmp_path, row, message):
    result = cli("train", artifact, jsonl([ROWS[0] | row]), tmp_path / "out")
    assert (result.exit_code, message in result.stderr) == (2, True)
    assert not (tmp_path / "out").exists()
