import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from hub_audit.artifact.writers import OutputInUseError, sole_writer

HOLD = """
import sys, pathlib
from hub_audit.artifact.writers import sole_writer
with sole_writer(pathlib.Path(sys.argv[1])):
    if sys.argv[2] == "made":
        pathlib.Path(sys.argv[1]).mkdir()
    print(flush=True)
    input()
"""


def enter(path):
    with sole_writer(path):
        pass


def in_another_thread(function, *arguments):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


@pytest.mark.parametrize("folder", ["none", "made", "found"])
def test_a_suspended_writer_blocks_and_a_dead_one_does_not(tmp_path, folder):
    if folder == "found":
        (tmp_path / "out").mkdir()
    command = [sys.executable, "-c", HOLD, tmp_path / "out", folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as first:
        try:
            assert first.stdout.readline()
            first.send_signal(signal.SIGSTOP)
            for _ in range(2):  # a refused writer leaves the lock where it is
                with pytest.raises(OutputInUseError, match="Another run is writing"):
                    enter(tmp_path / "out")
        finally:
            first.kill()
    enter(tmp_path / "out")
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_every_spelling_of_a_path_is_that_path(tmp_path, monkeypatch):
    (tmp_path / "real").mkdir()
    (tmp_path / "alias").symlink_to("real")
    (tmp_path / "link").symlink_to("real/out")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    with sole_writer(tmp_path / "real/out"):
        for spelling in ("real/out", "alias/out", "link", "real/../real/out", "~/real/out"):
            with pytest.raises(OutputInUseError):
                in_another_thread(enter, type(tmp_path)(spelling))
        in_another_thread(enter, tmp_path / "real/other")


def test_the_holder_may_enter_again_and_still_holds_afterwards(tmp_path):
    with sole_writer(tmp_path):
        enter(tmp_path)
        with pytest.raises(OutputInUseError):
            in_another_thread(enter, tmp_path)


def test_a_writer_that_fails_leaves_nothing(tmp_path):
    with pytest.raises(KeyError), sole_writer(tmp_path / "a/b/out"):
        raise KeyError
    assert not list(tmp_path.iterdir())
