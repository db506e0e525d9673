"""Programs written against a release keep importing."""

import subprocess
import sys
from importlib import import_module
from pkgutil import resolve_name

import pytest

import hf_sedd
import hub_audit
import system_one
from tests.end_to_end.interface import flags, parameters, routes
from tests.end_to_end.test_frozen import FROZEN
from tests.stranger import CHECKOUT
from tests.system_one.tiny import QUESTIONS, STATE, tiny_model

MOVED = hf_sedd.MOVED_MODULES | hub_audit.MOVED_MODULES | system_one.MOVED_MODULES


@pytest.mark.parametrize(("old", "new"), [(old, new) for old, new in MOVED.items() if isinstance(new, str)])
def test_a_moved_module_is_still_at_its_old_path(old, new):
    assert import_module(old) is import_module(new)
    assert import_module(new).__name__ == new


def test_names_are_imported_from_old_paths():
    from system_one.execution import tree
    from system_one.execution.executor import CPU_TOKEN_BUDGET, Executor

    assert tree.Tree is import_module("system_one.backends.tree").Tree
    assert (Executor.__module__, CPU_TOKEN_BUDGET) == ("system_one.backends.causal.executor", 2048)


def test_a_module_that_was_split_offers_the_names_of_all_its_parts():
    from hub_audit.cards import render_card, save_artifact
    from hub_audit.loading import config_faults, unchanged

    from hub_audit.commands import verify

    homes = [each.__module__.removeprefix("hub_audit.") for each in (render_card, save_artifact, verify)]
    assert homes == ["hub.cards", "modeling.output", "commands.artifacts"]
    assert unchanged.__module__ != config_faults.__module__


def broken(released):
    """The lines of a frozen interface that a program could no longer count on."""
    offered = {*flags(), *routes()}
    return [line for line in released if not (line in offered if line.startswith("$") else _still_callable(line))]


def _still_callable(line):
    name, *then = line.split()
    try:
        found = resolve_name(name)
    except (ImportError, AttributeError):
        return False
    if not then:
        return True
    now, plain = parameters(found), [each.rstrip("=") for each in then]
    by_position = plain[: [*plain, "*"].index("*")]
    return (
        [each.rstrip("=") for each in now[: len(by_position)]] == by_position
        and all(each in now or f"{each}=" in now or "**" in now for each in then if each != "*")
        and all(each.endswith(("=", "*")) or each in then for each in now)
    )


@pytest.mark.parametrize("frozen", sorted(FROZEN.glob("interface-*.txt")), ids=lambda path: path.stem)
def test_every_released_function_argument_flag_and_route_is_still_there(frozen):
    assert broken(frozen.read_text().splitlines()) == []


def test_one_that_is_gone_is_noticed():
    gone = ["system_one:unwrap", "hub_audit:verify folder", "hub_audit:verify folder_or_repo * speed="]
    gone += ["hub_audit:publish folder", "$ system_one ask --loud", "$ GET /v2"]
    assert broken(gone) == gone


def test_renamed_arguments_and_attributes_answer_to_their_old_names():
    from system_one.readouts.base import unit_note
    from system_one.slot_reader import Job

    engine = tiny_model().engine
    job = engine.prepare(STATE, QUESTIONS)
    assert "USD" in unit_note("USD", scene=job.scenes[0])
    assert Job(job.state, job.questions, scenes=job.scenes).builders == job.builders != []
    assert engine.reader.senses.perceive([]).frame is engine.reader.media_processor.nothing.template


def test_a_benchmark_runs_from_its_released_path(tmp_path):
    script = CHECKOUT / "scripts/benchmark_sedd.py"
    run = subprocess.run([sys.executable, script, "--help"], cwd=tmp_path, capture_output=True, text=True)
    assert "--steps" in run.stdout, run.stderr
    for each in script.parent.glob("benchmark_*.py"):
        assert (CHECKOUT / "benchmarks" / each.name.removeprefix("benchmark_")).is_file()
