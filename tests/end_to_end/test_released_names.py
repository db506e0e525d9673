"""Programs written against a release keep importing."""

from importlib import import_module

import pytest

import system_one


@pytest.mark.parametrize(("old", "new"), system_one.MOVED_MODULES.items())
def test_a_moved_module_is_still_at_its_old_path(old, new):
    assert import_module(old) is import_module(new)
    assert import_module(new).__name__ == new


def test_names_are_imported_from_old_paths():
    from system_one.execution import tree
    from system_one.execution.executor import CPU_TOKEN_BUDGET, Executor

    assert tree.Tree is import_module("system_one.backends.tree").Tree
    assert (Executor.__module__, CPU_TOKEN_BUDGET) == ("system_one.backends.causal.executor", 2048)
