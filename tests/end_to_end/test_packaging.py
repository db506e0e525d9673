import json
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


def test_the_wheel_does_the_main_job_without_any_extra_and_names_those_that_are_missing(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=CHECKOUT, check=True
    )
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "wheel")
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
    job = json.dumps([str(tmp_path / "wheel"), NO_EXTRAS, [*working, *needing.values()]])

    run = subprocess.run([sys.executable, "-c", RUN_FROM_WHEEL, job], cwd=tmp_path, capture_output=True, text=True)

    assert run.returncode == 0, run.stderr[-3000:]
    results = json.loads(run.stdout)
    assert [status for status, _ in results] == [0] * len(working) + [2] * len(needing), results
    for extra, (_, message) in zip(needing, results[len(working) :], strict=True):
        assert f"pip install 'hf-sedd[{extra}]'" in message
    assert "denoising" in (tmp_path / "sedd/README.md").read_text()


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
