"""Saves and conversions that are killed at any step, or run out of disk, lose nothing and can be rerun."""

import os
import shutil
import sys
from contextlib import suppress

import pytest

from hf_sedd import convert
from hub_audit import ArtifactError, convert_checkpoint, verify
from tests.hf_sedd.reference import FIXTURES, TOKENIZER
from tests.hub_audit.tiny import tiny_model
from tests.loopback_hub import read_folder

WATCHERS = []
sys.addaudithook(lambda event, arguments: WATCHERS and WATCHERS[0](event, arguments))


def kill_points(folder, action, scratch):
    """Copies of `folder` as it stood before each change to it, which is what a kill at that moment would leave."""
    copies = []

    def watch(event, arguments):
        writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if event in ("os.rename", "os.remove", "os.rmdir") or writes:
            WATCHERS.clear()
            # The dozens of bundled modules all go the way of the entry file.
            if folder.exists() and "__" not in str(arguments[0]).rpartition("/")[2]:
                copies.append(shutil.copytree(folder, scratch / str(len(copies))))
            WATCHERS.append(watch)

    WATCHERS.append(watch)
    try:
        action(folder)
    finally:
        WATCHERS.clear()
    assert len(copies) > 10
    return copies


def test_a_save_killed_at_any_step_leaves_one_whole_artifact(tmp_path):
    folder, update = tmp_path / "model", tiny_model(seed=1)
    tiny_model().save_pretrained(folder, max_shard_size=300)
    (folder / "notes.txt").write_text("mine")
    old = verify(folder).manifest_sha256

    copies = kill_points(folder, update.save_pretrained, tmp_path)

    new = read_folder(folder)
    for copy in copies:
        digest = None
        with suppress(ArtifactError):
            digest = verify(copy).manifest_sha256
        if digest != old:
            assert set(new.values()) <= set(read_folder(copy).values())  # moved in, or still staged
            assert digest in (None, update.manifest_sha256)
        update.save_pretrained(copy)
        assert read_folder(copy) == new


def test_a_conversion_killed_at_any_step_can_be_rerun(tmp_path):
    def run(out):
        convert(FIXTURES / "uniform", out, tokenizer=TOKENIZER, overwrite=(out / "inference_metadata.json").exists())

    for copy in kill_points(tmp_path / "out", run, tmp_path):
        run(copy)
        assert read_folder(copy) == read_folder(tmp_path / "out")


def test_a_checkpoint_conversion_killed_at_any_step_keeps_the_old_weights_or_the_new(tmp_path):
    def run(out, source="uniform"):
        convert_checkpoint(FIXTURES / source / "pytorch_model.bin", out, max_shard_size="500KB", overwrite=True)

    run(tmp_path / "out", "hub-layout")
    old = set(read_folder(tmp_path / "out").values())
    copies = kill_points(tmp_path / "out", run, tmp_path)
    new = read_folder(tmp_path / "out")
    for copy in copies:
        left = set(read_folder(copy).values())
        assert old <= left or set(new.values()) <= left
        run(copy)
        assert {name: data for name, data in read_folder(copy).items() if "/" not in name} == new


@pytest.mark.parametrize("room", [100, 30_000])
def test_a_full_disk_leaves_the_old_artifact_and_a_plain_error(stranger, family, artifact, room):
    code = """
        import resource
        from transformers import AutoModel
        model = AutoModel.from_pretrained(folder, trust_remote_code=True)
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            model.save_pretrained(folder)
        except OSError as error:
            result = str(error)
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    """
    before = read_folder(artifact)
    assert "File too large" in stranger.run(code, folder=artifact, room=room)
    assert read_folder(artifact) == before
