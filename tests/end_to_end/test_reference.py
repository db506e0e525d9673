"""What an editor, a type checker and `--help` show."""

import inspect
import re
import shlex
import subprocess
import sys
import zipfile
from dataclasses import fields
from importlib import import_module

import pytest
import typer

import hf_sedd
import system_one
from hf_sedd.generation.settings import SamplingSettings
from scripts.generate_settings import generated
from tests.end_to_end.interface import PACKAGES
from tests.stranger import CHECKOUT

CALLS = """
import pandas, hf_sedd, hub_audit, playground, system_one
reader, writer, asked = system_one.load("a"), hf_sedd.load("b"), {"team": ["billing", "shipping"]}
reveal_type(reader.system_one("Late", asked)["answers"]["team"]["probabilities"]["billing"])
reveal_type(reader.system_one_batch([("Late", asked)])[0]["usage"]["input_tokens"])
reveal_type(system_one.SystemOneModel.from_pretrained("a"))
reveal_type(system_one.wrap("a", "b", locale="en-GB").sha256)
reveal_type(system_one.predict(reader, pandas.DataFrame(), asked))
reveal_type(system_one.calibrate(reader, "rows.csv", asked).model)
reveal_type(system_one.evaluate(reader, "rows.csv", asked).overall.accuracy.value)
reveal_type(system_one.train(reader, "rows.csv", asked, "b").model)
reveal_type(system_one.extract(reader, "Late", hub_audit.Audit).value)
reveal_type(hf_sedd.SEDDModel.from_pretrained("a"))
reveal_type(writer.generate_text("a", seed=0))
reveal_type(hf_sedd.evaluate(writer, "a").perplexity)
reveal_type(hub_audit.verify("a").file_count)
reveal_type(hub_audit.verified("a"))
reveal_type(hub_audit.publish("a", "b").commit)
"""
MISSPELT = """
import hf_sedd, hub_audit, system_one
system_one.wrap("a", "b", local="en-GB")
system_one.predict("a", ["Late"], ["billing"], text_colum="body")
system_one.load("a").system_one("Late", {})["answer"]
hf_sedd.load("a").generate_text("a", sead=0)
hub_audit.verify("a", revison="v1")
hub_audit.verfy
"""
# Reading these takes minutes, and no type above comes from them.
SETTINGS = "[mypy]\n[mypy-transformers.*,peft.*,accelerate.*,gradio.*,torch.*,sklearn.*]\nfollow_imports = skip\n"


def test_mypy_sees_the_wheels_types_in_the_examples_and_notices_misspellings(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=CHECKOUT, check=True
    )
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    (project := tmp_path / "project").mkdir()
    scripts = {path.name: path.read_text() for path in CHECKOUT.glob("examples/*.py")}
    for name, text in (scripts | {"calls.py": CALLS, "misspelt.py": MISSPELT, "mypy.ini": SETTINGS}).items():
        (project / name).write_text(text)

    command, only_the_wheel = [sys.executable, "-m", "mypy", "."], {"PYTHONPATH": str(tmp_path / "site")}
    printed = subprocess.run(command, cwd=project, env=only_the_wheel, capture_output=True, text=True).stdout

    revealed = re.findall(r'Revealed type is "(.*)"', printed)
    assert len(revealed) == CALLS.count("reveal_type") and not any("Any" in each for each in revealed), printed
    assert set(re.findall(r"^(\S+:\d+): error", printed, re.MULTILINE)) == {f"misspelt.py:{n}" for n in range(3, 9)}, (
        printed
    )


def test_the_typed_keywords_are_the_settings():
    assert {each.name for each in fields(system_one.Settings)} <= system_one.WrapOptions.__annotations__.keys()
    assert {path: path.read_text(encoding="utf-8") for path in generated()} == generated()
    assert {each.name for each in fields(SamplingSettings)} <= hf_sedd.GenerationOptions.__annotations__.keys()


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
