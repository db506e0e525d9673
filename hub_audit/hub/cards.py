"""Render an artifact's model card."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import jinja2
from huggingface_hub import EvalResult, ModelCardData

from hub_audit.artifact.layout import CARD, CONFIG, MANIFEST
from hub_audit.artifact.manifest import read_manifest
from hub_audit.hub.card_lines import as_generated
from hub_audit.hub.card_text import REPO_PLACEHOLDER, files_section, inline_code, provenance_section
from hub_audit.hub.families import declared_families

PathName = str | os.PathLike[str]
TEMPLATES = Path(__file__).parents[2] / "model_cards"  # beside hub_audit, in a checkout and in the wheel


def write_card(folder: PathName, *, eval_results: Sequence[EvalResult] | None = None, **context: Any) -> None:
    (Path(folder) / CARD).write_bytes(render_card(Path(folder), eval_results=eval_results, **context).encode())


def render_card(folder: Path, *, eval_results: Sequence[EvalResult] | None = None, **context: Any) -> str:
    """The family's template, or the base one if it has none, filled from the folder and from `context`."""
    manifest = read_manifest(folder)

    def front_matter(**metadata: Any) -> str:
        if eval_results:
            metadata |= {"eval_results": list(eval_results), "model_name": REPO_PLACEHOLDER}
        return ModelCardData(**metadata).to_yaml()

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["code"] = inline_code
    environment.filters["python"] = repr
    template = "sealed" if manifest.is_sealed else manifest.family
    config = json.loads((folder / CONFIG).read_bytes()) if CONFIG in manifest.files else {}
    for family in declared_families():
        if family.name == template and family.card_values:
            context = resolve_name(family.card_values)(folder) | context
    text = environment.select_template([f"{template}.md.jinja", "base.md.jinja"]).render(
        {
            "manifest": json.loads((folder / MANIFEST).read_bytes()),
            "config": config,
            "read_json": lambda name: json.loads((folder / name).read_bytes()) if name in manifest.files else {},
            "repo_id": REPO_PLACEHOLDER,
            "eval_results": eval_results,
            "front_matter": front_matter,
            "files_section": files_section(manifest),
            "provenance_section": provenance_section(manifest),
        }
        | context
    )
    return as_generated(re.sub(r"\n{3,}(?=#)", "\n\n", text) + "\n")
