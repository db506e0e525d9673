"""Programs written against a release keep importing."""

from importlib import import_module

import pytest

import hub_audit
import system_one

MOVED = hub_audit.MOVED_MODULES | system_one.MOVED_MODULES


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
