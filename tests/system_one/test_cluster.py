import json
import os
import shutil
import signal
import time
from pathlib import Path

import pandas
import pytest
from dask import dataframe
from distributed import Client, LocalCluster

import system_one
from tests.system_one.lakes import assert_answers_each_once, parts_of, text_of, write_lake
from tests.system_one.tiny import QUESTIONS


@pytest.fixture(scope="module")
def client():
    quiet = {"dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with (
        LocalCluster(host="127.0.0.1", n_workers=2, threads_per_worker=2, memory_limit=0, **quiet) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def command(client, artifact, questions_file, tmp_path):
    lake = write_lake(tmp_path / "lake", files=6, rows=3)
    return ["batch", artifact, lake, tmp_path / "out", "-q", questions_file, "--scheduler", client.scheduler.address]


def test_workers_of_the_commands_own_give_the_same_answers(cli, model, command, tmp_path):
    result = cli(*command[:-2], "--workers", 2)
    assert result.exit_code == 0, result.stderr
    assert_answers_each_once(model, tmp_path / "out", range(18))


def test_each_worker_loads_the_model_once_and_takes_its_share_of_the_cores(cli, client, model, command, tmp_path):
    def loads_and_cores():
        import torch

        from system_one.batch.reference import _loaded

        return _loaded.cache_info().misses, torch.get_num_threads()

    before = client.run(loads_and_cores)
    assert cli(*command).exit_code == 0
    assert_answers_each_once(model, tmp_path / "out", range(18))
    for worker, (loads, _) in before.items():
        found = client.submit(loads_and_cores, workers=[worker], pure=False).result()
        assert found[0] - loads <= 1
        assert found[1] == 2


def test_an_altered_artifact_stops_the_job_with_the_audits_message(cli, artifact, command, tmp_path):
    command[1] = shutil.copytree(artifact, tmp_path / "altered")
    weights = tmp_path / "altered/model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-4] + b"\0\0\0\1")

    result = cli(*command)

    assert result.exit_code == 1
    assert "failed its audit" in result.stderr
    assert "model.safetensors" in result.stderr
    assert not parts_of(tmp_path / "out")


def test_a_dask_frame_is_answered_lazily_on_the_workers(client, artifact, model):
    texts = [*map(text_of, range(5)), None]
    frame = pandas.DataFrame({"body": texts, "error": range(6)}, index=list("abcdef"))
    lazy = dataframe.from_pandas(frame, 3)
    lazy = lazy[lazy["error"] >= 2]  # its first partition is empty

    found = system_one.predict(system_one.load(artifact), lazy, QUESTIONS, text_column="body", keep_columns=True)

    assert isinstance(found, dataframe.DataFrame)
    computed = found.compute(scheduler=client)
    assert dict(computed.dtypes) == dict(found.dtypes)
    assert (list(computed.index), list(computed["input.error"])) == (list("cdef"), [2, 3, 4, 5])
    expected = system_one.predict(model, texts[2:5], QUESTIONS, progress=False)
    assert list(computed["team.probability"][:3]) == pytest.approx([row["team.probability"] for row in expected], 1e-4)
    assert list(computed["error"].isna()) == [True, True, True, False]


def test_killing_a_worker_and_then_the_command_loses_and_repeats_no_row(
    cli, client, stranger, model, command, tmp_path
):
    def die_in_one_part_and_hang_in_another(folder):
        """Each happens once, half way through writing the part."""
        from system_one.batch.lake.parts import Job

        conformed = Job._conformed

        def interrupted(self, part, *rest):
            if "rows-1" in part.source and not Path(folder, "died").exists():
                Path(folder, "died").touch()
                os.kill(os.getpid(), signal.SIGKILL)
            while "rows-4" in part.source and not Path(folder, "go on").exists():
                time.sleep(0.05)
            return conformed(self, part, *rest)

        Job._conformed = interrupted

    client.register_worker_callbacks(lambda: die_in_one_part_and_hang_in_another(str(tmp_path)))
    out = tmp_path / "out"
    with stranger.start("-m", "system_one", *command) as first:
        while not (out / "day=1/rows-1-00000.parquet").exists():
            assert first.poll() is None, first.stderr
            time.sleep(0.05)
    assert (tmp_path / "died").exists()
    finished = parts_of(out)
    assert "day=0/rows-4-00000.parquet" not in finished
    (tmp_path / "go on").touch()

    summary = json.loads(cli(*command, "--json").stdout)

    assert summary["rows"] == 18
    assert parts_of(out).items() >= finished.items()
    assert_answers_each_once(model, out, range(18))
