"""What an editor and `--help` show."""

import inspect
import shlex
from dataclasses import fields
from importlib import import_module

import pytest
import typer

import system_one
from scripts import generate_sampling
from scripts.generate_settings import generated
from tests.end_to_end.interface import PACKAGES


def test_the_typed_keywords_are_the_settings():
    assert {each.name for each in fields(system_one.Settings)} <= system_one.WrapOptions.__annotations__.keys()
    assert {path: path.read_text(encoding="utf-8") for path in generated()} == generated()
    sampling = generate_sampling.generated()
    assert {path: path.read_text(encoding="utf-8") for path in sampling} == sampling


@pytest.mark.parametrize("package", PACKAGES)
def test_every_public_name_has_a_docstring_and_a_functions_names_its_arguments(package):
    module = import_module(package)
    for name, value in ((name, getattr(module, name)) for name in module._HOMES):
        assert not callable(value) or (value.__doc__ and not value.__doc__.startswith(f"{name}(")), name
        if inspect.isfunction(value):
            assert [each for each in inspect.signature(value).parameters if each not in value.__doc__] == [], name


@pytest.mark.parametrize("package", PACKAGES)
def test_every_option_has_help_and_every_command_an_example_that_parses(package):
    for name, command in typer.main.get_command(import_module(f"{package}.cli").app).commands.items():
        assert [each.name for each in command.params if not each.help] == [], name
        command.make_context(name, shlex.split(command.epilog)[3:])
