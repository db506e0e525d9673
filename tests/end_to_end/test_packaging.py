import json
import re
import subprocess
import sys
import zipfile

import pytest

from tests.hf_sedd.reference import FIXTURES, TOKENIZER
from tests.stranger import CHECKOUT
from tests.system_one.tiny import tiny_backbone, tiny_tokenizer

NO_EXTRAS = ["peft", "fastapi", "uvicorn", "PIL", "av", "matplotlib", "model_signing", "sklearn", "polars"]
RUN_FROM_WHEEL = """
import json, sys
from importlib import import_module
wheel, hidden, commands = json.loads(sys.argv[1])
sys.path.insert(0, wheel)
sys.modules.update(dict.fromkeys(hidden))
from typer.testing import CliRunner
results = []
for package, *arguments in commands:
    module = import_module(f"{package}.cli")
    assert module.__file__.startswith(wheel)
    result = CliRunner().invoke(module.app, arguments, catch_exceptions=False)
    results.append([result.exit_code, result.output])
print(json.dumps(results))
"""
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
SETTINGS = "[mypy]\n[mypy-transformers.*,peft.*,accelerate.*,torch.*,sklearn.*]\nfollow_imports = skip\n"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """The unpacked wheel, which no test may change."""
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=CHECKOUT, check=True)
    zipfile.ZipFile(next(folder.glob("*.whl"))).extractall(folder / "site")
    return folder / "site"


def test_the_wheel_does_the_main_job_without_any_extra_and_names_those_that_are_missing(wheel, tmp_path):
    for part in (tiny_backbone(), tiny_tokenizer()):
        part.save_pretrained(tmp_path / "chat")
    row = {"state": "a", "questions": {"q": {"type": "noul", "instructions": "?"}}, "labels": {"q": True}}
    (tmp_path / "rows.jsonl").write_text(json.dumps(row))
    working = [
        ["hf_sedd", "convert", str(FIXTURES / "uniform"), "sedd", "--tokenizer", str(TOKENIZER)],
        ["hf_sedd", "generate", "--steps", "2"],
        ["system_one", "wrap", "chat", "wrapped"],
        ["system_one", "ask", "wrapped", "Hello", "--noul", "Is it a greeting?"],
        ["hub_audit", "verify", "wrapped"],
    ]
    needing = {
        "train": ["system_one", "train", "wrapped", "rows.jsonl", "trained"],
        "serve": ["system_one", "serve", "wrapped"],
        "plot": ["system_one", "evaluate", "wrapped", "rows.jsonl", "--diagram", "a.png"],
        "sign": ["hub_audit", "verify", "wrapped", "--public-key", "key.pem"],
    }
    job = json.dumps([str(wheel), NO_EXTRAS, [*working, *needing.values()]])

    run = subprocess.run([sys.executable, "-c", RUN_FROM_WHEEL, job], cwd=tmp_path, capture_output=True, text=True)

    assert run.returncode == 0, run.stderr[-3000:]
    results = json.loads(run.stdout)
    assert [status for status, _ in results] == [0] * len(working) + [2] * len(needing), results
    for extra, (_, message) in zip(needing, results[len(working) :], strict=True):
        assert f"pip install 'hf-sedd[{extra}]'" in message
    assert "denoising" in (tmp_path / "sedd/README.md").read_text()


def test_mypy_sees_the_wheels_types_in_the_examples_and_notices_misspellings(wheel, tmp_path):
    (project := tmp_path / "project").mkdir()
    scripts = {path.name: path.read_text() for path in CHECKOUT.glob("examples/*.py")}
    for name, text in (scripts | {"calls.py": CALLS, "misspelt.py": MISSPELT, "mypy.ini": SETTINGS}).items():
        (project / name).write_text(text)

    command, only_the_wheel = [sys.executable, "-m", "mypy", "."], {"PYTHONPATH": str(wheel)}
    printed = subprocess.run(command, cwd=project, env=only_the_wheel, capture_output=True, text=True).stdout

    revealed = re.findall(r'Revealed type is "(.*)"', printed)
    assert len(revealed) == CALLS.count("reveal_type") and not any("Any" in each for each in revealed), printed
    assert set(re.findall(r"^(\S+:\d+): error", printed, re.MULTILINE)) == {f"misspelt.py:{n}" for n in range(3, 9)}, (
        printed
    )


@pytest.mark.parametrize("package", ["hf_sedd", "system_one", "hub_audit"])
def test_help_does_not_import_torch(package):
    code = f"""
import sys, typer
from {package}.cli import app
for command in ([], *([name] for name in typer.main.get_command(app).commands)):
    app([*command, "--help"], standalone_mode=False)
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True, stdout=subprocess.DEVNULL)
