"""A run's checks, log and curves, its best and average weights, and extending it."""

import json
import shutil

import pytest
import torch
from accelerate.data_loader import SeedableRandomSampler
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch.testing import assert_close

from hf_sedd import evaluate, load, train
from hf_sedd.training import preparation
from hf_sedd.training.trainer import Shuffled
from hub_audit import publish
from hub_audit.common.training.trainer import Reporter
from tests.end_to_end.test_unfinished_runs import interrupted_at
from tests.hf_sedd.texts import SIZES, letters
from tests.loopback_hub import read_folder

TEXT = letters(64, 0)
HELD_OUT = letters(512, 1)  # 32 blocks, all of which a check reads twice


def run(out, **options):
    """It learns 64 random letters by heart, and so gets worse on others."""
    settings = SIZES | {"steps": 60, "validate_every": 20, "save_every": 20, "learning_rate": 0.02, "progress": False}
    return train([TEXT], out, validation=[HELD_OUT], **settings | options)


def weights(folder):
    return load_file(folder / "model.safetensors")


def logged(out):
    return [json.loads(line) for line in (out / "logs/log.jsonl").read_text().splitlines()]


def cut_off(step):
    return interrupted_at(Reporter, "on_step_begin", lambda self, args, state, control: state.global_step == step)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    return run(tmp_path_factory.mktemp("run"), report_to=["tensorboard"], keep_checkpoints=3)


def test_each_check_is_the_bound_of_that_steps_average_on_the_same_noise(finished):
    assert [check.step for check in finished.checks] == [0, 20, 40, 60]
    for check in finished.checks[1:]:
        average = load(finished.path / f"checkpoints/checkpoint-{check.step}/average")
        assert check.bits_per_token == pytest.approx(evaluate(average, HELD_OUT, draws=2).bits_per_token, rel=1e-4)
        assert check.sample == average.generate_text(max_new_tokens=16, steps=16, seed=0)[0]
    assert_close(weights(finished.path / "checkpoints/checkpoint-60/average"), weights(finished.path))


def test_the_best_weights_are_kept(finished):
    best = min(finished.checks[1:], key=lambda check: check.bits_per_token)
    assert best.step < 60
    assert_close(weights(finished.best), weights(finished.path / f"checkpoints/checkpoint-{best.step}/average"))
    assert load(finished.best).provenance["training"]["saved_at_step"] == best.step


def test_the_log_and_the_tracker_have_the_same_figures(finished):
    log = logged(finished.path)
    (folder,) = (finished.path / "checkpoints/runs").iterdir()
    events = EventAccumulator(str(folder)).Reload()
    for tag in ("train/loss", "train/learning_rate", "train/tokens_per_second", "eval/bits_per_token"):
        name = tag.removeprefix("train/").replace("/", "_")
        in_file = {entry["step"]: entry[name] for entry in log if name in entry}
        assert len(in_file) >= 4
        assert {event.step: event.value for event in events.Scalars(tag)} == pytest.approx(in_file)
    assert log[0]["started_from"] == "random weights of seed 0"


def test_the_curves_are_published_with_the_model_and_nothing_else_of_the_run_is(finished, hub):
    (line,) = finished.plot().axes[0].lines
    assert list(line.get_ydata()) == [check.bits_per_token for check in finished.checks]
    publish(finished.path, "team/model")
    assert [name for name in hub.files("team/model") if "/" in name] == ["logs/curves.png"]


def test_a_resumed_run_has_the_log_of_an_unbroken_one_and_is_not_tokenized_again(finished, tmp_path, monkeypatch):
    with cut_off(47), pytest.raises(KeyboardInterrupt):
        run(tmp_path, validate_every=5)  # checks change nothing
    read, tokenize = [], preparation.tokenize
    monkeypatch.setattr(preparation, "tokenize", lambda text, *rest: read.append(text) or tokenize(text, *rest))

    resumed = run(tmp_path, resume=True)

    assert [text.texts for text in read] == [(HELD_OUT,)]
    assert [check for check in resumed.checks if check.step % 20 == 0] == finished.checks
    assert [check.step for check in resumed.checks][-2:] == [40, 60]
    assert_close(weights(tmp_path), weights(finished.path), atol=0, rtol=0)
    assert {path.name for path in (tmp_path / "checkpoints").iterdir()} == {"run.json", "checkpoint-60", "best-bound"}


def test_to_resume_a_finished_run_changes_nothing(finished, tmp_path):
    out = shutil.copytree(finished.path, tmp_path / "out")
    again = run(out, resume=True)
    assert (again.manifest_sha256, again.bound) == (finished.manifest_sha256, finished.bound)
    assert read_folder(out) == read_folder(finished.path)
    with pytest.raises(FileExistsError, match="holds a finished run"):
        run(out)
    with pytest.raises(ValueError, match="steps was 60 and is now 30"):
        run(out, resume=True, steps=30)


def test_a_finished_run_is_extended_from_its_last_step(finished, tmp_path):
    out, steps = shutil.copytree(finished.path, tmp_path / "out"), set()

    longer = run(out, resume=True, steps=80, progress=lambda step, total, loss: steps.add(step))

    assert steps == set(range(61, 81))
    assert longer.checks[:-1] == finished.checks
    assert not torch.equal(*(weights(each)["blocks.0.attn_qkv.weight"] for each in (out, finished.path)))
    record = longer.model.provenance["training"]
    assert (record["steps"], record["extended_from"]) == (80, [60])


def test_a_finished_run_that_replaced_its_own_base_is_not_trained_again_by_resume(finished, tmp_path):
    out = shutil.copytree(finished.path, tmp_path / "out")
    options = {"base": out, "steps": 2, "batch_size": 2, "overwrite": True, "progress": False}
    first = train([TEXT], out, **options)
    assert first.manifest_sha256 != finished.manifest_sha256
    assert train([TEXT], out, resume=True, **options).manifest_sha256 == first.manifest_sha256


def test_a_lora_checkpoints_average_is_a_merged_model(finished, tmp_path):
    train([TEXT], tmp_path, base=finished.path, lora_rank=2, steps=3, batch_size=2, learning_rate=0.1, progress=False)
    assert_close(weights(tmp_path / "checkpoints/checkpoint-3/average"), weights(tmp_path))


def test_a_run_that_ends_worse_than_it_began_says_so_even_without_held_out_text(cli, tmp_path):
    (tmp_path / "a.txt").write_text("To be, or not to be, that is the question.\nWhether it is nobler in the mind\n")
    command = ["train", tmp_path / "a.txt", tmp_path / "out", "--from", "demo", "--steps", 4, "--batch-size", 2]
    result = cli(*command, "--length", 16, "--learning-rate", 0.05, "--json")

    assert "ended worse than it began" in result.stderr
    assert json.loads(result.stdout)["ended_worse"]
    assert "ended worse than it began" in (tmp_path / "out/README.md").read_text()
    assert cli(*command, "--length", 16, "--learning-rate", 0.05, "--resume").exit_code == 0


def test_the_closing_bound_is_capped(tmp_path):
    bound = train([TEXT], tmp_path, validation=[letters(9000, 2)], validation_tokens=160, **SIZES, steps=1).bound
    assert bound.tokens == pytest.approx(160, abs=16)


def test_the_order_of_the_examples_is_the_trainers_own():
    ours, stock = Shuffled(5000, 7), SeedableRandomSampler(range(5000), data_seed=7)
    for sampler in (ours, stock):
        sampler.set_epoch(2)
    assert list(ours) == list(stock)
