"""The recipe of the demo model that ships in the package. It takes half an hour on one CPU core.

python scripts/train_demo.py tinyshakespeare.txt
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from hf_sedd.demo import DEMO_FOLDER
from hub_audit.artifact.layout import CONFIG
from hub_audit.artifact.manifest import read_manifest
from hub_audit.modeling.saving import list_saved_files

GENERATION = "generation_config.json"
RECIPE = ["--steps", "3000", "--compile"]
TEMPERATURE = 0.6  # so small a model misspells half its words at 1


def install(artifact: Path) -> None:
    """Without its card and its copy of the code, since the package is that code."""
    manifest = read_manifest(artifact)
    shutil.rmtree(DEMO_FOLDER, ignore_errors=True)
    DEMO_FOLDER.mkdir()
    for name in manifest.files:
        if not name.endswith(".py"):
            shutil.copy(artifact / name, DEMO_FOLDER)
    config, generation = (json.loads((artifact / name).read_bytes()) for name in (CONFIG, GENERATION))
    del config["auto_map"], config["custom_pipelines"]
    for name, settings in {CONFIG: config, GENERATION: generation | {"temperature": TEMPERATURE}}.items():
        (DEMO_FOLDER / name).write_text(json.dumps(settings, indent=2) + "\n", newline="\n")
    list_saved_files(
        DEMO_FOLDER, family=manifest.family, weights_variant=manifest.weights_variant, provenance=manifest.provenance
    )


def main(text: Path) -> None:
    with TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-m", "hf_sedd", "train", text, folder, *RECIPE], check=True)
        install(Path(folder))


if __name__ == "__main__":
    typer.run(main)
