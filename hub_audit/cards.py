"""Render an artifact's model card, and save a model together with it."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
from huggingface_hub import EvalResult, ModelCardData

from hub_audit.card_text import REPO_PLACEHOLDER, files_section
from hub_audit.errors import ArtifactError
from hub_audit.layout import CARD, CONFIG, MANIFEST
from hub_audit.locks import FOLDER_LOCK
from hub_audit.manifest import Manifest, read_manifest
from hub_audit.sources import Source
from hub_audit.staging import STAGING_PREFIX, claimed_files, sole_artifact_writer, staged
from hub_audit.verification import stray_faults

if TYPE_CHECKING:
    from hub_audit.model import AuditedModel

PathName = str | os.PathLike[str]
TEMPLATES = Path(__file__).parents[1] / "model_cards"  # beside this package, in a checkout and in the wheel


def check_output(out: PathName, overwrite: bool) -> None:
    """Refuse an occupied output before any work is done. What an interrupted first save left does not occupy it."""
    folder = Path(out).expanduser()
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise NotADirectoryError(f"{nearest} is a file, and an artifact is a folder. Choose another path.")
    if not os.access(nearest, os.W_OK):
        raise PermissionError(f"{nearest} cannot be written to. Choose another path.")
    if overwrite or not folder.exists():
        return
    leftovers = {name.partition("/")[0] for name in claimed_files(folder)} - {MANIFEST} | {".DS_Store", FOLDER_LOCK}
    if any(path.name not in leftovers and not path.name.startswith(STAGING_PREFIX) for path in folder.iterdir()):
        raise FileExistsError(f"{out} is not empty. Choose another folder, or pass --overwrite.")


@contextmanager
def reserved_output(out: PathName, overwrite: bool) -> Iterator[None]:
    """Checks `out`, and keeps other writers from it while its artifact is being made."""
    with sole_artifact_writer(Path(out).expanduser()):
        check_output(out, overwrite)
        yield


def save_artifact(
    model: "AuditedModel",
    out: PathName,
    *,
    overwrite: bool = False,
    eval_results: Sequence[EvalResult] | None = None,
    weights_file: Path | None = None,
    **context: Any,
) -> Manifest:
    """Save `model` with its card. `weights_file` is `save_pretrained`'s, and the rest is `write_card`'s."""
    target = Path(out).expanduser()
    with reserved_output(out, overwrite):
        with staged(target) as folder:
            model.save_pretrained(folder, weights_file=weights_file)
            write_card(folder, eval_results=eval_results, **context)
        manifest = read_manifest(target)
        if faults := stray_faults(Source(target), manifest):
            raise ArtifactError(faults)
    return manifest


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
    text = environment.select_template([f"{manifest.family}.md.jinja", "base.md.jinja"]).render(
        {
            "manifest": json.loads((folder / MANIFEST).read_bytes()),
            "config": json.loads((folder / CONFIG).read_bytes()),
            "repo_id": REPO_PLACEHOLDER,
            "eval_results": eval_results,
            "front_matter": front_matter,
            "files_section": files_section(manifest),
        }
        | context
    )
    return re.sub(r"\n{3,}(?=#)", "\n\n", text) + "\n"


def inline_code(value: object) -> str:
    """Users' text as a Markdown code span, which no backtick, line break or table bar in it can end."""
    text = " ".join(str(value).split()).replace("|", "\\|")
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"
