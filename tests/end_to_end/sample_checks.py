"""That each sample of `samples.py` opens, and gives what it gave. `folder` is the current one, and holds them."""

import json
from unittest.mock import patch

import pandas as pd

import system_one
from playground.state import PageState
from tests.compare import assert_as_released, assert_same, flat
from tests.end_to_end.samples import lake_in_memory, queue_contents, result_of, run

TOLERANCE = 1e-3  # between processors
READERS = {"jsonl": lambda path: pd.read_json(path, lines=True), "csv": pd.read_csv, "parquet": pd.read_parquet}


def stored(folder, name):
    return json.loads((folder / name).read_text())


def assert_as_stored(folder, found, expected):
    """Release 0.2.0, whose samples alone have no page, gave spans no confidence."""
    compare = assert_same if (folder / "page.json").exists() else assert_as_released
    compare(found, expected, TOLERANCE)


def assert_same_table(folder, found, expected):
    assert_as_stored(folder, json.loads(found.to_json()), json.loads(expected.to_json()))


def check_artifact(folder, name):
    then = stored(folder, f"artifacts/{name}.json")
    assert_as_stored(folder, result_of(then["code"], folder / "artifacts" / name), then["result"])


def check_killed_training(folder, out):
    killed = stored(folder, "killed.json")[out]
    assert (folder / out / "checkpoints/checkpoint-2").is_dir()
    run(*killed["command"])
    assert_as_stored(folder, result_of(killed["code"], folder / out), killed["result"])


def check_killed_batch(folder, out):
    killed, read = stored(folder, "killed.json")[out], READERS[out.rpartition(".")[2]]
    run(*killed["command"])
    assert_same_table(folder, read(out), read(killed["finished"]))


def check_killed_distillation(folder):
    killed = stored(folder, "distillation.json")
    with patch("system_one.distilling.teacher.answer_rows", side_effect=AssertionError("A call is paid for twice.")):
        run(*killed["command"])
    assert_as_stored(folder, result_of(killed["code"], folder / "distilled"), killed["result"])


def check_killed_lake(folder):
    killed = stored(folder, "lake.json")
    with lake_in_memory(folder):
        summary = json.loads(run(*killed["command"]).stdout)
    assert_holds(summary, killed["summary"])
    assert_same_table(folder, pd.read_parquet("parts"), pd.read_parquet("finished-parts"))


def check_labels(folder):
    then, home = stored(folder, "labels/expected.json"), folder / "labels/visitor"
    queue = system_one.LabelQueue(home)
    assert (queue.questions, queue.rows) == (then["questions"], then["rows"])
    assert sorted(queue.waiting) == sorted(then["waiting"])
    if "every_queue" in then:  # release 0.2.0 kept one
        assert list(map(queue_contents, system_one.LabelQueue.all_in(home))) == then["every_queue"]

    evaluation = system_one.evaluate(folder / "artifacts/causal", queue.labels_file, progress=False)
    assert evaluation.overall.count == len(then["rows"])


def check_page_state(folder):
    then = stored(folder, "page.json")
    assert_holds(PageState.model_validate(then).model_dump(), then)


def assert_holds(found, expected):
    """A later release may add to it."""
    assert flat(expected).items() <= flat(found).items()


LONE_SAMPLES = {
    "labels/expected.json": check_labels,
    "distillation.json": check_killed_distillation,
    "lake.json": check_killed_lake,
    "page.json": check_page_state,
}
"""The check of each, by the file that a release has if it has that sample."""
