"""Joined modules behave as they did apart."""

import runpy
import sys
import textwrap

import pytest

from hub_audit.modeling.bundle import write_bundle

MODULES = {
    "entry": """
        from math import floor
        from typing import TYPE_CHECKING

        from PKG.left import describe, LIMIT as LEFT_LIMIT
        from PKG.relay import Shape, measure

        if TYPE_CHECKING:
            from PKG.late import later

        LIMIT = 1

        def result():
            from PKG.late import later

            return [LIMIT, LEFT_LIMIT, describe(), measure(), Shape().sides, later(), floor(2.5)]
    """,
    "left": """
        LIMIT = 2

        def _helper():
            return "é", len("abc")

        class Shape:
            sides = 3

        def describe():
            return f"é {LIMIT} {Shape.sides}", _helper()
    """,
    "right": """
        LIMIT = 3

        def floor(x):
            return "ground"

        def len(x):
            return -1

        def _helper(_helper=5):
            return _helper

        class Shape:
            sides = 4

        def measure():
            return [LIMIT for _ in "a"], _helper(_helper=6), floor(1), len("abc")
    """,
    "relay": "from PKG.right import Shape, measure",
    "late": """
        from PKG.entry import LIMIT

        DOUBLE = 2 * LIMIT

        def later():
            return DOUBLE
    """,
}


@pytest.fixture
def package(tmp_path, monkeypatch):
    def make(modules):
        name = tmp_path.name
        (tmp_path / name).mkdir()
        for module, code in (modules | {"__init__": ""}).items():
            (tmp_path / name / f"{module}.py").write_text(textwrap.dedent(code).replace("PKG", name))
        monkeypatch.syspath_prepend(tmp_path)
        return name

    return make


def joined(name, folder, **options):
    write_bundle(f"{name}.entry", folder, **options)
    return runpy.run_path(str(folder / "entry.py"))


def test_names_that_modules_share_keep_their_meanings(package, tmp_path):
    name = package(MODULES)
    result = joined(name, tmp_path)["result"]()
    assert result == [1, 2, ("é 2 3", ("é", 3)), ([3], 6, "ground", -1), 4, 2, 2]
    assert result == __import__(f"{name}.entry").entry.result()
    assert sys.modules[f"{name}.entry"].Shape.__name__ == joined(name, tmp_path)["Shape"].__name__


def test_an_unused_module_is_left_out(package, tmp_path):
    name = package(MODULES)
    with pytest.raises(ImportError, match="does not carry"):
        joined(name, tmp_path, unused=frozenset({f"{name}.late"}))["result"]()
    assert "DOUBLE" not in (tmp_path / "entry.py").read_text()


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("import yaml", "inside a `try`"),
        ("import PKG.other", "from pkg.module import x"),
        ("from .other import f", "from pkg.module import x"),
        ("from PKG.other import g\ndef f(): ...", "Rename it"),
    ],
)
def test_code_that_cannot_travel_is_refused(package, tmp_path, code, message):
    with pytest.raises(ImportError, match=message):
        joined(package({"entry": code, "other": "def f(f): ...\ndef g(): ..."}), tmp_path)
