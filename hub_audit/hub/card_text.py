"""A card's list of files, which says what its figures were measured on, and the card that needs no template."""

import hashlib
import json
import re
from collections.abc import Mapping
from pathlib import Path

from huggingface_hub import ModelCardData

from hub_audit.artifact.layout import CALIBRATION, CONFIG, is_weights
from hub_audit.artifact.manifest import Manifest, read_manifest
from hub_audit.hub.card_lines import FILES_END, FILES_SECTION, FILES_START, as_generated

REPO_PLACEHOLDER = "your-name/your-model"
FILE_ROW = re.compile(r"^\| `(.+)` +\|[ \d,]+\| `([0-9a-f]{64})` \|", re.MULTILINE)
SAME_MODEL_AS = "same_model_as"
"""In a provenance, the `model_digest` of each earlier save that held the same model in other bytes."""


def model_digest(sha256s: Mapping[str, str]) -> str:
    """One digest of the files that figures are measured on: the weights and the calibration."""
    fitted = sorted(sha256 for name, sha256 in sha256s.items() if is_weights(name) or name == CALIBRATION)
    return hashlib.sha256(" ".join(fitted).encode()).hexdigest()


def model_digests(manifest: Manifest) -> set[str]:
    """Two artifacts hold the same model if they share one of these."""
    own = model_digest({name: record.sha256 for name, record in manifest.files.items()})
    return {own, *manifest.provenance.get(SAME_MODEL_AS, ())}


def described_model(card: str) -> str | None:
    """The `model_digest` of the files that the card lists, if it lists any."""
    section = FILES_SECTION.search(card)
    rows = FILE_ROW.findall(section[0]) if section else []
    return model_digest(dict(rows)) if rows else None


def files_section(manifest: Manifest) -> str:
    def table(names: list[str]) -> str:
        rows = (
            f"| `{name}` | {manifest.files[name].size_bytes:,} | `{manifest.files[name].sha256}` |" for name in names
        )
        return "\n".join(["| File | Bytes | SHA-256 |", "|---|---:|---|", *rows])

    code = [name for name in manifest.files if name.endswith(".py")]
    return "\n\n".join(
        [
            FILES_START,
            f"The manifest's SHA-256 is `{manifest.sha256}`.",
            table([name for name in manifest.files if name not in code]),
            *([f"<details><summary>{len(code)} code files</summary>", table(code), "</details>"] if code else []),
            FILES_END,
        ]
    )


def inline_code(value: object) -> str:
    """Users' text as a Markdown code span, which no backtick, line break or table bar in it can end."""
    text = " ".join(str(value).split()).replace("|", "\\|")
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def provenance_section(manifest: Manifest) -> str:
    origin, facts = manifest.provenance, []
    if origin.get("source"):
        commit = f" at commit {inline_code(origin['revision'])}" if origin.get("revision") else ""
        facts.append(f"Made from {inline_code(origin['source'])}{commit}.")
    for name, sha256 in origin.get("files", {}).items():
        facts.append(f"Made from the file {inline_code(name)}, whose SHA-256 is {inline_code(sha256)}.")
    if origin.get("weights_changed"):
        facts.append("Its weights were changed by other tools, and how is not recorded.")
    if manifest.weights_variant:
        facts.append(f"Weights: {inline_code(manifest.weights_variant)}.")
    if origin.get("license"):
        terms = f"The licence of the weights is {inline_code(origin.get('license_name', origin['license']))}."
        if origin.get("source_license"):
            terms += f" That of their source is {inline_code(origin['source_license'])}."
    else:
        terms = "No licence is recorded for the weights: check their terms before you use or share them."
    facts.append(f"{terms} The code in this repo is under Apache-2.0.")
    facts.append(written_by(manifest))
    return "\n".join(f"- {fact}" for fact in facts)


def written_by(manifest: Manifest) -> str:
    return f"Written by {', '.join(f'{package} {version}' for package, version in manifest.written_by.items())}."


def plain_card(folder: Path) -> str:
    """The card that an artifact's own code writes, since it carries no templates."""
    manifest = read_manifest(folder)
    origin = manifest.provenance
    tasks = json.loads((folder / CONFIG).read_bytes()).get("custom_pipelines") or {}
    metadata = ModelCardData(
        library_name="transformers",
        base_model=origin.get("source"),
        tags=[manifest.family.replace("_", "-"), "hub-audit"],
        **{key: value for key, value in origin.items() if key.startswith("license")},
    )
    usage = [
        f"from transformers import AutoModel{', pipeline' if tasks else ''}\n",
        f'model = AutoModel.from_pretrained("{REPO_PLACEHOLDER}", trust_remote_code=True)',
        *(f'pipe = pipeline("{task}", model="{REPO_PLACEHOLDER}", trust_remote_code=True)' for task in tasks),
    ]
    paragraphs = [
        f"---\n{metadata.to_yaml()}\n---",
        f"# {REPO_PLACEHOLDER}",
        "An audited model: it refuses to load if any of its files differs from what was published.",
        "## Use",
        "\n".join(["```python", *usage, "```"]),
        "## Provenance",
        provenance_section(manifest),
        "## Audit",
        "Loading checks that these files are intact. It cannot tell who published them, or how good the model is.",
        files_section(manifest),
    ]
    return as_generated("\n\n".join(paragraphs) + "\n")
