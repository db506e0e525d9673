"""A run that is killed, runs out of disk or meets a second writer ends, once repeated, as an unbroken one does."""

import json
import resource
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pytest

from hf_sedd.cli import app as sedd_app
from hub_audit import ArtifactError, verify
from hub_audit.artifact.writers import sole_writer
from hub_audit.cli import app as audit_app
from hub_audit.common.training.checkpoints import Checkpoints
from hub_audit.common.training.trainer import Reporter, SavingTrainer
from hub_audit.modeling.output import reserved_output, save_artifact
from system_one.cli import app as system_one_app
from tests.commands import runner
from tests.end_to_end.test_interruptions import kill_points
from tests.hf_sedd.reference import FIXTURES, TOKENIZER
from tests.hf_sedd.tiny import tiny_model as tiny_sedd
from tests.loopback_hub import read_artifact, read_folder
from tests.stranger import CHECKOUT
from tests.system_one.tiny import EVERY_TYPE
from tests.system_one.tiny import tiny_model as tiny_system_one

EXAMPLES = CHECKOUT / "examples"
ROWS = [
    {"state": f"{name} paid {count}", "questions": {"refund": EVERY_TYPE["refund"]}, "labels": {"refund": count < 4}}
    for name in ("Ana", "Bo")
    for count in range(8)
]


@dataclass
class Run:
    """Five steps, which end inside an epoch, with checkpoints after the second, the fourth and the last."""

    family: str
    base: Path
    data: Path

    def command(self, out, *options, base=None):
        options = ["--save-every", 2, "--batch-size", 2, *options]
        if self.family == "hf_sedd":
            return ["train", self.data, out, "--from", base or self.base, "--steps", 5, *options]
        return ["train", base or self.base, self.data, out, "--epochs", 0.75, "--held-out", 0.25, *options]

    def __call__(self, *arguments, **options):
        return runner(sedd_app if self.family == "hf_sedd" else system_one_app)(*self.command(*arguments, **options))


def write_rows(path):
    path.write_text("\n".join(map(json.dumps, ROWS)))
    return path


@pytest.fixture(scope="module", params=["hf_sedd", "system_one"])
def run(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    if request.param == "hf_sedd":
        save_artifact(tiny_sedd(), folder / "base")
        (folder / "text.txt").write_text("the cat sat on the mat. " * 80)
        return Run("hf_sedd", folder / "base", folder / "text.txt")
    save_artifact(tiny_system_one(), folder / "base")
    return Run("system_one", folder / "base", write_rows(folder / "rows.jsonl"))


@pytest.fixture(scope="module")
def unbroken(run, tmp_path_factory):
    out = tmp_path_factory.mktemp("unbroken")
    assert run(out).exit_code == 0
    return read_artifact(out)


@contextmanager
def interrupted_at(owner, name, when=lambda *arguments: True):
    original = getattr(owner, name)

    def interrupt(*arguments, **options):
        if when(*arguments):
            raise KeyboardInterrupt
        return original(*arguments, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(owner, name, interrupt)
        yield


def is_rename_onto(target):
    return lambda source, destination: Path(destination) == target


@contextmanager
def file_size_limit(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_run_cut_off_in_its_final_save_takes_no_further_step(run, unbroken, tmp_path):
    with interrupted_at(Path, "replace", is_rename_onto(tmp_path / "model.safetensors")):
        run(tmp_path)
    assert (tmp_path / "checkpoints/checkpoint-5").is_dir()

    assert "loss" not in run(tmp_path, "--resume").stderr
    assert read_artifact(tmp_path) == unbroken


def test_sigterm_saves_the_step_that_it_interrupts(run, unbroken, tmp_path, monkeypatch):
    def terminate(self, args, state, control, **_):
        if state.global_step == 2:
            signal.raise_signal(signal.SIGTERM)

    earlier = signal.getsignal(signal.SIGTERM)
    with monkeypatch.context() as patch:
        patch.setattr(Reporter, "on_step_begin", terminate)
        assert run(tmp_path).exit_code == 143
    assert signal.getsignal(signal.SIGTERM) == earlier

    resumed = run(tmp_path, "--resume").stderr
    assert ("step 3 of" in resumed, "step 4 of" in resumed) == (False, True)
    assert read_artifact(tmp_path) == unbroken


def test_copies_that_are_kept_among_the_checkpoints_stay(run, unbroken, tmp_path):
    with interrupted_at(Reporter, "on_step_begin", lambda self, args, state, control: state.global_step == 3):
        run(tmp_path)
    checkpoint = tmp_path / "checkpoints/checkpoint-2"
    copies = [shutil.copytree(checkpoint, checkpoint.with_name(name)) for name in ("best", "checkpoint-2-copy")]
    kept = read_folder(checkpoint)

    run(tmp_path, "--resume")

    assert read_artifact(tmp_path) == unbroken
    assert not checkpoint.exists()
    assert list(map(read_folder, copies)) == [kept, kept]


@pytest.mark.parametrize("pattern", ["optimizer.pt", "scheduler.pt", "rng_state.pth", "*.safetensors"])
def test_a_checkpoint_with_a_file_cut_short_is_passed_over(run, unbroken, tmp_path, pattern):
    with interrupted_at(Reporter, "on_step_begin", lambda self, args, state, control: state.global_step == 4):
        run(tmp_path)
    (file,) = (tmp_path / "checkpoints/checkpoint-4").glob(pattern)
    file.write_bytes(file.read_bytes()[:-30])

    assert "step 3 of" in run(tmp_path, "--resume").stderr
    assert read_artifact(tmp_path) == unbroken


@pytest.mark.parametrize("moment", ["model.safetensors", "inference_metadata.json", "tidying up"])
@pytest.mark.parametrize("options", [[], ["--resume"]], ids=["again", "resume"])
def test_a_run_cut_off_while_it_replaces_its_own_base_is_not_trained_twice(run, unbroken, tmp_path, moment, options):
    out = shutil.copytree(run.base, tmp_path / "model")
    with (
        interrupted_at(Path, "replace", is_rename_onto(out / moment)),
        interrupted_at(Checkpoints, "remove", lambda self: self.folder.exists()),
        interrupted_at(Checkpoints, "finish"),
    ):
        run(out, "--overwrite", base=out)
    assert (out / "checkpoints").exists()

    assert run(out, "--overwrite", *options, base=out).exit_code == 0
    assert read_artifact(out) == unbroken


def test_a_disk_that_is_full_from_the_start_leaves_a_run_that_can_be_repeated(run, unbroken, tmp_path):
    with file_size_limit(50):
        failed = run(tmp_path)
    assert (failed.exit_code, "File too large" in failed.stderr) == (2, True)
    run(tmp_path, "--resume")
    assert read_artifact(tmp_path) == unbroken


@pytest.mark.parametrize("step", ["save_model", "_save_optimizer_and_scheduler", "_save_rng_state"])
def test_a_disk_that_fills_in_a_checkpoint_is_a_plain_error(run, unbroken, tmp_path, monkeypatch, step):
    def without_room(self, *arguments, **options):
        with file_size_limit(2000 if self.state.global_step == 4 else resource.RLIM_INFINITY):
            getattr(super(SavingTrainer, self), step)(*arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(SavingTrainer, step, without_room)
        failed = run(tmp_path)

    assert (failed.exit_code, "checkpoint of step 4 could not be written" in failed.stderr) == (2, True)
    assert "step 2 of" not in run(tmp_path, "--resume").stderr
    assert read_artifact(tmp_path) == unbroken


def test_a_second_run_is_refused_and_does_the_first_no_harm(run, unbroken, stranger, tmp_path, monkeypatch):
    code = f"""
        from {run.family}.cli import app
        from tests.commands import runner
        outcomes = [runner(app)(*command, option) for option in ("--resume", "--overwrite")]
        result = [[outcome.exit_code, "Another run is writing" in outcome.stderr] for outcome in outcomes]
    """
    refusals = []

    def start_second(self, args, state, control, **_):
        if state.global_step == 3:
            refusals.extend(stranger.run(code, installed=True, command=run.command(tmp_path / "out")))

    monkeypatch.setattr(Reporter, "on_step_begin", start_second)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)  # as for `unbroken`: tokenizers record it
    run(tmp_path / "out")

    assert refusals == [[2, True], [2, True]]
    assert read_artifact(tmp_path) == {f"out/{name}": content for name, content in unbroken.items()}


@pytest.mark.parametrize(
    ("app", "command"),
    [
        (sedd_app, ["convert", FIXTURES / "uniform", "OUT", "--tokenizer", TOKENIZER]),
        (audit_app, ["convert", FIXTURES / "uniform/pytorch_model.bin", "OUT"]),
        (audit_app, ["convert", FIXTURES / "uniform/pytorch_model.bin", "OUT/model.safetensors"]),
        (system_one_app, ["wrap", "./never-read", "OUT"]),
        (
            system_one_app,
            ["calibrate", "./never-read", EXAMPLES / "tickets.csv", "OUT", "-q", EXAMPLES / "questions.yaml"],
        ),
    ],
)
def test_no_command_writes_where_another_is_writing(tmp_path, app, command):
    arguments = [str(part).replace("OUT", str(tmp_path / "out")) for part in command]
    with sole_writer(tmp_path / "out"), ThreadPoolExecutor(1) as pool:
        result = pool.submit(runner(app), *arguments, "--overwrite").result()
    assert (result.exit_code, "Another run is writing" in result.stderr) == (2, True)
    assert not list(tmp_path.iterdir())


def test_a_save_is_refused_while_another_is_staging(tmp_path, monkeypatch):
    first, second = tiny_sedd(), tiny_sedd(seed=1)

    def save_second(folder):
        with ThreadPoolExecutor(1) as pool, pytest.raises(OSError, match="Another run is writing"):
            pool.submit(second.save_pretrained, tmp_path).result()

    monkeypatch.setattr(first, "_save_companions", save_second)
    first.save_pretrained(tmp_path)
    assert verify(tmp_path).manifest_sha256 == first.manifest_sha256


def test_a_calibration_in_place_killed_at_any_step_is_mended_by_the_same_command(tmp_path):
    rows = write_rows(tmp_path / "rows.jsonl")
    tiny_system_one().save_pretrained(tmp_path / "model", max_shard_size="70KB")

    def calibrate(model):
        assert (
            runner(system_one_app)("calibrate", model, rows, model, "--overwrite", "--no-choose-readout").exit_code == 0
        )

    copies = kill_points(tmp_path / "model", calibrate, tmp_path)

    damaged = [copy for copy in copies if not is_sound(copy)]
    assert len(damaged) > 3
    expected = read_folder(tmp_path / "model")
    for copy in (damaged.pop(0), damaged.pop()):
        calibrate(copy)
        mended = read_folder(copy)
        assert is_sound(copy) and mended.keys() == expected.keys()
        assert all(mended[name] == expected[name] for name in ("model.safetensors", "calibration.json", "config.json"))
    for copy in damaged:  # the command's first step, without the fit
        with reserved_output(copy, overwrite=True):
            pass
        assert read_folder(copy) == expected


def test_a_folder_restored_from_a_backup_is_not_mixed_with_what_was_staged(tmp_path):
    tiny_sedd().save_pretrained(tmp_path)
    backup = read_folder(tmp_path)
    with (
        interrupted_at(Path, "replace", is_rename_onto(tmp_path / "inference_metadata.json")),
        suppress(KeyboardInterrupt),
    ):
        tiny_sedd(seed=1).save_pretrained(tmp_path)
    assert not is_sound(tmp_path)
    for name, content in backup.items():
        (tmp_path / name).write_bytes(content)

    with reserved_output(tmp_path, overwrite=True):
        assert is_sound(tmp_path)


def is_sound(folder):
    try:
        return bool(verify(folder))
    except ArtifactError:
        return False
